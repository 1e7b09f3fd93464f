//! A `.env` file as ksops reads it, which is not as Kustomize does: quotes, comments and `$NAME`
//! have their meaning.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::diagnostics::{Result, refuse};
use crate::encoding::without_bom;

/// Blanks within a line.
const BLANKS: [char; 7] = [' ', '\t', '\x0b', '\x0c', '\r', '\u{85}', '\u{a0}'];

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let name = r"\A(?:export[\s&&[^\n]]+)?([\w.-][\w. \t-]*?)[\s&&[^\n]]*[=:]";
    [name, r"\\([^$])", r"(\\)?\$\(?\{?([A-Z0-9_]+)?\}?"]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

/// A value as it is written, without its quotes or its comment.
enum Written<'t> {
    Bare(&'t str),
    SingleQuoted(&'t str),
    DoubleQuoted(&'t str),
}

/// Keeps the quirks of godotenv 1.5.1, which ksops calls: any other reading would change a password.
pub(in crate::pipeline) fn parse(path: &str, text: &str) -> Result<BTreeMap<String, String>> {
    let [name_pattern, escape, variable] = &*PATTERNS;
    let text = without_bom(text).replace("\r\n", "\n");
    let mut values = BTreeMap::<String, String>::new();
    let mut rest = text.trim_start();
    // What variables may still add. None once that is used up.
    let mut room = Some((text.len() * 16).max(1 << 20));
    while !rest.is_empty() {
        if rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, after)| after.trim_start());
            continue;
        }
        let statement = name_pattern.captures(rest).and_then(|found| {
            let (head, [name]) = found.extract();
            Some((name, split_value(rest[head.len()..].trim_start_matches(BLANKS))?))
        });
        let Some((name, (written, after))) = statement else {
            let line = 1 + text[..text.len() - rest.len()].matches('\n').count();
            refuse!(Tool, "{path}:{line}: expected NAME=value, with any quotes closed")
        };
        rest = after.trim_start();
        let mut expand = |text: &str| {
            let value = |found: &Captures<'_>| match (found.get(1), found.get(2)) {
                (Some(_), _) => found[0][1..].to_owned(),
                (None, Some(name)) => {
                    let value = values.get(name.as_str()).map_or("", String::as_str);
                    room = room.and_then(|room| room.checked_sub(value.len()));
                    room.map_or("", |_| value).to_owned()
                }
                (None, None) => found[0].to_owned(),
            };
            variable.replace_all(text, value).into_owned()
        };
        let unescape = |found: &Captures<'_>| found[1].replace('n', "\n").replace('r', "\r");
        let value = match written {
            Written::Bare(text) => expand(text),
            Written::SingleQuoted(text) => text.to_owned(),
            Written::DoubleQuoted(text) => expand(&escape.replace_all(text, unescape)),
        };
        if room.is_none() {
            refuse!(Limit, "{path}: its variables expand to many times its size");
        }
        values.insert(name.to_owned(), value);
    }
    Ok(values)
}

/// The value that `text` starts with, and the text after it. `None` if a quote is not closed.
fn split_value(text: &str) -> Option<(Written<'_>, &str)> {
    let Some(quote) = text.chars().next().filter(|first| matches!(first, '"' | '\'')) else {
        let (line, after) = text.split_at(text.find(['\n', '\r']).unwrap_or(text.len()));
        let mut before_hashes = line.rmatch_indices('#').map(|(at, _)| &line[..at]);
        let value = before_hashes.find(|before| before.ends_with(BLANKS)).unwrap_or(line);
        return Some((Written::Bare(value.trim_matches(BLANKS)), after));
    };
    let mut quotes = text.match_indices(quote).skip(1).map(|(at, _)| at);
    let end = quotes.find(|&at| !text[..at].ends_with('\\'))?;
    // This also takes an escaped quote at the end, and leaves its backslash.
    let inner = text[..end].trim_matches(quote);
    let written =
        if quote == '"' { Written::DoubleQuoted(inner) } else { Written::SingleQuoted(inner) };
    Some((written, &text[end + 1..]))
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

    /// The values are those that godotenv 1.5.1 gave.
    #[test]
    fn has_the_quirks_of_ksops() {
        for (written, expected) in [
            (r#""a \"b\" c""#, r#"a "b" c"#),
            (r#""say \"hi\"""#, r#"say "hi\"#),
            (r"'say \'hi\''", r"say \'hi\"),
            ("pa$(WORD)x", "pa)x"),
            ("$(B)", "1)"),
            (r"\$(B)", "$(B)"),
            ("$(b)$", "$(b)$"),
            ("a #b #c", "a #b"),
            (" #a", "#a"),
            ("a\rC=b", "a"),
            ("'a\r\nb'", "a\nb"),
        ] {
            let values = super::parse("", &format!("\u{feff}B=1\nA={written}\n")).unwrap();
            assert_eq!(values["A"], expected, "{written}");
        }
        assert!(super::parse("", r#"A="open\""#).is_err());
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
