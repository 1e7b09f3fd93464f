//! Conversions to int and float.

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::repr::repr;
use crate::diagnostics::source::error::{Result, fail};
use crate::ytt::runtime::values::{Args, Value, Vm};

/// Reading longer numbers takes quadratic time.
const MAX_DIGITS: usize = 1 << 20;

pub(super) fn int(_: &mut Vm, args: Args) -> Result<Value> {
    let (value, [_, base]) = args.either(["x", "base"])?;
    match (value, base) {
        (Value::Str(text), _) => {
            let base = match base.map_or(Ok(10), Value::expect_small_int) {
                Ok(base @ (0 | 2..=36)) => base as u32,
                _ => fail!("base must be an integer >= 2 && <= 36"),
            };
            match parse_integer(text, base) {
                Some(number) => Ok(Value::big(number)),
                None => {
                    fail!("invalid literal with base {base}: {}", String::from_utf8_lossy(text))
                }
            }
        }
        (_, Some(_)) => fail!("can't convert non-string with explicit base"),
        (Value::Bool(flag), None) => Ok(Value::Int((*flag).into())),
        (_, None) => to_integer(value),
    }
}

/// A `base` of 0 takes the base from the prefix.
fn parse_integer(text: &[u8], base: u32) -> Option<BigInt> {
    let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let (digits, radix) = match unsigned {
        [b'0', b'x' | b'X', _, ..] => (&unsigned[2..], 16),
        [b'0', b'o' | b'O', _, ..] => (&unsigned[2..], 8),
        [b'0', b'b' | b'B', _, ..] => (&unsigned[2..], 2),
        [b'0', rest @ ..] if base == 0 && rest.iter().any(|&digit| digit != b'0') => return None,
        _ => (unsigned, if base == 0 { 10 } else { base }),
    };
    if (base != 0 && radix != base)
        || digits.len() > MAX_DIGITS
        || !digits.iter().all(u8::is_ascii_alphanumeric)
    {
        return None;
    }
    let number = BigInt::parse_bytes(digits, radix)?;
    Some(if text.starts_with(b"-") { -number } else { number })
}

pub(super) fn float(vm: &mut Vm, args: Args) -> Result<Value> {
    let ([], [Some(value)]) = args.unpack()? else { return Ok(Value::Float(0.0)) };
    let number = match value {
        Value::Bool(flag) => Some(f64::from(u8::from(*flag))),
        Value::Str(text) => parse_float(&String::from_utf8_lossy(text).to_ascii_lowercase()),
        _ => Some(value.to_float().ok_or_else(|| value.mismatch("number or string"))?),
    };
    match number {
        Some(number) => Ok(Value::Float(number)),
        None => fail!("invalid float literal {}", repr(vm, value)?),
    }
}

/// As Go's `ParseFloat`, of a text in lower case.
fn parse_float(text: &str) -> Option<f64> {
    if text.contains('_') {
        let is_hexadecimal = text.contains("0x");
        let is_digit = |c: char| c.is_ascii_digit() || (is_hexadecimal && c.is_ascii_hexdigit());
        let separates_digits = |(at, _)| {
            let (before, after): (&str, &str) = (&text[..at], &text[at + 1..]);
            (before.ends_with(is_digit) || before.ends_with("0x")) && after.starts_with(is_digit)
        };
        let is_valid = text.match_indices('_').all(separates_digits);
        return is_valid.then(|| parse_float(&text.replace('_', "")))?;
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let Some(hexadecimal) = unsigned.strip_prefix("0x") else {
        let is_word = unsigned.starts_with("inf") || text == "nan";
        return text.parse().ok().filter(|number: &f64| number.is_finite() || is_word);
    };
    let (digits, exponent) = hexadecimal.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = Some(format!("{whole}{fraction}")).filter(|it| !it.starts_with('+'))?;
    let exponent =
        exponent.parse::<i32>().ok()?.saturating_sub(4 * i32::try_from(fraction.len()).ok()?);
    let number = libm::scalbn(u128::from_str_radix(&digits, 16).ok()? as f64, exponent);
    number.is_finite().then_some(if text.starts_with('-') { -number } else { number })
}

/// An int, or a float without its fraction.
pub(crate) fn to_integer(number: &Value) -> Result<Value> {
    match number {
        Value::Int(_) | Value::BigInt(_) => Ok(number.clone()),
        // As in ytt on x86-64, this one number wraps around.
        Value::Float(float) if *float == i64::MAX as f64 => Ok(Value::Int(i64::MIN)),
        Value::Float(float) => match BigInt::from_f64(float.trunc()) {
            Some(whole) => Ok(Value::big(whole)),
            None if float.is_nan() => fail!("cannot convert float NaN to integer"),
            None => fail!("cannot convert float infinity to integer"),
        },
        _ => fail!("cannot convert {} to int", number.type_name()),
    }
}
