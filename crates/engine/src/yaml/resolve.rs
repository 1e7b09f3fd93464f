//! What the text of a scalar means: YAML 1.1's types, with Go's number syntax.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::Value;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::encoding::decode_base64;

/// The value of an unquoted, untagged scalar.
#[inline]
pub(crate) fn resolve_plain(text: &str) -> Value {
    non_string(text).unwrap_or_else(|| text.into())
}

#[inline]
fn non_string(text: &str) -> Option<Value> {
    match text.as_bytes().first() {
        None => Some(Value::Null),
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text),
        Some(_) if text.len() > 5 => None,
        Some(_) => match text {
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Some(Value::Bool(true))
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => Some(Value::Bool(false)),
            "~" | "null" | "Null" | "NULL" => Some(Value::Null),
            _ => None,
        },
    }
}

/// Whether some reader would take this string for another type if it had no quotes.
#[inline]
pub(super) fn looks_typed(text: &str) -> bool {
    non_string(text).is_some()
        || matches!(text.as_bytes(), [b'0'..=b'9' | b'+' | b'-', ..])
            && (is_timestamp(text) || is_base_60(text))
}

fn number(text: &str) -> Option<Value> {
    match text {
        ".nan" | ".NaN" | ".NAN" => return Some(Value::Float(f64::NAN)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => {
            return Some(Value::Float(f64::INFINITY));
        }
        "-.inf" | "-.Inf" | "-.INF" => return Some(Value::Float(f64::NEG_INFINITY)),
        _ => {}
    }
    let mut underscores = false;
    for byte in text.bytes() {
        match byte {
            b'_' => underscores = true,
            b'+' | b'-' | b'.' | b'x' | b'X' | b'o' | b'O' => {}
            _ if byte.is_ascii_hexdigit() => {}
            _ => return None,
        }
    }
    let bare = if underscores { Cow::Owned(text.replace('_', "")) } else { Cow::Borrowed(text) };
    if text.starts_with('.') {
        let between_digits =
            |it: &[u8]| it[1] != b'_' || it[0].is_ascii_digit() && it[2].is_ascii_digit();
        let well_placed = text.as_bytes().windows(3).all(between_digits) && !text.ends_with('_');
        return float(&bare).filter(|_| well_placed);
    }
    integer(&bare).or_else(|| float(&bare))
}

fn integer(text: &str) -> Option<Value> {
    if let Some(signed) = text.strip_prefix("0b").filter(|it| it.starts_with(['+', '-'])) {
        return i64::from_str_radix(signed, 2).ok().map(Value::Int);
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, radix) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&unsigned[2..], 16),
        [b'0', b'o' | b'O', ..] => (&unsigned[2..], 8),
        [b'0', b'b' | b'B', ..] => (&unsigned[2..], 2),
        [b'0', ..] => (unsigned, 8),
        _ => (unsigned, 10),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    let signed = if text.starts_with('-') { -i128::from(size) } else { i128::from(size) };
    match i64::try_from(signed) {
        Ok(number) => Some(Value::Int(number)),
        Err(_) => (unsigned.len() == text.len()).then_some(Value::Uint(size)),
    }
}

fn float(text: &str) -> Option<Value> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float)
}

fn is_base_60(text: &str) -> bool {
    let digits = |it: &str| it.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|it: char| it.is_ascii_digit()) {
        return false;
    }
    let Some((first, rest)) = unsigned.split_once(':') else { return false };
    let (places, fraction) = rest.split_once('.').unwrap_or((rest, ""));
    let is_place = |it: &str| matches!(it.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    digits(first) && digits(fraction) && places.split(':').all(is_place)
}

/// A real date, alone or with a time, in one of the four layouts that ytt knows.
fn is_timestamp(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-') && timestamp(&mut Fields(text)).is_some()
}

fn timestamp(fields: &mut Fields) -> Option<()> {
    let year = fields.number(4, 4, 9999)?;
    let month = fields.skip(&['-'])?.number(1, 2, 12)?;
    let days = match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    fields.skip(&['-'])?.number(1, 2, days).filter(|&day| day > 0 && month > 0)?;
    if fields.0.is_empty() {
        return Some(());
    }
    let zoned = fields.skip(&['T', 't']).is_some();
    if !zoned {
        fields.0 = fields.skip(&[' '])?.0.trim_start_matches(' ');
    }
    fields.number(1, 2, 23)?;
    fields.skip(&[':'])?.number(1, 2, 59)?;
    fields.skip(&[':'])?.number(1, 2, 59)?;
    if fields.skip(&['.', ',']).is_some() {
        fields.number(1, 1, 9)?;
        fields.0 = fields.0.trim_start_matches(|it: char| it.is_ascii_digit());
    }
    if zoned && fields.skip(&['Z']).is_none() {
        fields.skip(&['+', '-'])?.number(2, 2, 24)?;
        fields.skip(&[':'])?.number(2, 2, 60)?;
    }
    fields.0.is_empty().then_some(())
}

/// The part of a timestamp that is still to be read.
struct Fields<'a>(&'a str);

impl Fields<'_> {
    fn skip(&mut self, one_of: &[char]) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(one_of)?;
        Some(self)
    }

    fn number(&mut self, fewest_digits: usize, most_digits: usize, largest: u32) -> Option<u32> {
        let count = self.0.bytes().take(most_digits).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        digits.parse().ok().filter(|&number| count >= fewest_digits && number <= largest)
    }
}

/// As [`resolve_plain`], for `--strict`: an ambiguous scalar such as `yes` is an error.
pub(super) fn resolve_strictly(text: &str) -> Result<Value> {
    static JSON_NUMBER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$").ok());
    let value = resolve_plain(text);
    let problem = if matches!(text, "" | "true" | "false") {
        return Ok(value);
    } else if JSON_NUMBER.as_ref().is_some_and(|it| it.is_match(text)) {
        match value {
            Value::Int(_) | Value::Uint(_) => return Ok(value),
            Value::Float(_) if text.contains(['.', 'e', 'E']) => return Ok(value),
            _ => "is out of range for a number".into(),
        }
    } else if text.contains(char::is_whitespace) {
        "has whitespace".into()
    } else if text.contains(':') {
        "has a colon".into()
    } else if text.contains("---") {
        "has a triple dash".into()
    } else if value.as_str().is_none() {
        format!("is ambiguous (string or {})", value.type_name())
    } else if is_timestamp(text) {
        "is ambiguous".into()
    } else {
        return Ok(value);
    };
    Err(Error::new(format!("strict parsing: '{text}' {problem}")).hint("put a string in quotes"))
}

/// The value of a scalar with the tag `!!name`. A tag that ytt does not know makes a string.
pub(super) fn resolve_tagged(name: &str, text: &str) -> Result<Value> {
    Ok(match (name, resolve_plain(text)) {
        ("binary", _) => {
            let Some(bytes) = decode_base64(text.as_bytes()) else {
                fail!("the !!binary value is not valid base64")
            };
            Value::from_bytes(&bytes)
        }
        ("float", Value::Int(number)) => Value::Float(number as f64),
        ("bool", value @ Value::Bool(_))
        | ("int", value @ (Value::Int(_) | Value::Uint(_)))
        | ("float", value @ Value::Float(_))
        | ("null", value @ Value::Null) => value,
        ("timestamp", value) if is_timestamp(text) => value,
        ("bool" | "int" | "float" | "null" | "timestamp", value) => {
            fail!("cannot read the {} as !!{name}", value.type_name())
        }
        _ => text.into(),
    })
}
