//! From the YAML tree to Starlark values.

use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::{self, Item, Origin};
use crate::ytt::runtime::values::{Key, State, Table, Value};

/// What YAML's collections become.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Maps {
    Dicts,
    Structs,
    /// Dicts and lists where code made them from dicts and lists, and fragments where YAML was written.
    AsComputed,
}

/// An item's value as a template sees it.
pub(crate) fn item_value(state: &State, item: &Item) -> Result<Value> {
    convert_item(state, item, Maps::AsComputed)
}

fn convert_item(state: &State, item: &Item, maps: Maps) -> Result<Value> {
    if maps == Maps::AsComputed && item.value.is_collection() && item.origin != Origin::Computed {
        return Ok(Value::fragment(item.value.clone()));
    }
    to_starlark(state, &item.value, maps)
}

pub(crate) fn to_starlark(state: &State, value: &yaml::Value, maps: Maps) -> Result<Value> {
    let values = || {
        value.items().iter().map(|item| state.tick().and_then(|()| convert_item(state, item, maps)))
    };
    Ok(match value {
        yaml::Value::Str(text) => Value::shared_str(text),
        yaml::Value::Null => Value::None,
        yaml::Value::Bool(flag) => Value::Bool(*flag),
        yaml::Value::Int(number) => Value::Int(*number),
        yaml::Value::Uint(number) => Value::big((*number).into()),
        yaml::Value::Float(number) => Value::Float(*number),
        yaml::Value::Binary(bytes) => Value::string(bytes),
        yaml::Value::Array(_) | yaml::Value::Documents(_) => {
            Value::list(values().collect::<Result<_>>()?)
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
            Value::structure("struct", fields.collect::<Result<Vec<_>>>()?)
        }
        yaml::Value::Map(map) => {
            let mut entries = Table::with_capacity(map.items().len());
            for (item, value) in map.items().iter().zip(values()) {
                // A key that was a tuple comes back as a list, which ytt leaves out.
                if let Ok(key) = Key::new(to_starlark(state, &item.key, maps)?) {
                    entries.insert(key, value?);
                }
            }
            Value::dict(entries)
        }
    })
}
