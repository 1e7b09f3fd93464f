//! Going through collections.

use super::object::Object;
use super::state::ELEMENT_BYTES;
use super::{Inspect, Kind, Maps, State, Value, item_value, to_starlark};
use crate::source::error::{Result, fail};
use crate::yaml;

/// What `len()` says. Of the iterables, only a string's pieces have none.
pub(crate) fn length(value: Value<'_>) -> Option<usize> {
    Some(match value.kind() {
        Kind::Str(bytes) => bytes.len(),
        Kind::Tuple(elements) => elements.len(),
        Kind::List(list) => list.content.borrow().len(),
        Kind::Dict(dict) => dict.content.borrow().len(),
        Kind::Set(set) => set.len(),
        Kind::Range(range) => range.len(),
        Kind::Struct(fields) => fields.fields.len(),
        Kind::Fragment(fragment) => fragment.borrow().items().len(),
        _ => return None,
    })
}

/// The collection to go through for `value`, and its length.
pub(super) fn iterable(value: Value<'_>) -> Result<(Value<'_>, usize)> {
    match (value.kind(), length(value)) {
        (Kind::Other(Object::Pieces { pieces, .. }), _) => iterable(*pieces),
        (Kind::Str(_), _) | (_, None) => fail!("{} value is not iterable", value.type_name()),
        (_, Some(length)) => Ok((value, length)),
    }
}

pub(super) fn element<'v>(
    state: &State<'v>,
    of: Value<'v>,
    at: usize,
) -> Result<Option<Value<'v>>> {
    Ok(match of.kind() {
        Kind::List(list) => list.content.borrow().get(at).copied(),
        Kind::Tuple(elements) => elements.get(at).copied(),
        Kind::Range(range) => (at < range.len()).then(|| state.int(range.at(at))),
        Kind::Dict(dict) => dict.content.borrow().get_index(at).map(|entry| entry.0.value()),
        Kind::Set(set) => set.get_index(at).map(|entry| entry.0.value()),
        Kind::Struct(fields) => fields.fields.get_index(at).map(|field| state.shared_str(field.0)),
        Kind::Fragment(fragment) => {
            let fragment = fragment.borrow();
            match (&*fragment, fragment.items().get(at)) {
                (_, None) => None,
                (yaml::Value::Map(_), Some(item)) => {
                    Some(to_starlark(state, &item.key, Maps::Dicts)?)
                }
                (_, Some(item)) => Some(item_value(state, item)?),
            }
        }
        _ => None,
    })
}

/// What a loop over `value` would see.
pub(crate) fn elements<'v>(state: &State<'v>, value: Value<'v>) -> Result<Vec<Value<'v>>> {
    let (value, length) = iterable(value)?;
    state.reserve(length.saturating_mul(ELEMENT_BYTES))?;
    if let Kind::List(list) = value.kind() {
        return Ok(list.content.borrow().clone());
    }
    let mut elements = Vec::with_capacity(length);
    for at in 0..length {
        state.tick()?;
        elements.extend(element(state, value, at)?);
    }
    Ok(elements)
}

/// The keys and values of a dict, a struct or a map.
pub(super) fn entries<'v>(
    state: &State<'v>,
    value: Value<'v>,
) -> Result<Option<Vec<(Value<'v>, Value<'v>)>>> {
    Ok(Some(match value.kind() {
        Kind::Dict(dict) => {
            dict.content.borrow().iter().map(|(key, &value)| (key.value(), value)).collect()
        }
        Kind::Struct(fields) => {
            fields.fields.iter().map(|(name, &value)| (state.shared_str(name), value)).collect()
        }
        Kind::Fragment(fragment)
            if matches!(*fragment.borrow(), yaml::Value::Map(_) | yaml::Value::Null) =>
        {
            let entry = |item: &yaml::Item| {
                Ok((to_starlark(state, &item.key, Maps::Dicts)?, item_value(state, item)?))
            };
            fragment.borrow().items().iter().map(entry).collect::<Result<_>>()?
        }
        _ => return Ok(None),
    }))
}

pub(super) fn unpack<'v>(state: &State<'v>, value: Value<'v>, count: usize) -> Result<Value<'v>> {
    let Ok((_, length)) = iterable(value) else {
        fail!("got {} in sequence assignment", value.type_name())
    };
    if length != count {
        let too = if length > count { "many" } else { "few" };
        fail!("too {too} values to unpack (got {length}, want {count})");
    }
    match value.kind() {
        Kind::Tuple(_) => Ok(value),
        _ => Ok(state.tuple(&elements(state, value)?)),
    }
}

/// A running `for` or `while`. Its collection cannot change until it stops.
pub(crate) struct Loop<'v> {
    state: &'v State<'v>,
    over: Option<Value<'v>>,
    outer_loops: usize,
}

impl<'v> Loop<'v> {
    pub(super) fn start(state: &'v State<'v>, over: Option<Value<'v>>) -> Result<Self> {
        let mut over = over.map(iterable).transpose()?.map(|(over, _)| over);
        // Making a fragment's elements can fail, which the crate's loops do not allow for.
        if let Some(fragment) = over.filter(|over| matches!(over.kind(), Kind::Fragment(_))) {
            over = Some(state.tuple(&elements(state, fragment)?));
        }
        let mut loops = state.loops.borrow_mut();
        let outer_loops = loops.len();
        loops.extend(over);
        Ok(Self { state, over, outer_loops })
    }

    pub(super) fn element(&self, at: usize) -> Option<Value<'v>> {
        match self.over {
            Some(over) => element(self.state, over, at).ok().flatten(),
            None => Some(Value::new_none()),
        }
    }

    pub(super) fn stop(&self) {
        self.state.loops.borrow_mut().truncate(self.outer_loops);
    }
}
