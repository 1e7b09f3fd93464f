//! From text to trees, with the lines that ytt gives to nodes and comments.

mod builder;
mod characters;
mod direct;
mod general;
mod pieces;
mod separators;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use smol_str::SmolStr;

use self::builder::Builder;
use super::{Item, Map, Spelling, Value};
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::Result;
use crate::parallel;

pub(crate) use self::general::tokens::scanner;

/// ytt's annotations that change no value.
pub(crate) const DESCRIPTIVE_ANNOTATIONS: [&str; 5] =
    ["comment", "schema/deprecated", "schema/desc", "schema/examples", "schema/title"];

/// Enough work to be worth handing to another thread.
const PIECE_BYTES: usize = 32 << 10;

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
        Self { comments: false, strict: false, nesting: 1_000, alias_nodes: 10_000_000 }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Parsed {
    /// At least one. The items under an alias have the lines of those under its anchor.
    pub documents: Vec<Item>,
    /// The text does not start with `---`. The first document is then at line 1, and no comment
    /// can be attached to it.
    pub implicit_start: bool,
    /// In the order of their lines.
    pub comments: Vec<Comment>,
    pub warnings: Vec<Warning>,
    pub aliases_of_code: Vec<AliasOfCode>,
    /// Some map has a key twice, merged keys included.
    pub repeats_keys: bool,
}

/// Input that ytt accepts, but that may not give what its author expects.
#[derive(Clone, Debug)]
pub(crate) struct Warning {
    pub line: u32,
    pub text: String,
    /// Whether a part of the input is lost, so that the result must not be synced.
    pub is_mistake: bool,
}

impl Warning {
    pub fn mistake(line: u32, text: impl Into<String>) -> Self {
        Self { line, text: text.into(), is_mistake: true }
    }

    pub fn harmless(line: u32, text: impl Into<String>) -> Self {
        Self { line, text: text.into(), is_mistake: false }
    }
}

/// An alias whose anchor holds code or an annotation. It is copied before any code runs.
#[derive(Clone, Debug)]
pub(crate) struct AliasOfCode {
    pub line: u32,
    pub name: SmolStr,
    pub code_line: u32,
    /// Whether the anchor is on the code's line and has no YAML value, as in `a: &name #@ 1`.
    pub is_whole_value: bool,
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

pub(crate) fn parse(source: &SourceFile, options: ParseOptions) -> Result<Parsed> {
    let text = characters::prepare(source)?;
    let in_pieces =
        parallel::has_helpers().then(|| pieces::read(source, &text, options, PIECE_BYTES));
    in_pieces.flatten().map_or_else(|| read_whole(source, &text, options), Ok)
}

fn read_whole(source: &SourceFile, text: &str, options: ParseOptions) -> Result<Parsed> {
    let new_builder = || Builder::new(source, options, !starts_with_marker(text));
    let mut builder = new_builder();
    if direct::read(text, 1, &mut builder).is_none() {
        builder = new_builder();
        general::read(text, &mut builder)?;
    }
    Ok(builder.finish())
}

/// As [`parse`], but each scalar keeps its [`Spelling`], for YAML that is on its way to another tool.
pub(crate) fn parse_as_written(source: &SourceFile, options: ParseOptions) -> Result<Parsed> {
    let text = characters::prepare(source)?;
    let mut builder = Builder::new(source, options, !starts_with_marker(&text));
    builder.as_written = true;
    general::read(&text, &mut builder)?;
    Ok(builder.finish())
}

/// The text with what only ytt's reader accepts respelled, on the same lines, for [`scanner`].
pub(crate) fn as_yaml_1_2(source: &SourceFile) -> Result<Cow<'_, str>> {
    let builder = Builder::new(source, ParseOptions::default(), false);
    general::respell::as_yaml_1_2(super::decode_text(source)?, &builder)
}

/// ytt's rule for plain files: a repeated key has its last value, at its first place.
pub(crate) fn override_repeated_keys(value: &mut Value) {
    let is_map = matches!(value, Value::Map(_));
    let Some(items) = value.items_mut() else { return };
    if is_map {
        let mut unique = Map::default();
        let is_unresolved = |item: &Item| item.key_spelling == Spelling::Unresolved;
        for item in items.drain(..) {
            // `on` and `"on"` have the same text, but are two keys.
            let is_same = |&at: &usize| is_unresolved(&unique.items()[at]) == is_unresolved(&item);
            match unique.position(&item.key).filter(is_same) {
                Some(at) => *unique.item_mut(at) = item,
                None => unique.push(item),
            }
        }
        items.append(unique.items_mut());
    }
    items.iter_mut().for_each(|item| override_repeated_keys(&mut item.value));
}

fn starts_with_marker(text: &str) -> bool {
    let rest = text.trim_ascii_start().strip_prefix("---");
    rest.is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_whitespace()))
}

/// Whether ytt allows `byte` in the name of an anchor.
fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}
