//! Plain, quoted and block scalars.

use std::iter::repeat_n;

use memchr::{memchr, memchr3};

use super::{DirectReader, OUTSIDE, require};
use crate::yaml::Value;

impl<'a> DirectReader<'a, '_, '_> {
    #[inline]
    pub(super) fn starts_plain(&self) -> bool {
        match self.byte(self.at) {
            b'-' | b'?' | b':' => !self.is_gap(self.at + 1),
            b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' => false,
            // 0xef may start a byte-order mark, which is left to the general reader.
            b'%' | b'@' | b'`' | 0xef => false,
            _ => true,
        }
    }

    /// Reads up to a key's colon, a comment or the end of the line.
    #[inline]
    pub(super) fn plain_line(&mut self) -> Option<&'a str> {
        let start = self.at;
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            self.at += memchr3(b'\n', b':', b'#', rest).unwrap_or(rest.len());
            match self.byte(self.at) {
                b':' if !self.is_gap(self.at + 1) => self.at += 1,
                b'#' if !self.is_gap(self.at - 1) => self.at += 1,
                _ => break,
            }
        }
        let text = &self.text[start..self.at];
        require(!self.has_tabs || memchr(b'\t', text.as_bytes()).is_none())?;
        Some(text.trim_ascii_end())
    }

    /// Reads the lines that continue `first`, and moves to the next token.
    #[inline]
    pub(super) fn rest_of_plain(&mut self, first: &str, parent: isize) -> Option<Value> {
        let line = self.line;
        let mut folded = false;
        while self.byte(self.at) == b'\n' {
            let breaks = self.skip_empty_lines();
            if self.indent() <= parent || matches!(self.byte(self.at), b'#' | b'\t') {
                break;
            }
            if !std::mem::replace(&mut folded, true) {
                self.buffer.clear();
                self.buffer.push_str(first);
            }
            self.fold(breaks);
            let more = self.plain_line()?;
            require(self.byte(self.at) != b':')?;
            self.buffer.push_str(more);
        }
        let value = self.builder.plain(line, if folded { &self.buffer } else { first }).ok()?;
        self.skip().map(|()| value)
    }

    /// Moves from a line break to the next character that is not a space. Counts the breaks.
    #[inline]
    fn skip_empty_lines(&mut self) -> usize {
        let line = self.line;
        while self.byte(self.at) == b'\n' {
            self.next_line();
            self.at = self.after_spaces(self.at);
        }
        (self.line - line) as usize
    }

    fn fold(&mut self, breaks: usize) {
        match breaks {
            1 => self.buffer.push(' '),
            _ => self.buffer.extend(repeat_n('\n', breaks - 1)),
        }
    }

    /// Stops after the closing quote.
    pub(super) fn quoted(&mut self) -> Option<Value> {
        let quote = self.byte(self.at);
        let escape = if quote == b'"' { b'\\' } else { quote };
        self.at += 1;
        self.buffer.clear();
        loop {
            let length = memchr3(quote, escape, b'\n', &self.text.as_bytes()[self.at..])?;
            let run = &self.text[self.at..self.at + length];
            self.at += length;
            match (self.byte(self.at), self.byte(self.at + 1)) {
                (b'\n', _) => {
                    self.buffer.push_str(run.trim_ascii_end());
                    let breaks = self.next_quoted_line()?;
                    self.fold(breaks);
                }
                (b'\\', b'\n') => {
                    self.buffer.push_str(run);
                    self.at += 1;
                    let breaks = self.next_quoted_line()?;
                    self.buffer.extend(repeat_n('\n', breaks - 1));
                }
                (b'\\', letter) => {
                    self.at += 2;
                    let character = self.escaped(letter)?;
                    self.buffer.push_str(run);
                    self.buffer.push(character);
                }
                (b'\'', b'\'') => {
                    self.buffer.push_str(run);
                    self.buffer.push('\'');
                    self.at += 2;
                }
                _ => {
                    self.at += 1;
                    if self.buffer.is_empty() {
                        return Some(run.into());
                    }
                    self.buffer.push_str(run);
                    return Some(self.buffer.as_str().into());
                }
            }
        }
    }

    fn next_quoted_line(&mut self) -> Option<usize> {
        let breaks = self.skip_empty_lines();
        require(self.indent() != OUTSIDE && self.byte(self.at) != b'\t').map(|()| breaks)
    }

    /// The cursor is after the backslash and `letter`.
    fn escaped(&mut self, letter: u8) -> Option<char> {
        let count = match letter {
            b'n' => return Some('\n'),
            b't' => return Some('\t'),
            b'r' => return Some('\r'),
            b'_' => return Some('\u{a0}'),
            b' ' | b'"' | b'\\' | b'/' => return Some(letter.into()),
            b'x' => 2,
            b'u' => 4,
            b'U' => 8,
            _ => return None,
        };
        let digits = self.text.get(self.at..self.at + count).filter(|it| !it.starts_with('+'))?;
        self.at += count;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    }

    /// Reads a `|` or `>` scalar, and moves to the next token.
    pub(super) fn block_scalar(&mut self, parent: isize) -> Option<Value> {
        let folds = self.byte(self.at) == b'>';
        let (chomping, step) = self.block_header()?;
        let parent = usize::try_from(parent).ok()?;
        let indent = step.map_or_else(|| self.detect_indent(parent), |step| Some(parent + step))?;
        self.buffer.clear();
        // The line breaks since the last line of text, and whether that line can be folded.
        let (mut breaks, mut previous_folds, mut has_text) = (0, false, false);
        loop {
            self.at = self.after_spaces(self.at).min(self.line_start + indent);
            let is_indented = self.at == self.line_start + indent;
            match self.byte(self.at) {
                b'\n' => {
                    breaks += 1;
                    self.next_line();
                    continue;
                }
                b'\t' if !is_indented => return None,
                first if first == 0 || !is_indented => break,
                first => {
                    let line_folds = folds && first > b' ';
                    if previous_folds && line_folds {
                        self.fold(breaks);
                    } else {
                        self.buffer.extend(repeat_n('\n', breaks));
                    }
                    (breaks, previous_folds, has_text) = (0, line_folds, true);
                }
            }
            let end = self.line_end(self.at);
            self.buffer.push_str(&self.text[self.at..end]);
            self.at = end;
            if end == self.text.len() {
                break;
            }
            breaks = 1;
            self.next_line();
        }
        let kept = match chomping {
            Some(b'+') => breaks,
            Some(_) => 0,
            None => breaks.min(has_text.into()),
        };
        self.buffer.extend(repeat_n('\n', kept));
        let value = self.buffer.as_str().into();
        self.skip().map(|()| value)
    }

    /// Reads the first line of a block scalar: its chomping and indentation indicators.
    fn block_header(&mut self) -> Option<(Option<u8>, Option<usize>)> {
        let (mut chomping, mut step) = (None, None);
        loop {
            self.at += 1;
            match self.byte(self.at) {
                sign @ (b'+' | b'-') if chomping.is_none() => chomping = Some(sign),
                digit @ b'1'..=b'9' if step.is_none() => step = Some(usize::from(digit - b'0')),
                b' ' | b'\n' => break,
                _ => return None,
            }
        }
        self.at = self.after_spaces(self.at);
        if self.byte(self.at) == b'#' {
            self.at = self.line_end(self.at);
        }
        require(self.byte(self.at) == b'\n')?;
        self.next_line();
        Some((chomping, step))
    }

    /// The indentation of the first line of text, unless an empty line before it has more.
    fn detect_indent(&self, parent: usize) -> Option<usize> {
        let (mut start, mut widest) = (self.at, parent + 1);
        loop {
            let end = self.after_spaces(start);
            widest = widest.max(end - start);
            match self.byte(end) {
                b'\n' => start = end + 1,
                b'\t' => return None,
                _ => return Some(widest),
            }
        }
    }
}
