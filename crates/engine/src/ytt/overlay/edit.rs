//! The operations: merge, remove, replace, insert, append and assert.

use std::mem;
use std::sync::Arc;

use smallvec::SmallVec;

use super::expects::Expects;
use super::index::Index;
use super::matchers::{Matcher, is_subset};
use super::{MATCH, mismatch};
use crate::source::error::{Error, Result, fail};
use crate::yaml::{self, Item, Origin};
use crate::ytt::runtime::{
    Annotation, Annotations, Fragments, Inspect, Kind, Value, Vm, elements, item_value, plain,
    set_value,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A render's overlays on its documents.
    Documents,
    /// One document on another, with no matching of the two.
    Values,
    /// `overlay.apply`
    Call,
}

pub(super) struct Editor<'v, 'a, 'b> {
    vm: &'b mut Vm<'v, 'a>,
    purpose: Purpose,
    /// Of the collection being edited.
    index: Index,
}

type Matches = SmallVec<[usize; 2]>;

impl<'v, 'a, 'b> Editor<'v, 'a, 'b> {
    pub fn new(vm: &'b mut Vm<'v, 'a>, purpose: Purpose) -> Self {
        Self { vm, purpose, index: Index::default() }
    }

    pub fn apply(&mut self, left: &mut yaml::Value, mut right: yaml::Value) -> Result<()> {
        self.vm.aliases.borrow().detach(&mut right);
        plain(&mut right);
        self.merge(left, &right, &Expects::default(), 0).map(drop)
    }

