//! Template values: making them, printing them as Go does, and converting them to and from JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

pub(in crate::fleet) use gotmpl::Value;
use serde_json::Value as Json;

use super::{MAX_BYTES, Result, too_large};
use crate::yaml::format_float;

pub(in crate::fleet) type Map = BTreeMap<Arc<str>, Value>;

pub(super) const MAX_DEPTH: usize = 200;

pub(in crate::fleet) fn string(text: impl AsRef<str>) -> Value {
    Value::String(text.as_ref().into())
}

pub(in crate::fleet) fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Value::List(items.into_iter().collect())
}

pub(in crate::fleet) fn map<K: AsRef<str>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    let entries = entries.into_iter().map(|(key, value)| (key.as_ref().into(), value));
    Value::Map(Arc::new(entries.collect()))
}

/// Go's `%v`.
pub(in crate::fleet) fn text(value: &Value) -> String {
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
            method(&[string("String")]).map_or(String::new(), |it| text(&it))
        }
        other => other.to_string(),
    }
}

/// As Go reads JSON into an `any`: every number is a float.
pub(in crate::fleet) fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => Value::Float(number.as_f64().unwrap_or_default()),
        Json::String(text) => string(text),
        Json::Array(items) => list(items.iter().map(from_json)),
        Json::Object(members) => map(members.iter().map(|(key, it)| (key, from_json(it)))),
    }
}

pub(in crate::fleet) fn to_json(value: &Value) -> Json {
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

/// Refuses a value that would take too much memory or stack to print. Shared parts count each time.
pub(super) fn check_size(value: &Value) -> Result<()> {
    fn spend(value: &Value, depth: usize, left: usize) -> Option<usize> {
        let left = left.checked_sub(8).filter(|_| depth <= MAX_DEPTH)?;
        match value {
            Value::String(text) => left.checked_sub(text.len()),
            Value::List(items) => {
                items.iter().try_fold(left, |left, it| spend(it, depth + 1, left))
            }
            Value::Map(members) => members.iter().try_fold(left, |left, (key, member)| {
                spend(member, depth + 1, left.checked_sub(key.len())?)
            }),
            _ => Some(left),
        }
    }
    spend(value, 0, MAX_BYTES).map(drop).ok_or_else(too_large)
}
