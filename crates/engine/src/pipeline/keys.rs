//! The keys of a step: how a kind declares them, and reading them with a line for each mistake.

use bytes::Bytes;

use super::config::HelmMajorVersion;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::{self, Item, Spelling, Value};

#[derive(Debug)]
pub(crate) struct Key {
    pub name: &'static str,
    pub shape: Shape,
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the JSON Schema"))]
    pub meaning: &'static str,
}

impl Key {
    pub const fn new(name: &'static str, shape: Shape, meaning: &'static str) -> Self {
        Self { name, shape, meaning }
    }
}

/// The key by which a step that runs Helm chooses which. It is spelled as in Argo CD's `helm.version`.
pub(super) const HELM_MAJOR_VERSION: Key = Key::new(
    "helmMajorVersion",
    Shape::OneOf(&["v3", "v4"]),
    "Which Helm to run. The default is the operator's.",
);

/// What a key takes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    /// A string that is not empty.
    Text,
    /// A list of such strings, or one.
    Texts,
    Flag {
        default: bool,
    },
    /// A whole number that is not negative.
    Count,
    OneOf(&'static [&'static str]),
    /// A map from file names to their content.
    Files,
    /// A map, or YAML text that holds one.
    Values,
}

/// A step's keys, which have their declared shapes. A null stands for a key that is absent.
pub(crate) struct Fields<'a> {
    keys: &'static [Key],
    items: &'a [Item],
}

impl<'a> Fields<'a> {
    /// Errors call `owner` by `what`.
    pub fn check(owner: &'a Item, what: &str, keys: &'static [Key]) -> Result<Self> {
        let names: Vec<_> = keys.iter().map(|key| key.name).collect();
        let fields = Self { keys, items: map_with_keys(owner, what, &names)? };
        for key in keys {
            fields.item(key.name).map_or(Ok(()), |item| check_shape(item, key))?;
        }
        Ok(fields)
    }

    pub fn item(&self, name: &str) -> Option<&'a Item> {
        debug_assert!(self.keys.iter().any(|key| key.name == name), "{name} is not declared");
        item(self.items, name)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.item(name).and_then(text_of)
    }

    pub fn texts(&self, name: &str) -> Option<Vec<String>> {
        Some(one_or_many(self.item(name)?).iter().filter_map(text_of).collect())
    }

    pub fn flag(&self, name: &str) -> bool {
        let is_on_by_default =
            |key: &Key| key.name == name && matches!(key.shape, Shape::Flag { default: true });
        match self.item(name) {
            Some(item) => item.value == Value::Bool(true),
            None => self.keys.iter().any(is_on_by_default),
        }
    }

    pub fn helm_major_version(&self) -> Option<HelmMajorVersion> {
        HelmMajorVersion::parse(&self.text(HELM_MAJOR_VERSION.name)?)
    }

    pub fn files(&self, name: &str) -> Vec<(String, Bytes)> {
        let files = self.item(name).map_or(&[][..], |item| item.value.items()).iter();
        files.filter_map(|it| Some((it.key.as_str()?.to_owned(), text_of(it)?.into()))).collect()
    }

    /// As YAML text.
    pub fn values(&self, name: &str) -> Result<Option<Bytes>> {
        let mut text = Vec::new();
        match self.item(name).map(|item| &item.value) {
            Some(Value::Str(given)) => text.extend(given.bytes()),
            Some(map) if !map.items().is_empty() => {
                let mut map = map.clone();
                yaml::rewrite(&mut map, &mut with_signed_zero);
                yaml::emit(&map, &mut text)?;
            }
            _ => return Ok(None),
        }
        Ok(Some(text.into()))
    }
}

/// ytt prints `-0.0` as `-0`, which is then read as the integer 0.
fn with_signed_zero(item: &Item) -> Option<Item> {
    let is_negative_zero =
        matches!(item.value, Value::Float(it) if it == 0.0 && it.is_sign_negative());
    is_negative_zero.then(|| Item {
        value: "-0.0".into(),
        spelling: Spelling::Unresolved,
        ..item.clone()
    })
}

/// The items of a map that has no keys but `names`, and none twice.
pub(super) fn map_with_keys<'a>(owner: &'a Item, what: &str, names: &[&str]) -> Result<&'a [Item]> {
    if !matches!(owner.value, Value::Map(_) | Value::Null) {
        return Err(mistyped(owner, what, "a map"));
    }
    let items = owner.value.items();
    for (index, item) in items.iter().enumerate() {
        let name = item.key.as_str().unwrap_or_else(|| item.key.type_name());
        if !names.contains(&name) {
            let error = Error::new(format!("{what} has no key '{name}'"))
                .note("expected", names.join(", "))
                .at(item.pos);
            return Err(match name {
                "saveAs" => error.hint("saveAs goes beside the step's kind, not under it"),
                _ => error.suggest(name, names),
            });
        }
        if items[..index].iter().any(|earlier| earlier.key == item.key) {
            return Err(Error::new(format!("{what} has the key '{name}' twice")).at(item.pos));
        }
    }
    Ok(items)
}

/// The item with this key, unless its value is null.
pub(super) fn item<'a>(items: &'a [Item], name: &str) -> Option<&'a Item> {
    items.iter().find(|item| item.key.as_str() == Some(name) && item.value != Value::Null)
}

fn check_shape(item: &Item, Key { name, shape, .. }: &Key) -> Result<()> {
    const FILES: &str = "a map from file names to texts";
    match (shape, &item.value) {
        (Shape::Text, _) => checked_text(item, name).map(drop),
        (Shape::Texts, Value::Map(_)) => Err(mistyped(item, name, "a list")),
        (Shape::Texts, _) => {
            one_or_many(item).iter().try_for_each(|item| checked_text(item, name).map(drop))
        }
        (Shape::Flag { .. }, Value::Bool(_)) => Ok(()),
        (Shape::Flag { .. }, _) => Err(mistyped(item, name, "true or false")),
        (Shape::Count, Value::Int(0..)) => Ok(()),
        (Shape::Count, _) => Err(mistyped(item, name, "a whole number, 0 or more")),
        (Shape::OneOf(words), Value::Str(word)) if words.contains(&word.as_str()) => Ok(()),
        (Shape::OneOf(words), _) => Err(mistyped(item, name, &words.join(" or "))),
        (Shape::Files, Value::Map(files)) => files.items().iter().try_for_each(|file| {
            let path = file.key.as_str().ok_or_else(|| mistyped(file, name, FILES))?;
            checked_text(file, path).map(drop)
        }),
        (Shape::Files, _) => Err(mistyped(item, name, FILES)),
        (Shape::Values, Value::Map(_) | Value::Str(_)) => Ok(()),
        (Shape::Values, _) => Err(mistyped(item, name, "a map")),
    }
}

fn one_or_many(item: &Item) -> &[Item] {
    match &item.value {
        Value::Array(items) => items,
        _ => std::slice::from_ref(item),
    }
}

fn text_of(item: &Item) -> Option<String> {
    item.value.as_str().map(str::to_owned)
}

pub(super) fn checked_text(item: &Item, what: &str) -> Result<String> {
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
