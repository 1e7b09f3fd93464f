//! What `by=` selects. The module's own matchers run on the tree, without calling Starlark.

use smol_str::SmolStr;

use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::{self, Item};
use crate::ytt::runtime::{Maps, State, Value, Vm, elements, item_value, to_starlark, to_yaml};

pub(super) enum Matcher {
    All,
    Index(i64),
    MapKey(SmolStr),
    Subset(yaml::Value),
    And(Vec<Self>),
    Or(Vec<Self>),
    Not(Box<Self>),
    Function(Value),
}

impl Matcher {
    pub fn new(state: &State, by: &Value, depth: usize) -> Result<Self> {
        state.check_nesting(depth)?;
        match by {
            Value::Str(_) if depth == 0 => Ok(Self::MapKey(by.expect_str()?.into())),
            Value::Builtin(builtin) if builtin.owner == "overlay" => {
                Ok(Self::of_builtin(state, builtin.name, &builtin.this, depth)?
                    .unwrap_or_else(|| Self::Function(by.clone())))
            }
            _ if depth == 0 && !by.is_callable() => {
                Err(by.mismatch("a key or a function").context("by"))
            }
            _ => Ok(Self::Function(by.clone())),
        }
    }

    /// The matcher behind a builtin that `overlay.subset(argument)` or its like returned.
    pub fn of_builtin(
        state: &State,
        name: &str,
        argument: &Value,
        depth: usize,
    ) -> Result<Option<Self>> {
        let several = || {
            elements(state, argument)?
                .into_iter()
                .map(|it| Self::new(state, &it, depth + 1))
                .collect::<Result<_>>()
        };
        Ok(Some(match (name, argument) {
            ("all", _) => Self::All,
            ("index_matcher", Value::Int(index)) => Self::Index(*index),
            ("map_key_matcher", _) => Self::MapKey(argument.expect_str()?.into()),
            ("subset_matcher", _) => Self::Subset(to_yaml(state, argument, Pos::default())?),
            ("and_matcher", _) => Self::And(several()?),
            ("or_matcher", _) => Self::Or(several()?),
            ("not_matcher", _) => Self::Not(Box::new(Self::new(state, argument, depth + 1)?)),
            _ => return Ok(None),
        }))
    }

    /// Whether the overlay's `item` applies to the item of `collection` at that index.
    pub fn matches(
        &self,
        vm: &mut Vm,
        collection: &yaml::Value,
        at: usize,
        item: &Item,
    ) -> Result<bool> {
        let left = &collection.items()[at];
        let index = yaml::Value::Int(at as i64);
        let key = if matches!(collection, yaml::Value::Map(_)) { &left.key } else { &index };
        vm.tick()?;
        self.accepts(vm, key, left, item)
    }

    pub fn accepts(
        &self,
        vm: &mut Vm,
        key: &yaml::Value,
        left: &Item,
        right: &Item,
    ) -> Result<bool> {
        match self {
            Self::All => Ok(true),
            Self::Subset(expected) => Ok(is_subset(expected, &left.value)),
            Self::MapKey(name) => Ok(value_of(name, left)? == value_of(name, right)?),
            Self::Index(index) => match key {
                yaml::Value::Int(key) => Ok(key == index),
                _ => Err(Error::new(
                    "overlay.index matches array items and documents, not map items",
                )),
            },
            Self::Not(matcher) => matcher.accepts(vm, key, left, right).map(|accepted| !accepted),
            Self::And(matchers) | Self::Or(matchers) => {
                let decisive = matches!(self, Self::Or(_));
                for matcher in matchers {
                    if matcher.accepts(vm, key, left, right)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Self::Function(function) => {
                let arguments = [
                    to_starlark(vm, key, Maps::Dicts)?,
                    item_value(vm, left)?,
                    item_value(vm, right)?,
                ];
                vm.call(function, &arguments)?
                    .expect_bool()
                    .map_err(|it| it.context("the result of by"))
            }
        }
    }
}

fn value_of<'a>(key: &str, item: &'a Item) -> Result<&'a yaml::Value> {
    item.value.get(key).ok_or_else(|| {
        let keys = item.value.items().iter().filter_map(|item| item.key.as_str());
        let found = match item.value {
            yaml::Value::Map(_) => "a map without it".into(),
            ref other => format!("a value of type {}", other.type_name()),
        };
        Error::new(format!("matching by the key '{key}' needs every item to have it"))
            .note_at("found", found, item.pos)
            .suggest(key, keys)
    })
}

/// Whether `actual` has all that `expected` has: a map's keys, and an array's first items.
pub(super) fn is_subset(expected: &yaml::Value, actual: &yaml::Value) -> bool {
    match (expected, actual) {
        (yaml::Value::Map(expected), yaml::Value::Map(actual)) => expected
            .items()
            .iter()
            .all(|item| actual.get(&item.key).is_some_and(|it| is_subset(&item.value, &it.value))),
        (yaml::Value::Array(expected), yaml::Value::Array(actual)) => {
            expected.len() <= actual.len()
                && expected.iter().zip(actual.iter()).all(|(a, b)| is_subset(&a.value, &b.value))
        }
        _ => expected == actual,
    }
}

/// The keys that lead to a value.
pub(super) type Path = Vec<SmolStr>;

/// The values within `value`'s maps that are not maps, each with its path.
pub(super) fn leaves(value: &yaml::Value) -> Vec<(Path, &yaml::Value)> {
    let yaml::Value::Map(map) = value else { return vec![(Path::new(), value)] };
    let named =
        map.items().iter().filter_map(|item| Some((SmolStr::new(item.key.as_str()?), &item.value)));
    let prefixed = |(key, value): (SmolStr, _)| {
        leaves(value)
            .into_iter()
            .map(move |(path, leaf)| ([key.clone()].into_iter().chain(path).collect(), leaf))
    };
    named.flat_map(prefixed).collect()
}

pub(super) fn at_path<'a>(value: &'a yaml::Value, path: &Path) -> Option<&'a yaml::Value> {
    path.iter().try_fold(value, |value, key| value.get(key))
}
