//! Functions of lists and maps, defaults, and types.

use std::collections::HashMap;
use std::sync::Arc;

use super::super::values::{Map, Value, list, map, string, text};
use super::strings::fits;
use super::{Call, Function, MANY, Result, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    ("default", 1..=MANY, |call| Ok(call.any(usize::from(call.any(1).is_truthy())).clone())),
    ("empty", 1..=1, |call| Ok(Value::Bool(!call.any(0).is_truthy()))),
    ("coalesce", 0..=MANY, |call| Ok(or_nil(call.arguments.iter().find(|it| it.is_truthy())))),
    ("all", 0..=MANY, |call| Ok(Value::Bool(call.arguments.iter().all(Value::is_truthy)))),
    ("any", 0..=MANY, |call| Ok(Value::Bool(call.arguments.iter().any(Value::is_truthy)))),
    ("ternary", 3..=3, |call| Ok(call.any(usize::from(!call.flag(2)?)).clone())),
    ("fail", 1..=1, |call| Err(call.text(0)?.to_owned())),
    ("kindOf", 1..=1, |call| Ok(string(kind(call.any(0))))),
    ("kindIs", 2..=2, |call| Ok(Value::Bool(call.text(0)? == kind(call.any(1))))),
    ("typeOf", 1..=1, |call| type_name(call, 0).map(string)),
    ("typeIs", 2..=2, |call| Ok(Value::Bool(call.text(0)? == type_name(call, 1)?))),
    ("deepEqual", 2..=2, |call| Ok(Value::Bool(call.any(0) == call.any(1)))),
    ("deepCopy mustDeepCopy", 1..=1, |call| match call.any(0) {
        Value::Nil => Err("cannot copy nil".into()),
        value => Ok(deep_copy(value, call)),
    }),
    ("list tuple", 0..=MANY, |call| Ok(copied(call.arguments))),
    ("first mustFirst", 1..=1, |call| Ok(or_nil(call.list(0)?.first()))),
    ("last mustLast", 1..=1, |call| Ok(or_nil(call.list(0)?.last()))),
    ("rest mustRest", 1..=1, |call| Ok(copied(call.list(0)?.iter().skip(1)))),
    ("initial mustInitial", 1..=1, |call| Ok(copied(call.list(0)?.iter().rev().skip(1).rev()))),
    ("reverse mustReverse", 1..=1, |call| Ok(copied(call.list(0)?.iter().rev()))),
    ("append mustAppend push mustPush", 2..=2, |call| {
        Ok(copied(call.list(0)?.iter().chain([call.any(1)])))
    }),
    ("prepend mustPrepend", 2..=2, |call| {
        Ok(copied([call.any(1)].into_iter().chain(call.list(0)?)))
    }),
    ("concat", 0..=MANY, |call| Ok(copied(call.rest(0, Call::list)?.into_iter().flatten()))),
    ("compact mustCompact", 1..=1, |call| {
        Ok(copied(call.list(0)?.iter().filter(|it| it.is_truthy())))
    }),
    ("uniq mustUniq", 1..=1, |call| call.list(0).map(unique)),
    ("without mustWithout", 1..=MANY, |call| {
        Ok(copied(call.list(0)?.iter().filter(|it| !call.arguments[1..].contains(it))))
    }),
    ("has mustHas", 2..=2, |call| {
        Ok(Value::Bool(!matches!(call.any(1), Value::Nil) && call.list(1)?.contains(call.any(0))))
    }),
    ("slice mustSlice", 1..=3, |call| {
        if call.list(0)?.is_empty() {
            return Ok(Value::Nil);
        }
        let bound = |at| call.arguments.get(at).map(super::numbers::integer);
        call.any(0).slice(bound(1), bound(2)).map_err(super::super::describe)
    }),
    ("chunk mustChunk", 2..=2, |call| match fits(call.int(0)?, 0)? {
        0 => Err("the size is 0".into()),
        size => Ok(list(call.list(1)?.chunks(size).map(copied))),
    }),
    ("toStrings", 1..=1, |call| Ok(list(texts(call.any(0)).iter().map(string)))),
    ("join", 2..=2, |call| {
        let texts = texts(call.any(1));
        fits(texts.len() as i64, call.text(0)?.len())?;
        Ok(string(texts.join(call.text(0)?)))
    }),
    ("sortAlpha", 1..=1, |call| {
        let mut texts = if matches!(call.any(0), Value::Nil) {
            vec![text(&Value::Nil)]
        } else {
            texts(call.any(0))
        };
        texts.sort();
        Ok(list(texts.iter().map(string)))
    }),
    ("dict", 0..=MANY, |call| {
        let pair = |pair: &[Value]| (text(&pair[0]), pair.get(1).cloned().unwrap_or(string("")));
        Ok(map(call.arguments.chunks(2).map(pair)))
    }),
    ("get", 2..=2, |call| Ok(call.map(0)?.get(call.text(1)?).cloned().unwrap_or(string("")))),
    ("hasKey", 2..=2, |call| Ok(Value::Bool(call.map(0)?.contains_key(call.text(1)?)))),
    // Go's order is random, so any is right.
    ("keys", 0..=MANY, |call| {
        Ok(list(call.rest(0, Call::map)?.iter().flat_map(|it| it.keys()).map(string)))
    }),
    ("values", 1..=1, |call| Ok(copied(call.map(0)?.values()))),
    ("pluck", 1..=MANY, |call| {
        let key = call.text(0)?;
        Ok(copied(call.rest(1, Call::map)?.iter().filter_map(|it| it.get(key))))
    }),
    ("pick", 1..=MANY, |call| with_keys(call, true)),
    ("omit", 1..=MANY, |call| with_keys(call, false)),
    ("dig", 3..=MANY, dig),
    ("set", 3..=3, |call| {
        let key = call.text(1)?.into();
        if matches!(call.any(0), Value::Nil) {
            return Err("the map is nil".into());
        }
        change(call, |members| _ = members.insert(key, call.any(2).clone()))
    }),
    ("unset", 2..=2, |call| {
        let key = call.text(1)?;
        change(call, |members| _ = members.remove(key))
    }),
    ("merge mustMerge", 1..=MANY, |call| merge(call, false)),
    ("mergeOverwrite mustMergeOverwrite", 1..=MANY, |call| merge(call, true)),
];

