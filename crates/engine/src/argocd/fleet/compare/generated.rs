//! Marks what differs between two renders of the same inputs, such as a random password.
//!
//! As little as possible is marked, so that a real change beside a generated value still shows.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::{Captures, Regex};
use serde_json::Value as Json;

use crate::encoding::decode_base64;

pub(super) const GENERATED: &str = "(generated on each render)";

static PEM_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"-----BEGIN [A-Z0-9 ]+-----[A-Za-z0-9+/= \t\r\n]*-----END [A-Z0-9 ]+-----")
        .expect("it is valid")
});

/// `first`, with a mark for each part that `second` does not repeat.
pub(super) fn marked(first: &Json, second: &Json) -> Json {
    match (first, second) {
        _ if first == second => first.clone(),
        (Json::Object(fields), Json::Object(_)) => {
            let field = |(key, value): (&String, _)| (key.clone(), marked(value, &second[key]));
            fields.iter().map(field).collect()
        }
        (Json::Array(items), Json::Array(others)) if items.len() == others.len() => {
            items.iter().zip(others).map(|(item, other)| marked(item, other)).collect()
        }
        (Json::String(first), Json::String(second)) => marked_string(first, second).into(),
        _ => GENERATED.into(),
    }
}

/// A Secret may hold a whole file in base64, of which one line is generated.
fn marked_string(first: &str, second: &str) -> String {
    let decoded = |text: &str| String::from_utf8(decode_base64(text.as_bytes())?).ok();
    let Some((first, second)) = decoded(first).zip(decoded(second)) else {
        return marked_text(first, second);
    };
    let text = marked_text(&first, &second);
    if text.trim_end() == GENERATED { GENERATED.into() } else { STANDARD.encode(text) }
}

fn marked_text(first: &str, second: &str) -> String {
    // Some lines of two new certificates are equal, and which ones depends on the time.
    let [first, second] = [(first, second), (second, first)].map(|(text, other)| {
        let mut others = PEM_BLOCK.find_iter(other);
        PEM_BLOCK.replace_all(text, |block: &Captures<'_>| {
            let is_repeated = others.next().is_some_and(|other| other.as_str() == &block[0]);
            if is_repeated { block[0].to_owned() } else { GENERATED.to_owned() }
        })
    });
    let [lines, others] = [&first, &second].map(|text| text.split('\n').collect::<Vec<_>>());
    if lines.len() != others.len() {
        return with_middle_marked(&lines, &others).join("\n");
    }
    let lines = lines.iter().zip(others).map(|(line, other)| marked_line(line, other));
    lines.collect::<Vec<_>>().join("\n")
}

fn marked_line(first: &str, second: &str) -> String {
    let [words, others] = [first, second].map(words_and_separators);
    let is_alike = |(word, other): (&&str, &&str)| {
        word == other || word.starts_with(is_in_word) && other.starts_with(is_in_word)
    };
    if words.len() != others.len() || !words.iter().zip(&others).all(is_alike) {
        return with_middle_marked(&words, &others).concat();
    }
    words
        .iter()
        .zip(others)
        .map(|(word, other)| if *word == other { other } else { GENERATED })
        .collect()
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "+/".contains(character)
}

fn words_and_separators(line: &str) -> Vec<&str> {
    let (mut parts, mut rest) = (Vec::new(), line);
    while let Some(first) = rest.chars().next() {
        let end = rest.find(|next| is_in_word(next) != is_in_word(first)).unwrap_or(rest.len());
        parts.push(&rest[..end]);
        rest = &rest[end..];
    }
    parts
}

/// What both start and end with, around one mark.
fn with_middle_marked<'a>(parts: &[&'a str], others: &[&str]) -> Vec<&'a str> {
    let start = parts.iter().zip(others).take_while(|(part, other)| part == other).count();
    let from_end = parts[start..].iter().rev().zip(others[start..].iter().rev());
    let end = parts.len() - from_end.take_while(|(part, other)| part == other).count();
    [&parts[..start], &[GENERATED], &parts[end..]].concat()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_generated_part_is_marked() {
        let pem = |body| format!("ca:\n-----BEGIN KEY-----\nMII\n{body}\n-----END KEY-----\nend");
        for (first, second, expected) in [
            ("x7Kq2", "x9Lm2", "*"),
            ("db://shop:x7Kq2@east/x", "db://shop:x9Lm2@east/x", "db://shop:*@east/x"),
            ("a=x7, b=fixed, c=y1", "a=k2, b=fixed, c=y3", "a=*, b=fixed, c=*"),
            ("key: a!b#c end", "key: d%e end", "key: * end"),
            ("one\nx7\nthree\n", "one\nk2\nthree\n", "one\n*\nthree\n"),
            ("one\nx7\nthree", "one\nk2\nk3\nthree", "one\n*\nthree"),
            (&pem("AAA"), &pem("BBB\nCCC"), "ca:\n*\nend"),
        ] {
            assert_eq!(marked_string(first, second), expected.replace('*', GENERATED));
        }
    }

    #[test]
    fn base64_is_marked_by_what_it_holds() {
        let object = |password: &str| {
            let file = STANDARD.encode(format!("host: east\npassword: {password}\n"));
            let password =
                if password == GENERATED { password.into() } else { STANDARD.encode(password) };
            json!({"data": {"file": file, "password": password, "user": "c2hvcA=="}})
        };
        assert_eq!(marked(&object("x7Kq2"), &object("k9Lm4")), object(GENERATED));
    }
}
