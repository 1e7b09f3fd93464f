//! YAML that is too deep or too large is refused, and no operation hides the refusal.

use ytt_cmp_engine::ytt::{Cache, File, Input, Limit};

/// The limit that stops the template, if any.
fn limit(template: &str) -> Option<Limit> {
    let mut input = Input::default();
    input.files.push(File::new("in.yml", template.to_owned()));
    input.limits.nesting = 8;
    input.limits.alias_nodes = 20;
    input.limits.call_depth = 50;
    let error = super::render(&input, &Cache::default()).err()?;
    assert!(error.to_string().starts_with("in.yml:"), "{error}");
    Some(error.exceeded().unwrap_or_else(|| panic!("{error}")))
}

fn nested(depth: usize, inner: &str) -> String {
    format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn nesting() {
    assert_eq!(limit(&nested(6, "1")), None);
    assert_eq!(limit(&nested(10, "1")), Some(Limit::Nesting));
    let through_an_alias = format!("- &a {}\n- {}", nested(5, "1"), nested(5, "*a"));
    assert_eq!(limit(&through_an_alias), Some(Limit::Nesting));
}

#[test]
fn alias_nodes() {
    let copies = |count| format!("- &a [1, 2, 3, 4]\n{}", "- *a\n".repeat(count));
    assert_eq!(limit(&copies(3)), None);
    assert_eq!(limit(&copies(6)), Some(Limit::AliasNodes));
}

#[test]
fn an_alias_counts_the_text_within_it() {
    for anchored in ["TEXT", "[TEXT]", "{a: TEXT}", "{TEXT: a}"] {
        let anchored = anchored.replace("TEXT", &"x".repeat(400));
        let copies = |count| format!("- &a {anchored}\n{}", "- *a\n".repeat(count));
        assert_eq!(limit(&copies(2)), None);
        assert_eq!(limit(&copies(6)), Some(Limit::AliasNodes));
    }
}

#[test]
fn a_key_past_a_limit_is_not_taken_for_a_missing_one() {
    let template = format!("#@ def map():\na: 1\n#@ end\nfound: #@ {} in map()", nested(10, "1"));
    assert_eq!(limit(&template), Some(Limit::Nesting));
}

#[test]
fn a_rule_past_a_limit_is_not_taken_for_an_invalid_value() {
    let endless = "#@ def rule(value): return rule(value)\n";
    let values = "#@data/values\n---\n#@assert/validate ('valid', rule)\na: 1";
    assert_eq!(limit(&format!("{endless}{values}")), Some(Limit::CallDepth));
}
