//! Finds the documents that a subset may match without trying them all.

use foldhash::HashMap;
use smol_str::SmolStr;

use super::matchers::{Matcher, Path, at_path, leaves};
use crate::ytt::yaml::{Item, Value};

/// Indexing a path costs about as much as this many scans.
const SCANS_BEFORE_INDEXING: usize = 8;
const FEW_DOCUMENTS: usize = 32;
const MAX_PATHS: usize = 16;

/// For each path, the documents that have or had each string there.
#[derive(Default)]
pub(super) struct DocumentIndex {
    paths: HashMap<Path, HashMap<SmolStr, Vec<usize>>>,
    scans: usize,
}

impl DocumentIndex {
    /// For when documents have moved.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// For when a document has changed or been added at the end.
    pub fn update(&mut self, at: usize, document: &Item) {
        self.paths.iter_mut().for_each(|(path, strings)| enter(path, strings, at, document));
    }

    /// In order, the only documents that `matcher` can accept. `None` stands for all.
    pub fn candidates(&mut self, documents: &[Item], matcher: &Matcher<'_>) -> Option<Vec<usize>> {
        let expected = match matcher {
            Matcher::Subset(expected) => expected,
            Matcher::And(matchers) => return self.candidates(documents, matchers.first()?),
            _ => return None,
        };
        self.scans += 1;
        if self.scans <= SCANS_BEFORE_INDEXING || documents.len() <= FEW_DOCUMENTS {
            return None;
        }
        let leaves = leaves(expected);
        for (path, _) in leaves.iter().filter(|(_, leaf)| matches!(leaf, Value::Str(_))) {
            if !self.paths.contains_key(path) && self.paths.len() < MAX_PATHS {
                let strings = self.paths.entry(path.clone()).or_default();
                documents
                    .iter()
                    .enumerate()
                    .for_each(|(at, document)| enter(path, strings, at, document));
            }
        }
        let having = |(path, leaf): &(Path, &Value)| {
            Some(self.paths.get(path)?.get(leaf.as_str()?).map_or(&[][..], Vec::as_slice))
        };
        leaves
            .iter()
            .filter_map(having)
            .min_by_key(|documents| documents.len())
            .map(<[usize]>::to_vec)
    }
}

fn enter(path: &Path, strings: &mut HashMap<SmolStr, Vec<usize>>, at: usize, document: &Item) {
    if let Some(Value::Str(text)) = at_path(&document.value, path) {
        let documents = strings.entry(text.clone()).or_default();
        if let Err(place) = documents.binary_search(&at) {
            documents.insert(place, at);
        }
    }
}
