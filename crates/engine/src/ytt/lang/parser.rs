//! The parser's position in the tokens, and its errors.

use std::mem;

use smol_str::SmolStr;

use super::directive::{Directive, OutputKind};
use super::token::Token;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};

/// The syntax tree's greatest depth. Every later pass recurses on the tree.
const MAX_DEPTH: usize = 2_000;

pub(super) struct Parser<'a> {
    pub token: Token,
    pub line: u32,
    rest: std::vec::IntoIter<(Token, u32)>,
    pub directives: &'a [Directive],
    pub file: Pos,
    pub depth: usize,
    /// What the innermost function builds, as far as it has been read.
    pub builds: OutputKind,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: Vec<(Token, u32)>, directives: &'a [Directive], file: Pos) -> Self {
        let (token, rest, builds) = (Token::Newline, tokens.into_iter(), OutputKind::Code);
        Self { token, line: 1, rest, directives, file, depth: 0, builds }
    }

    pub fn advance(&mut self) -> Token {
        let (next, line) = self.rest.next().unwrap_or((Token::EndOfFile, self.line));
        self.line = line;
        mem::replace(&mut self.token, next)
    }

    pub fn peek_is(&self, symbol: &'static str) -> bool {
        self.rest.as_slice().first().is_some_and(|next| next.0 == Token::Symbol(symbol))
    }

    pub fn is(&self, symbol: &str) -> bool {
        matches!(self.token, Token::Symbol(current) if current == symbol)
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let found = self.is(symbol);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("'{symbol}'"))) }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.file.with_line(self.line))
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let error = self.error(format!("expected {expected}, found {}", self.token.describe()));
        match self.token {
            Token::Newline if expected == "':'" => {
                let next = self.rest.as_slice().first().map_or(0, |next| next.1);
                error.note_at(
                    "hint",
                    "an if, for or def needs a colon before its block",
                    self.file.with_line(next),
                )
            }
            Token::Symbol("&") => error.hint("use 'and' instead of '&&'"),
            Token::Symbol("|") => error.hint("use 'or' instead of '||'"),
            Token::Symbol("pass") => error.hint("a block may be empty: close it with 'end'"),
            _ if expected == "a name" && self.token.is_keyword() => {
                error.hint("that is a reserved word; reach a key of that name with [\"...\"]")
            }
            _ => error,
        }
    }

    /// Goes one level deeper. The caller restores `depth`.
    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error(format!("this code nests deeper than {MAX_DEPTH} levels")));
        }
        Ok(())
    }

    pub fn name(&mut self) -> Result<SmolStr> {
        let Token::Name(name) = &mut self.token else { return Err(self.unexpected("a name")) };
        let name = mem::take(name);
        self.advance();
        Ok(name)
    }
}
