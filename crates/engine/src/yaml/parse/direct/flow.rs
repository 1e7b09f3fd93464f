//! `[a, b]` and `{a: b}`.

use super::{DirectReader, Head, LONGEST_KEY, OUTSIDE, require};
use crate::yaml::Value;

impl<'a> DirectReader<'a, '_, '_> {
    /// Stops after the closing bracket.
    pub(super) fn flow_collection(&mut self) -> Option<Value> {
        let is_map = self.byte(self.at) == b'{';
        let closer = if is_map { b'}' } else { b']' };
        let open = self.builder.open(self.line).ok()?;
        loop {
            let line = self.line;
            if self.after_indicator()? == closer {
                break;
            }
            if is_map {
                self.flow_pair()?;
            } else {
                let value = self.flow_value()?;
                self.builder.push(line, Value::Null, value);
            }
            match self.flow_token()? {
                b',' => {}
                next if next == closer => break,
                _ => return None,
            }
        }
        self.at += 1;
        Some(if is_map { self.builder.close_map(open) } else { self.builder.close_array(open) })
    }

    /// Moves to the next token, and returns its first byte.
    fn flow_token(&mut self) -> Option<u8> {
        self.skip()?;
        require(self.indent() != OUTSIDE).map(|()| self.byte(self.at))
    }

    fn after_indicator(&mut self) -> Option<u8> {
        self.at += 1;
        self.flow_token()
    }

    fn flow_pair(&mut self) -> Option<()> {
        let (line, start) = (self.line, self.at);
        let key = self.flow_scalar()?;
        require(self.byte(self.at) == b':' && self.line == line && self.at - start < LONGEST_KEY)?;
        let value = match self.after_indicator()? {
            b',' | b'}' => Value::Null,
            _ => self.flow_value()?,
        };
        self.add_pair(line, key, value)
    }

    fn flow_value(&mut self) -> Option<Value> {
        match self.byte(self.at) {
            b'[' | b'{' => self.flow_collection(),
            b'*' => self.alias(),
            _ => match self.flow_scalar()? {
                Head::Plain(text) => self.builder.plain(self.line, text).ok(),
                Head::Quoted(value) => Some(value),
            },
        }
    }

    fn flow_scalar(&mut self) -> Option<Head<'a>> {
        let start = self.at;
        if matches!(self.byte(start), b'"' | b'\'') {
            return self.head();
        }
        require(self.starts_plain() && self.byte(start) != b':')?;
        loop {
            match self.byte(self.at) {
                0 | b'\n' | b',' | b']' | b'}' => break,
                b':' if self.is_gap(self.at + 1) => break,
                b'#' if self.is_gap(self.at - 1) => break,
                b'?' | b'[' | b'{' | b'\t' => return None,
                _ => self.at += 1,
            }
        }
        let text = self.text[start..self.at].trim_ascii_end();
        require(text != "-" && !text.ends_with(':')).map(|()| Head::Plain(text))
    }
}
