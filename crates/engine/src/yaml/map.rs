//! An ordered map that is hashed once it is wide.

use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::extent::KnownExtent;
use super::{Item, Value};

/// Up to this many items, scanning is cheaper than hashing.
const NARROW: usize = 24;

/// Items in their order. A parsed map may repeat a key; a look-up finds the first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Map {
    items: Vec<Item>,
    index: OnceLock<Box<KeyIndex>>,
    /// Every method that can change an item resets it.
    pub(super) extent: KnownExtent,
}

#[derive(Clone, Debug, Default)]
struct KeyIndex {
    hasher: RandomState,
    slots: HashTable<usize>,
}

impl KeyIndex {
    fn insert(&mut self, items: &[Item], at: usize) {
        let key = &items[at].key;
        let rehash = |&slot: &usize| self.hasher.hash_one(&items[slot].key);
        self.slots
            .entry(self.hasher.hash_one(key), |&slot| items[slot].key == *key, rehash)
            .or_insert(at);
    }
}

impl From<Vec<Item>> for Map {
    fn from(items: Vec<Item>) -> Self {
        Self { items, ..Self::default() }
    }
}

impl Map {
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// For changes to keys or their order. The next look-up hashes the map again.
    pub fn items_mut(&mut self) -> &mut Vec<Item> {
        self.extent = KnownExtent::default();
        self.index.take();
        &mut self.items
    }

    /// For changes that leave the item's key as it is.
    pub fn item_mut(&mut self, at: usize) -> &mut Item {
        self.extent = KnownExtent::default();
        &mut self.items[at]
    }

    pub fn push(&mut self, item: Item) {
        self.extent = KnownExtent::default();
        self.items.push(item);
        if let Some(index) = self.index.get_mut() {
            index.insert(&self.items, self.items.len() - 1);
        }
    }

    pub fn pop(&mut self) -> Option<Item> {
        self.extent = KnownExtent::default();
        let item = self.items.pop()?;
        if let Some(KeyIndex { hasher, slots }) = self.index.get_mut().map(Box::as_mut)
            && let Ok(slot) =
                slots.find_entry(hasher.hash_one(&item.key), |&at| at == self.items.len())
        {
            slot.remove();
        }
        Some(item)
    }

    pub fn position(&self, key: &Value) -> Option<usize> {
        self.search(key, |candidate| candidate == key)
    }

    pub fn get(&self, key: &Value) -> Option<&Item> {
        self.position(key).map(|at| &self.items[at])
    }

    pub fn get_str(&self, key: &str) -> Option<&Item> {
        self.search(key, |candidate| candidate.as_str() == Some(key)).map(|at| &self.items[at])
    }

    fn search(&self, key: &(impl Hash + ?Sized), is: impl Fn(&Value) -> bool) -> Option<usize> {
        if self.items.len() <= NARROW {
            return self.items.iter().position(|item| is(&item.key));
        }
        let index = self.index.get_or_init(|| {
            let slots = HashTable::with_capacity(self.items.len());
            let mut index = Box::new(KeyIndex { slots, ..KeyIndex::default() });
            (0..self.items.len()).for_each(|at| index.insert(&self.items, at));
            index
        });
        index.slots.find(index.hasher.hash_one(key), |&slot| is(&self.items[slot].key)).copied()
    }
}
