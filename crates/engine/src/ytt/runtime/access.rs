//! Attributes, indexes and slices.

use super::compare::Key;
use super::iterate::element;
use super::object::{Builtin, Functions, Object, Range};
use super::state::ENTRY_BYTES;
use super::{Inspect, Kind, State, Value, builtins, item_value, length, repr, to_yaml};
use crate::source::Pos;
use crate::source::error::{Error, Result, fail};
use crate::yaml;

pub(super) enum Member<'v> {
    Value(Value<'v>),
    Method(Builtin<'v>),
}

impl<'v> Member<'v> {
    pub fn value(self, state: &State<'v>) -> Value<'v> {
        match self {
            Self::Value(value) => value,
            Self::Method(builtin) => state.builtin(builtin),
        }
    }
}

fn methods(kind: Kind<'_>) -> Functions {
    match kind {
        Kind::Str(_) => builtins::STRING_METHODS,
        Kind::List(_) => builtins::LIST_METHODS,
        Kind::Dict(_) => builtins::DICT_METHODS,
        Kind::Set(_) => builtins::SET_METHODS,
        Kind::Module(module) => module.functions,
        _ => &[],
    }
}

fn member<'v>(owner: Value<'v>, name: &str) -> Option<Member<'v>> {
    let kind = owner.kind();
    let method = methods(kind).iter().find(|method| method.0 == name);
    match (kind, method) {
        (Kind::Struct(fields), _) => fields.fields.get(name).copied().map(Member::Value),
        (Kind::Module(module), None) => member(module.values, name),
        (Kind::Module(module), Some(&(name, run))) => {
            Some(Member::Method(Builtin { owner: module.owner, name, run, this: module.this }))
        }
        (_, method) => {
            method.map(|&(name, run)| Member::Method(Builtin { owner: "", name, run, this: owner }))
        }
    }
}

pub(crate) fn attribute<'v>(state: &State<'v>, owner: Value<'v>, name: &str) -> Option<Value<'v>> {
    member(owner, name).map(|member| member.value(state))
}

pub(super) fn expect_member<'v>(owner: Value<'v>, name: &str) -> Result<Member<'v>> {
    member(owner, name).ok_or_else(|| {
        let error = Error::new(format!("{} has no .{name} field or method", owner.type_name()));
        match owner.kind() {
            Kind::Fragment(_) => error.hint(format!("reach a key with [\"{name}\"]")),
            _ => error.suggest(name, attribute_names(owner)),
        }
    })
}

pub(super) fn attribute_names(owner: Value<'_>) -> Vec<&str> {
    let mut names = match owner.kind() {
        Kind::Struct(fields) => fields.fields.keys().map(|name| name.as_str()).collect(),
        Kind::Module(module) => attribute_names(module.values),
        _ => Vec::new(),
    };
    names.extend(methods(owner.kind()).iter().map(|method| method.0));
    names.sort_unstable();
    names
}

pub(super) fn is_mapping(value: Value<'_>) -> bool {
    matches!(value.kind(), Kind::Dict(_) | Kind::Struct(_) | Kind::Fragment(_))
}

/// Looks in a mapping. Every fragment is one: the keys of an array are its indexes.
pub(super) fn look_up<'v>(
    state: &State<'v>,
    mapping: Value<'v>,
    key: Value<'v>,
) -> Result<Option<Value<'v>>> {
    match mapping.kind() {
        Kind::Dict(dict) => Ok(dict.content.borrow().get(&Key::new(key)?).copied()),
        Kind::Struct(fields) => {
            let name = str::from_utf8(key.expect_bytes()?);
            Ok(name.ok().and_then(|name| fields.fields.get(name)).copied())
        }
        Kind::Fragment(fragment) => {
            let fragment = fragment.borrow();
            let item = match (&*fragment, key.unpack_str(), key.kind()) {
                (yaml::Value::Map(map), Some(key), _) => map.get_str(key),
                (yaml::Value::Map(map), None, _) => map.get(&to_yaml(state, key, Pos::default())?),
                (yaml::Value::Null, ..) => None,
                (_, _, Kind::Int(at)) => {
                    usize::try_from(at).ok().and_then(|at| fragment.items().get(at))
                }
                _ => return Err(key.mismatch("int").context("array index")),
            };
            item.map(|item| item_value(state, item)).transpose()
        }
        _ => Ok(None),
    }
}

