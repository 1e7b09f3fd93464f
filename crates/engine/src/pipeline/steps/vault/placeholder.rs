//! `<path:PATH#KEY#VERSION | modifier>`, and `<KEY>` in an object that names its path.

use crate::diagnostics::{Result, refuse};
use crate::secrets::Stored;
use crate::yaml::Value;

pub(in crate::pipeline) struct Placeholder<'a> {
    pub path: Option<&'a str>,
    pub key: &'a str,
    pub version: Option<&'a str>,
    pub modifiers: Vec<&'a str>,
}

pub(in crate::pipeline) enum Filled {
    Unchanged,
    Value(Stored),
    /// The placeholders whose keys the secret lacks.
    Missing(Vec<String>),
}

impl<'a> Placeholder<'a> {
    /// For messages. Any XML tag passes for a `<KEY>`, and its attributes may be secret.
    fn shown(&self, written: &str) -> String {
        match self.key.split_once(['=', '"', '\'']) {
            Some((start, _)) if self.path.is_none() => format!("<{start}...>"),
            _ => written.to_owned(),
        }
    }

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
    text: &[u8],
    allow_bare: bool,
    only_text: bool,
    limit: usize,
    look_up: &mut dyn FnMut(&Placeholder<'_>) -> Result<Option<Stored>>,
) -> Result<Filled> {
    let (mut out, mut missing) = (Vec::new(), Vec::new());
    let (mut copied, mut open) = (0, None);
    for at in memchr::memchr2_iter(b'<', b'>', text) {
        if text[at] == b'<' {
            open = Some(at);
            continue;
        }
        let Some(start) = open.take() else { continue };
        let Ok(written) = str::from_utf8(&text[start..=at]) else { continue };
        let Some(placeholder) = Placeholder::parse(&written[1..written.len() - 1], allow_bare)
        else {
            continue;
        };
        out.extend(&text[copied..start]);
        copied = at + 1;
        match look_up(&placeholder).map_err(|error| error.context(placeholder.shown(written)))? {
            None => missing.push(placeholder.shown(written)),
            Some(stored)
                if !only_text
                    && stored.value.as_bytes().is_none()
                    && written.as_bytes() == text.trim_ascii() =>
            {
                return Ok(Filled::Value(stored));
            }
            Some(stored) => out.extend(stored.text()?),
        }
        if out.len() > limit {
            refuse!(Limit, "the text grows beyond --max-output-size");
        }
    }
    if copied == 0 {
        return Ok(Filled::Unchanged);
    }
    out.extend(&text[copied..]);
    Ok(if missing.is_empty() {
        Filled::Value(Value::from_bytes(&out).into())
    } else {
        Filled::Missing(missing)
    })
}
