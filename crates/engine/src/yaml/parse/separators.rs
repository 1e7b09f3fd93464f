//! U+2028 and U+2029. To ytt, Helm and Argo CD they are line breaks that a scalar keeps, and their
//! YAML printer indents what follows one. To YAML 1.2 they are text, so the spaces are removed here.

use std::ops::Range;
use std::sync::LazyLock;

use granit_parser::{ScalarStyle, TokenType};
use regex::{Captures, Regex};

use super::{ParseOptions, scanner};

pub(super) const SEPARATORS: [char; 2] = ['\u{2028}', '\u{2029}'];

/// The offsets of the separators that touch a space, a line break or the end. Others are plain text.
fn beside_gaps(text: &str) -> impl Iterator<Item = usize> {
    let is_gap = |character: char| character.is_ascii_whitespace();
    let found = text.match_indices(SEPARATORS).filter(move |(at, separator)| {
        text[..*at].ends_with(is_gap)
            || text[at + separator.len()..].chars().next().is_none_or(is_gap)
    });
    found.map(|(at, _)| at)
}

/// The text as YAML 1.2 must have it to give the same values. Fails with the offset of a separator
/// for which there is no such spelling.
pub(super) fn respell(text: &str) -> Result<String, usize> {
    let Some(last) = beside_gaps(text).last() else { return Ok(text.to_owned()) };
    let (mut out, mut copied) = (String::new(), 0);
    for token in scanner(text, ParseOptions::default()) {
        let Ok((span, token)) = token.map(|token| token.into_parts()) else {
            if last >= copied {
                return Err(last);
            }
            break;
        };
        let (TokenType::Scalar { style, value, .. }, Some(range)) = (token, span.byte_range())
        else {
            continue;
        };
        let is_plain = matches!(style, ScalarStyle::Plain { .. });
        let range = if is_plain { trimmed(text, range) } else { range };
        let source = &text[range.clone()];
        let Some(first) = beside_gaps(source).next().map(|at| range.start + at) else { continue };
        out += &between_scalars(text, copied..range.start)?;
        let line = text[..range.start].rsplit('\n').next().unwrap_or_default();
        out += &match style {
            ScalarStyle::Literal { .. } => in_block(line, source, &value).ok_or(first)?,
            ScalarStyle::Folded { .. } => return Err(first),
            _ => in_flow(source, matches!(style, ScalarStyle::DoubleQuoted { .. }), line.len() + 1),
        };
        copied = range.end;
    }
    Ok(out + &between_scalars(text, copied..text.len())?)
}

/// A plain scalar neither starts nor ends with a line break.
fn trimmed(text: &str, range: Range<usize>) -> Range<usize> {
    let is_blank =
        |character: char| character.is_ascii_whitespace() || SEPARATORS.contains(&character);
    let rest = text[range.clone()].trim_start_matches(is_blank);
    let start = range.end - rest.len();
    start..start + rest.trim_end_matches(is_blank).len()
}

/// Fails for a separator that starts a line, which may or may not belong to a block above it.
fn between_scalars(text: &str, range: Range<usize>) -> Result<String, usize> {
    let (mut out, mut copied) = (String::new(), range.start);
    for at in beside_gaps(&text[range.clone()]).map(|at| range.start + at) {
        if text[..at].ends_with('\n') {
            return Err(at);
        }
        out.extend([&text[copied..at], "\n"]);
        copied = at + SEPARATORS[0].len_utf8();
    }
    Ok(out + &text[copied..range.end])
}

/// In a plain or quoted scalar, a run of line breaks loses its spaces, and its first `\n`.
fn in_flow(source: &str, has_escapes: bool, indent: usize) -> String {
    static ESCAPE_OR_RUN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\[\\ \t]|[ \t\n]*(?:[\u{2028}\u{2029}][ \t\n]*)+").expect("it is valid")
    });
    static NEWLINES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\n+").expect("it is valid"));
    let source = if has_escapes { source.to_owned() } else { source.replace('\\', "\0") };
    let respell = |found: &Captures<'_>| {
        if found[0].starts_with('\\') {
            return found[0].to_owned();
        }
        let breaks = found[0].replace([' ', '\t'], "");
        // YAML 1.2 folds the first of each run of newlines too, so one is added.
        let kept = breaks.strip_prefix('\n').unwrap_or(&breaks);
        NEWLINES.replace_all(kept, format!("$0\n{:indent$}", "")).into_owned()
    };
    ESCAPE_OR_RUN.replace_all(&source, respell).replace('\0', "\\")
}

/// In a literal block, the line after a separator loses the block's indentation. `before` is what
/// precedes `source` on its line. None if a separator ends the block.
fn in_block(before: &str, source: &str, value: &str) -> Option<String> {
    let leading_spaces = |text: &str| {
        let line = text.split('\n').find(|line| !line.trim_start_matches(' ').is_empty())?;
        Some(line.len() - line.trim_start_matches(' ').len())
    };
    let indent =
        leading_spaces(&format!("{before}{source}"))?.checked_sub(leading_spaces(value)?)?;
    if source.trim_ascii_end().ends_with(SEPARATORS) {
        return None;
    }
    let mut lines = source.split_inclusive(SEPARATORS);
    let mut out = lines.next()?.to_owned();
    for line in lines {
        out += match line.strip_prefix(&" ".repeat(indent)) {
            Some(rest) => rest,
            None if line.starts_with(' ') => return None,
            None => line,
        };
    }
    Some(out)
}
