//! Floats as Go prints them: the fewest digits that read back as the same number.

use std::fmt::{Display, LowerExp};
use std::ops::Range;
use std::str::FromStr;

pub(crate) trait Float: Copy + Into<f64> + Display + LowerExp + FromStr + PartialEq {}

impl Float for f32 {}
impl Float for f64 {}

/// Go's `strconv.FormatFloat(number, 'g', -1, _)`, with YAML's names for what is not finite.
pub(crate) fn format_float(number: impl Float) -> String {
    match number.into() {
        f64::INFINITY => ".inf".into(),
        f64::NEG_INFINITY => "-.inf".into(),
        other if other.is_nan() => ".nan".into(),
        _ => shortest(number, -4..6, 2),
    }
}

/// A finite number as Go's `encoding/json` prints it.
pub(super) fn format_json_float(number: f64) -> String {
    shortest(number, -6..21, 1)
}

/// The shortest form without an exponent.
pub(crate) fn positional_float(number: impl Float) -> String {
    tie_to_even(number, number.to_string(), |decimals| format!("{number:.decimals$}"))
}

/// The shortest form with an exponent, laid out as Rust's `{:e}`.
pub(crate) fn scientific_float(number: impl Float) -> String {
    tie_to_even(number, format!("{number:e}"), |decimals| format!("{number:.decimals$e}"))
}

/// When two last digits are equally near, Rust's shortest form rounds up and Go rounds to even.
/// Rust also rounds to even when it is given a precision, so the number is formatted again with one.
fn tie_to_even<F: Float>(number: F, shortest: String, rounded: impl Fn(usize) -> String) -> String {
    let Some((_, fraction)) = shortest.split_once('.') else { return shortest };
    let rounded = rounded(fraction.bytes().take_while(u8::is_ascii_digit).count());
    if rounded.parse().is_ok_and(|it: F| it == number) { rounded } else { shortest }
}

fn shortest(number: impl Float, positional: Range<i32>, width: usize) -> String {
    let scientific = scientific_float(number);
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if positional.contains(&exponent) {
        return positional_float(number);
    }
    let sign = if exponent < 0 { '-' } else { '+' };
    format!("{digits}e{sign}{:0width$}", exponent.abs())
}
