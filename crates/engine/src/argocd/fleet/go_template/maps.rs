//! What Go knows of a map and the gotmpl crate does not: its element type, and its identity.
//!
//! Sprig's `set` and `merge` change a map in place, and every reference to it sees the change. The
//! crate's maps are immutable, so a changed map is only a handle, and its members are kept here.

use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::steps::Steps;
use super::values::{
    MAX_DEPTH, MEMBER_BYTES, Map, VALUE_BYTES, Value, list, map, map_bytes, string,
};
use super::{Result, too_large};

/// What a map with a handle takes beside its members.
const HANDLE_BYTES: usize = 1024;
/// Each pass frees the maps that only those of the last pass referred to.
const SWEEP_PASSES: usize = 8;

#[derive(Default)]
pub(in crate::argocd::fleet) struct Maps(Mutex<Tables>);

/// All are keyed by a map's address, and hold the map so that the address is not reused.
#[derive(Default)]
struct Tables {
    of_strings: HashMap<usize, Weak<Map>>,
    changed: HashMap<usize, Changed>,
    /// The address of the handle that each stand-in is for.
    stand_ins: HashMap<usize, usize>,
}

struct Changed {
    handle: Arc<Map>,
    /// A second handle, which is empty if the first is not. The crate tests handles for truth.
    stand_in: Option<Arc<Map>>,
    members: Arc<Map>,
}

