//! Functions of lists and maps, defaults, and types.

use std::collections::{HashMap, HashSet};

use super::super::values::{MEMBER_BYTES, Map, VALUE_BYTES, Value, list, string, text};
use super::strings::fits;
use super::{Call, Function, MANY, Result, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    ("default", 1..=MANY, |call| Ok(call.any(usize::from(call.any(1).is_truthy())).clone())),
    ("empty", 1..=1, |call| Ok(Value::Bool(!call.any(0).is_truthy()))),
    ("coalesce", 0..=MANY, |call| {
        Ok(or_nil(call.arguments.iter().find(|value| value.is_truthy())))
    }),
    ("all", 0..=MANY, |call| Ok(Value::Bool(call.arguments.iter().all(Value::is_truthy)))),
    ("any", 0..=MANY, |call| Ok(Value::Bool(call.arguments.iter().any(Value::is_truthy)))),
    ("ternary", 3..=3, |call| Ok(call.any(usize::from(!call.flag(2)?)).clone())),
    ("fail", 1..=1, |call| Err(call.text(0)?.to_owned())),
    ("kindOf", 1..=1, |call| Ok(string(kind(call.any(0))))),
    ("kindIs", 2..=2, |call| Ok(Value::Bool(call.text(0)? == kind(call.any(1))))),
    ("typeOf", 1..=1, |call| type_name(call, 0).map(string)),
    ("typeIs", 2..=2, |call| Ok(Value::Bool(call.text(0)? == type_name(call, 1)?))),
    ("deepEqual", 2..=2, |call| are_equal(call, call.any(0), call.any(1)).map(Value::Bool)),
    ("deepCopy mustDeepCopy", 1..=1, |call| match call.any(0) {
        Value::Nil => Err("cannot copy nil".into()),
        _ => Ok(call.runtime.maps.copied_value(&call.whole(call.arguments)?[0])),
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
    ("concat", 0..=MANY, |call| {
        let lists = call.rest(0, Call::list)?;
        fits(lists.iter().map(|items| items.len() as i64).sum(), VALUE_BYTES)?;
        Ok(copied(lists.into_iter().flatten()))
    }),
    ("compact mustCompact", 1..=1, |call| {
        let items = call.list(0)?;
        call.runtime.steps.read(items.len() * VALUE_BYTES)?;
        Ok(list(
            items
                .iter()
                .map(|item| call.runtime.maps.for_truth_test(item.clone()))
                .filter(Value::is_truthy),
        ))
    }),
    ("uniq mustUniq", 1..=1, unique),
    ("without mustWithout", 1..=MANY, |call| {
        let mut kept = Vec::new();
        call.runtime.steps.read(call.list(0)?.len() * VALUE_BYTES * call.arguments.len())?;
        for item in call.list(0)? {
            kept.extend((!contains(call, &call.arguments[1..], item)?).then_some(item));
        }
        Ok(copied(kept))
    }),
    ("has mustHas", 2..=2, |call| {
        Ok(Value::Bool(
            !matches!(call.any(1), Value::Nil) && contains(call, call.list(1)?, call.any(0))?,
        ))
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
    ("toStrings", 1..=1, |call| Ok(list(texts(call, 0)?.iter().map(string)))),
    ("join", 2..=2, |call| {
        let texts = texts(call, 1)?;
        fits(texts.len() as i64, call.text(0)?.len())?;
        Ok(string(texts.join(call.text(0)?)))
    }),
    ("sortAlpha", 1..=1, |call| {
        let mut texts = if matches!(call.any(0), Value::Nil) {
            vec![text(&Value::Nil)]
        } else {
            texts(call, 0)?
        };
        texts.sort();
        Ok(list(texts.iter().map(string)))
    }),
    ("dict", 0..=MANY, |call| {
        let member = |pair: &[Value]| {
            let key = call.printed(&pair[0])?;
            call.runtime.steps.make(key.len())?;
            Ok((key.into(), pair.get(1).cloned().unwrap_or(string(""))))
        };
        let members = call.arguments.chunks(2).map(member).collect::<Result<Map>>()?;
        call.runtime.maps.holding(members, &call.runtime.steps)
    }),
    ("get", 2..=2, |call| Ok(call.members(0)?.get(call.text(1)?).cloned().unwrap_or(string("")))),
    ("hasKey", 2..=2, |call| Ok(Value::Bool(call.members(0)?.contains_key(call.text(1)?)))),
    // Go's order is random, so any order is valid.
    ("keys", 0..=MANY, |call| {
        let maps = call.rest(0, Call::members)?;
        fits(maps.iter().map(|members| members.len() as i64).sum(), VALUE_BYTES)?;
        Ok(list(maps.iter().flat_map(|members| members.keys().cloned()).map(Value::String)))
    }),
    ("values", 1..=1, |call| Ok(copied(call.members(0)?.values()))),
    ("pluck", 1..=MANY, |call| {
        let key = call.text(0)?;
        Ok(copied(call.rest(1, Call::members)?.iter().filter_map(|members| members.get(key))))
    }),
    ("pick", 1..=MANY, |call| with_keys(call, true)),
    ("omit", 1..=MANY, |call| with_keys(call, false)),
    ("dig", 3..=MANY, dig),
    ("set", 3..=3, |call| {
        let key = call.text(1)?;
        call.runtime.steps.make(key.len())?;
        if matches!(call.any(0), Value::Nil) {
            return Err("the map is nil".into());
        }
        change(call, |members| _ = members.insert(key.into(), call.any(2).clone()))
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

fn are_equal(call: &Call<'_>, first: &Value, second: &Value) -> Result<bool> {
    match (first, second) {
        (Value::List(_), Value::List(_)) | (Value::Map(_), Value::Map(_)) => {
            call.runtime.steps.spend(1)?;
            let whole = call.whole(&[first.clone(), second.clone()])?;
            Ok(whole[0] == whole[1])
        }
        _ => Ok(first == second),
    }
}

fn contains(call: &Call<'_>, items: &[Value], wanted: &Value) -> Result<bool> {
    let compared_bytes = VALUE_BYTES + wanted.as_str().map_or(0, str::len) / 16;
    call.runtime.steps.read(items.len() * compared_bytes)?;
    for item in items {
        if are_equal(call, item, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Compares only items that print alike, as equal ones do but for the sign of a zero.
fn unique(call: &Call<'_>) -> Result<Value> {
    let (items, mut kept) = (call.list(0)?, Vec::new());
    let mut seen = HashMap::<String, Vec<Value>>::new();
    for (item, whole) in items.iter().zip(call.whole(items)?) {
        let alike = seen.entry(text(&whole).replace("-0", "0")).or_default();
        call.runtime.steps.spend(alike.len().max(1))?;
        if !alike.contains(&whole) {
            alike.push(whole);
            kept.push(item);
        }
    }
    Ok(copied(kept))
}

/// The items of a list, or a single value, as text. Nil is left out.
fn texts(call: &Call<'_>, at: usize) -> Result<Vec<String>> {
    let items = call.whole(call.list(at).unwrap_or(std::slice::from_ref(call.any(at))))?;
    Ok(items.iter().filter(|item| !matches!(item, Value::Nil)).map(text).collect())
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

fn with_keys(call: &Call<'_>, keeps: bool) -> Result<Value> {
    let (mut members, keys) = (Map::clone(&*call.members(0)?), call.rest(1, Call::text)?);
    call.runtime.steps.read(members.len() * MEMBER_BYTES)?;
    let keys: HashSet<_> = keys.into_iter().collect();
    members.retain(|key, _| keys.contains(&**key) == keeps);
    call.runtime.maps.holding(members, &call.runtime.steps)
}

/// `dig KEY... DEFAULT MAP`.
fn dig(call: &Call<'_>) -> Result<Value> {
    let last = call.arguments.len() - 1;
    let mut value = call.any(last).clone();
    for at in 0..last - 1 {
        let key = call.text(at)?;
        match &value {
            Value::Map(map) if !call.runtime.maps.is_of_strings(map) => {
                match call.runtime.maps.members(map).get(key) {
                    Some(member) => value = member.clone(),
                    None => return Ok(call.any(last - 1).clone()),
                }
            }
            _ => return Err(format!("what should hold {key} is not a map[string]any")),
        }
    }
    Ok(value)
}

fn change(call: &Call<'_>, edit: impl FnOnce(&mut Map)) -> Result<Value> {
    let map = call.map(0)?;
    call.runtime.maps.change(&map, &call.runtime.steps, edit)?;
    Ok(Value::Map(map))
}

fn merge(call: &Call<'_>, overwrite: bool) -> Result<Value> {
    let target = call.map(0)?;
    for source in call.rest(1, Call::map)? {
        call.runtime.maps.merge_into([&target, &source], overwrite, 0, &call.runtime.steps)?;
    }
    Ok(Value::Map(target))
}
