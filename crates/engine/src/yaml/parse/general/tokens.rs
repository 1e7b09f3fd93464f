//! granit-parser's tokens, with one token of lookahead and without the comments.

use granit_parser::{ErrorKind, ScanError, Scanner, StrInput, TokenType};

use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::ParseOptions;
use crate::yaml::parse::builder::Builder;

pub(super) struct TokenStream<'a> {
    /// Where the last scalar ended.
    scalar_end: usize,
    text: &'a str,
    scanner: Scanner<'a, StrInput<'a>>,
    pub next: TokenType<'a>,
    /// The line on which `next` starts.
    pub line: u32,
    /// The line on which the token before `next` started.
    pub previous_line: u32,
}

impl<'a> TokenStream<'a> {
    pub fn new(text: &'a str, options: ParseOptions) -> Self {
        let scanner = scanner(text, options);
        Self {
            scalar_end: 0,
            text,
            scanner,
            next: TokenType::stream_start(),
            line: 1,
            previous_line: 1,
        }
    }

    /// Returns `next` and reads on, handing the comments on the way to `builder`.
    pub fn advance(&mut self, builder: &mut Builder) -> Result<TokenType<'a>> {
        if !matches!(self.next, TokenType::BlockEnd { .. }) {
            self.previous_line = self.line;
        }
        loop {
            let (span, token) = match self.scanner.next() {
                Some(token) => token.map_err(|error| self.describe(&error, builder))?.into_parts(),
                None => return Ok(std::mem::replace(&mut self.next, TokenType::stream_end())),
            };
            let line = span.start.line() as u32;
            match token {
                TokenType::StreamStart { .. } => {}
                // ytt ignores a comment on a block scalar's first line, which arrives after it.
                TokenType::Comment { .. } if span.start.index() < self.scalar_end => {}
                TokenType::Comment { comment, .. } => builder.comment(line, comment.text()),
                token => {
                    self.line = line;
                    if matches!(token, TokenType::Scalar { .. }) {
                        self.scalar_end = span.end.index();
                    }
                    return Ok(std::mem::replace(&mut self.next, token));
                }
            }
        }
    }

    /// The scanner often notices a mistake only on a later line, so the error names both lines.
    fn describe(&self, cause: &ScanError, builder: &Builder) -> Error {
        let (error, line) = (describe(cause, builder), cause.marker().line());
        match cause.kind() {
            ErrorKind::SimpleKeyExpected => {
                let is_blank = |text: &&str| text.trim().is_empty();
                let next = line + 1 + self.text.lines().skip(line).take_while(is_blank).count();
                error.note("found", format!("no ':' before line {next}"))
            }
            _ if self.line as usize != line => {
                error.note("valid up to", format!("line {}", self.line))
            }
            _ => error,
        }
    }
}

pub(crate) fn scanner(text: &str, options: ParseOptions) -> Scanner<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        emit_comments: options.comments,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        bom_inside_document_as_content: true,
        max_buffered_comment_events: usize::MAX,
        flow_nesting_limit: options.nesting,
        block_nesting_limit: options.nesting,
    };
    Scanner::with_options(StrInput::new(text), options)
}

fn describe(error: &ScanError, builder: &Builder) -> Error {
    let line = error.marker().line() as u32;
    let (cause, hint) = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return builder.too_deep(line),
        ErrorKind::SimpleKeyExpected => {
            ("expected 'key: value'".into(), "check the indentation, and the space after ':'")
        }
        ErrorKind::MappingValueNotAllowed => (
            "a map cannot start here".into(),
            "check the indentation, or put quotes around a string that holds ': '",
        ),
        ErrorKind::BlockSequenceEntryNotAllowed => (
            "an array cannot start here".into(),
            "put '-' on a line of its own, or quote the string",
        ),
        ErrorKind::UnexpectedCharacter { character, .. } => {
            (format!("a value cannot start with '{character}'"), "put the string in quotes")
        }
        ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInPlainScalar
        | ErrorKind::TabAtBlockScalarStart => ("a tab cannot indent".into(), "indent with spaces"),
        ErrorKind::UnknownQuotedScalarEscape => {
            ("unknown escape in double quotes".into(), "double the backslash, or use single quotes")
        }
        _ => return builder.error(line, format!("invalid YAML: {}", error.info())),
    };
    builder.error(line, format!("invalid YAML: {cause}")).hint(hint)
}
