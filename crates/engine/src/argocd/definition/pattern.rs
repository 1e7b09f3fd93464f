//! The two kinds of file pattern in `spec.discover`, each in the dialect of Argo CD's own server.
//!
//! They are translated to regular expressions, since no glob crate speaks either dialect.

use std::fmt;

use regex::Regex;

use crate::go_regex::{literal, next};
use crate::repository::path::clean;

/// A pattern for paths, relative to an app directory.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    /// The leading parts that have no wildcard, as a path.
    pub base: String,
    pub rest: Rest,
}

/// What a [`Pattern`] asks of the paths below its base.
#[derive(Clone, Debug)]
pub enum Rest {
    /// The base has to exist.
    Nothing,
    /// One expression for each further directory level.
    Levels(Vec<Regex>),
    /// One expression for the whole of the remaining path, which has at most `max_depth` parts.
    Path { regex: Regex, max_depth: usize },
    /// Argo CD's own server fails on this pattern in every call, so it claims no app.
    Malformed,
}

#[derive(Debug, thiserror::Error)]
#[error("unclosed character class; missing ']'")]
pub struct UnclosedClass;

impl Pattern {
    /// As Go's `filepath.Glob`: `*`, `?`, `[a-z]`, `[^a]` and `\`, but neither `**` nor braces.
    pub fn file_name(text: &str) -> Result<Self, UnclosedClass> {
        let mut parts = cleaned(text);
        // The last part is matched by name, so that a link counts even if its target is missing.
        let plain = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '\\'])).count();
        let by_name = parts.len() - usize::from(parts.last().is_some_and(|last| last != ".."));
        let levels = parts.split_off(plain.min(by_name));
        let levels = levels.iter().map(|level| file_name_regex(level));
        let rest = match levels.collect::<Result<Option<Vec<_>>, _>>()? {
            Some(levels) if levels.is_empty() => Rest::Nothing,
            Some(levels) => Rest::Levels(levels),
            None => Rest::Malformed,
        };
        Ok(Self { text: text.into(), base: parts.join("/"), rest })
    }

    /// As the zglob library: `*`, `**/`, `{a,b}`, `[a-z]` and `!(abc)`. `?` is an ordinary
    /// character, and so is everything in the parts before the first `*` or `{`.
    pub fn glob(text: &str) -> Result<Self, UnclosedClass> {
        let mut parts = cleaned(text);
        let plain = parts.iter().take_while(|part| !part.contains(['*', '{'])).count();
        if plain == parts.len() {
            return Ok(Self { text: text.into(), base: parts.join("/"), rest: Rest::Nothing });
        }
        parts.iter_mut().for_each(expand_variable);
        let rest = parts.split_off(plain).join("/");
        // A negated class can match a slash.
        let is_unbounded = rest.contains("**/") || rest.contains('[');
        let max_depth = if is_unbounded { usize::MAX } else { rest.split('/').count() };
        let rest =
            glob_regex(&rest)?.map_or(Rest::Malformed, |regex| Rest::Path { regex, max_depth });
        Ok(Self { text: text.into(), base: parts.join("/"), rest })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// The parts of a path, with `.` and `..` resolved as text.
fn cleaned(text: &str) -> Vec<String> {
    let relative = clean(text.trim_start_matches('/'));
    relative.split('/').filter(|part| *part != ".").map(str::to_owned).collect()
}

/// A whole part that is `$NAME` stands for that variable of the sidecar.
fn expand_variable(part: &mut String) {
    if let Some(name) = part.strip_prefix('$')
        && name.len() > 1
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|char| char.is_ascii_alphanumeric() || char == '_')
    {
        *part = std::env::var(name).unwrap_or_default();
    }
}

/// None if the pattern is malformed.
fn file_name_regex(mut rest: &str) -> Result<Option<Regex>, UnclosedClass> {
    let mut regex = String::new();
    while let Some(char) = next(&mut rest) {
        let piece = match char {
            '*' => Some("(?s:.*)".to_owned()),
            '?' => Some("(?s:.)".to_owned()),
            '[' if !rest.contains(']') => return Err(UnclosedClass),
            '[' => file_name_class(&mut rest),
            '\\' => next(&mut rest).map(literal),
            _ => Some(literal(char)),
        };
        let Some(piece) = piece else { return Ok(None) };
        regex += &piece;
    }
    Ok(anchored(&regex))
}

/// Reads up to the closing bracket. Within a class, `-` and `]` need a backslash.
fn file_name_class(rest: &mut &str) -> Option<String> {
    let member = |rest: &mut &str| match next(rest)? {
        '-' | ']' => None,
        '\\' => next(rest),
        char => Some(char),
    };
    // No name holds a NUL. It keeps the class valid if all its ranges are empty.
    let mut class = if skip(rest, "^") { r"[^\x00" } else { r"[\x00" }.to_owned();
    loop {
        let low = member(rest)?;
        let high = if skip(rest, "-") { member(rest)? } else { low };
        if low <= high {
            class += &format!("{}-{}", literal(low), literal(high));
        }
        if skip(rest, "]") {
            return Some(class + "]");
        }
    }
}

/// None if the pattern is malformed.
fn glob_regex(mut rest: &str) -> Result<Option<Regex>, UnclosedClass> {
    let mut regex = String::new();
    while let Some(char) = next(&mut rest) {
        let piece = match char {
            '*' if skip(&mut rest, "*/") => Some("(.*/)?".to_owned()),
            '*' => Some("[^/]*".to_owned()),
            // zglob overlooks a backslash before the last character.
            '\\' if rest.chars().nth(1).is_some() => next(&mut rest).map(literal),
            '[' => {
                let class = until(&mut rest, ']').ok_or(UnclosedClass)?;
                // These are operators in this crate's classes, and characters in Go's.
                let class = class.replace('[', r"\[").replace('&', r"\&").replace('~', r"\~");
                Some(if class.is_empty() { class } else { format!("[{class}]") })
            }
            '{' => until(&mut rest, '}').filter(|choices| !choices.is_empty()).map(|choices| {
                format!("({})", choices.split(',').map(regex::escape).collect::<Vec<_>>().join("|"))
            }),
            '!' if skip(&mut rest, "(") => until(&mut rest, ')')
                .map(|chars| chars.chars().map(|char| format!("[^{}/]*", literal(char))).collect()),
            _ => Some(literal(char)),
        };
        let Some(piece) = piece else { return Ok(None) };
        regex += &piece;
    }
    Ok(anchored(&regex))
}

fn anchored(regex: &str) -> Option<Regex> {
    Regex::new(&format!("^{regex}$")).ok()
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn until<'a>(rest: &mut &'a str, end: char) -> Option<&'a str> {
    let (before, after) = rest.split_once(end)?;
    *rest = after;
    Some(before)
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
