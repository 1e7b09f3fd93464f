//! Byte order marks, and hex, base64 and URL queries as Go's tools read and write them.

use std::ops::{Index, RangeFrom};

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

/// Lower-case hex.
pub(crate) fn hex(bytes: impl AsRef<[u8]>) -> String {
    ::hex::encode(bytes)
}

/// Standard base64 as Go, and so Kubernetes, reads it: line breaks and spare bits are ignored.
pub(crate) fn decode_base64(text: &[u8]) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    let unwrapped: Vec<u8> = text.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect();
    LENIENT.decode(unwrapped).ok()
}

/// As Go's `url.QueryEscape`.
pub(crate) fn query_escape(bytes: &[u8]) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');
    percent_encode(bytes, ESCAPED).to_string().replace(' ', "+")
}

/// `text` without the UTF-8 byte order mark that an editor may have put at its start.
pub fn without_bom<T: AsRef<[u8]> + Index<RangeFrom<usize>, Output = T> + ?Sized>(text: &T) -> &T {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    if text.as_ref().starts_with(MARK) { &text[MARK.len()..] } else { text }
}
