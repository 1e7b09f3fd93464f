//! Walks an overlay, finds what each of its items matches, and merges, appends or removes.

use std::mem;
use std::sync::Arc;

use smallvec::SmallVec;

use super::expects::Expects;
use super::index::MatchIndex;
use super::matchers::Matcher;
use super::{MATCH, mismatch};
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Item};
use crate::ytt::runtime::{Annotation, Annotations, Vm, plain};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A render's overlays on its documents.
    Documents,
    /// One values or schema document on another. The two always match.
    Values,
    /// `overlay.apply`
    Call,
}

pub(super) struct Editor<'a, 'b> {
    pub vm: &'b mut Vm<'a>,
    pub purpose: Purpose,
    /// The index of the collection that is being edited.
    pub index: MatchIndex,
}

type Matches = SmallVec<[usize; 2]>;

impl<'a, 'b> Editor<'a, 'b> {
    pub fn new(vm: &'b mut Vm<'a>, purpose: Purpose) -> Self {
        Self { vm, purpose, index: MatchIndex::default() }
    }

    pub fn apply(&mut self, left: &mut yaml::Value, mut right: yaml::Value) -> Result<()> {
        self.vm.aliases.borrow().detach(&mut right);
        plain(&mut right);
        self.merge(left, &right, &Expects::default(), 0).map(drop)
    }

    /// Returns true, and changes nothing, if `right` is a scalar: the caller then replaces `left`.
    fn merge(
        &mut self,
        left: &mut yaml::Value,
        right: &yaml::Value,
        defaults: &Expects,
        depth: usize,
    ) -> Result<bool> {
        if !right.is_collection() {
            return Ok(true);
        }
        if left.type_name() != right.type_name() {
            return Err(Error::new(format!(
                "cannot merge this {} into a value of type {}",
                right.type_name(),
                left.type_name()
            ))
            .hint("to replace the value, annotate this with #@overlay/replace"));
        }
        let alias = match self.purpose {
            Purpose::Documents => self.vm.aliases.borrow().open(left, 2),
            Purpose::Call => self.vm.aliases.borrow().open(left, 1),
            Purpose::Values => None,
        };
        let outer_index = mem::take(&mut self.index);
        for item in right.items() {
            self.vm.tick()?;
            let generation = self.vm.aliases.borrow().generation;
            // An error is at the innermost item, and names the outermost one as its caller.
            let blame = |error: Error| {
                if depth == 0 { error.called_from(item.pos) } else { error.at(item.pos) }
            };
            self.edit(left, item, defaults, depth).map_err(blame)?;
            if depth == 0 && self.vm.aliases.borrow().generation != generation {
                self.vm.aliases.borrow().refresh(left);
                self.index.clear();
            }
        }
        self.index = outer_index;
        alias.into_iter().for_each(|alias| self.vm.aliases.borrow_mut().changed(alias, left));
        Ok(false)
    }

    fn edit(
        &mut self,
        left: &mut yaml::Value,
        item: &Item,
        defaults: &Expects,
        depth: usize,
    ) -> Result<()> {
        let annotations = self.vm.annotations_of(item);
        let operation = operation(&annotations)?;
        let name = operation.map_or("overlay/merge", |operation| operation.name.as_str());
        let is_documents = matches!(left, yaml::Value::Documents(_));
        if matches!((name, &left), ("overlay/insert" | "overlay/append", yaml::Value::Map(_))) {
            fail!("@{name} is for array items and documents, not map items");
        }
        if name == "overlay/append" {
            return self.add(left, item.clone());
        }
        let Some(matches) = self.find(left, item, &annotations, defaults)? else { return Ok(()) };
        match (name, operation) {
            ("overlay/remove", _) => self.remove(left, &matches),
            ("overlay/replace", Some(replace)) => self.replace(left, item, &matches, replace)?,
            ("overlay/insert", Some(insert)) => self.insert(left, item, &matches, insert)?,
            _ => {
                let defaults = defaults.for_children(&annotations)?;
                let assertion = operation.filter(|_| name == "overlay/assert");
                if matches.is_empty() && assertion.is_none() && !is_documents {
                    return self.add(left, item.clone());
                }
                let names_target = is_documents && self.purpose != Purpose::Values;
                for at in matches {
                    let target = item_mut(left, at);
                    let replaces =
                        self.merge_item(target, item, assertion, &defaults, depth).map_err(
                            |error| match names_target && target.value.get("kind").is_some() {
                                true => {
                                    error.note_at("in", mismatch::identity(target, at), target.pos)
                                }
                                false => error,
                            },
                        )?;
                    if replaces {
                        (target.value, target.spelling) = (item.value.clone(), item.spelling);
                        target.pos =
                            if is_documents { target.pos } else { item.pos.or(target.pos) };
                    }
                    self.index.changed(at, target);
                }
            }
        }
        Ok(())
    }

    /// Merges `item` into its match, or checks it. Returns true if the caller must replace the value.
    fn merge_item(
        &mut self,
        target: &mut Item,
        item: &Item,
        assertion: Option<&Annotation>,
        defaults: &Expects,
        depth: usize,
    ) -> Result<bool> {
        if let Some(assertion) = assertion {
            self.assert(target, item, assertion)?;
            return self.merge(&mut target.value, &item.value, defaults, depth + 1).map(|_| false);
        }
        Ok(matches!(target.value, yaml::Value::Null)
            || self.merge(&mut target.value, &item.value, defaults, depth + 1)?)
    }

