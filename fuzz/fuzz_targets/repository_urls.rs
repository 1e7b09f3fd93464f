#![no_main]

use ytt_cmp_engine::sources::url::identity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(identity(text), identity(&text.to_ascii_uppercase()));
    if !text.contains("://") && !text.starts_with("//") {
        let https = identity(&format!("https://user:token@example.com:8443/{text}"));
        assert_eq!(https, identity(&format!("git@example.com:{text}")));
    }
});
