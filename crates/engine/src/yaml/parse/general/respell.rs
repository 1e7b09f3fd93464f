//! ytt's scanner descends from libyaml, which accepts a few things that YAML 1.2 refuses or reads
//! differently. They are respelled here, on the same lines, so that granit-parser reads them alike.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::{ErrorKind, Marker, ScalarStyle, ScanError, Span, TokenType};

use super::tokens::scanner;
use crate::diagnostics::source::error::Result;
use crate::yaml::ParseOptions;
use crate::yaml::parse::builder::Builder;
use crate::yaml::parse::is_name_byte;

/// Each edit means scanning its document again. Limiting the total keeps that from being quadratic.
const BUDGET: usize = 256 << 20;

struct Edit(Range<usize>, String);

pub(in crate::yaml::parse) fn as_yaml_1_2<'a>(
    text: &'a str,
    builder: &Builder,
) -> Result<Cow<'a, str>> {
    let options = ParseOptions { comments: false, ..builder.options };
    let (mut text, mut start, mut spent) = (Cow::Borrowed(text), 0, 0);
    while let Some((document, Edit(range, spelling))) = first_edit(&text[start..], options) {
        spent += range.end;
        if spent > BUDGET {
            let line = crate::yaml::text::line_at(text.as_bytes(), start + range.start);
            let error = builder.error(line, "too many places in this file are not standard YAML");
            return Err(error.hint("put a space before comments, and quotes around odd scalars"));
        }
        text.to_mut().replace_range(start + range.start..start + range.end, &spelling);
        start += document;
    }
    Ok(text)
}

/// The first place to respell, and the start of its document.
fn first_edit(text: &str, options: ParseOptions) -> Option<(usize, Edit)> {
    let (mut document, mut flow_depth) = (0, 0_usize);
    let mut last = After::Other;
    for token in scanner(text, options) {
        let (span, token) = match token {
            Ok(token) => token.into_parts(),
            Err(error) => {
                return after_error(text, &error, last, options).map(|edit| (document, edit));
            }
        };
        let Range { start, end } = range(span);
        let after = std::mem::replace(&mut last, After::token(&token));
        let edit = match token {
            TokenType::DocumentStart { .. } => {
                document = start;
                None
            }
            TokenType::FlowSequenceStart { .. } | TokenType::FlowMappingStart { .. } => {
                flow_depth += usize::from(end > start);
                None
            }
            TokenType::FlowSequenceEnd { .. } | TokenType::FlowMappingEnd { .. } => {
                flow_depth = flow_depth.saturating_sub(usize::from(end > start));
                None
            }
            TokenType::Anchor { .. } | TokenType::Alias { .. } => end_of_name(text, start + 1..end),
            TokenType::Tag { .. } => rest_of_tag(text, start),
            TokenType::Scalar { style: ScalarStyle::Plain { .. }, .. } if flow_depth > 0 => {
                flow_scalar(text, start..end, after)
            }
            _ => None,
        };
        if let Some(edit) = edit {
            return Some((document, edit));
        }
    }
    None
}

/// In brackets, `?`, and `:` after a key, are indicators whatever follows them; and a plain scalar
/// keeps a colon that no space follows, so that `{a:}` has the key `a:`.
fn flow_scalar(text: &str, Range { start, end }: Range<usize>, after: After) -> Option<Edit> {
    if text[start..].starts_with('?') || text[start..].starts_with(':') && after != After::Indicator
    {
        return Some(space_at(start + 1));
    }
    let rest = text[end..].trim_ascii_start().strip_prefix(':')?;
    rest.starts_with([',', ']', '}']).then(|| quoted(text, start..text.len() - rest.len()))
}

/// What kind of token came last.
#[derive(Clone, Copy, PartialEq)]
enum After {
    /// An indicator that a node may follow.
    Indicator,
    /// An anchor or a tag.
    Property,
    Other,
}

