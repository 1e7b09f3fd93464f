//! String and number literals.

use num_bigint::BigInt;

use super::token::Token;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::Value;

/// Reads the string literal that `text` starts with. Returns it and its length.
pub(super) fn string(text: &str) -> Result<(Token, usize)> {
    let raw = text.starts_with('r');
    let quoted = &text.as_bytes()[usize::from(raw)..];
    let triple = quoted.starts_with(&[quoted[0]; 3]);
    let quote = &quoted[..if triple { 3 } else { 1 }];
    let start = usize::from(raw) + quote.len();
    let (mut end, mut verbatim) = (start, true);
    loop {
        match &text.as_bytes()[end..] {
            [] | [b'\\'] => fail!("this string has no closing quote"),
            [b'\n' | b'\r', ..] if !triple => fail!("this string has no closing quote on its line"),
            [b'\\', b'\r', b'\n', ..] => (end, verbatim) = (end + 3, false),
            [b'\\', ..] => (end, verbatim) = (end + 2, false),
            [b'\n' | b'\r', ..] => (end, verbatim) = (end + 1, false),
            rest if rest[0] == quote[0] && rest.starts_with(quote) => break,
            _ => end += 1,
        }
    }
    let body = &text[start..end];
    let value = match (verbatim, raw) {
        (true, _) => body.into(),
        (false, true) => unindented(body).into(),
        (false, false) => Value::from_bytes(&unescaped(unindented(body).as_bytes())?),
    };
    Ok((Token::Constant(value), end + quote.len()))
}

/// ytt drops the indentation of every line of code, even inside a string, unless the line before
/// ends in a backslash.
fn unindented(body: &str) -> String {
    let mut result = String::with_capacity(body.len());
    for (number, line) in body.replace("\r\n", "\n").split('\n').enumerate() {
        let keeps_indent = number == 0 || result.ends_with('\\');
        if number > 0 {
            result.push('\n');
        }
        result.push_str(if keeps_indent { line } else { line.trim_start() });
    }
    result.replace('\r', "\n")
}

fn unescaped(mut rest: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest) {
        bytes.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        let mut length = 1;
        match rest.first().copied().unwrap_or(b'\n') {
            b'\n' => {}
            b'a' => bytes.push(7),
            b'b' => bytes.push(8),
            b't' => bytes.push(9),
            b'n' => bytes.push(10),
            b'v' => bytes.push(11),
            b'f' => bytes.push(12),
            b'r' => bytes.push(13),
            same @ (b'\\' | b'\'' | b'"') => bytes.push(same),
            b'0'..=b'7' => {
                length = rest.iter().take(3).take_while(|it| matches!(it, b'0'..=b'7')).count();
                bytes.push(escaped_byte(&rest[..length], 8)?);
            }
            b'x' => {
                length = 3;
                bytes.push(escaped_byte(rest.get(1..3).unwrap_or_default(), 16)?);
            }
            other => bytes.extend([b'\\', other]),
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    bytes.extend_from_slice(rest);
    Ok(bytes)
}

fn escaped_byte(digits: &[u8], radix: u32) -> Result<u8> {
    let digits = str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'));
    digits
        .and_then(|digits| u8::from_str_radix(digits, radix).ok())
        .ok_or_else(|| Error::new("this string has an invalid escape sequence"))
}

/// Reads the number that `text` starts with. Returns it and its length.
pub(super) fn number(text: &str) -> Result<(Token, usize)> {
    let bytes = text.as_bytes();
    let digits_end = |from: usize, radix: u32| {
        from + bytes[from..].iter().take_while(|&&it| char::from(it).is_digit(radix)).count()
    };
    let (radix, start) = match bytes {
        [b'0', b'x' | b'X', ..] => (16, 2),
        [b'0', b'o' | b'O', ..] => (8, 2),
        [b'0', b'b' | b'B', ..] => (2, 2),
        _ => (10, 0),
    };
    let mut end = digits_end(start, radix);
    if radix == 10 && matches!(bytes.get(end), Some(b'.' | b'e' | b'E')) {
        if bytes[end] == b'.' {
            end = digits_end(end + 1, 10);
        }
        if matches!(bytes.get(end), Some(b'e' | b'E')) {
            end = digits_end(
                end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))),
                10,
            );
        }
        return match text[..end].parse() {
            Ok(float) if f64::is_finite(float) => Ok((Token::Constant(Value::Float(float)), end)),
            _ => fail!("invalid float literal {}", &text[..end]),
        };
    }
    let digits = &text[start..end];
    if radix == 10 && digits.starts_with('0') && digits.contains(|digit| digit != '0') {
        return Err(Error::new(format!("invalid int literal {digits}"))
            .hint(format!("write an octal number as 0o{}", &digits[1..])));
    }
    if let Ok(small) = i64::from_str_radix(digits, radix) {
        return Ok((Token::Constant(Value::Int(small)), end));
    }
    match BigInt::parse_bytes(digits.as_bytes(), radix) {
        Some(big) => Ok((Token::BigInt(Box::new(big)), end)),
        None => fail!("invalid int literal {}", &text[..end]),
    }
}
