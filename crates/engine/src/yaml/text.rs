//! From the bytes of a file to its text.

use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::{Error, Result};
use crate::encoding::without_bom;

/// The text of a UTF-8 file, without its byte-order mark.
pub(crate) fn decode_text(source: &SourceFile) -> Result<&str> {
    let bytes = &source.content[..];
    if let Some(encoding) = wide_encoding(bytes) {
        // Its first line is not worth quoting.
        let blank = SourceFile::new(source.name.clone(), "");
        return Err(Error::new(format!("the file is encoded as {encoding}, not UTF-8"))
            .hint("save it as UTF-8")
            .at_line(&blank, 1));
    }
    let bytes = without_bom(bytes);
    std::str::from_utf8(bytes).map_err(|error| {
        Error::new("the text is not valid UTF-8")
            .hint("save the file as UTF-8")
            .at_line(source, line_at(bytes, error.valid_up_to()))
    })
}

fn wide_encoding(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [1..=127, 0, 1..=127, 0, ..] => Some("UTF-16LE"),
        [0xfe, 0xff, ..] | [0, 1..=127, 0, 1..=127, ..] => Some("UTF-16BE"),
        _ => None,
    }
}

/// The line, counted from 1, of the byte at `offset`.
pub(crate) fn line_at(bytes: &[u8], offset: usize) -> u32 {
    memchr::memchr_iter(b'\n', &bytes[..offset]).count() as u32 + 1
}
