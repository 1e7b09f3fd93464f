//! Reads the keys of a step, with a line and a suggestion for each mistake.

use bytes::Bytes;

use crate::yaml::{self, Item, Value};
use crate::ytt::Error;

/// A map whose keys are known to be allowed. A null stands for a key that is absent.
pub(super) struct Fields<'a>(&'a [Item]);

impl<'a> Fields<'a> {
    pub fn of(owner: &'a Item, what: &str, keys: &[&str]) -> Result<Self, Error> {
        if !matches!(owner.value, Value::Map(_) | Value::Null) {
            return Err(mistyped(owner, what, "a map"));
        }
        let items = owner.value.items();
        for (index, item) in items.iter().enumerate() {
            let name = item.key.as_str().unwrap_or_else(|| item.key.type_name());
            if !keys.contains(&name) {
                let error = Error::new(format!("{what} has no key '{name}'"))
                    .note("expected", keys.join(", "))
                    .at(item.pos);
                return Err(match name {
                    "saveAs" => error.hint("saveAs goes beside the step's kind, not under it"),
                    _ => error.suggest(name, keys),
                });
            }
            if items[..index].iter().any(|earlier| earlier.key == item.key) {
                return Err(Error::new(format!("{what} has the key '{name}' twice")).at(item.pos));
            }
        }
        Ok(Self(items))
    }

    pub fn item(&self, key: &str) -> Option<&'a Item> {
        self.0.iter().find(|item| item.key.as_str() == Some(key) && item.value != Value::Null)
    }

    pub fn string(&self, key: &str) -> Result<Option<String>, Error> {
        self.item(key).map(|item| string(item, key)).transpose()
    }

    /// A list of strings, or one.
    pub fn strings(&self, key: &str) -> Result<Option<Vec<String>>, Error> {
        let read = |item: &Item| match &item.value {
            Value::Array(items) => items.iter().map(|item| string(item, key)).collect(),
            Value::Map(_) => Err(mistyped(item, key, "a list")),
            _ => Ok(vec![string(item, key)?]),
        };
        self.item(key).map(read).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, Error> {
        let read = |item: &Item| match item.value {
            Value::Bool(flag) => Ok(flag),
            _ => Err(mistyped(item, key, "true or false")),
        };
        self.item(key).map(read).transpose()
    }

    /// A map of strings.
    pub fn texts(&self, key: &str) -> Result<Vec<(String, Bytes)>, Error> {
        let read = |item: &Item| match item.key.as_str() {
            Some(name) => Ok((name.to_owned(), string(item, name)?.into())),
            None => Err(mistyped(item, key, "a map from file names to texts")),
        };
        match self.item(key) {
            None => Ok(Vec::new()),
            Some(Item { value: Value::Map(map), .. }) => map.items().iter().map(read).collect(),
            Some(item) => Err(mistyped(item, key, "a map from file names to texts")),
        }
    }

    /// Values as YAML text, from a map or from a string that holds one.
    pub fn values(&self, key: &str) -> Result<Option<Bytes>, Error> {
        let Some(item) = self.item(key) else { return Ok(None) };
        let mut text = Vec::new();
        match &item.value {
            Value::Map(map) if map.items().is_empty() => return Ok(None),
            Value::Map(_) => yaml::emit(&item.value, &mut text)?,
            Value::Str(given) => text.extend(given.bytes()),
            _ => return Err(mistyped(item, key, "a map")),
        }
        Ok(Some(text.into()))
    }
}

fn string(item: &Item, what: &str) -> Result<String, Error> {
    match &item.value {
        Value::Str(text) if text.is_empty() => {
            Err(Error::new(format!("{what} is empty")).at(item.pos))
        }
        Value::Str(text) => Ok(text.to_string()),
        value if value.is_collection() => Err(mistyped(item, what, "a string")),
        _ => Err(mistyped(item, what, "a string").hint("put it in quotes")),
    }
}

pub(super) fn mistyped(item: &Item, what: &str, expected: &str) -> Error {
    Error::new(format!("{what} must be {expected}"))
        .note("found", item.value.type_name())
        .at(item.pos)
}