    /// The indexes that `item` matches, or `None` if its `when` says to skip it.
    fn find(
        &mut self,
        left: &yaml::Value,
        item: &Item,
        annotations: &Annotations,
        defaults: &Expects,
    ) -> Result<Option<Matches>> {
        let (by, expects) = match annotations.get(MATCH) {
            Some(annotation) => Expects::of_match(annotation, defaults)
                .map_err(|it| annotation.blame(it).called_from(item.pos))?,
            None if matches!(left, yaml::Value::Array(_)) => return Ok(Some(Matches::new())),
            None => (None, defaults.clone()),
        };
        let mut matcher = None;
        let matches: Matches = match (left, by) {
            (yaml::Value::Documents(_), _) if self.purpose == Purpose::Values => {
                [0].into_iter().collect()
            }
            (yaml::Value::Map(map), None) => map.position(&item.key).into_iter().collect(),
            (_, None) => {
                let error =
                    Error::new(format!("@{MATCH} needs by=... on an array item or a document"));
                return Err(error.hint("for example by=overlay.subset({...}) or by=overlay.all"));
            }
            (yaml::Value::Documents(_), Some(by)) if !by.is_callable() => {
                return Err(by.mismatch("a function").context("by"));
            }
            (_, Some(by)) => {
                let matcher = matcher.insert(Matcher::new(self.vm, by, 0)?);
                let candidates = match left {
                    yaml::Value::Map(_) => None,
                    _ => self.index.candidates(left.items(), matcher, item),
                };
                let mut matches = Matches::new();
                for at in candidates.unwrap_or_else(|| (0..left.items().len()).collect()) {
                    if matcher
                        .matches(self.vm, left, at, item)
                        .map_err(|it| it.called_from(item.pos))?
                    {
                        matches.push(at);
                    }
                }
                matches
            }
        };
        match expects.unmet(self.vm, matches.len())? {
            None => Ok(Some(matches)),
            Some(_) if expects.is_condition() => Ok(None),
            Some(expected) => {
                Err(mismatch::explain(left, item, matcher.as_ref(), &matches, &expected))
            }
        }
    }

    fn remove(&mut self, left: &mut yaml::Value, matches: &[usize]) {
        match *matches {
            [] => {}
            [at] => {
                self.index.removed(at);
                items_mut(left).remove(at);
            }
            _ => {
                self.index.clear();
                let (mut at, mut matches) = (0.., matches.iter().copied().peekable());
                items_mut(left)
                    .retain(|_| at.next().and_then(|at| matches.next_if_eq(&at)).is_none());
            }
        }
    }

    pub(super) fn insert_at(&mut self, left: &mut yaml::Value, at: usize, item: Item) {
        self.vm.retained.add(size_of::<Item>());
        self.index.inserted(at, &item);
        items_mut(left).insert(at, item);
    }

    pub(super) fn add(&mut self, left: &mut yaml::Value, mut item: Item) -> Result<()> {
        if let yaml::Value::Map(map) = left {
            if let Some(existing) = map.get(&item.key) {
                let error =
                    Error::new("nothing matched, and adding this item would repeat its key");
                return Err(error.note_at("first", "here", existing.pos));
            }
            self.vm.retained.add(size_of::<Item>());
            Arc::make_mut(map).push(item);
            return Ok(());
        }
        if matches!(left, yaml::Value::Documents(_)) {
            item.key = left.items().last().map(|last| last.key.clone()).unwrap_or_default();
        }
        self.insert_at(left, left.items().len(), item);
        Ok(())
    }
}

fn operation(annotations: &Annotations) -> Result<Option<&Annotation>> {
    let mut operations = annotations.iter().filter(|annotation| {
        let name = annotation.name.strip_prefix("overlay/");
        matches!(name, Some("merge" | "remove" | "replace" | "insert" | "append" | "assert"))
    });
    let Some(last) = operations.next_back() else { return Ok(None) };
    match operations.find(|other| other.name != last.name) {
        Some(other) => fail!(
            "an item can have only one operation, not both @{} and @{}",
            other.name,
            last.name
        ),
        None => Ok(Some(last)),
    }
}

/// Callers pass only collections. A scalar would be replaced with an empty array.
pub(super) fn items_mut(collection: &mut yaml::Value) -> &mut Vec<Item> {
    match collection {
        yaml::Value::Map(map) => Arc::make_mut(map).items_mut(),
        yaml::Value::Array(items) | yaml::Value::Documents(items) => Arc::make_mut(items),
        scalar => {
            *scalar = yaml::Value::array(Vec::new());
            items_mut(scalar)
        }
    }
}

/// For changes that leave the item's key as it is.
pub(super) fn item_mut(collection: &mut yaml::Value, at: usize) -> &mut Item {
    match collection {
        yaml::Value::Map(map) => Arc::make_mut(map).item_mut(at),
        other => &mut items_mut(other)[at],
    }
}
