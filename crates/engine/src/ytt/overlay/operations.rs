//! The operations that take arguments: replace, insert and assert.

use super::edit::{Editor, Purpose, item_mut, items_mut};
use super::matchers::is_subset;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Item, Origin};
use crate::ytt::runtime::{Annotation, Conversion, Value, elements, item_value, plain, set_value};

impl Editor<'_, '_> {
    pub(super) fn replace(
        &mut self,
        left: &mut yaml::Value,
        item: &Item,
        matches: &[usize],
        replace: &Annotation,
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

    pub(super) fn insert(
        &mut self,
        left: &mut yaml::Value,
        item: &Item,
        matches: &[usize],
        insert: &Annotation,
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

    /// A copy of `item`. With `via`, its value is the result of `via(existing, item)`.
    fn new_item(&mut self, item: &Item, existing: &Item, via: Option<&Value>) -> Result<Item> {
        let mut new = item.clone();
        // Annotations after a file's last item belong to a document that ytt never prints.
        if let Some(via) = via.filter(|_| item.pos.is_known()) {
            let value = self.call(via, existing, item)?;
            set_value(self.vm, &mut new, &value, Conversion::Kept(&self.vm.retained))?;
            self.vm.aliases.borrow().detach(&mut new.value);
            // ytt marks the result as written YAML only when the next overlay starts. Until then a
            // computed `{}` or `[]` is still printed as a document, so an empty one keeps its origin.
            plain(&mut new.value);
            if !new.value.items().is_empty() || self.purpose == Purpose::Values {
                new.origin = Origin::Written;
            }
        }
        Ok(new)
    }

    fn call(&mut self, via: &Value, existing: &Item, item: &Item) -> Result<Value> {
        let mut existing = existing.clone();
        self.vm.aliases.borrow().detach(&mut existing.value);
        let arguments = [item_value(self.vm, &existing)?, item_value(self.vm, item)?];
        self.vm.call(via, &arguments).map_err(|error| error.called_from(item.pos))
    }

    pub(super) fn assert(
        &mut self,
        existing: &Item,
        item: &Item,
        assertion: &Annotation,
    ) -> Result<()> {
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
        let pair = elements(self.vm, &result).unwrap_or_default();
        match (&result, pair.as_slice()) {
            (Value::None | Value::Bool(true), _) | (_, [Value::Bool(true), Value::Str(_)]) => {
                Ok(())
            }
            (Value::Bool(false), _) => failed(""),
            (_, [Value::Bool(false), Value::Str(why)]) => {
                failed(&format!(": {}", String::from_utf8_lossy(why)))
            }
            _ => {
                Err(assertion
                    .blame(result.mismatch("None, a bool, or a bool and a string from via")))
            }
        }
    }
}

fn flag(value: Option<&Value>, annotation: &Annotation) -> Result<bool> {
    value.map_or(Ok(false), Value::expect_bool).map_err(|error| annotation.blame(error))
}

fn callback<'a>(via: Option<&'a Value>, annotation: &Annotation) -> Result<Option<&'a Value>> {
    via.map(Value::expect_callable)
        .transpose()
        .map_err(|error| annotation.blame(error.context("via")))
}
