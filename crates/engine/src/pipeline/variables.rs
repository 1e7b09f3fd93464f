//! `${NAME}` and `${NAME:-default}`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Result, refuse};

const MAX_NESTED_DEFAULTS: usize = 16;

pub(super) struct Variables {
    values: BTreeMap<String, String>,
    /// The names that placeholders have used.
    pub read: RefCell<BTreeSet<String>>,
    /// The hint for a name that is not defined.
    remedy: fn(&str) -> String,
}

impl Variables {
    pub fn new(values: BTreeMap<String, String>, remedy: fn(&str) -> String) -> Self {
        Self { values, read: RefCell::default(), remedy }
    }

    /// The variables that have been read so far, each with its value changed.
    pub fn those_read(&self, change: fn(&str) -> String) -> Self {
        let changed = |name: &String| Some((name.clone(), change(self.values.get(name)?)));
        Self::new(self.read.borrow().iter().filter_map(changed).collect(), self.remedy)
    }

    fn get(&self, name: &str) -> Option<&String> {
        let value = self.values.get(name)?;
        self.read.borrow_mut().insert(name.to_owned());
        Some(value)
    }
}

/// `text` with its placeholders filled, or `None` if it has none. A value is never expanded again.
/// Stops early, with a result longer than `limit`, rather than grow without bound.
pub(super) fn expand(
    text: &str,
    variables: &Variables,
    only: Option<&[String]>,
    limit: usize,
) -> Result<Option<String>> {
    if !text.contains("${") {
        return Ok(None);
    }
    let mut out = String::with_capacity(text.len());
    append(text, variables, only, limit, 0, &mut out)?;
    Ok((out != text).then_some(out))
}

fn append(
    mut text: &str,
    variables: &Variables,
    only: Option<&[String]>,
    limit: usize,
    depth: usize,
    out: &mut String,
) -> Result<()> {
    if depth > MAX_NESTED_DEFAULTS {
        refuse!(Template, "defaults are nested more than {MAX_NESTED_DEFAULTS} deep");
    }
    while let Some(at) = text.find("${").filter(|_| out.len() <= limit) {
        let (before, rest) = text.split_at(at);
        let escaped = before.strip_suffix('$');
        let name_length = rest[2..].find(|it| !is_name_character(it)).unwrap_or(rest.len() - 2);
        let (name, after) = rest[2..].split_at(name_length);
        let is_left_out = only.is_some_and(|names| !names.iter().any(|it| it == name));
        if !is_name(name) || is_left_out || !(after.starts_with('}') || after.starts_with(":-")) {
            out.extend([before, "${"]);
            text = &rest[2..];
        } else if let Some(before) = escaped {
            out.extend([before, "${"]);
            text = &rest[2..];
        } else {
            let Some(end) = closing_brace(after) else {
                refuse!(Template, "the default of ${{{name}}} has no closing brace")
            };
            out.push_str(before);
            match (variables.get(name), after[..end].strip_prefix(":-")) {
                (Some(value), default) if !value.is_empty() || default.is_none() => {
                    out.push_str(value)
                }
                (_, Some(default)) => append(default, variables, only, limit, depth + 1, out)?,
                (_, None) => {
                    return Err(SourceError::new(format!("${{{name}}} is not defined"))
                        .suggest(name, variables.values.keys())
                        .hint((variables.remedy)(name))
                        .into());
                }
            }
            text = &after[end + 1..];
        }
    }
    out.push_str(text);
    Ok(())
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    text.bytes().position(|byte| {
        open += i64::from(byte == b'{') - i64::from(byte == b'}');
        open == 0
    })
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| !it.is_ascii_digit()) && text.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
