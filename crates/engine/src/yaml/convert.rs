//! Between trees and JSON.

use super::{Item, Value, emit, json};
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::Result;

/// A JSON value as a tree.
pub(crate) fn from_json(json: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    let pos = Pos::default();
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::String(text) => text.as_str().into(),
        Json::Number(number) => (number.as_i64().map(Value::Int))
            .or(number.as_u64().map(Value::Uint))
            .unwrap_or_else(|| Value::Float(number.as_f64().unwrap_or(f64::INFINITY))),
        Json::Array(items) => {
            Value::array(items.iter().map(|it| Item::new(from_json(it), pos)).collect())
        }
        Json::Object(members) => Value::map(
            members.iter().map(|(key, it)| Item::keyed(key.as_str(), from_json(it), pos)).collect(),
        ),
    }
}

/// Block style, with sorted keys.
pub(crate) fn to_yaml(value: &serde_json::Value) -> String {
    let mut out = Vec::new();
    // Only a document set cannot be printed, and JSON has none.
    _ = emit(&from_json(value), &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

/// One line of JSON that every YAML reader also takes for the same value.
pub(crate) fn to_json(value: &Value) -> Result<String> {
    let mut bytes = Vec::new();
    json::write_manifest(value, &mut bytes)?;
    Ok(safe_as_yaml(String::from_utf8_lossy(&bytes).into_owned()))
}

/// JSON with escapes for the characters that a YAML reader refuses, or takes for a line break.
pub(crate) fn safe_as_yaml(json: String) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    // Their first bytes.
    for at in memchr::memchr3_iter(0x7f, 0xc2, 0xef, json.as_bytes()) {
        if let Some(character @ ('\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')) =
            json[at..].chars().next()
        {
            text.push_str(&json[copied..at]);
            text.push_str(&format!("\\u{:04x}", u32::from(character)));
            copied = at + character.len_utf8();
        }
    }
    if copied == 0 { json } else { text + &json[copied..] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_yaml_reader_would_change_is_escaped() {
        for (text, expected) in [
            ("5µs \u{fffd}", "\"5µs \u{fffd}\""),
            ("\u{7f}µ\u{85}\u{feff}, then \u{ffff}", r#""\u007fµ\u0085\ufeff, then \uffff""#),
            ("12345678\"1234567\"123456789<", r#""12345678\"1234567\"123456789\u003c""#),
        ] {
            assert_eq!(to_json(&text.into()).unwrap(), expected);
        }
    }
}
