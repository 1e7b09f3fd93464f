//! Between Starlark values and the YAML tree.

use num_traits::ToPrimitive;

use super::compare::Key;
use super::object::{Object, Table, Text};
use super::{Inspect, Kind, State, Value, elements};
use crate::source::Pos;
use crate::source::error::{Error, Result, fail};
use crate::yaml::{self, Item, Origin};

/// What YAML's collections become.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Maps {
    Dicts,
    Structs,
    /// Dicts and lists as far as they were computed from such, and fragments below that.
    AsComputed,
}

/// An item's value as a template sees it.
pub(crate) fn item_value<'v>(state: &State<'v>, item: &Item) -> Result<Value<'v>> {
    convert_item(state, item, Maps::AsComputed)
}

fn convert_item<'v>(state: &State<'v>, item: &Item, maps: Maps) -> Result<Value<'v>> {
    if maps == Maps::AsComputed && item.value.is_collection() && item.origin != Origin::Computed {
        return Ok(state.fragment(item.value.clone()));
    }
    to_starlark(state, &item.value, maps)
}

pub(crate) fn to_starlark<'v>(
    state: &State<'v>,
    value: &yaml::Value,
    maps: Maps,
) -> Result<Value<'v>> {
    let values = || {
        value.items().iter().map(|item| state.tick().and_then(|()| convert_item(state, item, maps)))
    };
    Ok(match value {
        yaml::Value::Str(text) => state.shared_str(text),
        yaml::Value::Null => Value::new_none(),
        yaml::Value::Bool(flag) => Value::new_bool(*flag),
        yaml::Value::Int(number) => state.int(*number),
        yaml::Value::Uint(number) => state.big((*number).into()),
        yaml::Value::Float(number) => state.float(*number),
        yaml::Value::Binary(bytes) => state.string(bytes),
        yaml::Value::Array(_) | yaml::Value::Documents(_) => {
            state.list(values().collect::<Result<_>>()?)
        }
        yaml::Value::Map(map) if maps == Maps::Structs => {
            let fields = map.items().iter().zip(values()).map(|(item, value)| match &item.key {
                yaml::Value::Str(name) => Ok((name.clone(), value?)),
                key => {
                    Err(Error::new(format!("a key here must be a string, not {}", key.type_name()))
                        .at(item.pos)
                        .hint("quote the key: YAML reads y, n, on, off and numbers as other types"))
                }
            });
            state.structure("struct", fields.collect::<Result<Vec<_>>>()?)
        }
        yaml::Value::Map(map) => {
            let mut entries =
                Table::with_capacity_and_hasher(map.items().len(), Default::default());
            for (item, value) in map.items().iter().zip(values()) {
                // A key that was a tuple comes back as a list, which ytt leaves out.
                if let Ok(key) = Key::new(to_starlark(state, &item.key, maps)?) {
                    entries.insert(key, value?);
                }
            }
            state.dict(entries)
        }
    })
}

/// What converting a value does with the fragments in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fragments {
    Copied,
    /// Each stays one object, however many places it has: see [`yaml::Aliases`].
    Placed,
}

/// Gives `item` a computed value.
pub(crate) fn set_value<'v>(
    state: &State<'v>,
    item: &mut Item,
    value: Value<'v>,
    fragments: Fragments,
) -> Result<()> {
    let converted = to_item(state, value, item.pos, fragments, 0)?;
    if matches!(converted.value, yaml::Value::Documents(_)) {
        return Err(Error::new("a document set cannot be the value of an item or a document")
            .hint("insert its documents with template.replace(...)"));
    }
    item.value = converted.value;
    if converted.origin == Origin::Computed || item.origin == Origin::Computed {
        item.origin = converted.origin;
    }
    Ok(())
}

/// The items that it makes are at `pos`.
pub(crate) fn to_yaml<'v>(state: &State<'v>, value: Value<'v>, pos: Pos) -> Result<yaml::Value> {
    to_item(state, value, pos, Fragments::Copied, 0).map(|item| item.value)
}

fn to_item<'v>(
    state: &State<'v>,
    value: Value<'v>,
    pos: Pos,
    fragments: Fragments,
    depth: usize,
) -> Result<Item> {
    let child = |key: yaml::Value, value| {
        state.check_nesting(depth)?;
        state.hold(size_of::<Item>());
        Ok(Item { key, ..to_item(state, value, pos, fragments, depth + 1)? })
    };
    let converted = match value.kind() {
        Kind::Str(bytes) => match (value.unpack_str(), value.object()) {
            (_, Some(Object::Text(Text::Shared(text)))) => yaml::Value::Str(text.clone()),
            (text, _) => {
                state.reserve(bytes.len())?;
                state.hold(bytes.len());
                text.map_or_else(|| yaml::Value::from_bytes(bytes), Into::into)
            }
        },
        Kind::None => yaml::Value::Null,
        Kind::Bool(flag) => yaml::Value::Bool(flag),
        Kind::Int(number) => yaml::Value::Int(number),
        Kind::BigInt => match value.to_big().and_then(|number| number.to_u64()) {
            Some(number) => yaml::Value::Uint(number),
            None => fail!("this integer does not fit the 64 bits that YAML output allows"),
        },
        Kind::Float(number) => yaml::Value::Float(number),
        Kind::Fragment(fragment) => {
            if fragments == Fragments::Placed {
                state.aliases.borrow_mut().place(&mut fragment.borrow_mut());
            }
            return Ok(Item::new(fragment.borrow().clone(), pos));
        }
        Kind::List(_) | Kind::Tuple(_) | Kind::Set(_) => {
            let items = elements(state, value)?.into_iter().map(|it| child(yaml::Value::Null, it));
            yaml::Value::array(items.collect::<Result<_>>()?)
        }
        Kind::Dict(dict) => {
            let entries = dict.content.borrow();
            let items = entries.iter().map(|(key, &value)| {
                child(to_item(state, key.value(), pos, fragments, depth + 1)?.value, value)
            });
            yaml::Value::map(items.collect::<Result<_>>()?)
        }
        Kind::Struct(fields) if fields.type_name == "struct" => {
            let items = fields
                .fields
                .iter()
                .map(|(name, &value)| child(yaml::Value::Str(name.clone()), value));
            yaml::Value::map(items.collect::<Result<_>>()?)
        }
        kind => return Err(unconvertible(value, kind)),
    };
    let origin = if converted.is_collection() { Origin::Computed } else { Origin::Written };
    Ok(Item { origin, ..Item::new(converted, pos) })
}

fn unconvertible<'v>(value: Value<'v>, kind: Kind<'v>) -> Error {
    let error = Error::new(format!("a value of type {} cannot become YAML", value.type_name()));
    match kind {
        Kind::Struct(fields) if fields.fields.contains_key("string") => error.hint("use .string()"),
        Kind::Struct(_) => error.hint("did you mean to call .check()?"),
        Kind::Function(_) | Kind::Builtin(_) => error.hint("did you mean to call it?"),
        Kind::Range(_) | Kind::Other(Object::Pieces { .. }) => error.hint("use list(...)"),
        _ => error,
    }
}

/// Makes the computed collections in `value` ordinary YAML, as ytt does to whatever it overlays.
pub(crate) fn plain(value: &mut yaml::Value) {
    yaml::rewrite(value, &mut |item| {
        (item.origin == Origin::Computed).then(|| Item { origin: Origin::Written, ..item.clone() })
    });
}
