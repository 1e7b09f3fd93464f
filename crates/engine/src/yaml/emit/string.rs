//! Which of YAML's four styles a string is printed in, and how.

use std::io::Write;

use super::pad;
use crate::yaml::resolve::looks_typed;

#[derive(Clone, Copy, PartialEq)]
enum ScalarStyle {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
}

/// Writes `text` and ends the line.
#[inline]
pub(super) fn write_line(text: &str, indent: usize, out: &mut Vec<u8>) {
    let traits = Traits::of(text);
    match traits.style(text) {
        ScalarStyle::Plain => out.extend_from_slice(text.as_bytes()),
        ScalarStyle::SingleQuoted => single_quoted(text, traits, indent, out),
        ScalarStyle::DoubleQuoted => double_quoted(text, out),
        ScalarStyle::Literal => return literal(text, traits, indent, out),
    }
    out.push(b'\n');
}

/// Writes `text` if it has no line break, and says whether it did.
#[inline]
pub(super) fn write_key(text: &str, out: &mut Vec<u8>) -> bool {
    let traits = Traits::of(text);
    if traits.has(Traits::NEWLINE | Traits::OTHER_BREAK) {
        return false;
    }
    match traits.style(text) {
        ScalarStyle::Plain => out.extend_from_slice(text.as_bytes()),
        ScalarStyle::SingleQuoted => single_quoted(text, traits, 0, out),
        ScalarStyle::DoubleQuoted | ScalarStyle::Literal => double_quoted(text, out),
    }
    true
}

/// What a string holds that limits its styles.
#[derive(Clone, Copy)]
struct Traits(u8);

impl Traits {
    const NEWLINE: u8 = 1;
    const OTHER_BREAK: u8 = 2;
    /// A character, or a space before a line break, that only double quotes can hold.
    const NEEDS_ESCAPE: u8 = 4;
    /// `: ` or ` #`.
    const INDICATOR: u8 = 8;
    const INDENTED_LINE: u8 = 16;
    /// A character that is not printable ASCII or a newline.
    const UNUSUAL: u8 = 32;

    #[inline]
    fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let Some(&last) = bytes.last() else { return Self(0) };
        // No early exit, so that the loop compiles to vector instructions.
        let pairs = bytes.iter().zip(&bytes[1..]);
        let found = pairs.fold(Self::of_pair(last, 0), |all, (&a, &b)| all | Self::of_pair(a, b));
        if found & Self::UNUSUAL == 0 { Self(found) } else { Self(found | Self::of_unusual(text)) }
    }

    #[inline]
    fn of_pair(byte: u8, next: u8) -> u8 {
        let flag = |flag: u8, holds: bool| flag * u8::from(holds);
        flag(Self::NEWLINE, byte == b'\n')
            | flag(Self::NEEDS_ESCAPE, (byte == b' ') & (next == b'\n'))
            | flag(Self::INDICATOR, (byte == b':') & (next == b' '))
            | flag(Self::INDICATOR, (byte == b' ') & (next == b'#'))
            | flag(Self::UNUSUAL, (byte.wrapping_sub(b' ') > b'~' - b' ') & (byte != b'\n'))
    }

    /// Looks at each character that is not printable ASCII or a newline, and at its neighbours.
    fn of_unusual(text: &str) -> u8 {
        let is_unusual = |byte: u8| !matches!(byte, b' '..=b'~' | b'\n');
        let (mut found, mut rest) = (0, text);
        while let Some(at) = rest.bytes().position(is_unusual) {
            let (before, mut after) = (&rest[..at], rest[at..].chars());
            let Some(character) = after.next() else { break };
            rest = after.as_str();
            if !is_printable(character) || is_break(character) && before.ends_with(' ') {
                found |= Self::NEEDS_ESCAPE;
            }
            if is_break(character) {
                found |= Self::OTHER_BREAK;
                found |= if rest.starts_with(' ') { Self::INDENTED_LINE } else { 0 };
            }
        }
        found
    }

    fn has(self, any: u8) -> bool {
        self.0 & any != 0
    }

    #[inline]
    fn style(self, text: &str) -> ScalarStyle {
        if self.has(Self::NEEDS_ESCAPE) {
            ScalarStyle::DoubleQuoted
        } else if self.has(Self::NEWLINE) {
            if text.ends_with(' ') { ScalarStyle::DoubleQuoted } else { ScalarStyle::Literal }
        } else if self.has(Self::INDENTED_LINE) || looks_typed(text) {
            ScalarStyle::DoubleQuoted
        } else if self.has(Self::INDICATOR | Self::OTHER_BREAK) || has_unsafe_end(text.as_bytes()) {
            ScalarStyle::SingleQuoted
        } else {
            ScalarStyle::Plain
        }
    }
}

