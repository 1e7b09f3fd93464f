//! How deep and how large a tree is.
//!
//! Trees share their subtrees, so a small one in memory can be too deep to walk or too large to
//! print. Each is measured before it becomes part of another, or of the output.

use crate::source::error::{Error, Limit, Result};
use crate::yaml::{Item, Value};
use crate::ytt::limits::Limits;

#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    /// The most maps and arrays within one another.
    pub depth: usize,
    lines: usize,
    /// An estimate of the printed size, from below.
    pub bytes: usize,
}

impl Extent {
    /// Measures `value`. It stops as soon as a limit is passed.
    pub fn of(value: &Value, limits: &Limits) -> Result<Self> {
        Self::within(value, 0, limits)
    }

    #[inline]
    fn within(value: &Value, depth: usize, limits: &Limits) -> Result<Self> {
        match value {
            Value::Documents(documents) => Self::of_items(documents, false, depth, limits),
            Value::Map(_) | Value::Array(_) => Self::of_items(value.items(), true, depth, limits),
            _ => Ok(Self::of_scalar(value)),
        }
    }

    #[inline]
    pub fn of_scalar(value: &Value) -> Self {
        /// Line breaks in shorter strings hardly change the estimate.
        const LONG: usize = 64;
        let text = value.as_bytes().unwrap_or_default();
        let breaks = if text.len() > LONG { memchr::memchr_iter(b'\n', text).count() } else { 0 };
        Self { depth: 0, lines: 1 + breaks, bytes: text.len() }
    }

    /// Measures the items of a map or an array if they are `nested`, and otherwise documents.
    pub fn of_items(items: &[Item], nested: bool, depth: usize, limits: &Limits) -> Result<Self> {
        let depth = depth + usize::from(nested);
        if depth > limits.nesting {
            return Err(too_deep(limits));
        }
        let mut extent = Self { depth: usize::from(nested), ..Self::default() };
        for item in items {
            let key = match &item.key {
                Value::Str(text) => Self { bytes: text.len(), ..Self::default() },
                Value::Null | Value::Int(_) => Self::default(),
                other => Self::within(other, depth, limits)?,
            };
            let value = Self::within(&item.value, depth, limits).map_err(|it| it.at(item.pos))?;
            extent.add(key, value, nested);
            if extent.bytes > limits.output {
                return Err(too_large(limits).at(item.pos));
            }
        }
        Ok(extent)
    }

    /// The extent of an empty map or array.
    pub fn of_empty() -> Self {
        Self { depth: 1, ..Self::default() }
    }

    /// Adds an item. Each level of nesting indents its lines by at least one column on average.
    #[inline]
    pub fn add(&mut self, key: Self, value: Self, nested: bool) {
        let lines = value.lines.max(1);
        self.depth = self.depth.max(key.depth.max(value.depth) + usize::from(nested));
        self.lines += lines;
        self.bytes += key.bytes + value.bytes + if nested { lines } else { 0 };
    }

    /// Fails if a tree of this extent passes a limit when it is `depth` levels down in another.
    pub fn check(self, depth: usize, limits: &Limits) -> Result<Self> {
        if self.depth + depth > limits.nesting {
            Err(too_deep(limits))
        } else if self.bytes > limits.output {
            Err(too_large(limits))
        } else {
            Ok(self)
        }
    }
}

#[cold]
fn too_deep(limits: &Limits) -> Error {
    Error::new(format!("maps and arrays are nested more than {} deep", limits.nesting))
        .exceeding(Limit::Nesting)
}

#[cold]
pub(super) fn too_large(limits: &Limits) -> Error {
    Error::new(format!("this would print more than {} bytes", limits.output))
        .exceeding(Limit::Output)
}
