//! Finds the documents or array items that a matcher may accept without trying them all.
#![expect(clippy::mutable_key_type, reason = "only scalars are keys")]

use foldhash::HashMap;

use super::matchers::{Matcher, Path, at_path, leaves};
use crate::yaml::{Item, Value};

/// Indexing a path costs about as much as this many scans.
const SCANS_BEFORE_INDEXING: usize = 8;
const FEW_ITEMS: usize = 32;
const MAX_PATHS: usize = 16;

/// Identifies an item, also after insertions and removals have moved it.
type Id = usize;

/// For each indexed path of keys, a map from a scalar to the items that have it there. Stale entries
/// are not removed, since the matcher checks every candidate.
#[derive(Default)]
pub(super) struct MatchIndex {
    paths: Vec<(Path, HashMap<IndexKey, Vec<Id>>)>,
    /// In the order of the items. Like `positions`, it is empty until a path is indexed.
    ids: Vec<Id>,
    positions: Vec<Option<usize>>,
    scans: usize,
}

/// An item's scalar at a path, or `None` if it lacks the path. Floats are not indexed, as NaN is
/// unequal to itself.
#[derive(PartialEq, Hash)]
struct IndexKey(Option<Value>);

impl Eq for IndexKey {}

impl IndexKey {
    fn new(value: Option<&Value>) -> Option<Self> {
        let is_key = |value: &Value| !value.is_collection() && !matches!(value, Value::Float(_));
        value.is_none_or(is_key).then(|| Self(value.cloned()))
    }
}

impl MatchIndex {
    /// Call this when any item may have changed or moved.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn changed(&mut self, at: usize, item: &Item) {
        for (path, items) in &mut self.paths {
            enter(path, items, self.ids[at], item);
        }
    }

    pub fn inserted(&mut self, at: usize, item: &Item) {
        if !self.paths.is_empty() {
            self.ids.insert(at, self.positions.len());
            self.positions.push(None);
            self.renumber(at);
            self.changed(at, item);
        }
    }

    pub fn removed(&mut self, at: usize) {
        if !self.paths.is_empty() {
            self.positions[self.ids.remove(at)] = None;
            self.renumber(at);
        }
    }

    fn renumber(&mut self, from: usize) {
        (from..).zip(&self.ids[from..]).for_each(|(at, &id)| self.positions[id] = Some(at));
    }

    /// The sorted indexes of the items that `matcher` may accept or fail on. `None` means all.
    pub fn candidates(
        &mut self,
        items: &[Item],
        matcher: &Matcher,
        overlay: &Item,
    ) -> Option<Vec<usize>> {
        if let Matcher::And(matchers) = matcher {
            return self.candidates(items, matchers.first()?, overlay);
        }
        self.scans += 1;
        if self.scans <= SCANS_BEFORE_INDEXING || items.len() <= FEW_ITEMS {
            return None;
        }
        let ids = match matcher {
            Matcher::Subset(expected) => {
                let leaves = leaves(expected);
                let count = |(path, leaf): &&(Path, &Value)| {
                    self.having(items, path, Some(leaf)).map_or(usize::MAX, <[Id]>::len)
                };
                let (path, leaf) = leaves.iter().min_by_key(count)?;
                self.having(items, path, Some(leaf))?.to_vec()
            }
            Matcher::MapKey(key) => {
                let (path, wanted) = (vec![key.clone()], overlay.value.get(key)?);
                let lacking = self.having(items, &path, None)?.to_vec();
                [&lacking, self.having(items, &path, Some(wanted))?].concat()
            }
            _ => return None,
        };
        let mut candidates: Vec<usize> = ids.iter().filter_map(|&id| self.positions[id]).collect();
        candidates.sort_unstable();
        candidates.dedup();
        Some(candidates)
    }

    fn having(&mut self, items: &[Item], path: &Path, value: Option<&Value>) -> Option<&[Id]> {
        let value = IndexKey::new(value)?;
        let at = self.paths.iter().position(|(known, _)| known == path).unwrap_or(self.paths.len());
        if at == MAX_PATHS {
            return None;
        }
        if self.paths.is_empty() {
            self.ids = (0..items.len()).collect();
            self.positions = (0..items.len()).map(Some).collect();
        }
        if at == self.paths.len() {
            let mut by_value = HashMap::default();
            self.ids.iter().zip(items).for_each(|(&id, item)| enter(path, &mut by_value, id, item));
            self.paths.push((path.clone(), by_value));
        }
        Some(self.paths[at].1.get(&value).map_or(&[], Vec::as_slice))
    }
}

fn enter(path: &Path, by_value: &mut HashMap<IndexKey, Vec<Id>>, id: Id, item: &Item) {
    if let Some(found) = IndexKey::new(at_path(&item.value, path)) {
        let ids = by_value.entry(found).or_default();
        if let Err(place) = ids.binary_search(&id) {
            ids.insert(place, id);
        }
    }
}
