//! `<path:PATH#KEY#VERSION | modifier>`, and `<KEY>` in an object that names its path.

use super::modifiers::to_text;
use crate::error::{Result, refuse};
use crate::yaml::Value;

pub(in crate::pipeline) struct Placeholder<'a> {
    pub path: Option<&'a str>,
    pub key: &'a str,
    pub version: Option<&'a str>,
    pub modifiers: Vec<&'a str>,
}

pub(in crate::pipeline) enum Filled {
    Unchanged,
    Value(Value),
    /// The placeholders whose keys the secret lacks.
    Missing(Vec<String>),
}

impl Filled {
    pub fn required(self) -> Result<Option<Value>> {
        match self {
            Self::Unchanged => Ok(None),
            Self::Value(value) => Ok(Some(value)),
            Self::Missing(names) => refuse!(Vault, "Vault has no value for {}", names.join(", ")),
        }
    }
}

impl<'a> Placeholder<'a> {
    /// Reads what stands between `<` and `>`.
    fn parse(inner: &'a str, allow_bare: bool) -> Option<Self> {
        let mut parts = inner.split('|').map(str::trim);
        let (head, modifiers) = (parts.next()?, parts.collect());
        let mut fields =
            head.strip_prefix("path:").unwrap_or_default().splitn(3, '#').map(str::trim);
        match (fields.next(), fields.next()) {
            (Some(path), Some(key)) if allow_bare || inner.starts_with("path:") => {
                Some(Self { path: Some(path), key, version: fields.next(), modifiers })
            }
            _ if allow_bare && !head.is_empty() && !inner.contains('\n') => {
                Some(Self { path: None, key: head, version: None, modifiers })
            }
            _ => None,
        }
    }
}

/// Fills the placeholders in `text`; what they bring is not searched again. Unless `only_text` is
/// set, a placeholder that is the whole text keeps its value's type.
pub(in crate::pipeline) fn fill(
    text: &str,
    allow_bare: bool,
    only_text: bool,
    limit: usize,
    look_up: &mut dyn FnMut(&Placeholder<'_>) -> Result<Option<Value>>,
) -> Result<Filled> {
    let (mut out, mut missing) = (Vec::new(), Vec::new());
    let (mut copied, mut open) = (0, None);
    for at in memchr::memchr2_iter(b'<', b'>', text.as_bytes()) {
        if text.as_bytes()[at] == b'<' {
            open = Some(at);
            continue;
        }
        let Some(start) = open.take() else { continue };
        let Some(placeholder) = Placeholder::parse(&text[start + 1..at], allow_bare) else {
            continue;
        };
        let written = &text[start..=at];
        out.extend(text[copied..start].bytes());
        copied = at + 1;
        match look_up(&placeholder).map_err(|error| error.context(written))? {
            None => missing.push(written.to_owned()),
            Some(value) if !only_text && value.as_bytes().is_none() && written == text.trim() => {
                return Ok(Filled::Value(value));
            }
            Some(value) => out.extend(to_text(&value)?),
        }
        if out.len() > limit {
            refuse!(Limit, "the text grows beyond --max-output-size");
        }
    }
    if copied == 0 {
        return Ok(Filled::Unchanged);
    }
    out.extend(text[copied..].bytes());
    Ok(if missing.is_empty() {
        Filled::Value(Value::from_bytes(&out))
    } else {
        Filled::Missing(missing)
    })
}
