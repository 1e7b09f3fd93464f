//! Placeholders that a template has encoded, such as the one in a pull secret's `auth`.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use regex::bytes::Regex;

use crate::diagnostics::Result;
use crate::encoding::{decode_base64, query_escape};
use crate::yaml::{Value, to_json};

/// What Helm's `toJson` and `urlquery` make of a placeholder, and any word that could be base64.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    // Neither runs past another `<`, or many unclosed ones would take quadratic time.
    let json = r#"\\u003cpath:(?:[^"\\]|\\[^u"]|\\u(?:[^0]|0[^0]|00[^3]|003[^c]))*?\\u003e"#;
    let query = r"%3Cpath%3A(?:[[:word:]+.~-]|%[[:xdigit:]--3]|%3[[:xdigit:]--C])*?%3E";
    Regex::new(&format!("{json}|{query}|[[:alnum:]+/]{{4,}}={{0,2}}")).expect("a valid pattern")
});

#[derive(Clone, Copy)]
enum Encoding {
    Json,
    Query,
    Base64,
}

impl Encoding {
    fn of(found: &[u8]) -> Self {
        match found[0] {
            b'\\' => Self::Json,
            b'%' => Self::Query,
            _ => Self::Base64,
        }
    }

    fn decode(self, text: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Json => {
                serde_json::from_slice(&[b"\"", text, b"\""].concat()).ok().map(String::into_bytes)
            }
            Self::Query => {
                let spaced: Vec<u8> =
                    text.iter().map(|&it| if it == b'+' { b' ' } else { it }).collect();
                Some(percent_encoding::percent_decode(&spaced).collect())
            }
            Self::Base64 => decode_base64(text),
        }
    }

    fn encode(self, value: &[u8]) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Json => {
                let quoted = to_json(&Value::from_bytes(value))?.into_bytes();
                quoted[1..quoted.len() - 1].to_vec()
            }
            Self::Query => query_escape(value).into_bytes(),
            Self::Base64 => STANDARD.encode(value).into_bytes(),
        })
    }
}

/// Calls `fill` with each encoded part of `text` that has a `<path:`, and encodes what it returns in
/// that part's place. `None` if nothing changed.
pub(super) fn fill_encoded(
    text: &[u8],
    fill: &mut impl FnMut(&[u8]) -> Result<Option<Vec<u8>>>,
) -> Result<Option<Vec<u8>>> {
    let (mut out, mut copied) = (Vec::new(), 0);
    for found in ENCODED.find_iter(text) {
        let encoding = Encoding::of(found.as_bytes());
        let Some(decoded) = encoding.decode(found.as_bytes()) else { continue };
        if has_path(&decoded)
            && let Some(filled) = fill(&decoded)?
        {
            out.extend(&text[copied..found.start()]);
            out.extend(encoding.encode(&filled)?);
            copied = found.end();
        }
    }
    Ok((copied > 0).then(|| [&out, &text[copied..]].concat()))
}

/// The encoded parts of `text` that have a `<path:`, decoded. HTML is among them, though it is never filled.
pub(super) fn decoded_parts(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    static HTML: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"&lt;(path:[^&\n]*)&gt;").expect("a valid pattern"));
    // Most texts need neither pattern, which is then never compiled.
    let text = has_encoded_path(text).then_some(text).into_iter();
    let parts = text.clone().flat_map(|text| ENCODED.find_iter(text)).map(|found| found.as_bytes());
    let decoded = parts.filter_map(|part| Encoding::of(part).decode(part));
    let escaped = text.flat_map(|text| HTML.captures_iter(text));
    let unescaped = escaped.map(|found| [b"<", &found[1], b">"].concat());
    decoded.filter(|part| has_path(part)).chain(unescaped)
}

/// A keystore has `<` and `>` by chance. Text in another encoding than UTF-8 is still text.
pub(super) fn is_binary(text: &[u8]) -> bool {
    text.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
        && str::from_utf8(text).is_err()
}

/// Whether `text` has a `<path:`, as it is or encoded.
fn has_path(text: &[u8]) -> bool {
    memmem::find(text, b"<path:").is_some() || has_encoded_path(text)
}

fn has_encoded_path(text: &[u8]) -> bool {
    // The last three are the base64 of `<path:` at each offset.
    static SPELLINGS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\u003cpath:|%3Cpath%3A|&lt;path:|PHBhdGg6|xwYXRoO|8cGF0aD")
            .expect("a valid pattern")
    });
    SPELLINGS.is_match(text)
}
