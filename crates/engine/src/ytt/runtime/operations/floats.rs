//! Floats as Go prints them.

use crate::yaml::scientific_float;

pub(super) fn non_finite(number: f64) -> Option<String> {
    let infinity = if number > 0.0 { "+Inf" } else { "-Inf" };
    (!number.is_finite()).then(|| if number.is_nan() { "NaN" } else { infinity }.to_owned())
}

/// Rust's `{:e}` split into the digits and the exponent.
pub(super) fn scientific(number: f64, decimals: Option<usize>) -> (String, i32) {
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
