//! Reads the YAML that people and programs usually write, straight from the bytes.
//!
//! It exists for speed alone. On anything unusual or wrong it gives up by returning `None`, and
//! [`general`](super::general) starts over, so both must agree on whatever this accepts.

mod flow;
mod scalars;

use memchr::memchr;

use super::builder::Builder;
use crate::yaml::Value;

/// Less than any real indentation. It is that of a document's parent, and of the document's end.
const OUTSIDE: isize = -1;
/// YAML limits the length of a key.
const LONGEST_KEY: usize = 1000;

/// The only line break in `text` is `\n`. It starts at `line` of its file.
pub(super) fn read(text: &str, line: u32, builder: &mut Builder) -> Option<()> {
    let has_tabs = memchr(b'\t', text.as_bytes()).is_some();
    DirectReader { text, builder, at: 0, line, line_start: 0, has_tabs, buffer: String::new() }
        .documents()
}

struct DirectReader<'a, 'b, 's> {
    text: &'a str,
    builder: &'b mut Builder<'s>,
    at: usize,
    line: u32,
    line_start: usize,
    has_tabs: bool,
    /// For scalars whose value is not a slice of the text.
    buffer: String,
}

/// What the text before a value allows the value to be.
#[derive(Clone, Copy)]
struct ValueContext {
    /// The indentation of the collection that holds the value.
    parent: isize,
    /// A block collection may start on this line.
    compact: bool,
    /// The value is a map's, so an array may have the same indentation as its key.
    in_map: bool,
    anchored: bool,
}

impl ValueContext {
    fn new(parent: isize, compact: bool, in_map: bool) -> Self {
        Self { parent, compact, in_map, anchored: false }
    }
}

/// A scalar that may turn out to be a key.
enum Head<'a> {
    /// Up to the end of its first line.
    Plain(&'a str),
    Quoted(Value),
}

