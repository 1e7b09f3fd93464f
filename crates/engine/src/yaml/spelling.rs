//! How a scalar was written. Tools disagree on what some spellings mean: to Kustomize `on` is a
//! string, and to ytt and Argo CD it is `true`.

use super::resolve::{looks_typed, resolve_plain};
use super::{Item, Spelling, Value, override_repeated_keys, rewrite};

/// An unquoted scalar for a tree that keeps spellings.
pub(super) fn as_written(text: &str) -> (Value, Spelling) {
    let value = resolve_plain(text);
    let prints_the_same = match value {
        Value::Int(number) => number.to_string() == text,
        Value::Str(_) => !looks_typed(text),
        _ => matches!(text, "true" | "false" | "null"),
    };
    match text {
        _ if prints_the_same => (value, Spelling::Plain),
        "" => (Value::Null, Spelling::Unresolved),
        _ => (text.into(), Spelling::Unresolved),
    }
}

/// What a key or a value means to ytt and to Argo CD.
pub(crate) fn resolved(value: &Value, spelling: Spelling) -> Value {
    match (value, spelling) {
        (Value::Str(text), Spelling::Unresolved) => resolve_plain(text),
        _ => value.clone(),
    }
}

/// Turns a document from [`parse_as_written`](super::parse_as_written) into what ytt reads.
pub(crate) fn resolve_spellings(document: &mut Item) {
    let mut may_repeat_keys = false;
    let mut resolve = |item: &Item| {
        let kept =
            |spelling: Spelling| if spelling.is_kept() { Spelling::Unknown } else { spelling };
        may_repeat_keys |= item.key_spelling == Spelling::Unresolved;
        (item.key_spelling.is_kept() || item.spelling.is_kept()).then(|| Item {
            key: resolved(&item.key, item.key_spelling),
            value: resolved(&item.value, item.spelling),
            key_spelling: kept(item.key_spelling),
            spelling: kept(item.spelling),
            ..item.clone()
        })
    };
    if let Some(resolved) = resolve(document) {
        *document = resolved;
    }
    rewrite(&mut document.value, &mut resolve);
    if may_repeat_keys {
        override_repeated_keys(&mut document.value);
    }
}