impl Maps {
    /// Makes a `map[string]string`, in which a missing key is `""` and not nil.
    pub fn of_strings<K: AsRef<str>, V: AsRef<str>>(
        &self,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Value {
        let value = map(entries.into_iter().map(|(key, value)| (key, string(value))));
        if let Value::Map(map) = &value {
            self.0.lock().of_strings.insert(address(map), Arc::downgrade(map));
        }
        value
    }

    pub fn is_of_strings(&self, map: &Arc<Map>) -> bool {
        let tables = self.0.lock();
        tables.of_strings.contains_key(&tables.identity(map))
    }

    /// One row of parameters over another, as the mergo library does it for Argo CD: maps key by
    /// key, and other values whole.
    pub fn merged(&self, target: &Arc<Map>, source: &Map) -> Arc<Map> {
        let mut merged = Map::clone(target);
        for (key, new) in source {
            let value = match (merged.get(key), new) {
                (Some(Value::Map(old)), Value::Map(new)) => Value::Map(self.merged(old, new)),
                _ => new.clone(),
            };
            merged.insert(key.clone(), value);
        }
        self.typed_as(target, merged)
    }

    /// A copy that shares no map with `original`, as it was before any change.
    pub fn copied(&self, original: &Arc<Map>) -> Arc<Map> {
        let members = original.iter().map(|(key, member)| (key.clone(), self.copied_value(member)));
        self.typed_as(original, members.collect())
    }

    pub(super) fn copied_value(&self, value: &Value) -> Value {
        match value {
            Value::Map(members) => Value::Map(self.copied(members)),
            Value::List(items) => list(items.iter().map(|item| self.copied_value(item))),
            scalar => scalar.clone(),
        }
    }

    /// A new map of values that exist. If it holds collections it gets a handle, so that no chain
    /// of maps is too deep to drop.
    pub(super) fn holding(&self, members: Map, steps: &Steps) -> Result<Value> {
        steps.make(HANDLE_BYTES / 2 + members.len() * MEMBER_BYTES)?;
        if !members.values().any(|member| matches!(member, Value::Map(_) | Value::List(_))) {
            return Ok(Value::Map(members.into()));
        }
        let handle = Arc::<Map>::default();
        let changed = Changed { handle: handle.clone(), stand_in: None, members: members.into() };
        self.0.lock().changed.insert(address(&handle), changed);
        Ok(Value::Map(handle))
    }

    /// What `map` holds now. The maps among its members are handles in their turn.
    pub(super) fn members(&self, map: &Arc<Map>) -> Arc<Map> {
        let tables = self.0.lock();
        tables.changed.get(&tables.identity(map)).map_or(map, |changed| &changed.members).clone()
    }

    pub(super) fn change(
        &self,
        map: &Arc<Map>,
        steps: &Steps,
        edit: impl FnOnce(&mut Map),
    ) -> Result<()> {
        let mut tables = self.0.lock();
        let identity = tables.identity(map);
        let unchanged = || Changed { handle: map.clone(), stand_in: None, members: map.clone() };
        let members = &mut tables.changed.entry(identity).or_insert_with(unchanged).members;
        if Arc::strong_count(members) > 1 {
            steps.make(HANDLE_BYTES + members.len() * MEMBER_BYTES)?;
        }
        edit(Arc::make_mut(members));
        Ok(())
    }

    /// As [`Self::merged`], for Sprig: it changes `target` and the maps within it. Without
    /// `overwrite`, only empty values are replaced.
    pub(super) fn merge_into(
        &self,
        [target, source]: [&Arc<Map>; 2],
        overwrite: bool,
        depth: usize,
        steps: &Steps,
    ) -> Result<()> {
        check_depth(depth)?;
        for (key, new) in self.members(source).iter() {
            steps.spend(1)?;
            let old = self.members(target).get(key).cloned();
            match (old, new) {
                (Some(Value::Map(old)), Value::Map(new)) => {
                    self.merge_into([&old, new], overwrite, depth + 1, steps)?;
                }
                (_, Value::Nil) if !overwrite => {}
                (Some(old), _) if !overwrite && self.for_truth_test(old.clone()).is_truthy() => {}
                _ => self.change(target, steps, |members| {
                    _ = members.insert(key.clone(), new.clone())
                })?,
            }
        }
        Ok(())
    }

    /// `value`, or for a changed map a handle that is empty only if the map is.
    pub(super) fn for_truth_test(&self, value: Value) -> Value {
        let Value::Map(map) = &value else { return value };
        let tables = &mut *self.0.lock();
        let identity = tables.identity(map);
        let Some(Changed { handle, stand_in, members }) = tables.changed.get_mut(&identity) else {
            return value;
        };
        if handle.is_empty() == members.is_empty() {
            return Value::Map(handle.clone());
        }
        let stand_in = stand_in.get_or_insert_with(|| {
            let filler = handle.is_empty().then(|| ("".into(), Value::Nil));
            let stand_in = Arc::new(Map::from_iter(filler));
            tables.stand_ins.insert(address(&stand_in), identity);
            stand_in
        });
        Value::Map(stand_in.clone())
    }

    /// `value` without handles, to print or to compare. It takes its size off `room`, counting
    /// shared parts each time, and stops when there is none left.
    pub(super) fn without_handles(&self, value: &Value, room: &mut usize) -> Result<Value> {
        Ok(self.resolved(value, 0, room)?.unwrap_or_else(|| value.clone()))
    }

    /// Forgets the maps that nothing refers to, and returns the bytes of the changed ones that stay.
    pub(super) fn sweep(&self) -> usize {
        let Tables { of_strings, changed, stand_ins } = &mut *self.0.lock();
        let is_used = |map: &Arc<Map>| Arc::strong_count(map) > 1;
        for _ in 0..SWEEP_PASSES {
            changed.retain(|_, map| {
                is_used(&map.handle) || map.stand_in.as_ref().is_some_and(is_used)
            });
        }
        stand_ins.retain(|_, identity| changed.contains_key(identity));
        of_strings.retain(|_, map| map.strong_count() > 0);
        let mut seen = HashSet::default();
        let mut is_new = |address, _| seen.insert(address);
        changed.values().map(|map| map_bytes(&map.members, &mut is_new)).sum()
    }

    /// None if `value` has no handle.
    fn resolved(&self, value: &Value, depth: usize, room: &mut usize) -> Result<Option<Value>> {
        check_depth(depth)?;
        // The depth stands for indentation.
        let bytes = VALUE_BYTES + depth + value.as_str().map_or(0, str::len);
        *room = room.checked_sub(bytes).ok_or_else(too_large)?;
        match value {
            Value::List(items) => {
                let mut copy: Option<Vec<Value>> = None;
                for (at, item) in items.iter().enumerate() {
                    if let Some(item) = self.resolved(item, depth + 1, room)? {
                        copy.get_or_insert_with(|| items.to_vec())[at] = item;
                    }
                }
                Ok(copy.map(|items| Value::List(items.into())))
            }
            Value::Map(given) => {
                let mut members = self.members(given);
                for (key, member) in members.clone().iter() {
                    *room = room.checked_sub(key.len()).ok_or_else(too_large)?;
                    if let Some(member) = self.resolved(member, depth + 1, room)? {
                        if Arc::strong_count(&members) > 1 {
                            *room = room.checked_sub(HANDLE_BYTES / 16).ok_or_else(too_large)?;
                        }
                        Arc::make_mut(&mut members).insert(key.clone(), member);
                    }
                }
                Ok((!Arc::ptr_eq(given, &members)).then_some(Value::Map(members)))
            }
            _ => Ok(None),
        }
    }

    /// A map of `members` with the element type of `model`.
    pub fn typed_as(&self, model: &Arc<Map>, members: Map) -> Arc<Map> {
        let map = Arc::new(members);
        if self.is_of_strings(model) {
            self.0.lock().of_strings.insert(address(&map), Arc::downgrade(&map));
        }
        map
    }
}

impl Tables {
    fn identity(&self, map: &Arc<Map>) -> usize {
        self.stand_ins.get(&address(map)).copied().unwrap_or(address(map))
    }
}

fn check_depth(depth: usize) -> Result<()> {
    match depth > MAX_DEPTH {
        true => Err("a map contains itself, or is nested too deeply".into()),
        false => Ok(()),
    }
}

fn address(map: &Arc<Map>) -> usize {
    Arc::as_ptr(map).addr()
}