impl After {
    fn token(token: &TokenType) -> Self {
        use TokenType::*;
        match token {
            FlowSequenceStart { .. } | FlowMappingStart { .. } | FlowEntry { .. } => {
                Self::Indicator
            }
            BlockEntry { .. } | Value { .. } => Self::Indicator,
            Anchor { .. } | Tag { .. } => Self::Property,
            _ => Self::Other,
        }
    }
}

fn after_error(text: &str, error: &ScanError, after: After, options: ParseOptions) -> Option<Edit> {
    let at = offset(*error.marker());
    let rest = text.get(at..)?;
    match error.kind() {
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => Some(space_at(at)),
        ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => {
            Some(quoted(text, at..at + 1))
        }
        // ytt accepts a block scalar's `|` or `>` without indentation, and an indented comment after
        // an empty block scalar.
        ErrorKind::SimpleKeyExpected if after != After::Other && rest.starts_with(['|', '>']) => {
            Some(space_at(at))
        }
        ErrorKind::InvalidBlockScalarIndent if rest.starts_with('#') => {
            let line_start = text[..at].trim_end_matches(' ').len();
            (line_start < at).then(|| Edit(line_start..at, String::new()))
        }
        // In brackets, tabs may indent.
        ErrorKind::TabInBlockIndentation => {
            let before = text[..at].trim_end_matches([' ', '\t']);
            let cut_short = scanner(before, options).find_map(Result::err)?;
            (matches!(cut_short.kind(), ErrorKind::UnclosedFlowCollection { .. })
                && before.len() < at)
                .then(|| Edit(before.len()..at, " ".repeat(at - before.len())))
        }
        ErrorKind::SimpleKeyExpected if rest.starts_with(['*', '&']) => {
            end_of_name(text, at + 1..text.len())
        }
        ErrorKind::InvalidTagTerminator | ErrorKind::MissingTagUri if rest.starts_with('!') => {
            rest_of_tag(text, at)
        }
        ErrorKind::UnknownQuotedScalarEscape => {
            escaped_apostrophe(rest).map(|found| Edit(at + found..at + found + 1, String::new()))
        }
        _ => None,
    }
}

/// `*name: value` is an alias as a key, not an alias of `name:`.
fn end_of_name(text: &str, name: Range<usize>) -> Option<Edit> {
    let length = text[name.clone()].bytes().position(|byte| !is_name_byte(byte))?;
    let end = name.start + length;
    (length > 0 && text[end..].starts_with([':', '?'])).then(|| space_at(end))
}

/// A tag may hold commas, square brackets and further `!`.
fn rest_of_tag(text: &str, start: usize) -> Option<Edit> {
    let tag = text[start..].split_ascii_whitespace().next()?;
    if tag.starts_with("!<") || tag.contains(['{', '}']) {
        return None;
    }
    let name = tag.bytes().skip(1).take_while(|&byte| is_name_byte(byte)).count();
    let handle = if tag[1 + name..].starts_with('!') { name + 2 } else { 1 };
    let (at, found) = tag.bytes().enumerate().skip(handle).find(|(_, it)| b",[]!".contains(it))?;
    Some(Edit(start + at..start + at + 1, format!("%{found:02X}")))
}

/// Where the first `\'` is in the double-quoted scalar at the start of `text`.
fn escaped_apostrophe(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (_, b'"') => return None,
            (at, b'\\') if bytes.next()?.1 == b'\'' => return Some(at),
            _ => {}
        }
    }
}

fn space_at(at: usize) -> Edit {
    Edit(at..at, " ".into())
}

fn quoted(text: &str, range: Range<usize>) -> Edit {
    let spelling = format!("'{}'", text[range.clone()].replace('\'', "''"));
    Edit(range, spelling)
}

fn range(span: Span) -> Range<usize> {
    offset(span.start)..offset(span.end)
}

fn offset(marker: Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}
