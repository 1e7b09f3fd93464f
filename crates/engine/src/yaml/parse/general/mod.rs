//! Reads any YAML with granit-parser's scanner, and explains syntax errors.

mod grammar;
pub(super) mod respell;
pub(super) mod tokens;

use super::builder::Builder;
use crate::diagnostics::source::error::Result;

pub(super) fn read(text: &str, builder: &mut Builder) -> Result<()> {
    let text = respell::as_yaml_1_2(text, builder)?;
    grammar::read(&text, builder)
}