#[inline]
fn has_unsafe_end(text: &[u8]) -> bool {
    let is_indicator = |byte: &u8| {
        matches!(byte, b' ' | b'#' | b',' | b'[' | b']' | b'{' | b'}' | b'&' | b'*')
            || matches!(byte, b'!' | b'|' | b'>' | b'\'' | b'"' | b'%' | b'@' | b'`')
    };
    matches!(text, [.., b' ' | b':'] | [b'-' | b'?'] | [b'-' | b'?', b' ', ..])
        || matches!(text, [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..])
        || text.first().is_some_and(is_indicator)
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

/// Calls `visit` with each line of `text`, its line break included.
#[inline]
fn for_each_line(text: &str, traits: Traits, mut visit: impl FnMut(&str)) {
    if traits.has(Traits::OTHER_BREAK) {
        return text.split_inclusive(is_break).for_each(visit);
    }
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        visit(&text[start..=end]);
        start = end + 1;
    }
    if start < text.len() {
        visit(&text[start..]);
    }
}

fn single_quoted(text: &str, traits: Traits, indent: usize, out: &mut Vec<u8>) {
    out.push(b'\'');
    let mut is_first = true;
    for_each_line(text, traits, |line| {
        if !std::mem::take(&mut is_first) && !line.starts_with(is_break) {
            pad(indent, out);
        }
        for part in line.split_inclusive('\'') {
            out.extend_from_slice(part.as_bytes());
            if part.ends_with('\'') {
                out.push(b'\'');
            }
        }
    });
    out.push(b'\'');
}

pub(super) fn double_quoted(text: &str, out: &mut Vec<u8>) {
    // ytt escapes every character of a string that starts with a byte-order mark.
    let escapes_all = text.starts_with('\u{feff}');
    out.push(b'"');
    let mut rest = text;
    loop {
        let is_ordinary = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        let run = if escapes_all { 0 } else { rest.bytes().take_while(is_ordinary).count() };
        out.extend_from_slice(&rest.as_bytes()[..run]);
        let mut characters = rest[run..].chars();
        let Some(next) = characters.next() else { break };
        rest = characters.as_str();
        if escapes_all || next.is_ascii() || !is_printable(next) || is_break(next) {
            escape(next, out);
        } else {
            out.extend_from_slice(next.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    out.push(b'"');
}

fn escape(character: char, out: &mut Vec<u8>) {
    let letter = match u32::from(character) {
        0 => b'0',
        code @ 7..=13 => b"abtnvfr"[code as usize - 7],
        0x1b => b'e',
        0x22 => b'"',
        0x5c => b'\\',
        0x85 => b'N',
        0xa0 => b'_',
        0x2028 => b'L',
        0x2029 => b'P',
        code => {
            _ = match code {
                ..=0xff => write!(out, "\\x{code:02X}"),
                0x100..=0xffff => write!(out, "\\u{code:04X}"),
                _ => write!(out, "\\U{code:08X}"),
            };
            return;
        }
    };
    out.extend_from_slice(&[b'\\', letter]);
}

fn literal(text: &str, traits: Traits, indent: usize, out: &mut Vec<u8>) {
    out.push(b'|');
    if text.starts_with(|first| first == ' ' || is_break(first)) {
        out.push(b'2');
    }
    match text.strip_suffix(is_break) {
        None => out.push(b'-'),
        Some(rest) if rest.is_empty() || rest.ends_with(is_break) => out.push(b'+'),
        Some(_) => {}
    }
    out.push(b'\n');
    for_each_line(text, traits, |line| {
        if !line.starts_with(is_break) {
            pad(indent, out);
        }
        out.extend_from_slice(line.as_bytes());
    });
    if !text.ends_with(is_break) {
        out.push(b'\n');
    }
}
