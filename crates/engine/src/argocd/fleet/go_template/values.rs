//! Template values: making them, printing them as Go does, and converting them to and from JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

pub(in crate::argocd::fleet) use gotmpl::Value;
use serde_json::Value as Json;

use super::{MAX_BYTES, Result, too_large};
use crate::yaml::format_float;

pub(in crate::argocd::fleet) type Map = BTreeMap<Arc<str>, Value>;

pub(super) const MAX_DEPTH: usize = 200;
/// What counts toward the limits for each value, string, map and member of a map, beside its text.
pub(super) const VALUE_BYTES: usize = 8;
const STRING_BYTES: usize = 24;
const MAP_BYTES: usize = 128;
pub(super) const MEMBER_BYTES: usize = 32;

/// Decides whether to count a string, list or map, from its address and its reference count.
type Counts<'a> = dyn FnMut(usize, usize) -> bool + 'a;

pub(in crate::argocd::fleet) fn string(text: impl AsRef<str>) -> Value {
    Value::String(text.as_ref().into())
}

pub(in crate::argocd::fleet) fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Value::List(items.into_iter().collect())
}

pub(in crate::argocd::fleet) fn map<K: AsRef<str>>(
    entries: impl IntoIterator<Item = (K, Value)>,
) -> Value {
    let entries = entries.into_iter().map(|(key, value)| (key.as_ref().into(), value));
    Value::Map(Arc::new(entries.collect()))
}

/// Go's `%v`.
pub(in crate::argocd::fleet) fn text(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(" ");
    match value {
        Value::Float(number) if number.is_finite() => format_float(*number),
        Value::List(items) => format!("[{}]", join(items.iter().map(text).collect())),
        Value::Map(members) => {
            let members = members.iter().map(|(key, value)| format!("{key}:{}", text(value)));
            format!("map[{}]", join(members.collect()))
        }
        // What `semver` returns: see `functions::versions`.
        Value::Function(method) => {
            method(&[string("String")]).map_or(String::new(), |printed| text(&printed))
        }
        other => other.to_string(),
    }
}

/// As Go reads JSON into an `any`: every number is a float.
pub(in crate::argocd::fleet) fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => Value::Float(number.as_f64().unwrap_or_default()),
        Json::String(text) => string(text),
        Json::Array(items) => list(items.iter().map(from_json)),
        Json::Object(members) => map(members.iter().map(|(key, member)| (key, from_json(member)))),
    }
}

pub(in crate::argocd::fleet) fn to_json(value: &Value) -> Json {
    match value {
        Value::Nil => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(members) => {
            members.iter().map(|(key, member)| (key.to_string(), to_json(member))).collect()
        }
        other => text(other).into(),
    }
}

/// The size of a string or a list, if it is within the limits. Shared parts count each time. Maps
/// can still change, so they are measured only when they are read whole.
pub(super) fn checked_size(value: &Value) -> Result<usize> {
    fn spend(value: &Value, depth: usize, left: usize) -> Option<usize> {
        let left = left.checked_sub(VALUE_BYTES).filter(|_| depth <= MAX_DEPTH)?;
        match value {
            Value::String(text) => left.checked_sub(text.len()),
            Value::List(items) => {
                items.iter().try_fold(left, |left, item| spend(item, depth + 1, left))
            }
            _ => Some(left),
        }
    }
    spend(value, 0, MAX_BYTES).map(|left| MAX_BYTES - left).ok_or_else(too_large)
}

/// The size of those parts of `value` that nothing else refers to.
pub(super) fn unshared_bytes(value: &Value) -> usize {
    bytes(value, &mut |_, references| references == 1)
}

pub(in crate::argocd::fleet) fn unshared_map_bytes(map: &Arc<Map>) -> usize {
    map_bytes(map, &mut |_, references| references == 1)
}

pub(super) fn map_bytes(map: &Arc<Map>, counts: &mut Counts<'_>) -> usize {
    if !is_counted(map, counts) {
        return 0;
    }
    let member = |(key, member): (&Arc<str>, &Value)| {
        MEMBER_BYTES + if is_counted(key, counts) { key.len() } else { 0 } + bytes(member, counts)
    };
    MAP_BYTES + map.iter().map(member).sum::<usize>()
}

fn bytes(value: &Value, counts: &mut Counts<'_>) -> usize {
    match value {
        Value::String(text) if is_counted(text, counts) => STRING_BYTES + text.len(),
        Value::List(items) if is_counted(items, counts) => {
            items.iter().map(|item| VALUE_BYTES + bytes(item, counts)).sum()
        }
        Value::Map(map) => map_bytes(map, counts),
        Value::Function(version) if is_counted(version, counts) => {
            MAP_BYTES + 2 * text(value).len()
        }
        _ => 0,
    }
}

fn is_counted<T: ?Sized>(part: &Arc<T>, counts: &mut Counts<'_>) -> bool {
    counts(Arc::as_ptr(part).addr(), Arc::strong_count(part))
}
