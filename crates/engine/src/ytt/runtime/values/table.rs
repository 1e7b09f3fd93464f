//! The hash table of dicts and sets. It keeps insertion order, and removes in constant time.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::compare::Key;
use super::memory::VALUE_BYTES;
use super::value::Value;

/// The size of an entry with its share of the index.
pub(in crate::ytt::runtime) const ENTRY_BYTES: usize = 2 * VALUE_BYTES + 16;

#[derive(Clone, Default)]
pub(crate) struct Table {
    /// In the order of insertion, with holes where entries were removed.
    entries: Vec<Option<(Key, Value)>>,
    /// Every position before this one is a hole.
    first: usize,
    positions: HashTable<usize>,
    hasher: RandomState,
}

impl Table {
    pub fn with_capacity(capacity: usize) -> Self {
        let (entries, positions) =
            (Vec::with_capacity(capacity), HashTable::with_capacity(capacity));
        Self { entries, positions, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.capacity() * ENTRY_BYTES
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Value)> {
        self.entries[self.first..].iter().flatten().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.iter().map(|entry| entry.0)
    }

    /// The first key at or after `position`, and its own position.
    pub fn key_from(&self, position: usize) -> Option<(usize, &Key)> {
        (position.max(self.first)..self.entries.len())
            .find_map(|at| Some((at, &self.entries[at].as_ref()?.0)))
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        let at = self.positions.find(self.hasher.hash_one(key), has_key(&self.entries, key))?;
        self.entries[*at].as_ref().map(|entry| &entry.1)
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.get(key).is_some()
    }

    /// Returns the value that the key had.
    pub fn insert(&mut self, key: Key, value: Value) -> Option<Value> {
        let Self { entries, positions, hasher, .. } = self;
        let hash = hasher.hash_one(&key);
        if let Some(&at) = positions.find(hash, has_key(entries, &key)) {
            return entries[at].as_mut().map(|entry| std::mem::replace(&mut entry.1, value));
        }
        let rehash = |&at: &usize| entries[at].as_ref().map_or(0, |it| hasher.hash_one(&it.0));
        positions.insert_unique(hash, entries.len(), rehash);
        entries.push(Some((key, value)));
        None
    }

    pub fn remove(&mut self, key: &Key) -> Option<Value> {
        let hash = self.hasher.hash_one(key);
        let (at, _) = self.positions.find_entry(hash, has_key(&self.entries, key)).ok()?.remove();
        let (_, value) = self.entries[at].take()?;
        self.first = self.key_from(0).map_or(self.entries.len(), |(first, _)| first);
        if self.entries.len() > 2 * self.len() + 8 {
            *self = std::mem::take(self).into_entries().collect();
        }
        Some(value)
    }

    pub fn into_entries(self) -> impl Iterator<Item = (Key, Value)> {
        self.entries.into_iter().flatten()
    }
}

fn has_key<'a>(entries: &'a [Option<(Key, Value)>], key: &'a Key) -> impl Fn(&usize) -> bool {
    move |&at| entries[at].as_ref().is_some_and(|entry| entry.0 == *key)
}

impl Extend<(Key, Value)> for Table {
    fn extend<I: IntoIterator<Item = (Key, Value)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| drop(self.insert(key, value)));
    }
}

impl FromIterator<(Key, Value)> for Table {
    fn from_iter<I: IntoIterator<Item = (Key, Value)>>(entries: I) -> Self {
        let mut table = Self::default();
        table.extend(entries);
        table
    }
}
