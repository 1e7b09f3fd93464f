//! What a render may use.

use std::time::Instant;

use crate::yaml::{Bounds, ParseOptions};

/// The stack that [`render`](super::render) needs to reach the default [`TemplateLimits`] without
/// overflowing.
pub const STACK_BYTES: usize = 256 << 20;

/// What a render may use.
#[derive(Clone, Copy, Debug)]
pub struct TemplateLimits {
    pub deadline: Option<Instant>,
    /// Calls and loads within one another.
    pub call_depth: usize,
    /// Maps and arrays within one another, whether they were read or built.
    pub nesting: usize,
    /// Nodes that the aliases of one file may expand to.
    pub alias_nodes: usize,
    /// Bytes of Starlark values and built YAML that are in use at one time.
    pub memory: usize,
    /// Bytes that the result, or any YAML that a template builds, would take when printed.
    pub output: usize,
}

impl TemplateLimits {
    pub(crate) fn bounds(&self) -> Bounds {
        Bounds { nesting: self.nesting, bytes: self.output }
    }
}

impl Default for TemplateLimits {
    fn default() -> Self {
        let ParseOptions { nesting, alias_nodes, .. } = Default::default();
        let (memory, output) = (4 << 30, 1 << 30);
        Self { deadline: None, call_depth: 10_000, nesting, alias_nodes, memory, output }
    }
}
