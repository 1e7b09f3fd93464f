//! Evaluated annotations. They hold values of one render, so the tree has only their ids.

use std::num::NonZeroU32;
use std::rc::Rc;

use smol_str::SmolStr;

use super::{Args, State, Value};
use crate::source::Pos;
use crate::source::error::Error;
use crate::yaml::{AnnotationsId, Item};

#[derive(Clone)]
pub(crate) struct Annotation<'v> {
    pub name: SmolStr,
    pub positional: Vec<Value<'v>>,
    pub named: Vec<(SmolStr, Value<'v>)>,
    pub pos: Pos,
}

/// All of one item's.
#[derive(Clone, Default)]
pub(crate) struct Annotations<'v>(Option<Rc<[Annotation<'v>]>>);

impl<'v> Annotation<'v> {
    pub fn args(&self) -> Args<'v, '_> {
        Args { this: Value::new_none(), positional: &self.positional, named: &self.named }
    }

    /// `error`, as a fault of this annotation.
    pub fn blame(&self, error: Error) -> Error {
        error.context(format_args!("@{}", self.name)).at(self.pos)
    }
}

impl<'v> Annotations<'v> {
    /// The last of that name.
    pub fn get(&self, name: &str) -> Option<&Annotation<'v>> {
        self.iter().rfind(|annotation| annotation.name == name)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Annotation<'v>> {
        self.0.as_deref().unwrap_or_default().iter()
    }
}

impl<'v> State<'v> {
    pub fn annotations_of(&self, item: &Item) -> Annotations<'v> {
        Annotations(
            item.annotations.map(|id| self.annotations.borrow()[id.0.get() as usize - 1].clone()),
        )
    }

    pub fn store_annotations(&self, annotations: Vec<Annotation<'v>>) -> Option<AnnotationsId> {
        if annotations.is_empty() {
            return None;
        }
        self.hold(2 * size_of_val(annotations.as_slice()));
        let mut all = self.annotations.borrow_mut();
        all.push(annotations.into());
        u32::try_from(all.len()).ok().and_then(NonZeroU32::new).map(AnnotationsId)
    }
}
