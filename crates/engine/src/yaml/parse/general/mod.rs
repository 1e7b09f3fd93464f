//! Reads any YAML, and explains what is wrong with the rest, on granit-parser's scanner.

mod grammar;
mod respell;
mod tokens;

use super::builder::Builder;
use crate::source::error::Result;

pub(super) fn read(text: &str, builder: &mut Builder) -> Result<()> {
    let text = respell::as_yaml_1_2(text, builder)?;
    grammar::read(&text, builder)
}
