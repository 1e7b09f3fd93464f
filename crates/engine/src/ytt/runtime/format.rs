//! The `%` operator, `str.format`, and floats as Go prints them.

use super::repr::write_repr;
use super::unicode::{push, runes};
use super::{Args, Inspect, Kind, State, Value, access, to_integer, write_str};
use crate::source::error::{Error, Result, fail};
use crate::yaml::scientific_float;

fn non_finite(number: f64) -> Option<String> {
    let infinity = if number > 0.0 { "+Inf" } else { "-Inf" };
    (!number.is_finite()).then(|| if number.is_nan() { "NaN" } else { infinity }.to_owned())
}

/// Rust's `{:e}` split into the digits and the exponent.
fn scientific(number: f64, decimals: Option<usize>) -> (String, i32) {
    let text = decimals
        .map_or_else(|| scientific_float(number), |decimals| format!("{number:.decimals$e}"));
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

/// `%g`, with this many significant digits or else the fewest that identify the number.
pub(super) fn general(number: f64, precision: Option<usize>) -> String {
    non_finite(number).unwrap_or_else(|| {
        let (digits, exponent) = scientific(number, precision.map(|digits| digits - 1));
        let digits = if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            &digits
        };
        if !(-4..6).contains(&exponent) {
            return format!("{digits}e{exponent:+03}");
        }
        let significant = digits.bytes().filter(u8::is_ascii_digit).count() as i32;
        let decimals = usize::try_from(significant - 1 - exponent).unwrap_or(0);
        format!("{number:.decimals$}")
    })
}

fn split_at_byte(bytes: &[u8], byte: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(byte, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

/// `template % operand`
pub(super) fn interpolate<'v>(
    state: &State<'v>,
    mut template: &[u8],
    operand: Value<'v>,
) -> Result<Value<'v>> {
    let values = match operand.kind() {
        Kind::Tuple(values) => values,
        _ => std::slice::from_ref(&operand),
    };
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
                if !access::is_mapping(operand) {
                    fail!("format requires a mapping");
                }
                match access::look_up(state, operand, state.string(key)) {
                    Ok(Some(value)) => (value, rest),
                    _ => fail!("key not found: {}", String::from_utf8_lossy(key)),
                }
            }
            _ if used < values.len() => (values[used], rest),
            _ => fail!("not enough arguments for format string"),
        };
        let Some((&conversion, rest)) = rest.split_first() else { fail!("incomplete format") };
        convert(state, conversion.into(), value, &mut out)?;
        (template, used) = (rest, used + 1);
    }
    if used < values.len() {
        fail!("too many arguments for format string");
    }
    out.extend_from_slice(template);
    Ok(state.string(&out))
}

fn convert<'v>(
    state: &State<'v>,
    conversion: char,
    value: Value<'v>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let text = match (conversion, value.kind()) {
        ('s', _) => return write_str(state, value, out),
        ('r', _) => return write_repr(state, value, out),
        ('%', _) => "%".into(),
        ('d' | 'i' | 'o' | 'x' | 'X', _) => {
            let required =
                |error: Error| error.context(format_args!("%{conversion} format requires integer"));
            let number = to_integer(state, value).map_err(required)?.to_big().unwrap_or_default();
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
        ('c', Kind::Int(code @ 0..=0x10ffff)) => {
            char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER).to_string()
        }
        ('c', Kind::Str(bytes)) if runes(bytes).count() == 1 => {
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
pub(super) fn format<'v>(state: &State<'v>, args: Args<'v, '_>) -> Result<Value<'v>> {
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
            *at.and_then(|at| args.positional.get(at))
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
    Ok(state.string(&out))
}
