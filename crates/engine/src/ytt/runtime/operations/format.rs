//! The `%` operator and `str.format`.

use super::floats::{general, non_finite, scientific};
use super::index;
use super::numbers::to_integer;
use super::repr::{write_repr, write_str};
use super::unicode::{push, runes};
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::ytt::runtime::values::{Args, State, Value};

fn split_at_byte(bytes: &[u8], byte: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(byte, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

/// `template % operand`
pub(super) fn interpolate(state: &State, mut template: &[u8], operand: &Value) -> Result<Value> {
    let values = operand.as_tuple().unwrap_or(std::slice::from_ref(operand));
    let (mut out, mut used) = (Vec::new(), 0);
    while let Some((literal, rest)) = split_at_byte(template, b'%') {
        out.extend_from_slice(literal);
        let (value, rest) = match rest {
            [b'%', rest @ ..] => {
                out.push(b'%');
                template = rest;
                continue;
            }
            [b'(', rest @ ..] => {
                let Some((key, rest)) = split_at_byte(rest, b')') else {
                    fail!("incomplete format key")
                };
                if !index::is_mapping(operand) {
                    fail!("format requires a mapping");
                }
                match index::look_up(state, operand, &Value::string(key)) {
                    Ok(Some(value)) => (value, rest),
                    _ => fail!("key not found: {}", String::from_utf8_lossy(key)),
                }
            }
            _ if used < values.len() => (values[used].clone(), rest),
            _ => fail!("not enough arguments for format string"),
        };
        let Some((&conversion, rest)) = rest.split_first() else { fail!("incomplete format") };
        convert(state, conversion.into(), &value, &mut out)?;
        (template, used) = (rest, used + 1);
    }
    if used < values.len() {
        fail!("too many arguments for format string");
    }
    out.extend_from_slice(template);
    Ok(Value::owned_string(out))
}

fn convert(state: &State, conversion: char, value: &Value, out: &mut Vec<u8>) -> Result<()> {
    let text = match (conversion, value) {
        ('s', _) => return write_str(state, value, out),
        ('r', _) => return write_repr(state, value, out),
        ('%', _) => "%".into(),
        ('d' | 'i' | 'o' | 'x' | 'X', _) => {
            let required =
                |error: Error| error.context(format_args!("%{conversion} format requires integer"));
            let number = to_integer(value).map_err(required)?.to_big().unwrap_or_default();
            match conversion {
                'o' => format!("{number:o}"),
                'x' => format!("{number:x}"),
                'X' => format!("{number:X}"),
                _ => number.to_string(),
            }
        }
        ('e' | 'f' | 'g' | 'E' | 'F' | 'G', _) => {
            let Some(number) = value.to_float() else {
                fail!("%{conversion} format requires float, not {}", value.type_name());
            };
            non_finite(number).unwrap_or_else(|| {
                let text = match (conversion, scientific(number, Some(6))) {
                    ('e' | 'E', (digits, exponent)) => format!("{digits}e{exponent:+03}"),
                    ('f' | 'F', _) => format!("{number:.6}"),
                    _ => general(number, None),
                };
                if conversion.is_uppercase() { text.to_uppercase() } else { text }
            })
        }
        ('c', &Value::Int(code @ 0..=0x10ffff)) => {
            char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER).to_string()
        }
        ('c', Value::Str(bytes)) if runes(bytes).count() == 1 => {
            runes(bytes).for_each(|(c, _)| push(out, c));
            return Ok(());
        }
        ('c', _) => fail!("%c format requires a code point or a single-character string"),
        _ => {
            let error = Error::new(format!("unknown conversion %{conversion}"));
            return Err(error.hint("widths, precisions and flags are not supported"));
        }
    };
    out.extend_from_slice(text.as_bytes());
    Ok(())
}

/// `template.format(...)`
pub(super) fn format(state: &State, args: Args) -> Result<Value> {
    let mut template = args.this.expect_bytes()?;
    let mut out = Vec::with_capacity(template.len() + 32);
    let (mut next, mut is_numbered) = (0, false);
    while let Some(at) = memchr::memchr2(b'{', b'}', template) {
        out.extend_from_slice(&template[..at]);
        let field;
        (field, template) = match &template[at..] {
            [b'{', b'{', rest @ ..] | [b'}', b'}', rest @ ..] => {
                out.push(template[at]);
                template = rest;
                continue;
            }
            [b'{', rest @ ..] => {
                split_at_byte(rest, b'}').ok_or_else(|| Error::new("unmatched '{' in format"))?
            }
            _ => fail!("single '}}' in format"),
        };
        let field = String::from_utf8_lossy(field);
        let (name, conversion, specification) = match field.split_once('!') {
            Some((name, rest)) => {
                rest.split_once(':').map_or((name, rest, ""), |it| (name, it.0, it.1))
            }
            None => field.split_once(':').map_or((&*field, "s", ""), |it| (it.0, "s", it.1)),
        };
        let value = if name.bytes().all(|byte| byte.is_ascii_digit()) {
            is_numbered |= !name.is_empty();
            next += usize::from(name.is_empty());
            if is_numbered && next > 0 {
                fail!("cannot mix automatic and manual field numbering");
            }
            let at = if is_numbered { name.parse().ok() } else { Some(next - 1) };
            at.and_then(|at| args.positional.get(at))
                .ok_or_else(|| Error::new("tuple index out of range"))?
        } else {
            args.keyword(name).ok_or_else(|| Error::new(format!("keyword {name} not found")))?
        };
        match (conversion, specification) {
            ("s", "") => write_str(state, value, &mut out)?,
            ("r", "") => write_repr(state, value, &mut out)?,
            (_, "") => fail!("unknown conversion {conversion:?}"),
            _ => fail!("format specifications such as ':{specification}' are not supported"),
        }
    }
    out.extend_from_slice(template);
    Ok(Value::owned_string(out))
}