impl<'a> DirectReader<'a, '_, '_> {
    /// Returns 0 past the end. The text has no control characters, so that is unambiguous.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn is_gap(&self, at: usize) -> bool {
        self.byte(at) <= b' '
    }

    #[inline]
    fn sees(&self, indicator: u8) -> bool {
        self.byte(self.at) == indicator && self.is_gap(self.at + 1)
    }

    fn is_marker(&self, at: usize) -> bool {
        matches!(self.text.as_bytes().get(at..at + 3), Some(b"---" | b"...")) && self.is_gap(at + 3)
    }

    #[inline]
    fn indent(&self) -> isize {
        let column = self.at - self.line_start;
        let ends = self.at >= self.text.len() || column == 0 && self.is_marker(self.at);
        if ends { OUTSIDE } else { column as isize }
    }

    /// Where the spaces that start at `at` end.
    #[inline]
    fn after_spaces(&self, mut at: usize) -> usize {
        while let Some(eight) = self.text.as_bytes().get(at..).and_then(<[u8]>::first_chunk) {
            let others = u64::from_le_bytes(*eight) ^ u64::from_le_bytes([b' '; 8]);
            at += others.trailing_zeros() as usize / 8;
            if others != 0 {
                return at;
            }
        }
        at + self.text.as_bytes()[at..].iter().take_while(|&&byte| byte == b' ').count()
    }

    #[inline]
    fn line_end(&self, from: usize) -> usize {
        memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |found| from + found)
    }

    /// Steps over the `\n` at the cursor.
    #[inline]
    fn next_line(&mut self) {
        self.at += 1;
        self.line += 1;
        self.line_start = self.at;
    }

    /// Moves to the next token, past spaces, comments and line breaks.
    #[inline]
    fn skip(&mut self) -> Option<()> {
        loop {
            self.at = self.after_spaces(self.at);
            match self.byte(self.at) {
                b'\n' => self.next_line(),
                b'#' if self.at == 0 || self.is_gap(self.at - 1) => {
                    let end = self.line_end(self.at);
                    if self.builder.options.comments {
                        self.builder.comment(self.line, &self.text[self.at + 1..end]);
                    }
                    self.at = end;
                }
                b'#' | b'\t' => return None,
                _ => return Some(()),
            }
        }
    }

    /// As [`Self::skip`], where nothing more may be on the line.
    #[inline]
    fn finish_line(&mut self) -> Option<()> {
        let line = self.line;
        self.skip()?;
        (self.line > line || self.at == self.text.len()).then_some(())
    }

    fn documents(&mut self) -> Option<()> {
        if self.builder.implicit_start() {
            self.document(self.line, true)?;
        } else {
            self.skip()?;
        }
        while self.at < self.text.len() {
            require(self.indent() == OUTSIDE && self.byte(self.at) == b'-')?;
            self.at += 3;
            self.document(self.line, false)?;
        }
        Some(())
    }

    fn document(&mut self, line: u32, compact: bool) -> Option<()> {
        let value = self.value(ValueContext::new(OUTSIDE, compact, false))?;
        self.builder.document(line, value);
        Some(())
    }

    /// Reads a value, which may be missing, and moves to the first token of a later line.
    fn value(&mut self, mut context: ValueContext) -> Option<Value> {
        let line = self.line;
        self.skip()?;
        let indent = self.indent();
        if self.line > line || indent == OUTSIDE {
            let is_flush_array = indent == context.parent && context.in_map && self.sees(b'-');
            if indent <= context.parent && !is_flush_array {
                return Some(Value::Null);
            }
            context.compact = true;
        }
        let value = match self.byte(self.at) {
            b'-' if self.is_gap(self.at + 1) => return self.block_array(indent, context),
            b'&' | b'*' if context.anchored => return None,
            b'&' => return self.anchored(context),
            b'|' | b'>' => return self.block_scalar(context.parent),
            b'*' => self.alias()?,
            b'[' | b'{' => self.flow_collection()?,
            _ => {
                let (line, start) = (self.line, self.at);
                let head = self.head()?;
                if self.sees(b':') {
                    require(context.compact)?;
                    return self.block_map(indent, (line, start, head));
                }
                match head {
                    Head::Plain(first) => return self.rest_of_plain(first, context.parent),
                    Head::Quoted(value) => value,
                }
            }
        };
        self.finish_line()?;
        Some(value)
    }

    #[inline]
    fn head(&mut self) -> Option<Head<'a>> {
        if !matches!(self.byte(self.at), b'"' | b'\'') {
            require(self.starts_plain())?;
            return self.plain_line().map(Head::Plain);
        }
        let value = self.quoted()?;
        self.at = self.after_spaces(self.at);
        Some(Head::Quoted(value))
    }

    fn block_array(&mut self, indent: isize, context: ValueContext) -> Option<Value> {
        require(context.compact)?;
        let open = self.builder.open(self.line).ok()?;
        while self.indent() == indent && self.sees(b'-') {
            let line = self.line;
            self.at += 1;
            let value = self.value(ValueContext::new(indent, true, false))?;
            self.builder.push(line, Value::Null, value);
        }
        require(self.indent() <= context.parent).map(|()| self.builder.close_array(open))
    }

    /// The cursor is at the colon after `first`, a key with its line and start.
    fn block_map(&mut self, indent: isize, first: (u32, usize, Head<'a>)) -> Option<Value> {
        let open = self.builder.open(self.line).ok()?;
        let (mut line, mut start, mut key) = first;
        loop {
            require(self.sees(b':') && self.line == line && self.at - start < LONGEST_KEY)?;
            self.at += 1;
            let value = self.value(ValueContext::new(indent, false, true))?;
            self.add_pair(line, key, value)?;
            let next = self.indent();
            if next != indent {
                return require(next < indent).map(|()| self.builder.close_map(open));
            }
            (line, start) = (self.line, self.at);
            key = self.head()?;
        }
    }

    #[inline]
    fn add_pair(&mut self, line: u32, key: Head, value: Value) -> Option<()> {
        let key = match key {
            Head::Plain("<<") => return self.builder.merge(line, &value).ok(),
            Head::Plain(text) => self.builder.resolve(line, text).ok()?,
            Head::Quoted(key) => key,
        };
        self.builder.push(line, key, value);
        Some(())
    }

    fn anchored(&mut self, context: ValueContext) -> Option<Value> {
        let name = self.name()?;
        require(self.is_gap(self.at))?;
        let anchor = self.builder.open_anchor(self.line, name);
        let value = self.value(ValueContext { compact: false, anchored: true, ..context })?;
        self.builder.close_anchor(anchor, &value);
        Some(value)
    }

    fn alias(&mut self) -> Option<Value> {
        let name = self.name()?;
        self.builder.alias(self.line, name).ok()
    }

    /// Reads the `&` or `*` at the cursor, and the name after it.
    fn name(&mut self) -> Option<&'a str> {
        let rest = &self.text[self.at + 1..];
        let length = rest.bytes().take_while(|&byte| super::is_name_byte(byte)).count();
        self.at += 1 + length;
        require(length > 0).map(|()| &rest[..length])
    }
}

#[inline]
fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
