//! Changing parts of a shared tree, and fragments that stand in several places.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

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
/// either use changes both. Our trees are copied on write, so this records each version of such a
/// fragment, by its address, and swaps old versions for the current one.
#[derive(Default)]
pub(crate) struct Aliases {
    /// Each entry holds its version, so that the address is not reused.
    versions: HashMap<usize, (Value, Rc<Alias>)>,
    /// The number of versions at which the unused ones are dropped next.
    sweep_at: usize,
    /// Grows whenever a fragment changes, after which trees may hold an old version of it.
    pub generation: usize,
}

/// A fragment that has been put in a tree.
pub(crate) struct Alias {
    current: RefCell<Value>,
    uses: Cell<usize>,
}

impl Aliases {
    fn find(&self, value: &Value) -> Option<&Rc<Alias>> {
        self.versions.get(&allocation(value)?.0).map(|version| &version.1)
    }

    /// Notes that a fragment's `value` is about to be put in a tree.
    pub fn place(&mut self, value: &mut Value) {
        match self.find(value) {
            Some(alias) => alias.uses.set(alias.uses.get() + 1),
            // Copying its top level gives it an address that no other fragment has, even one that
            // was built from the same lines of a template.
            None if value.items_mut().is_some() => {
                let alias = Alias { current: RefCell::new(value.clone()), uses: Cell::new(1) };
                self.add_version(Rc::new(alias), value);
            }
            None => {}
        }
    }

    fn add_version(&mut self, alias: Rc<Alias>, value: &Value) {
        if self.versions.len() >= self.sweep_at {
            self.sweep();
        }
        self.versions.extend(allocation(value).map(|it| (it.0, (value.clone(), alias))));
    }

    /// Drops the versions that nothing else refers to.
    fn sweep(&mut self) {
        self.versions.retain(|&address, (version, alias)| {
            let references = allocation(version).map_or(0, |it| it.1);
            match allocation(&alias.current.borrow()) {
                // The current version is held twice here, and is needed while an older one is.
                Some((current, _)) if current == address => {
                    references > 2 || Rc::strong_count(alias) > 1
                }
                _ => references > 1,
            }
        });
        self.sweep_at = self.versions.len() * 3 / 2 + 16;
    }

    /// If `value` is a fragment with at least this many `uses`, brings it up to date and returns
    /// the handle for [`Self::changed`].
    pub fn open(&self, value: &mut Value, uses: usize) -> Option<Rc<Alias>> {
        let alias = self.find(value).filter(|alias| alias.uses.get() >= uses)?;
        *value = alias.current.borrow().clone();
        Some(alias.clone())
    }

    pub fn changed(&mut self, alias: Rc<Alias>, value: &Value) {
        alias.current.replace(value.clone());
        self.add_version(alias, value);
        self.generation += 1;
    }

    /// Brings every fragment within `value` up to date.
    pub fn refresh(&self, value: &mut Value) {
        if self.generation > 0 {
            rewrite(value, &mut |item| {
                let current = self.find(&item.value)?.current.borrow();
                (allocation(&current)?.0 != allocation(&item.value)?.0)
                    .then(|| Item { value: current.clone(), ..item.clone() })
            });
        }
    }

    /// Makes `value` a copy that later changes to its fragments leave alone.
    pub fn detach(&self, value: &mut Value) {
        let copy = |value: &Value| {
            let mut copy = self.find(value)?.current.borrow().clone();
            copy.items_mut();
            Some(copy)
        };
        if let Some(copy) = copy(value) {
            *value = copy;
        }
        if !self.versions.is_empty() {
            rewrite(value, &mut |item| {
                copy(&item.value).map(|value| Item { value, ..item.clone() })
            });
        }
    }
}

/// The address and the reference count of a map or an array.
fn allocation(value: &Value) -> Option<(usize, usize)> {
    match value {
        Value::Map(map) => Some((Arc::as_ptr(map).addr(), Arc::strong_count(map))),
        Value::Array(items) => Some((Arc::as_ptr(items).addr(), Arc::strong_count(items))),
        _ => None,
    }
}
