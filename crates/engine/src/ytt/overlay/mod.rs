//! Overlays: one tree's annotations say how it changes another.

mod edit;
mod expects;
mod index;
mod matchers;
mod mismatch;
mod module;
mod operations;

use std::sync::Arc;

use self::edit::{Editor, Purpose};
use super::runtime::{Annotation, State, Value, Vm, plain};
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::{self, AnnotationsId, Item};

pub(crate) use self::module::FUNCTIONS;

const MATCH: &str = "overlay/match";
const REPLACE: &str = "overlay/replace";

/// Whether a file's document is an overlay on the others.
pub(crate) fn is_overlay(state: &State, document: &Item) -> bool {
    state.annotations_of(document).get(MATCH).is_some()
}

/// Applies `overlays` to `documents`. The caller may store a document's output file in its `key`.
/// A document that an overlay adds gets the `key` of its neighbour.
pub(crate) fn apply_to_documents(
    vm: &mut Vm,
    documents: Vec<Item>,
    overlays: Vec<Item>,
) -> Result<Vec<Item>> {
    let mut left = yaml::Value::Documents(Arc::new(documents));
    vm.aliases.borrow().refresh(&mut left);
    if !overlays.is_empty() {
        plain(&mut left);
        Editor::new(vm, Purpose::Documents)
            .apply(&mut left, yaml::Value::Documents(Arc::new(overlays)))?;
    }
    Ok(left.into_items())
}

/// Applies one values or schema document to another, which has been made [`plain`].
pub(crate) fn merge_document(vm: &mut Vm, left: Item, right: &Item) -> Result<Item> {
    let mut left = yaml::Value::Documents(Arc::new(vec![left]));
    Editor::new(vm, Purpose::Values)
        .apply(&mut left, yaml::Value::Documents(Arc::new(vec![right.clone()])))?;
    let merged = left.into_items().into_iter().next();
    merged.ok_or_else(|| Error::new("a values or schema document cannot be removed").at(right.pos))
}

/// Whether `item` has a `by=` or a `via=`. Without them, an overlay's item changes only the map
/// item with the same key, or appends to an array.
pub(crate) fn has_matcher_or_callback(state: &State, item: &Item) -> bool {
    let annotations = state.annotations_of(item);
    annotations.iter().flat_map(|it| &it.named).any(|(name, _)| name == "by" || name == "via")
}

/// The annotations that turn plain YAML into an overlay, as `--data-values-file` does: a map is
/// merged, any other value replaces the old one, and a missing key is added.
#[derive(Clone, Copy)]
pub(crate) struct PlainMerge {
    pub merge: Option<AnnotationsId>,
    pub replace: Option<AnnotationsId>,
}

impl PlainMerge {
    pub fn new(state: &State) -> Self {
        let flag = |name: &str, keyword: &str| Annotation {
            name: name.into(),
            positional: Vec::new(),
            named: vec![(keyword.into(), Value::Bool(true))],
            pos: Pos::default(),
        };
        Self {
            merge: state.store_annotations(vec![flag(MATCH, "missing_ok")]),
            replace: state
                .store_annotations(vec![flag(MATCH, "missing_ok"), flag(REPLACE, "or_add")]),
        }
    }

    pub fn annotate(self, item: &mut Item) {
        let is_map = matches!(item.value, yaml::Value::Map(_));
        item.annotations = if is_map { self.merge } else { self.replace };
        if is_map {
            item.value.items_mut().into_iter().flatten().for_each(|child| self.annotate(child));
        }
    }
}
