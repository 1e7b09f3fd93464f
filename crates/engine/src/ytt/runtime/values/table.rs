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
    positions: HashTable<Position>,
    hasher: RandomState,
}

/// Where an entry is. With its hash at hand, resizing the index reads no entry, each of which would
/// be a cache miss in a large table.
#[derive(Clone, Copy)]
struct Position {
    hash: u32,
    at: u32,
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

    /// Runs of eight integers get neighbouring buckets, so that counting through a large table does
    /// not miss the processor's cache at every key. A float must hash as the integer that it equals.
    fn hash(&self, key: &Key) -> u32 {
        const NEXT_BUCKET_AND_TAG: u32 = 1 << 25 | 1;
        match key.value().to_float().map(|number| (number, number as i32)) {
            Some((number, whole)) if number == f64::from(whole) => {
                let run = self.hasher.hash_one(whole >> 3) as u32;
                run.wrapping_add((whole & 7) as u32 * NEXT_BUCKET_AND_TAG)
            }
            _ => self.hasher.hash_one(key) as u32,
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        let hash = self.hash(key);
        let position = self.positions.find(widened(hash), has_key(&self.entries, hash, key))?;
        self.entries[position.at as usize].as_ref().map(|entry| &entry.1)
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.get(key).is_some()
    }

    /// Returns the value that the key had.
    pub fn insert(&mut self, key: Key, value: Value) -> Option<Value> {
        let hash = self.hash(&key);
        let Self { entries, positions, .. } = self;
        if let Some(position) = positions.find(widened(hash), has_key(entries, hash, &key)) {
            let entry = entries[position.at as usize].as_mut();
            return entry.map(|entry| std::mem::replace(&mut entry.1, value));
        }
        let at = u32::try_from(entries.len()).expect("so many entries would take 200 GB");
        positions.insert_unique(widened(hash), Position { hash, at }, |it| widened(it.hash));
        entries.push(Some((key, value)));
        None
    }

    pub fn remove(&mut self, key: &Key) -> Option<Value> {
        let hash = self.hash(key);
        let found = self.positions.find_entry(widened(hash), has_key(&self.entries, hash, key));
        let (position, _) = found.ok()?.remove();
        let (_, value) = self.entries[position.at as usize].take()?;
        self.first = self.key_from(0).map_or(self.entries.len(), |(first, _)| first);
        if self.entries.len() > 2 * self.len() + 8 {
            self.close_holes();
        }
        Some(value)
    }

    fn close_holes(&mut self) {
        let count = |kept: &mut u32, entry: &Option<_>| {
            Some(std::mem::replace(kept, *kept + u32::from(entry.is_some())))
        };
        let moved: Vec<u32> = self.entries[self.first..].iter().scan(0, count).collect();
        self.positions.shrink_to_fit(|it| widened(it.hash));
        self.positions.iter_mut().for_each(|it| it.at = moved[it.at as usize - self.first]);
        self.entries.retain(Option::is_some);
        self.entries.shrink_to_fit();
        self.first = 0;
    }

    pub fn into_entries(self) -> impl Iterator<Item = (Key, Value)> {
        self.entries.into_iter().flatten()
    }
}

/// The index takes a bucket from a hash's low bits, and a tag from its high ones.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn has_key(entries: &[Option<(Key, Value)>], hash: u32, key: &Key) -> impl Fn(&Position) -> bool {
    move |it| it.hash == hash && entries[it.at as usize].as_ref().is_some_and(|it| it.0 == *key)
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
