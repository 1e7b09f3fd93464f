//! The characters that YAML forbids, and its several line breaks.

use std::borrow::Cow;

use super::separators::{self, SEPARATORS};
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::text::{decode_text, line_at};

const CHUNK: usize = 64;

/// The text with `\n` for every line break.
pub(super) fn prepare(source: &SourceFile) -> Result<Cow<'_, str>> {
    let text = decode_text(source)?;
    let (mut has_other_breaks, mut has_separators) = (false, false);
    for (offset, found) in unusual_characters(text) {
        let (code, line) = (u32::from(found), || line_at(text.as_bytes(), offset));
        match found {
            '\r' | '\u{85}' => has_other_breaks = true,
            _ if SEPARATORS.contains(&found) => has_separators = true,
            '\0'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => {
                return Err(Error::new(format!(
                    "the character U+{code:04X} is not allowed in YAML"
                ))
                .hint(format!("write it as \"\\u{code:04X}\", in double quotes"))
                .at_line(source, line()));
            }
            _ => {}
        }
    }
    let text: Cow<'_, str> = match has_other_breaks {
        true => text.replace("\r\n", "\n").replace(['\r', '\u{85}'], "\n").into(),
        false => text.into(),
    };
    if !has_separators {
        return Ok(text);
    }
    separators::respell(&text).map(Cow::Owned).map_err(|offset| {
        Error::new("U+2028 or U+2029 is read as a line break, and is not supported in this place")
            .hint("remove it, or write \"\\u2028\" in double quotes")
            .at_line(source, line_at(text.as_bytes(), offset))
    })
}

/// All but printable ASCII, tabs and newlines, with their offsets.
fn unusual_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    let is_unusual =
        |byte: u8| (byte.wrapping_sub(b' ') > b'~' - b' ') & (byte != b'\n') & (byte != b'\t');
    let chunks = text.as_bytes().chunks(CHUNK).enumerate();
    // No early exit, so that the test of a chunk compiles to vector instructions.
    chunks
        .filter(move |(_, chunk)| {
            chunk.iter().fold(0, |any, &byte| any | u8::from(is_unusual(byte))) != 0
        })
        .flat_map(|(index, chunk)| (index * CHUNK..).zip(chunk))
        .filter(move |&(_, &byte)| is_unusual(byte))
        .filter_map(|(offset, _)| Some((offset, text.get(offset..)?.chars().next()?)))
}
