//! `json.decode`. Encoding is in [`yaml::json`](crate::yaml::json).

use regex::{Captures, Regex};
use serde_json::Value as Json;

use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{Value, read_json};

/// Keys come out sorted, and every number is a float.
pub(crate) fn decode(text: &[u8]) -> Result<Value> {
    let json = read_json(text).or_else(|_| read_json(mended(text).as_bytes()));
    convert(json.map_err(|error| Error::new(format!("invalid JSON: {error}")))?)
}

/// Go reads U+FFFD for each invalid byte, and for each escape of half a surrogate pair.
fn mended(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    let pattern =
        r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\(?-i:u)d[89a-f][0-9a-f]{2})|\\.";
    let Ok(escape) = Regex::new(pattern) else { return text };
    let mend = |it: &Captures| if it.get(1).is_some() { r"\ufffd" } else { &it[0] }.to_owned();
    escape.replace_all(&text, mend).into_owned()
}

fn convert(json: Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => match number.as_f64() {
            Some(number) => Value::Float(number),
            None => fail!("the JSON number {number} is out of range"),
        },
        Json::String(text) => text.into(),
        Json::Array(values) => super::array(values, convert)?,
        Json::Object(members) => super::sorted_map(members, convert)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broken_characters_are_replaced() {
        let decoded = decode(b"\"\\ud83d\\ude00 \\uD83D \\\\ud83d \xe2\x80\"").unwrap();
        assert_eq!(decoded.as_str(), Some("😀 \u{fffd} \\ud83d \u{fffd}\u{fffd}"));
    }
}
