//! From Starlark values to the YAML tree.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use num_traits::ToPrimitive;

use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Extent, Item, Origin};
use crate::ytt::runtime::values::{Charge, Key, State, Str, Value};

/// A collection that takes this much as a tree is worth remembering, in case it comes again.
const LARGE_BYTES: usize = 64 << 10;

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
    charged_bytes: Cell<usize>,
    /// Large collections that have been converted, by their address. A list that holds another
    /// twice, at each of many levels, then meets a limit before its copies fill the memory.
    seen: RefCell<HashMap<usize, Option<Converted>>>,
}

/// A collection as a tree, and the memory that a copy of it takes.
#[derive(Clone)]
struct Converted {
    item: Item,
    extent: Extent,
    bytes: usize,
}

impl<'a> Converter<'a> {
    fn new(state: &'a State, pos: Pos, conversion: Conversion<'a>) -> Self {
        let (temporary, charged_bytes, seen) = Default::default();
        Self { state, pos, conversion, temporary, charged_bytes, seen }
    }

    fn charge(&self, bytes: usize) -> Result<()> {
        self.state.reserve(bytes)?;
        self.charged_bytes.set(self.charged_bytes.get() + bytes);
        match self.conversion {
            Conversion::Temporary => self.temporary.add(bytes),
            Conversion::Kept(charge) | Conversion::Placed(charge) => charge.add(bytes),
        }
        Ok(())
    }

    fn item(&self, value: &Value, depth: usize) -> Result<(Item, Extent)> {
        let address = match value {
            Value::List(it) => Rc::as_ptr(it).addr(),
            Value::Tuple(it) => Rc::as_ptr(it).addr(),
            Value::Dict(it) => Rc::as_ptr(it).addr(),
            Value::Struct(it) => Rc::as_ptr(it).addr(),
            _ => return self.convert(value, depth),
        };
        let earlier = self.seen.borrow().get(&address).cloned();
        if let Some(Some(Converted { item, extent, bytes })) = earlier {
            // An overlay may yet copy all of it.
            self.charge(bytes)?;
            return Ok((item, extent.check(depth, self.state.limits.bounds())?));
        }
        let before = self.charged_bytes.get();
        let (item, extent) = self.convert(value, depth)?;
        let bytes = self.charged_bytes.get() - before;
        if bytes >= LARGE_BYTES {
            // Only the second conversion is reused, so that its fragments count as used twice.
            let converted = earlier.map(|_| Converted { item: item.clone(), extent, bytes });
            self.seen.borrow_mut().insert(address, converted);
        }
        Ok((item, extent))
    }

    fn convert(&self, value: &Value, depth: usize) -> Result<(Item, Extent)> {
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
                let entries = it.read_all().map(|(name, value)| {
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
