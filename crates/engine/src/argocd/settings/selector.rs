//! `--selector`: a label selector as kubectl writes it.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

/// One requirement, with the comma after it.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let (key, value) = ("[A-Za-z0-9][A-Za-z0-9_./-]*", "[A-Za-z0-9_.-]*");
    let comparison = format!("(?<sign>==|!=|=) *(?<value>{value})");
    let set = format!(r"(?<word>in|notin) *\((?<values> *{value} *(?:, *{value} *)*)\)");
    let forms = format!("! *(?<absent>{key})|(?<key>{key})(?: *{comparison}| +{set})?");
    Regex::new(&format!("^ *(?:{forms}) *(?:,|$)")).expect("the pattern is valid")
});

#[derive(Clone, Debug)]
pub struct LabelSelector(Vec<Requirement>);

#[derive(Clone, Debug)]
struct Requirement {
    key: String,
    /// With none, any value matches.
    values: Vec<String>,
    is_negated: bool,
}

impl FromStr for LabelSelector {
    type Err = &'static str;

    fn from_str(mut text: &str) -> Result<Self, Self::Err> {
        let mut requirements = Vec::new();
        while requirements.is_empty() || !text.is_empty() {
            let found = REQUIREMENT.captures(text).ok_or(
                "expected KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY or !KEY, with commas between them",
            )?;
            let either =
                |first, second| found.name(first).or(found.name(second)).map(|part| part.as_str());
            let values = either("value", "values").into_iter().flat_map(|list| list.split(','));
            requirements.push(Requirement {
                key: either("key", "absent").unwrap_or_default().to_owned(),
                values: values.map(|value| value.trim().to_owned()).collect(),
                is_negated: found.name("absent").is_some()
                    || matches!(either("sign", "word"), Some("!=" | "notin")),
            });
            text = &text[found[0].len()..];
        }
        Ok(Self(requirements))
    }
}

impl LabelSelector {
    pub fn matches(&self, labels: &Json) -> bool {
        self.0.iter().all(|Requirement { key, values, is_negated }| {
            let is_listed = |label| values.is_empty() || values.iter().any(|value| value == label);
            labels[key].as_str().is_some_and(is_listed) != *is_negated
        })
    }
}

#[test]
fn selects_as_kubectl_does() {
    let labels = serde_json::json!({"tier": "prod", "example.com/team": "red", "blank": ""});
    let selects = |text: &str| text.parse().map(|parsed: LabelSelector| parsed.matches(&labels));
    for text in [
        "tier=prod",
        "tier == prod, example.com/team",
        "tier!=test,missing!=a",
        "tier in (test, prod),!missing",
        "missing notin (a)",
        "blank=",
    ] {
        assert_eq!(selects(text), Ok(true), "{text}");
    }
    for text in ["tier=test", "tier=prod,missing", "!tier", "tier notin (prod)", "missing="] {
        assert_eq!(selects(text), Ok(false), "{text}");
    }
    for text in ["", "=a", "tier=a b", "tier in a", "tier in (a", "!tier=a", "a,,b", "a>1"] {
        assert!(selects(text).is_err(), "{text}");
    }
}
