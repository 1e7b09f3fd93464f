//! Turns the pieces of a template into one list of tokens.

use super::directive::Directive;
use super::literals;
use super::token::{KEYWORDS, Token};
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};

/// The punctuation that starts with `first`, longest first.
fn punctuation(first: u8) -> &'static [&'static str] {
    match first {
        b'(' => &["("],
        b')' => &[")"],
        b'[' => &["["],
        b']' => &["]"],
        b'{' => &["{"],
        b'}' => &["}"],
        b'.' => &["."],
        b',' => &[","],
        b':' => &[":"],
        b';' => &[";"],
        b'~' => &["~"],
        b'!' => &["!="],
        b'=' => &["==", "="],
        b'+' => &["+=", "+"],
        b'-' => &["-=", "-"],
        b'%' => &["%=", "%"],
        b'&' => &["&=", "&"],
        b'|' => &["|=", "|"],
        b'^' => &["^=", "^"],
        b'*' => &["**", "*=", "*"],
        b'/' => &["//=", "//", "/=", "/"],
        b'<' => &["<<=", "<<", "<=", "<"],
        b'>' => &[">>=", ">>", ">=", ">"],
        _ => &[],
    }
}

/// A file's code and directives, in order.
pub(crate) struct Tokens {
    pub(super) tokens: Vec<(Token, u32)>,
    pub(super) directives: Vec<Directive>,
    pub(super) file: Pos,
}

impl Tokens {
    pub fn new(file: Pos) -> Self {
        // One size for most files, so that each reuses the memory of the one before.
        Self { tokens: Vec::with_capacity(2048), directives: Vec::new(), file }
    }

    /// Adds statements. `line_of` maps a line of `code`, counted from 0, to its line in the file.
    pub fn code(&mut self, code: &str, line_of: impl Fn(usize) -> u32) -> Result<()> {
        self.scan(code, 0, line_of)
    }

    pub fn directive(&mut self, directive: Directive, line: u32) {
        self.begin_directive(directive, line);
        self.tokens.push((Token::Newline, line));
    }

    /// Adds a directive with an expression or an argument list that starts on `line`.
    pub fn directive_with(&mut self, directive: Directive, code: &str, line: u32) -> Result<()> {
        self.begin_directive(directive, line);
        self.scan(code, 1, |offset| line + offset as u32)
    }

    fn begin_directive(&mut self, directive: Directive, line: u32) {
        self.tokens.push((Token::Directive(self.directives.len()), line));
        self.directives.push(directive);
    }

    /// Line breaks end statements only at a bracket `depth` of 0.
    fn scan(&mut self, code: &str, mut depth: usize, line_of: impl Fn(usize) -> u32) -> Result<()> {
        let (mut rest, mut offset) = (code, 0);
        while let Some(&first) = rest.as_bytes().first() {
            let mut length = 1;
            match first {
                b' ' | b'\t' => {}
                b'\r' if rest.starts_with("\r\n") => {}
                b'\n' | b'\r' => {
                    if depth == 0 {
                        self.end_line(line_of(offset));
                    }
                    offset += usize::from(first == b'\n');
                }
                b'#' => length = rest.find('\n').unwrap_or(rest.len()),
                b'\\' if rest[1..].starts_with("\n") || rest[1..].starts_with("\r\n") => {
                    length = rest.find('\n').map_or(1, |at| at + 1);
                    offset += 1;
                }
                _ => {
                    let line = line_of(offset);
                    let token;
                    (token, length) = next_token(rest).map_err(|error| error.at(self.at(line)))?;
                    match token {
                        Some(Token::Symbol("(" | "[" | "{")) => depth += 1,
                        Some(Token::Symbol(")" | "]" | "}")) => depth = depth.saturating_sub(1),
                        Some(Token::Constant(_)) => {
                            offset += rest.bytes().take(length).filter(|&it| it == b'\n').count();
                        }
                        _ => {}
                    }
                    self.tokens.extend(token.map(|token| (token, line)));
                }
            }
            rest = &rest[length..];
        }
        self.end_line(self.tokens.last().map_or(1, |last| last.1));
        Ok(())
    }

    fn end_line(&mut self, line: u32) {
        if self.tokens.last().is_some_and(|last| last.0 != Token::Newline) {
            self.tokens.push((Token::Newline, line));
        }
    }

    fn at(&self, line: u32) -> Pos {
        self.file.with_line(line)
    }
}

/// The token that `text` starts with, unless it is white space, and its length.
fn next_token(text: &str) -> Result<(Option<Token>, usize)> {
    let (token, length) = match text.as_bytes() {
        [b'"' | b'\'', ..] | [b'r', b'"' | b'\'', ..] => literals::string(text)?,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => literals::number(text)?,
        bytes => {
            let length = text.find(|c| !is_in_name(c)).unwrap_or(text.len());
            let word = &text[..length];
            if length > 0 {
                let keyword = KEYWORDS.iter().find(|keyword| **keyword == word);
                (keyword.map_or_else(|| Token::Name(word.into()), |it| Token::Symbol(it)), length)
            } else if let Some(it) = punctuation(bytes[0]).iter().find(|it| text.starts_with(**it))
            {
                (Token::Symbol(it), it.len())
            } else {
                return match text.chars().next().unwrap_or_default() {
                    space if space.is_whitespace() => Ok((None, space.len_utf8())),
                    '\\' => Err(Error::new("stray backslash")),
                    '!' => Err(Error::new("unexpected character '!'").hint("use 'not' to negate")),
                    other => Err(Error::new(format!("unexpected character {other:?}"))),
                };
            }
        }
    };
    Ok((Some(token), length))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || (!c.is_ascii() && c.is_alphabetic())
}
