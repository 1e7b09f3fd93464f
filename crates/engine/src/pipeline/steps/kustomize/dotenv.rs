//! A `.env` file as ksops reads it, which is not as Kustomize does: quotes, comments and `$NAME`
//! have their meaning.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::error::{Result, refuse};

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let value = r#"'(?<single>(?:\\'|[^'])*)'|"(?<double>(?:\\"|[^"])*)"|(?<bare>[^'"\s].*|)"#;
    let statement =
        format!(r"\A(?:#.*|(?:export[ \t]+)?(?<name>[\w.-]+)[ \t]*[=:][ \t]*(?:{value}))");
    [&*statement, r"\A(.*)\s#", r"\\([^$])", r"(\\)?\$\{?([A-Z0-9_]+)?\}?"]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

pub(in crate::pipeline) fn parse(path: &str, text: &str) -> Result<BTreeMap<String, String>> {
    let [statement, before_comment, escape, variable] = &*PATTERNS;
    let mut values = BTreeMap::<String, String>::new();
    let mut rest = text.trim_start();
    // What variables may still add. None once that is used up.
    let mut room = Some((text.len() * 16).max(1 << 20));
    while !rest.is_empty() {
        let Some(found) = statement.captures(rest) else {
            let line = 1 + text[..text.len() - rest.len()].matches('\n').count();
            refuse!(Tool, "{path}:{line}: expected NAME=value, with any quotes closed")
        };
        rest = rest[found[0].len()..].trim_start();
        let Some(name) = found.name("name") else { continue };
        let mut expand = |text: &str| {
            let value = |it: &Captures<'_>| match (it.get(1), it.get(2)) {
                (Some(_), _) => it[0][1..].to_owned(),
                (None, Some(name)) => {
                    let value = values.get(name.as_str()).map_or("", String::as_str);
                    room = room.and_then(|room| room.checked_sub(value.len()));
                    room.map_or("", |_| value).to_owned()
                }
                (None, None) => it[0].to_owned(),
            };
            variable.replace_all(text, value).into_owned()
        };
        let value = if let Some(text) = found.name("single") {
            text.as_str().to_owned()
        } else if let Some(text) = found.name("double") {
            let unescape = |it: &Captures<'_>| it[1].replace('n', "\n").replace('r', "\r");
            expand(&escape.replace_all(text.as_str(), unescape))
        } else {
            let bare = &found["bare"];
            expand(before_comment.captures(bare).map_or(bare, |it| it.extract::<1>().1[0]).trim())
        };
        if room.is_none() {
            refuse!(Limit, "{path}: its variables expand to many times its size");
        }
        values.insert(name.as_str().to_owned(), value);
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_quotes_comments_and_variables() {
        let text = "# a\nexport A=b c # d\nB='$A\\n'\nC=\"${A}\\n\\\"\\$A\" # e\nD: x#y\r\nE=\n";
        let values: Vec<_> = super::parse("", text).unwrap().into_values().collect();
        assert_eq!(values, ["b c", "$A\\n", "b c\n\"$A", "x#y", ""]);
        let error = super::parse("a.env", "A=1\nB=\"open").unwrap_err();
        assert_eq!(error.to_string(), "a.env:2: expected NAME=value, with any quotes closed");
    }

    #[test]
    fn variables_cannot_fill_the_memory() {
        let long = format!("A={}\n", "a".repeat(100_000));
        let many: String = (0..1000).map(|n| format!("B{n}=$A\n")).collect();
        for uses in [many, format!("B={}", "$A".repeat(100_000))] {
            let error = super::parse("a.env", &format!("{long}{uses}")).unwrap_err();
            assert_eq!(error.to_string(), "a.env: its variables expand to many times its size");
        }
    }
}
