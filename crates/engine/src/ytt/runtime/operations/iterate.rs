//! Going through collections.

use std::cell::Cell;

use super::from_yaml::{Maps, item_value, to_starlark};
use crate::diagnostics::source::error::{Result, fail};
use crate::yaml;
use crate::ytt::runtime::values::{Key, State, VALUE_BYTES, Value};

/// A pass through a collection, which cannot change until this is dropped.
pub(in crate::ytt::runtime) struct Iteration {
    over: Value,
    length: usize,
    position: usize,
}

impl Iteration {
    pub fn new(over: &Value) -> Result<Self> {
        let (over, length) = match (over, over.length()) {
            (Value::Pieces(pieces), _) => return Self::new(&pieces.list),
            (Value::Str(_), _) | (_, None) => fail!("{} value is not iterable", over.type_name()),
            // The loop's body may pass the fragment to `overlay.apply`, which changes it.
            (Value::Fragment(it), Some(length)) => (Value::fragment(it.borrow().clone()), length),
            (_, Some(length)) => (over.clone(), length),
        };
        let iteration = Self { over, length, position: 0 };
        iteration.loops().inspect(|loops| loops.set(loops.get() + 1));
        Ok(iteration)
    }

    fn loops(&self) -> Option<&Cell<u32>> {
        match &self.over {
            Value::List(list) => Some(&list.loops),
            Value::Dict(dict) => Some(&dict.loops),
            _ => None,
        }
    }

    /// The number of elements in all.
    pub fn length(&self) -> usize {
        self.length
    }

    pub fn next(&mut self, state: &State) -> Result<Option<Value>> {
        state.tick()?;
        let at = self.position;
        self.position += 1;
        let mut key = |(at, key): (usize, &Key)| {
            self.position = at + 1;
            key.value().clone()
        };
        Ok(match &self.over {
            Value::List(list) => list.borrow().get(at).cloned(),
            Value::Tuple(elements) => elements.get(at).cloned(),
            Value::Range(range) => (at < self.length).then(|| Value::Int(range.at(at))),
            Value::Dict(dict) => dict.borrow().key_from(at).map(&mut key),
            Value::Set(set) => set.key_from(at).map(&mut key),
            Value::Struct(it) => it.fields.get_index(at).map(|field| Value::shared_str(field.0)),
            Value::Fragment(fragment) => {
                let tree = fragment.borrow();
                match (&*tree, tree.items().get(at)) {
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

    pub fn into_elements(mut self, state: &State) -> Result<Vec<Value>> {
        state.reserve(self.length.saturating_mul(VALUE_BYTES))?;
        if let Value::List(list) = &self.over {
            return Ok(list.borrow().clone());
        }
        let mut elements = Vec::with_capacity(self.length);
        while let Some(element) = self.next(state)? {
            elements.push(element);
        }
        Ok(elements)
    }
}

impl Drop for Iteration {
    fn drop(&mut self) {
        self.loops().inspect(|loops| loops.set(loops.get() - 1));
    }
}

/// What a loop over `value` would see.
pub(crate) fn elements(state: &State, value: &Value) -> Result<Vec<Value>> {
    Iteration::new(value)?.into_elements(state)
}

/// The keys and values of a dict, a struct or a map.
pub(super) fn entries(state: &State, value: &Value) -> Result<Option<Vec<(Value, Value)>>> {
    Ok(Some(match value {
        Value::Dict(dict) => {
            dict.borrow().iter().map(|(key, it)| (key.value().clone(), it.clone())).collect()
        }
        Value::Struct(fields) => {
            fields.read_all().map(|(name, it)| (Value::shared_str(name), it.clone())).collect()
        }
        Value::Fragment(fragment)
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

/// The elements of `value`, for an assignment to `count` targets.
pub(in crate::ytt::runtime) fn unpack(
    state: &State,
    value: &Value,
    count: usize,
) -> Result<Vec<Value>> {
    let Ok(iteration) = Iteration::new(value) else {
        fail!("got {} in sequence assignment", value.type_name())
    };
    let length = iteration.length();
    if length != count {
        let too = if length > count { "many" } else { "few" };
        fail!("too {too} values to unpack (got {length}, want {count})");
    }
    iteration.into_elements(state)
}
