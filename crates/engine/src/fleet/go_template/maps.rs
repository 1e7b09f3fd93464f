//! What Go knows of a map and the gotmpl crate does not: its element type, and its identity.
//!
//! Sprig's `set` and `merge` change a map in place, and every reference to it sees the change. The
//! crate's maps are immutable, so a change makes a new version, and [`Maps::current`] finds it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Result;
use super::values::{MAX_DEPTH, Map, Value, map, string};

#[derive(Default)]
pub(in crate::fleet) struct Maps(Mutex<Tables>);

/// Both are keyed by a map's address, and hold the map so that the address is not reused.
#[derive(Default)]
struct Tables {
    of_strings: HashMap<usize, Arc<Map>>,
    /// Each changed map, with its next version.
    changed: HashMap<usize, (Arc<Map>, Arc<Map>)>,
}

impl Maps {
    /// Makes a `map[string]string`, in which a missing key is `""` and not nil.
    pub fn of_strings<K: AsRef<str>, V: AsRef<str>>(
        &self,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Value {
        let value = map(entries.into_iter().map(|(key, value)| (key, string(value))));
        if let Value::Map(map) = &value {
            self.tables().of_strings.insert(address(map), map.clone());
        }
        value
    }

    pub fn is_of_strings(&self, map: &Arc<Map>) -> bool {
        self.tables().of_strings.contains_key(&address(map))
    }

    /// `source` merged into `target` as the mergo library does it, for Argo CD and for Sprig: maps
    /// key by key, and other values whole. Without `overwrite`, only empty values are replaced.
    pub fn merged(&self, target: &Arc<Map>, source: &Map, overwrite: bool) -> Arc<Map> {
        self.merge(target, source, overwrite, false)
    }

    /// As [`Self::merged`], changing `target` and the maps within it.
    pub(super) fn merge_into(&self, target: &Arc<Map>, source: &Map, overwrite: bool) -> Arc<Map> {
        self.merge(target, source, overwrite, true)
    }

    fn merge(&self, target: &Arc<Map>, source: &Map, overwrite: bool, in_place: bool) -> Arc<Map> {
        let mut merged = Map::clone(target);
        for (key, new) in source {
            let value = match (merged.get(key), new) {
                (Some(Value::Map(old)), Value::Map(new)) => {
                    Value::Map(self.merge(old, new, overwrite, in_place))
                }
                (_, Value::Nil) if !overwrite => continue,
                (Some(old), _) if !overwrite && old.is_truthy() => continue,
                _ => new.clone(),
            };
            merged.insert(key.clone(), value);
        }
        let merged = if in_place { self.change(target, merged) } else { merged.into() };
        if self.is_of_strings(target) {
            self.tables().of_strings.insert(address(&merged), merged.clone());
        }
        merged
    }

    /// Makes `new` the content of `old`, which must be current.
    pub(super) fn change(&self, old: &Arc<Map>, new: Map) -> Arc<Map> {
        let new = Arc::new(new);
        self.tables().changed.insert(address(old), (old.clone(), new.clone()));
        new
    }

    /// `value` with the latest version of each map in it.
    pub(super) fn current(&self, value: &Value) -> Result<Value> {
        if self.tables().changed.is_empty() {
            return Ok(value.clone());
        }
        Ok(self.updated(value, 0)?.unwrap_or_else(|| value.clone()))
    }

    /// None if nothing in `value` has changed.
    fn updated(&self, value: &Value, depth: usize) -> Result<Option<Value>> {
        if depth > MAX_DEPTH {
            return Err("a map contains itself, or is nested too deeply".into());
        }
        match value {
            Value::List(items) => {
                let mut copy: Option<Vec<Value>> = None;
                for (at, item) in items.iter().enumerate() {
                    if let Some(item) = self.updated(item, depth + 1)? {
                        copy.get_or_insert_with(|| items.to_vec())[at] = item;
                    }
                }
                Ok(copy.map(|items| Value::List(items.into())))
            }
            Value::Map(given) => {
                let mut latest = given.clone();
                while let Some((_, next)) = self.tables().changed.get(&address(&latest)) {
                    latest = next.clone();
                }
                let mut copy: Option<Map> = None;
                for (key, member) in latest.iter() {
                    if let Some(member) = self.updated(member, depth + 1)? {
                        copy.get_or_insert_with(|| Map::clone(&latest)).insert(key.clone(), member);
                    }
                }
                let latest = copy.map_or(latest.clone(), |copy| self.change(&latest, copy));
                Ok((!Arc::ptr_eq(given, &latest)).then_some(Value::Map(latest)))
            }
            _ => Ok(None),
        }
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn address(map: &Arc<Map>) -> usize {
    Arc::as_ptr(map).addr()
}
