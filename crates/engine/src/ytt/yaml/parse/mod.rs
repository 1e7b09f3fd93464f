//! From text to trees, with the lines that ytt gives to nodes and comments.

mod builder;
mod grammar;
#[cfg(test)]
mod tests;
mod tokens;

use smol_str::SmolStr;

use self::builder::Builder;
use super::text::{decode_text, line_at};
use super::{Item, Map, Value};
use crate::ytt::Limits;
use crate::ytt::error::{Error, Result};
use crate::ytt::source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ParseOptions {
    /// Whether to collect [`Parsed::comments`].
    pub comments: bool,
    /// ytt's `--strict`.
    pub strict: bool,
    pub nesting: usize,
    pub alias_nodes: usize,
}

impl Default for ParseOptions {
    fn default() -> Self {
        let Limits { nesting, alias_nodes, .. } = Limits::default();
        Self { comments: false, strict: false, nesting, alias_nodes }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Parsed {
    /// At least one. The items under an alias have the lines of those under its anchor.
    pub documents: Vec<Item>,
    /// The text does not start with `---`. The first document is then at line 1, but owns no comment.
    pub implicit_start: bool,
    /// In the order of their lines.
    pub comments: Vec<Comment>,
    /// Each with its line.
    pub warnings: Vec<(u32, String)>,
    /// Some map has a key twice, merged keys included.
    pub repeats_keys: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Comment {
    pub line: u32,
    /// What follows the `#`.
    pub text: SmolStr,
    /// The index of the document among whose nodes ytt looks for the comment's owner. If there is
    /// none, the next document owns it.
    pub document: u32,
}

pub(crate) fn parse(source: &Source, options: ParseOptions) -> Result<Parsed> {
    let text = decode_text(source)?;
    check_characters(source, text)?;
    let mut builder = Builder::new(source, options, !starts_with_marker(text));
    grammar::read(text, &mut builder)?;
    Ok(builder.finish())
}

/// ytt's rule for plain files: a repeated key has its last value, at its first place.
pub(crate) fn override_repeated_keys(value: &mut Value) {
    let is_map = matches!(value, Value::Map(_));
    let Some(items) = value.items_mut() else { return };
    if is_map {
        let mut unique = Map::default();
        items.drain(..).for_each(|item| unique.set(item));
        items.append(unique.items_mut());
    }
    items.iter_mut().for_each(|item| override_repeated_keys(&mut item.value));
}

fn starts_with_marker(text: &str) -> bool {
    let rest = text.trim_ascii_start().strip_prefix("---");
    rest.is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_whitespace()))
}

fn check_characters(source: &Source, text: &str) -> Result<()> {
    const CHUNK: usize = 64;
    let suspect = |byte: u8| !matches!(byte, b' '..=b'~' | b'\n' | b'\t' | b'\r');
    for (index, chunk) in text.as_bytes().chunks(CHUNK).enumerate() {
        // No early exit, so that the test compiles to vector instructions.
        if !chunk.iter().fold(false, |found, &byte| found | suspect(byte)) {
            continue;
        }
        for offset in (index * CHUNK..).take(chunk.len()) {
            let Some(found) = text.get(offset..).and_then(|rest| rest.chars().next()) else {
                continue;
            };
            if found.is_control() && !matches!(found, '\n' | '\t' | '\r' | '\u{85}')
                || matches!(found, '\u{fffe}' | '\u{ffff}')
            {
                let code = u32::from(found);
                return Err(Error::new(format!(
                    "the character U+{code:04X} is not allowed in YAML"
                ))
                .hint(format!("write it as \"\\u{code:04X}\", in double quotes"))
                .at_line(source, line_at(text.as_bytes(), offset)));
            }
        }
    }
    Ok(())
}
