//! YAML as ytt reads and writes it. Knows nothing of Starlark.

mod map;
mod node;

pub(crate) use map::Map;
pub(crate) use node::{AnnotationsId, Item, Origin, Value};
