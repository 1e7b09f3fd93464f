//! What one later generator of a merge does to the rows of the first.
//!
//! The controller merges into maps in place, and the rows of a matrix share the maps of its first
//! generator's row. So an override for one row can reach its siblings.

use std::collections::HashMap;
use std::sync::Arc;

use super::parameters::Syntax;
use crate::argocd::fleet::go_template::{Map, Value};

/// Maps are known by their address. Each entry holds its map, so that the address is not reused.
type ByAddress<T> = HashMap<*const Map, (Arc<Map>, T)>;

#[derive(Default)]
pub(super) struct Overrides {
    /// The members that each map gains.
    added: ByAddress<Map>,
    /// The result for each map, so that rows keep sharing it.
    applied: ByAddress<Arc<Map>>,
    /// Whether rows without an override of their own may change.
    pub change_shared_maps: bool,
    /// Whether a shared map got two values for one key. The controller's order is random.
    pub are_ambiguous: bool,
}

impl Overrides {
    /// Records that `later` is merged into `target`: with `is_deep` maps key by key, and other
    /// values whole.
    pub fn add(&mut self, target: &Arc<Map>, later: &Map, is_deep: bool) {
        let address = Arc::as_ptr(target);
        for (key, new) in later {
            let (_, added) =
                self.added.entry(address).or_insert_with(|| (target.clone(), Map::new()));
            let current = added.get(key).or(target.get(key));
            if let (Some(Value::Map(old)), Value::Map(new)) = (current, new)
                && is_deep
            {
                self.change_shared_maps |= Arc::strong_count(old) > 1;
                let old = old.clone();
                self.add(&old, new, is_deep);
            } else if let Some(other) = added.insert(key.clone(), new.clone()) {
                self.are_ambiguous |= other != *new;
            }
        }
    }

    /// `map` with all recorded changes to it and to the maps within it.
    pub fn apply(&mut self, map: &Arc<Map>, syntax: &Syntax) -> Arc<Map> {
        let mut members = Map::clone(map);
        let added = self.added.remove(&Arc::as_ptr(map));
        let mut is_changed = added.is_some();
        members.extend(added.into_iter().flat_map(|(_, added)| added));
        for member in members.values_mut() {
            let Value::Map(inner) = member else { continue };
            let address = Arc::as_ptr(inner);
            if !self.applied.contains_key(&address) {
                let result = self.apply(inner, syntax);
                self.applied.insert(address, (inner.clone(), result));
            }
            let (_, result) = &self.applied[&address];
            is_changed |= !Arc::ptr_eq(inner, result);
            *inner = result.clone();
        }
        match syntax {
            _ if !is_changed => map.clone(),
            Syntax::Go(go) => go.maps().typed_as(map, members),
            Syntax::Flat => members.into(),
        }
    }
}
