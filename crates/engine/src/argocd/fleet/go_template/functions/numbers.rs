//! Arithmetic. Sprig converts every operand, and takes what it cannot convert for 0.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use super::super::values::{Value, list};
use super::strings::fits;
use super::{Call, Function, MANY, Result, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    ("int int64", 1..=1, |call| Ok(Value::Int(integer(call.any(0))))),
    ("float64", 1..=1, |call| Ok(Value::Float(float(call.any(0))))),
    ("atoi", 1..=1, |call| Ok(Value::Int(call.text(0)?.parse().unwrap_or_default()))),
    ("add", 0..=MANY, |call| fold(call, |a, b| Some(a.wrapping_add(b)))),
    ("add1", 1..=1, |call| Ok(Value::Int(integer(call.any(0)).wrapping_add(1)))),
    ("sub", 2..=2, |call| fold(call, |a, b| Some(a.wrapping_sub(b)))),
    ("mul", 1..=MANY, |call| fold(call, |a, b| Some(a.wrapping_mul(b)))),
    ("div", 2..=2, |call| fold(call, i64::checked_div)),
    ("mod", 2..=2, |call| fold(call, i64::checked_rem)),
    ("max biggest", 1..=MANY, |call| fold(call, |a, b| Some(a.max(b)))),
    ("min", 1..=MANY, |call| fold(call, |a, b| Some(a.min(b)))),
    ("maxf", 1..=MANY, |call| Ok(Value::Float(floats(call).fold(f64::MIN, f64::max)))),
    ("minf", 1..=MANY, |call| Ok(Value::Float(floats(call).fold(f64::MAX, f64::min)))),
    ("floor", 1..=1, |call| Ok(Value::Float(float(call.any(0)).floor()))),
    ("ceil", 1..=1, |call| Ok(Value::Float(float(call.any(0)).ceil()))),
    ("round", 2..=2, |call| {
        let scale = 10f64.powf(call.int(1)? as f64);
        let scaled = float(call.any(0)) * scale;
        Ok(Value::Float(if scaled.fract() >= 0.5 { scaled.ceil() } else { scaled.floor() } / scale))
    }),
    ("addf", 0..=MANY, |call| fold_decimals(call, |a, b| Some(a + b))),
    ("subf", 1..=MANY, |call| fold_decimals(call, |a, b| Some(a - b))),
    ("mulf", 1..=MANY, |call| fold_decimals(call, |a, b| Some(a * b / power_of_ten(PLACES)))),
    ("divf", 1..=MANY, |call| fold_decimals(call, divide)),
    ("until", 1..=1, |call| steps(0, call.int(0)?, call.int(0)?.signum())),
    ("untilStep", 3..=3, |call| steps(call.int(0)?, call.int(1)?, call.int(2)?)),
];

/// Sprig's `addf` and its kin compute in decimal, so that 1.1 times 10 is 11. We keep this many
/// places, which is far more than a float can show.
const PLACES: u32 = 80;

/// A string is read as a Go literal, so `"010"` is 8.
pub(super) fn integer(value: &Value) -> i64 {
    let Value::String(text) = value else {
        return value.as_int().unwrap_or(matches!(value, Value::Bool(true)).into());
    };
    let is_zeros =
        |fraction: &str| !fraction.is_empty() && fraction.bytes().all(|digit| digit == b'0');
    let text = text
        .split_once('.')
        .filter(|(_, fraction)| is_zeros(fraction))
        .map_or(&**text, |(whole, _)| whole);
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let digits = digits.to_ascii_lowercase().replace('_', "");
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8), ("", 10)];
    let parse = |(prefix, radix)| {
        Some(i64::from_str_radix(&[sign, digits.strip_prefix(prefix)?].concat(), radix))
    };
    prefixes.into_iter().find_map(parse).and_then(Result::ok).unwrap_or_default()
}

fn float(value: &Value) -> f64 {
    match value {
        Value::String(text) => text.parse().unwrap_or_default(),
        other => other.as_float().unwrap_or(integer(other) as f64),
    }
}

fn floats(call: &Call<'_>) -> impl Iterator<Item = f64> {
    call.arguments.iter().map(float)
}

fn fold(call: &Call<'_>, combine: fn(i64, i64) -> Option<i64>) -> Result<Value> {
    let mut operands = call.arguments.iter().map(integer);
    let first = operands.next().unwrap_or_default();
    operands.try_fold(first, combine).map(Value::Int).ok_or("division by zero".into())
}

fn fold_decimals(call: &Call<'_>, combine: fn(BigInt, BigInt) -> Option<BigInt>) -> Result<Value> {
    let decimal = |number: f64| {
        let text = number.to_string();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let digits = format!("{whole}{fraction:0<width$}", width = PLACES as usize).parse();
        digits.ok().filter(|_| fraction.len() <= 20).map_or(unsupported(&text), Ok)
    };
    let mut operands = floats(call).map(decimal).collect::<Result<Vec<BigInt>>>()?.into_iter();
    let first = operands.next().unwrap_or_default();
    let result = operands.try_fold(first, combine).ok_or("division by zero")?;
    Ok(Value::Float(format!("{result}e-{PLACES}").parse().unwrap_or_default()))
}

/// Sprig rounds a quotient to 16 places, away from zero at a half.
fn divide(a: BigInt, b: BigInt) -> Option<BigInt> {
    let tenfold = (!b.is_zero()).then(|| a * power_of_ten(17) / b)?;
    Some((&tenfold + tenfold.signum() * 5) / 10 * power_of_ten(PLACES - 16))
}

fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

fn steps(start: i64, stop: i64, step: i64) -> Result<Value> {
    let distance = stop.saturating_sub(start);
    let is_toward = step != 0 && step.signum() == distance.signum();
    let count = if is_toward { distance.unsigned_abs().div_ceil(step.unsigned_abs()) } else { 0 };
    let count = fits(count.try_into().unwrap_or(i64::MAX), 8)? as i64;
    Ok(list((0..count).map(|at| Value::Int(start + at * step))))
}
