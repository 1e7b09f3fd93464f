//! Turns text with `(@ code @)` into code and directives.

use memchr::memchr_iter;

use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};
use crate::ytt::lang::{Directive, Tokens};
use crate::ytt::runtime::runes;

/// Where each `(@` and `@)` starts, and whether it opens code.
fn marks(text: &[u8]) -> impl Iterator<Item = (usize, bool)> {
    memchr_iter(b'@', text).flat_map(|at| {
        let opens = at.checked_sub(1).filter(|&before| text[before] == b'(').map(|at| (at, true));
        opens.into_iter().chain((text.get(at + 1) == Some(&b')')).then_some((at, false)))
    })
}

pub(super) fn has_code(text: &[u8]) -> bool {
    marks(text).next().is_some()
}

/// `start` is where `text` starts in its file.
pub(super) fn compile(text: &[u8], start: Pos, tokens: &mut Tokens) -> Result<()> {
    let mut marks = marks(text);
    let (mut done, mut line, mut trims_next) = (0, start.line, false);
    let lines_in = |text: &[u8]| memchr_iter(b'\n', text).count() as u32;
    while let Some((open, opens)) = marks.next() {
        let literal = &text[done..open];
        let code_line = line + lines_in(literal);
        let error = |message| Error::new(message).at(start.with_line(code_line));
        let code = match (opens, marks.next()) {
            (false, _) => return Err(error("this '@)' closes no '(@'")),
            (true, Some((close, false))) if close >= open + 2 => &text[open + 2..close],
            (true, _) => return Err(error("this '(@' has no '@)'")),
        };
        add_literal(literal, trims_next, code.starts_with(b"-"), line, tokens);
        (done, line, trims_next) =
            (open + code.len() + 4, code_line + lines_in(code), code.ends_with(b"-"));

        let code = str::from_utf8(code).map_err(|_| error("this code is not UTF-8"))?;
        let code = code.strip_prefix('-').unwrap_or(code);
        let code = code.strip_suffix('-').unwrap_or(code);
        match code.strip_prefix('=') {
            Some(expression) => {
                let expression = expression.strip_prefix('-').unwrap_or(expression);
                tokens.directive_with(Directive::Print, expression, code_line)?;
            }
            None => tokens.code(code, |offset| code_line + offset as u32)?,
        }
    }
    add_literal(&text[done..], trims_next, false, line, tokens);
    Ok(())
}

/// An empty literal is added too, since it makes the function around it return text.
fn add_literal(
    mut literal: &[u8],
    trim_start: bool,
    trim_end: bool,
    line: u32,
    tokens: &mut Tokens,
) {
    if trim_start {
        let spaces: usize =
            runes(literal).take_while(|it| it.0.is_whitespace()).map(|it| it.1.len()).sum();
        literal = &literal[spaces..];
    }
    if trim_end {
        let spaces = runes(literal)
            .fold(0, |spaces, (c, bytes)| if c.is_whitespace() { spaces + bytes.len() } else { 0 });
        literal = &literal[..literal.len() - spaces];
    }
    tokens.directive(Directive::Text(literal.into()), line);
}
