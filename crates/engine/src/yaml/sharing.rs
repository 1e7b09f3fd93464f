//! Changing parts of a shared tree, and fragments that stand in several places.

use foldhash::HashMap;

use super::{Item, Value};

/// Replaces each item that `change` returns a replacement for, and goes on within it. Only the
/// collections around a changed item are copied.
pub(crate) fn rewrite(value: &mut Value, change: &mut impl FnMut(&Item) -> Option<Item>) {
    if let Some(rewritten) = rewritten(value, change) {
        *value = rewritten;
    }
}

fn rewritten(value: &Value, change: &mut impl FnMut(&Item) -> Option<Item>) -> Option<Value> {
    let mut result: Option<Value> = None;
    for (at, item) in value.items().iter().enumerate() {
        let mut changed = change(item);
        let current = changed.as_ref().unwrap_or(item);
        if current.value.is_collection()
            && let Some(value) = rewritten(&current.value, change)
        {
            changed = Some(Item { value, ..current.clone() });
        }
        if let Some(changed) = changed {
            result.get_or_insert_with(|| value.clone()).items_mut()?[at] = changed;
        }
    }
    result
}

/// In ytt, a fragment that is kept in a variable and used twice is one object, so an overlay on
/// either place changes both. Our trees are values; this follows such fragments' versions.
#[derive(Default)]
pub(crate) struct Aliases {
    /// Every version of every placed fragment, held so that no address is reused.
    versions: HashMap<usize, (Value, usize)>,
    fragments: Vec<Fragment>,
    /// Grows whenever trees may have come to hold an old version.
    pub generation: usize,
}

struct Fragment {
    current: Value,
    places: usize,
}

impl Aliases {
    fn find(&self, value: &Value) -> Option<usize> {
        self.versions.get(&address(value)?).map(|version| version.1)
    }

    /// Notes that a fragment's `value` is about to be put in a tree.
    pub fn place(&mut self, value: &mut Value) {
        match self.find(value) {
            Some(fragment) => self.fragments[fragment].places += 1,
            // A copy of its top level tells it from other fragments of the same static YAML.
            None if value.items_mut().is_some() => {
                self.fragments.push(Fragment { current: value.clone(), places: 1 });
                self.add_version(self.fragments.len() - 1, value);
            }
            None => {}
        }
    }

    fn add_version(&mut self, fragment: usize, value: &Value) {
        self.versions.extend(address(value).map(|address| (address, (value.clone(), fragment))));
    }

    /// If `value` is a fragment with at least this many `places`, brings it up to date and returns
    /// the handle for [`Self::changed`].
    pub fn open(&self, value: &mut Value, places: usize) -> Option<usize> {
        let fragment = self.find(value).filter(|&it| self.fragments[it].places >= places)?;
        *value = self.fragments[fragment].current.clone();
        Some(fragment)
    }

    pub fn changed(&mut self, fragment: usize, value: &Value) {
        self.add_version(fragment, value);
        self.fragments[fragment].current = value.clone();
        self.generation += 1;
    }

    /// Brings every fragment within `value` up to date.
    pub fn refresh(&self, value: &mut Value) {
        if self.generation > 0 {
            rewrite(value, &mut |item| {
                let current = &self.fragments[self.find(&item.value)?].current;
                (address(current) != address(&item.value))
                    .then(|| Item { value: current.clone(), ..item.clone() })
            });
        }
    }

    /// Makes `value` a copy that later changes to its fragments leave alone.
    pub fn detach(&self, value: &mut Value) {
        let copy = |value: &Value| {
            let mut copy = self.fragments[self.find(value)?].current.clone();
            copy.items_mut();
            Some(copy)
        };
        if let Some(copy) = copy(value) {
            *value = copy;
        }
        if !self.fragments.is_empty() {
            rewrite(value, &mut |item| {
                copy(&item.value).map(|value| Item { value, ..item.clone() })
            });
        }
    }
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::Map(map) => Some(std::sync::Arc::as_ptr(map).addr()),
        Value::Array(items) => Some(std::sync::Arc::as_ptr(items).addr()),
        _ => None,
    }
}
