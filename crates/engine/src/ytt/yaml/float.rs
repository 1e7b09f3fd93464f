//! Floats as Go prints them: the fewest digits that read back as the same number.

use std::fmt::{Display, LowerExp};
use std::ops::Range;

/// Go's `strconv.FormatFloat(number, 'g', -1, _)`, with YAML's names for what is not finite.
pub(crate) fn format_float<F: Copy + Into<f64> + Display + LowerExp>(number: F) -> String {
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

fn shortest(number: impl Display + LowerExp, positional: Range<i32>, width: usize) -> String {
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if positional.contains(&exponent) {
        return number.to_string();
    }
    let sign = if exponent < 0 { '-' } else { '+' };
    format!("{digits}e{sign}{:0width$}", exponent.abs())
}
