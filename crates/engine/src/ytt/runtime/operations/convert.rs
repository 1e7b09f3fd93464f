//! Between Starlark values and the YAML tree.

use num_traits::ToPrimitive;

use crate::source::Pos;
use crate::source::error::{Error, Result, fail};
use crate::yaml::{self, Extent, Item, Origin};
use crate::ytt::runtime::values::{Charge, Key, State, Str, Table, Value};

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

/// What becomes of the tree that a value is converted to.
#[derive(Clone, Copy)]
pub(crate) enum Conversion<'a> {
    /// It is dropped soon.
    Temporary,
    /// It is kept, and its memory is added to the charge.
    Kept(&'a Charge),
    /// As `Kept`, and each fragment in it stays one object however often it is used: see
    /// [`yaml::Aliases`].
    Placed(&'a Charge),
}

/// Gives `item` a computed value.
pub(crate) fn set_value(
    state: &State,
    item: &mut Item,
    value: &Value,
    conversion: Conversion,
) -> Result<()> {
    let (converted, _) = Converter::new(state, item.pos, conversion).item(value, 0)?;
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

/// A temporary tree. The items that are made for it are at `pos`.
pub(crate) fn to_yaml(state: &State, value: &Value, pos: Pos) -> Result<yaml::Value> {
    to_measured_yaml(state, value, pos, Conversion::Temporary).map(|(tree, _)| tree)
}

/// A tree, and about how many bytes it would take when printed.
pub(crate) fn to_measured_yaml(
    state: &State,
    value: &Value,
    pos: Pos,
    conversion: Conversion,
) -> Result<(yaml::Value, usize)> {
    let (item, extent) = Converter::new(state, pos, conversion).item(value, 0)?;
    Ok((item.value, extent.bytes))
}

struct Converter<'a> {
    state: &'a State,
    pos: Pos,
    conversion: Conversion<'a>,
    temporary: Charge,
}

impl<'a> Converter<'a> {
    fn new(state: &'a State, pos: Pos, conversion: Conversion<'a>) -> Self {
        Self { state, pos, conversion, temporary: Charge::default() }
    }

    fn charge(&self, bytes: usize) -> Result<()> {
        self.state.reserve(bytes)?;
        match self.conversion {
            Conversion::Temporary => self.temporary.add(bytes),
            Conversion::Kept(charge) | Conversion::Placed(charge) => charge.add(bytes),
        }
        Ok(())
    }

    fn item(&self, value: &Value, depth: usize) -> Result<(Item, Extent)> {
        let scalar = match value {
            Value::Str(Str::Text(text)) => yaml::Value::Str(text.clone()),
            Value::Str(bytes) => {
                self.charge(bytes.len())?;
                yaml::Value::from_bytes(bytes)
            }
            Value::None => yaml::Value::Null,
            Value::Bool(flag) => yaml::Value::Bool(*flag),
            Value::Int(number) => yaml::Value::Int(*number),
            Value::BigInt(number) => match number.to_u64() {
                Some(number) => yaml::Value::Uint(number),
                None => fail!("this integer does not fit the 64 bits that YAML output allows"),
            },
            Value::Float(number) => yaml::Value::Float(*number),
            Value::Fragment(fragment) => {
                let extent =
                    self.state.extent_of(fragment)?.check(depth, self.state.limits.bounds())?;
                if let Conversion::Kept(charge) | Conversion::Placed(charge) = self.conversion {
                    charge.absorb(&fragment.charge);
                }
                if let Conversion::Placed(_) = self.conversion {
                    self.state.aliases.borrow_mut().place(&mut fragment.tree.borrow_mut());
                }
                return Ok((Item::new(fragment.borrow().clone(), self.pos), extent));
            }
            Value::List(list) => return self.array(list.borrow().iter(), depth),
            Value::Tuple(elements) => return self.array(elements.iter(), depth),
            Value::Set(set) => return self.array(set.keys().map(Key::value), depth),
            Value::Dict(dict) => {
                let entries = dict.borrow();
                let key = |key: &Key| self.item(key.value(), depth + 1);
                let entries = entries
                    .iter()
                    .map(|(it, value)| key(it).map(|(key, extent)| (key.value, extent, value)));
                return self.collection(dict.borrow().len(), entries, yaml::Value::map, depth);
            }
            Value::Struct(it) if it.type_name == "struct" => {
                let entries = it.fields.iter().map(|(name, value)| {
                    let key = yaml::Value::Str(name.clone());
                    let extent = Extent::of_scalar(&key);
                    Ok((key, extent, value))
                });
                return self.collection(it.fields.len(), entries, yaml::Value::map, depth);
            }
            _ => return Err(unconvertible(value)),
        };
        let extent = Extent::of_scalar(&scalar);
        Ok((Item::new(scalar, self.pos), extent))
    }

    fn array<'v>(
        &self,
        elements: impl Iterator<Item = &'v Value>,
        depth: usize,
    ) -> Result<(Item, Extent)> {
        let entries = elements.map(|element| Ok((yaml::Value::Null, Extent::default(), element)));
        self.collection(entries.size_hint().1.unwrap_or(0), entries, yaml::Value::array, depth)
    }

    /// Each of the `entries` is a converted key, its extent, and a value to convert.
    fn collection<'v>(
        &self,
        length: usize,
        entries: impl Iterator<Item = Result<(yaml::Value, Extent, &'v Value)>>,
        collect: fn(Vec<Item>) -> yaml::Value,
        depth: usize,
    ) -> Result<(Item, Extent)> {
        self.state.check_nesting(depth + 1)?;
        self.charge((length + 1) * size_of::<Item>())?;
        let (mut items, mut extent) = (Vec::with_capacity(length), Extent::of_empty());
        for entry in entries {
            self.state.tick()?;
            let (key, key_extent, value) = entry?;
            let (item, value_extent) = self.item(value, depth + 1)?;
            extent.add(key_extent, value_extent, true);
            extent.check(depth, self.state.limits.bounds())?;
            items.push(Item { key, ..item });
        }
        Ok((Item { origin: Origin::Computed, ..Item::new(collect(items), self.pos) }, extent))
    }
}

fn unconvertible(value: &Value) -> Error {
    let error = Error::new(format!("a value of type {} cannot become YAML", value.type_name()));
    match value {
        Value::Struct(fields) if fields.fields.contains_key("string") => {
            error.hint("use .string()")
        }
        Value::Struct(_) => error.hint("did you mean to call .check()?"),
        Value::Function(_) | Value::Builtin(_) => error.hint("did you mean to call it?"),
        Value::Range(_) | Value::Pieces(_) => error.hint("use list(...)"),
        _ => error,
    }
}

/// Marks the computed collections in `value` as written YAML, as ytt does to whatever it overlays.
pub(crate) fn plain(value: &mut yaml::Value) {
    yaml::rewrite(value, &mut |item| {
        (item.origin == Origin::Computed).then(|| Item { origin: Origin::Written, ..item.clone() })
    });
}