pub(super) fn index<'v>(
    state: &State<'v>,
    container: Value<'v>,
    index: Value<'v>,
) -> Result<Value<'v>> {
    let found = match container.kind() {
        Kind::Dict(_) | Kind::Struct(_) | Kind::Fragment(_) => look_up(state, container, index)?,
        Kind::Str(bytes) => Some(state.string(&bytes[position(container, index)?..][..1])),
        Kind::List(_) | Kind::Tuple(_) | Kind::Range(_) => {
            element(state, container, position(container, index)?)?
        }
        _ => fail!("unhandled index operation {}[{}]", container.type_name(), index.type_name()),
    };
    if let Some(found) = found {
        return Ok(found);
    }
    let error = Error::new(format!("key {} not in {}", repr(state, index)?, container.type_name()));
    let keys = super::elements(state, container)?;
    Err(match index.unpack_str() {
        Some(name) => error.suggest(name, keys.iter().filter_map(|key| key.unpack_str())),
        None => error,
    })
}

/// Where `index`, which may count from the end, is in a sequence.
pub(super) fn position<'v>(sequence: Value<'v>, index: Value<'v>) -> Result<usize> {
    let name = sequence.type_name();
    let index =
        index.expect_small_int().map_err(|error| error.context(format_args!("{name} index")))?;
    let length = length(sequence).unwrap_or(0) as i64;
    match if index < 0 { index + length } else { index } {
        at if (0..length).contains(&at) => Ok(at as usize),
        _ if length == 0 => fail!("index {index} out of range: empty {name}"),
        _ => fail!("{name} index {index} out of range [{}:{}]", -length, length - 1),
    }
}

pub(super) fn set_index<'v>(
    state: &State<'v>,
    container: Value<'v>,
    index: Value<'v>,
    value: Value<'v>,
) -> Result<()> {
    match container.kind() {
        Kind::Dict(dict) => {
            let key = Key::new(index)?;
            if state.change(container, dict, "insert into")?.insert(key, value).is_none() {
                state.hold(2 * ENTRY_BYTES);
            }
        }
        Kind::List(list) => {
            let at = position(container, index)?;
            state.change(container, list, "assign to element of")?[at] = value;
        }
        _ => fail!("{} value does not support item assignment", container.type_name()),
    }
    Ok(())
}

/// A slice's bound, counted from the start.
fn from_start(value: Option<Value<'_>>, length: usize, default: i64) -> Result<i64> {
    let Some(value) = value.filter(|value| !value.is_none()) else { return Ok(default) };
    let index = value.expect_small_int()?;
    Ok(if index < 0 { index + length as i64 } else { index })
}

/// The part of a sequence from `start` to `end`.
pub(super) fn span<'v>(
    length: usize,
    start: Option<Value<'v>>,
    end: Option<Value<'v>>,
) -> Result<std::ops::Range<usize>> {
    let bound = |value, default, what| match from_start(value, length, default) {
        Ok(index) => Ok(index.clamp(0, length as i64) as usize),
        Err(error) => Err(error.context(what)),
    };
    let start = bound(start, 0, "invalid start index")?;
    Ok(start..bound(end, length as i64, "invalid end index")?.max(start))
}

pub(super) fn slice<'v>(
    state: &State<'v>,
    of: Value<'v>,
    start: Value<'v>,
    end: Value<'v>,
    step: Value<'v>,
) -> Result<Value<'v>> {
    let length = length(of).unwrap_or(0);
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
    fn pick<T: Copy>(from: &[T], picked: Range) -> Vec<T> {
        (0..picked.len()).map(|at| from[picked.at(at) as usize]).collect()
    }
    Ok(match of.kind() {
        Kind::Str(bytes) if step == 1 => {
            state.string(&bytes[picked.start as usize..picked.stop as usize])
        }
        Kind::Str(bytes) => state.string(&pick(bytes, picked)),
        Kind::Tuple(elements) => state.tuple(&pick(elements, picked)),
        Kind::List(list) => state.list(pick(&list.content.borrow(), picked)),
        Kind::Range(range) => {
            let at = |index: i64| range.start.saturating_add(range.step.saturating_mul(index));
            let step = range.step.saturating_mul(step);
            state.object(Object::Range(Range {
                start: at(picked.start),
                stop: at(picked.stop),
                step,
            }))
        }
        _ => fail!("invalid slice operand {}", of.type_name()),
    })
}
