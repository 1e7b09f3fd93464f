//! Files that users have stored. A later release may add to these tests, but never drop a line.

mod stored_definitions;

use ytt_cmp_engine::pipeline::Steps;

#[test]
fn a_stored_ytt_cmp_yaml_with_every_key_is_read_whole() {
    let text = include_str!("ytt-cmp.yaml");
    Steps::parse("ytt-cmp.yaml", text).unwrap();
    // An unknown key is an error, so no key above was skipped.
    Steps::parse("ytt-cmp.yaml", &text.replace("includeCrds", "includeNothing")).unwrap_err();
}