fn or_nil(value: Option<&Value>) -> Value {
    value.cloned().unwrap_or(Value::Nil)
}

fn copied<'a>(items: impl IntoIterator<Item = &'a Value>) -> Value {
    list(items.into_iter().cloned())
}

/// Compares only items that print alike, as equal ones do but for the sign of a zero.
fn unique(items: &[Value]) -> Value {
    let mut seen = HashMap::<String, Vec<&Value>>::new();
    copied(items.iter().filter(|item| {
        let alike = seen.entry(text(item).replace("-0", "0")).or_default();
        let is_new = !alike.contains(item);
        alike.extend(is_new.then_some(item));
        is_new
    }))
}

/// The items of a list, or a single value, as text. Nil is left out.
fn texts(value: &Value) -> Vec<String> {
    let items = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
    items.iter().filter(|it| !matches!(it, Value::Nil)).map(text).collect()
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Nil => "invalid",
        Value::List(_) => "slice",
        Value::Function(_) => "ptr",
        other => other.type_name(),
    }
}

fn type_name(call: &Call<'_>, at: usize) -> Result<&'static str> {
    Ok(match call.any(at) {
        Value::Nil => "<nil>",
        Value::Map(map) if call.runtime.maps.is_of_strings(map) => "map[string]string",
        Value::Map(_) => "map[string]interface {}",
        // In Go, a list's type depends on what made it.
        Value::List(_) | Value::Function(_) => return unsupported("the type of a list"),
        other => other.type_name(),
    })
}

fn deep_copy(value: &Value, call: &Call<'_>) -> Value {
    match value {
        // Nothing can change such a map, and a copy would lose its type.
        Value::Map(members) if call.runtime.maps.is_of_strings(members) => value.clone(),
        Value::Map(members) => map(members.iter().map(|(key, it)| (key, deep_copy(it, call)))),
        Value::List(items) => list(items.iter().map(|it| deep_copy(it, call))),
        other => other.clone(),
    }
}

fn with_keys(call: &Call<'_>, keeps: bool) -> Result<Value> {
    let (mut members, keys) = (Map::clone(&*call.map(0)?), call.rest(1, Call::text)?);
    members.retain(|key, _| keys.contains(&&**key) == keeps);
    Ok(Value::Map(members.into()))
}

/// `dig KEY... DEFAULT MAP`.
fn dig(call: &Call<'_>) -> Result<Value> {
    let last = call.arguments.len() - 1;
    let mut value = call.any(last);
    for at in 0..last - 1 {
        let key = call.text(at)?;
        match value {
            Value::Map(members) if !call.runtime.maps.is_of_strings(members) => {
                match members.get(key) {
                    Some(member) => value = member,
                    None => return Ok(call.any(last - 1).clone()),
                }
            }
            _ => return Err(format!("what should hold {key} is not a map[string]any")),
        }
    }
    Ok(value.clone())
}

fn change(call: &Call<'_>, edit: impl FnOnce(&mut Map)) -> Result<Value> {
    let old = call.map(0)?;
    let mut new = Map::clone(&old);
    edit(&mut new);
    Ok(Value::Map(call.runtime.maps.change(&old, new)))
}

fn merge(call: &Call<'_>, overwrite: bool) -> Result<Value> {
    let merge =
        |target, source: &Arc<Map>| call.runtime.maps.merge_into(&target, source, overwrite);
    Ok(Value::Map(call.rest(1, Call::map)?.iter().fold(call.map(0)?, merge)))
}
