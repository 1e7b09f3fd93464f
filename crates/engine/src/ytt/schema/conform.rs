//! Checks values against their types, and fills in the keys that they lack.

use std::sync::Arc;

use super::{Shape, Type};
use crate::diagnostics::source::error::{Error, Result, shortened};
use crate::yaml::{Item, Value};
use crate::ytt::overlay;
use crate::ytt::runtime::State;

const REPORTED_ERRORS: usize = 10;

struct Checker<'a> {
    state: &'a State,
    path: Vec<Value>,
    errors: Vec<Error>,
}

impl Type {
    /// If `item` conformed before `overlay` was applied to it, only what the overlay can have
    /// changed is checked, so that many small documents of values take linear time.
    pub fn conform(&self, state: &State, item: &mut Item, overlay: Option<&Item>) -> Result<()> {
        let mut checker = Checker { state, path: Vec::new(), errors: Vec::new() };
        checker.check(self, item, overlay);
        Error::all(checker.errors)
    }
}

/// `a.b[0]`, for messages.
pub(super) fn describe_path(path: &[Value]) -> String {
    let mut text = String::new();
    for step in path {
        match step {
            Value::Str(key) => text.extend([if text.is_empty() { "" } else { "." }, key]),
            Value::Int(index) => text += &format!("[{index}]"),
            other => text += &format!("[{}]", other.type_name()),
        }
    }
    if text.is_empty() { "the value".into() } else { text }
}

impl Checker<'_> {
    fn report(&mut self, error: impl FnOnce(String) -> Error) {
        if self.errors.len() < REPORTED_ERRORS {
            self.errors.push(error(describe_path(&self.path)));
        }
    }

    fn check(&mut self, expected: &Type, item: &mut Item, overlay: Option<&Item>) {
        let is_local = |item: &Item| !overlay::has_matcher_or_callback(self.state, item);
        let changes = overlay.filter(|it| is_local(it) && it.value.items().iter().all(is_local));
        let changes = changes
            .filter(|it| it.value.type_name() == item.value.type_name())
            .map(|it| it.value.items());
        match (&expected.shape, &mut item.value) {
            (Shape::Any, _) | (Shape::Scalar("float"), Value::Int(_) | Value::Uint(_)) => {}
            (_, Value::Null) if expected.nullable => {}
            (Shape::Scalar(name), value) if *name == value.type_name() => {}
            (Shape::Array(element), Value::Array(items)) => {
                let unchanged = changes.map_or(0, |added| items.len().saturating_sub(added.len()));
                for (at, item) in Arc::make_mut(items).iter_mut().enumerate().skip(unchanged) {
                    self.check_within(Value::Int(at as i64), element, item, None);
                }
            }
            (Shape::Map(defaults, _), Value::Map(map)) => {
                let map = Arc::make_mut(map);
                let changed: Vec<(usize, Option<&Item>)> = match changes {
                    Some(changes) => changes
                        .iter()
                        .filter_map(|it| Some((map.position(&it.key)?, Some(it))))
                        .collect(),
                    None => (0..map.items().len()).map(|at| (at, None)).collect(),
                };
                for (at, change) in changed {
                    let item = map.item_mut(at);
                    match expected.child(&item.key) {
                        Some(child) => self.check_within(item.key.clone(), child, item, change),
                        None => self.unknown_key(expected, defaults.items(), item),
                    }
                }
                if map.items().len() != defaults.items().len() {
                    let missing: Vec<_> =
                        defaults.items().iter().filter(|it| map.get(&it.key).is_none()).collect();
                    missing.into_iter().for_each(|default| map.push(default.clone()));
                }
            }
            (_, found) => self.report(|path| {
                let error = Error::new(format!("{path} has the wrong type"))
                    .at(item.pos)
                    .note("found", found.type_name())
                    .note_at("expected", expected.name(), expected.pos);
                match (found, expected.name()) {
                    (Value::Null, _) => {
                        error.hint("to allow null, add #@schema/nullable to the schema")
                    }
                    (Value::Bool(_) | Value::Int(_) | Value::Float(_), "string") => {
                        error.hint("put it in quotes")
                    }
                    _ => error,
                }
            }),
        }
    }

    fn check_within(
        &mut self,
        step: Value,
        expected: &Type,
        item: &mut Item,
        overlay: Option<&Item>,
    ) {
        self.path.push(step);
        self.check(expected, item, overlay);
        self.path.pop();
    }

    fn unknown_key(&mut self, map: &Type, known: &[Item], item: &Item) {
        self.path.push(item.key.clone());
        self.report(|path| {
            let known: Vec<&str> = known.iter().filter_map(|item| item.key.as_str()).collect();
            let listed = if known.is_empty() {
                "no key".into()
            } else {
                format!("one of {}", shortened(&known.join(", ")))
            };
            Error::new(format!("{path} is not in the schema"))
                .at(item.pos)
                .note_at("expected", listed, map.pos)
                .suggest(item.key.as_str().unwrap_or_default(), known)
        });
        self.path.pop();
    }
}
