//! Which object of one render is which of the other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;

use super::objects::{Identity, Objects};
use super::scopes::Scopes;

/// An object that is not the same on both sides.
pub(super) struct Match {
    pub identity: Identity,
    pub objects: [Option<Json>; 2],
    /// It left or entered a namespace, which means nothing unless its kind is namespaced.
    pub has_unknown_scope: bool,
}

/// `namespaces` are the destination's. `fleet_scopes` is costly, so it is asked only about an object
/// that seems to move between namespaces.
pub(super) fn differing(
    sides: [&Objects; 2],
    namespaces: [&str; 2],
    fleet_scopes: &dyn Fn() -> Arc<Scopes>,
) -> Vec<Match> {
    let own = Scopes::defined_by(sides);
    let known = |object: &Identity| {
        Scopes::built_in().is_namespaced(object).or_else(|| own.is_namespaced(object))
    };
    let index = |is_namespaced: &dyn Fn(&Identity) -> Option<bool>| {
        [0, 1].map(|at| sides[at].index(namespaces[at], is_namespaced))
    };
    let mut indexes = index(&known);
    let mut doubtful = moved(&indexes);
    doubtful.retain(|object| known(object).is_none());
    if !doubtful.is_empty() {
        let fleet = fleet_scopes();
        indexes = index(&|object| known(object).or_else(|| fleet.is_namespaced(object)));
        doubtful.retain(|object| fleet.is_namespaced(object).is_none());
    }
    let identities: BTreeSet<_> = indexes.iter().flat_map(BTreeMap::keys).collect();
    let difference = |identity: &Identity| {
        let texts = [0, 1].map(|at| indexes[at].get(identity));
        if texts[0] == texts[1] {
            return None;
        }
        let objects = texts.map(|text| Some(serde_json::from_str(text?).unwrap_or_default()));
        let has_unknown_scope = doubtful.contains(&identity.without_namespace());
        (objects[0] != objects[1]).then(|| Match {
            identity: identity.clone(),
            objects,
            has_unknown_scope,
        })
    };
    identities.into_iter().filter_map(difference).collect()
}

/// The names that are on both sides, but not in the same namespaces.
fn moved([old, new]: &[BTreeMap<Identity, &str>; 2]) -> BTreeSet<Identity> {
    let mut moved = BTreeSet::new();
    for (here, there) in [(old, new), (new, old)] {
        let unmatched = here.keys().filter(|object| !there.contains_key(object));
        let unmatched: BTreeSet<_> = unmatched.map(Identity::without_namespace).collect();
        if !unmatched.is_empty() {
            let names = there.keys().map(Identity::without_namespace);
            moved.extend(names.filter(|name| unmatched.contains(name)));
        }
    }
    moved
}
