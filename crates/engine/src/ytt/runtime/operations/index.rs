//! Indexes and slices.

use std::rc::Rc;

use super::from_yaml::item_value;
use super::iterate::elements;
use super::repr::repr;
use super::to_yaml::to_yaml;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml;
use crate::ytt::runtime::values::{Key, Range, State, Value};

pub(super) fn is_mapping(value: &Value) -> bool {
    matches!(value, Value::Dict(_) | Value::Struct(_) | Value::Fragment(_))
}

/// Looks in a mapping. Every fragment is one: the keys of an array are its indexes.
pub(super) fn look_up(state: &State, mapping: &Value, key: &Value) -> Result<Option<Value>> {
    match mapping {
        Value::Dict(dict) => Ok(dict.borrow().get(&Key::new(key.clone())?).cloned()),
        Value::Struct(fields) => {
            let name = str::from_utf8(key.expect_bytes()?);
            Ok(name.ok().and_then(|name| fields.read(name)).cloned())
        }
        Value::Fragment(fragment) => {
            let fragment = fragment.borrow();
            let item = match (&*fragment, key.as_str(), key) {
                (yaml::Value::Map(map), Some(key), _) => map.get_str(key),
                (yaml::Value::Map(map), None, _) => map.get(&to_yaml(state, key, Pos::default())?),
                (yaml::Value::Null, ..) => None,
                (_, _, Value::Int(at)) => {
                    usize::try_from(*at).ok().and_then(|at| fragment.items().get(at))
                }
                _ => return Err(key.mismatch("int").context("array index")),
            };
            item.map(|item| item_value(state, item)).transpose()
        }
        _ => Ok(None),
    }
}

pub(in crate::ytt::runtime) fn index(
    state: &State,
    container: &Value,
    index: &Value,
) -> Result<Value> {
    let found = match container {
        Value::Dict(_) | Value::Struct(_) | Value::Fragment(_) => look_up(state, container, index)?,
        Value::Str(bytes) => Some(Value::string(&bytes[position(container, index)?..][..1])),
        Value::List(list) => list.borrow().get(position(container, index)?).cloned(),
        Value::Tuple(elements) => elements.get(position(container, index)?).cloned(),
        Value::Range(range) => Some(Value::Int(range.at(position(container, index)?))),
        _ => fail!("unhandled index operation {}[{}]", container.type_name(), index.type_name()),
    };
    if let Some(found) = found {
        return Ok(found);
    }
    let error = Error::new(format!("key {} not in {}", repr(state, index)?, container.type_name()));
    let keys = elements(state, container)?;
    Err(match index.as_str() {
        Some(name) => error.suggest(name, keys.iter().filter_map(|key| key.as_str())),
        None => error,
    })
}

/// Where `index`, which may count from the end, is in a sequence.
pub(super) fn position(sequence: &Value, index: &Value) -> Result<usize> {
    let name = sequence.type_name();
    let index =
        index.expect_small_int().map_err(|error| error.context(format_args!("{name} index")))?;
    let length = sequence.length().unwrap_or(0) as i64;
    match if index < 0 { index + length } else { index } {
        at if (0..length).contains(&at) => Ok(at as usize),
        _ if length == 0 => fail!("index {index} out of range: empty {name}"),
        _ => fail!("{name} index {index} out of range [{}:{}]", -length, length - 1),
    }
}

pub(in crate::ytt::runtime) fn set_index(
    state: &State,
    container: &Value,
    index: &Value,
    value: Value,
) -> Result<()> {
    match container {
        Value::Dict(dict) => {
            let key = Key::new(index.clone())?;
            state.change(dict, "insert into", |entries| entries.insert(key, value))?;
        }
        Value::List(list) => {
            let at = position(container, index)?;
            state.change(list, "assign to element of", |elements| elements[at] = value)?;
        }
        _ => fail!("{} value does not support item assignment", container.type_name()),
    }
    Ok(())
}

/// A slice's bound, counted from the start.
fn from_start(value: Option<&Value>, length: usize, default: i64) -> Result<i64> {
    let Some(value) = value.filter(|value| !value.is_none()) else { return Ok(default) };
    let index = value.expect_small_int()?;
    Ok(if index < 0 { index + length as i64 } else { index })
}

/// The part of a sequence from `start` to `end`.
pub(super) fn span(
    length: usize,
    start: Option<&Value>,
    end: Option<&Value>,
) -> Result<std::ops::Range<usize>> {
    let bound = |value, default, what| match from_start(value, length, default) {
        Ok(index) => Ok(index.clamp(0, length as i64) as usize),
        Err(error) => Err(error.context(what)),
    };
    let start = bound(start, 0, "invalid start index")?;
    Ok(start..bound(end, length as i64, "invalid end index")?.max(start))
}

pub(in crate::ytt::runtime) fn slice(
    of: &Value,
    start: &Value,
    end: &Value,
    step: &Value,
) -> Result<Value> {
    let length = of.length().unwrap_or(0);
    let step = if step.is_none() {
        1
    } else {
        step.expect_small_int().map_err(|it| it.context("slice step"))?
    };
    let picked = match step {
        0 => fail!("zero is not a valid slice step"),
        1.. => {
            let span = span(length, Some(start), Some(end))?;
            Range { start: span.start as i64, stop: span.end as i64, step }
        }
        _ => {
            let stop = from_start(Some(end), length, -1)?.max(-1);
            let last = length as i64 - 1;
            Range { start: from_start(Some(start), length, last)?.min(last).max(stop), stop, step }
        }
    };
    fn pick<T: Clone>(from: &[T], picked: Range) -> Vec<T> {
        (0..picked.len()).map(|at| from[picked.at(at) as usize].clone()).collect()
    }
    Ok(match of {
        Value::Str(bytes) if step == 1 => {
            Value::string(&bytes[picked.start as usize..picked.stop as usize])
        }
        Value::Str(bytes) => Value::owned_string(pick(bytes, picked)),
        Value::Tuple(elements) => Value::tuple(pick(elements, picked)),
        Value::List(list) => Value::list(pick(&list.borrow(), picked)),
        Value::Range(range) => {
            let at = |index: i64| range.start.saturating_add(range.step.saturating_mul(index));
            let step = range.step.saturating_mul(step);
            Value::Range(Rc::new(Range { start: at(picked.start), stop: at(picked.stop), step }))
        }
        _ => fail!("invalid slice operand {}", of.type_name()),
    })
}
