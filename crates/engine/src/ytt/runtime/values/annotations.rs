//! Evaluated annotations. They hold values of one render, so the tree has only their ids.

use std::cell::RefCell;
use std::num::NonZeroU32;
use std::rc::Rc;

use smol_str::SmolStr;

use super::args::Args;
use super::memory::Charge;
use super::value::Value;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::Error;
use crate::yaml::AnnotationsId;

#[derive(Clone)]
pub(crate) struct Annotation {
    pub name: SmolStr,
    pub positional: Vec<Value>,
    pub named: Vec<(SmolStr, Value)>,
    pub pos: Pos,
}

/// The annotations of one item.
#[derive(Clone, Default)]
pub(crate) struct Annotations(Option<Rc<[Annotation]>>);

/// Every item's annotations, by their id. They are kept until the render ends.
#[derive(Default)]
pub(super) struct AnnotationTable {
    by_id: RefCell<Vec<Rc<[Annotation]>>>,
    charge: Charge,
}

impl Annotation {
    pub fn args(&self) -> Args<'_> {
        Args { this: &Value::None, positional: &self.positional, named: &self.named }
    }

    /// Gives `error` this annotation's name and position.
    pub fn blame(&self, error: Error) -> Error {
        error.context(format_args!("@{}", self.name)).at(self.pos)
    }
}

impl Annotations {
    /// The last one with that name.
    pub fn get(&self, name: &str) -> Option<&Annotation> {
        self.iter().rfind(|annotation| annotation.name == name)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Annotation> {
        self.0.as_deref().unwrap_or_default().iter()
    }
}

impl AnnotationTable {
    pub fn get(&self, id: Option<AnnotationsId>) -> Annotations {
        Annotations(id.map(|id| self.by_id.borrow()[id.0.get() as usize - 1].clone()))
    }

    pub fn store(&self, annotations: Vec<Annotation>) -> Option<AnnotationsId> {
        if annotations.is_empty() {
            return None;
        }
        self.charge.add(2 * size_of_val(annotations.as_slice()));
        let mut by_id = self.by_id.borrow_mut();
        by_id.push(annotations.into());
        u32::try_from(by_id.len()).ok().and_then(NonZeroU32::new).map(AnnotationsId)
    }
}