    /// Returns whether `right` is a scalar, which takes the place of `left` instead.
    fn merge(
        &mut self,
        left: &mut yaml::Value,
        right: &yaml::Value,
        defaults: &Expects<'v>,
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
            // The chain names the outermost item, and the innermost is the place.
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
        defaults: &Expects<'v>,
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
                for at in matches {
                    let target = item_mut(left, at);
                    if let Some(assertion) = assertion {
                        self.assert(target, item, assertion)?;
                        self.merge(&mut target.value, &item.value, &defaults, depth + 1)?;
                    } else if matches!(target.value, yaml::Value::Null)
                        || self.merge(&mut target.value, &item.value, &defaults, depth + 1)?
                    {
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

    /// What `item` applies to, or `None` if its `when` says to skip it.
    fn find(
        &mut self,
        left: &yaml::Value,
        item: &Item,
        annotations: &Annotations<'v>,
        defaults: &Expects<'v>,
    ) -> Result<Option<Matches>> {
        let (by, expects) = match annotations.get(MATCH) {
            Some(annotation) => Expects::of_match(annotation, defaults)
                .map_err(|it| annotation.blame(it).called_from(item.pos))?,
            None if matches!(left, yaml::Value::Array(_)) => return Ok(Some(Matches::new())),
            None => (None, *defaults),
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

    fn insert_at(&mut self, left: &mut yaml::Value, at: usize, item: Item) {
        self.vm.hold(size_of::<Item>());
        self.index.inserted(at, &item);
        items_mut(left).insert(at, item);
    }

    fn add(&mut self, left: &mut yaml::Value, mut item: Item) -> Result<()> {
        if let yaml::Value::Map(map) = left {
            if let Some(existing) = map.get(&item.key) {
                let error =
                    Error::new("nothing matched, and adding this item would repeat its key");
                return Err(error.note_at("first", "here", existing.pos));
            }
            self.vm.hold(size_of::<Item>());
            Arc::make_mut(map).push(item);
            return Ok(());
        }
        if matches!(left, yaml::Value::Documents(_)) {
            item.key = left.items().last().map(|last| last.key.clone()).unwrap_or_default();
        }
        self.insert_at(left, left.items().len(), item);
        Ok(())
    }

    fn replace(
        &mut self,
        left: &mut yaml::Value,
        item: &Item,
        matches: &[usize],
        replace: &Annotation<'v>,
    ) -> Result<()> {
        let [via, or_add] =
            replace.args().keywords(["via", "or_add"]).map_err(|it| replace.blame(it))?;
        let via = callback(via, replace)?;
        if flag(or_add, replace)? && matches.is_empty() {
            let mut added = self.new_item(item, &Item::default(), via)?;
            let yaml::Value::Documents(documents) = left else { return self.add(left, added) };
            // ytt adds it to the first file.
            added.key = documents.first().map(|first| first.key.clone()).unwrap_or_default();
            let at = documents.iter().take_while(|document| document.key == added.key).count();
            self.insert_at(left, at, added);
        }
        for &at in matches {
            let mut new = self.new_item(item, &left.items()[at], via)?;
            match left {
                yaml::Value::Map(map) if map.items()[at].key != new.key => {
                    if map.get(&new.key).is_some() {
                        fail!("replacing this match would repeat a key");
                    }
                    items_mut(left)[at] = new;
                    continue;
                }
                yaml::Value::Documents(documents) => new.key = documents[at].key.clone(),
                _ => {}
            }
            self.index.changed(at, &new);
            *item_mut(left, at) = new;
        }
        Ok(())
    }

    fn insert(
        &mut self,
        left: &mut yaml::Value,
        item: &Item,
        matches: &[usize],
        insert: &Annotation<'v>,
    ) -> Result<()> {
        let [before, after, via] =
            insert.args().keywords(["before", "after", "via"]).map_err(|it| insert.blame(it))?;
        if insert.named.is_empty() {
            return Err(insert.blame(Error::new("expected before=True or after=True")));
        }
        let (before, after, via) =
            (flag(before, insert)?, flag(after, insert)?, callback(via, insert)?);
        if let (&[at], true) = (matches, before != after) {
            let existing = &left.items()[at];
            let new = Item { key: existing.key.clone(), ..self.new_item(item, existing, via)? };
            self.insert_at(left, at + usize::from(after), new);
            return Ok(());
        }
        let mut result = Vec::with_capacity(left.items().len() + matches.len());
        let mut matches = matches.iter().peekable();
        for (at, existing) in left.items().iter().enumerate() {
            let new =
                matches.next_if_eq(&&at).map(|_| self.new_item(item, existing, via)).transpose()?;
            let new = new.map(|new| Item { key: existing.key.clone(), ..new });
            result.extend(new.clone().filter(|_| before));
            result.push(existing.clone());
            result.extend(new.filter(|_| after));
        }
        self.vm.reserve(size_of_val(result.as_slice()))?;
        self.index.clear();
        *items_mut(left) = result;
        Ok(())
    }

    /// `item`, with the value that `via` makes of `existing` and it.
    fn new_item(&mut self, item: &Item, existing: &Item, via: Option<Value<'v>>) -> Result<Item> {
        let mut new = item.clone();
        // Annotations after a file's last item belong to a document that ytt never prints.
        if let Some(via) = via.filter(|_| item.pos.is_known()) {
            let value = self.call(via, existing, item)?;
            set_value(self.vm, &mut new, value, Fragments::Copied)?;
            self.vm.aliases.borrow().detach(&mut new.value);
            // ytt makes it plain when the next overlay starts, which only an empty document shows.
            plain(&mut new.value);
            if !new.value.items().is_empty() || self.purpose == Purpose::Values {
                new.origin = Origin::Written;
            }
        }
        Ok(new)
    }

    fn call(&mut self, via: Value<'v>, existing: &Item, item: &Item) -> Result<Value<'v>> {
        let mut existing = existing.clone();
        self.vm.aliases.borrow().detach(&mut existing.value);
        let arguments = [item_value(self.vm, &existing)?, item_value(self.vm, item)?];
        self.vm.call(via, &arguments).map_err(|error| error.called_from(item.pos))
    }

    fn assert(&mut self, existing: &Item, item: &Item, assertion: &Annotation<'v>) -> Result<()> {
        let [via] = assertion.args().keywords(["via"]).map_err(|it| assertion.blame(it))?;
        let failed = |why: &str| {
            Err(Error::new(format!("@overlay/assert failed{why}")).note_at(
                "found",
                "another value",
                existing.pos,
            ))
        };
        let Some(via) = callback(via, assertion)? else {
            return if is_subset(&item.value, &existing.value) { Ok(()) } else { failed("") };
        };
        let result = self.call(via, existing, item)?;
        let pair = elements(self.vm, result).unwrap_or_default();
        match (result.kind(), pair.iter().map(|it| it.kind()).collect::<Vec<_>>().as_slice()) {
            (Kind::None | Kind::Bool(true), _) | (_, [Kind::Bool(true), Kind::Str(_)]) => Ok(()),
            (Kind::Bool(false), _) => failed(""),
            (_, [Kind::Bool(false), Kind::Str(why)]) => {
                failed(&format!(": {}", String::from_utf8_lossy(why)))
            }
            _ => {
                Err(assertion
                    .blame(result.mismatch("None, a bool, or a bool and a string from via")))
            }
        }
    }
}

fn operation<'v, 'x>(annotations: &'x Annotations<'v>) -> Result<Option<&'x Annotation<'v>>> {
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

fn flag(value: Option<Value<'_>>, annotation: &Annotation<'_>) -> Result<bool> {
    value.map_or(Ok(false), Inspect::expect_bool).map_err(|error| annotation.blame(error))
}

fn callback<'v>(via: Option<Value<'v>>, annotation: &Annotation<'v>) -> Result<Option<Value<'v>>> {
    via.map(Inspect::expect_callable)
        .transpose()
        .map_err(|error| annotation.blame(error.context("via")))
}

/// Only collections are edited; anything else would become an empty array.
fn items_mut(collection: &mut yaml::Value) -> &mut Vec<Item> {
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
fn item_mut(collection: &mut yaml::Value, at: usize) -> &mut Item {
    match collection {
        yaml::Value::Map(map) => Arc::make_mut(map).item_mut(at),
        other => &mut items_mut(other)[at],
    }
}
