//! What a render tells its caller while it runs.

use std::time::Duration;

use crate::messages;

/// Something that happened in a render.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// `number` counts from 1, and `kind` is the step's key, such as `helm`.
    StepStarted { number: usize, kind: &'static str },
    /// Also sent for a step that failed.
    StepFinished { number: usize, kind: &'static str, elapsed: Duration },
    /// A warning, or what a template printed, which may hold values.
    Message(&'a str),
    /// A file of the repository was read. Sent only if the request has `explain`.
    FileRead { path: &'a str },
    /// Where a `ytt` step's final data value was set. Sent only if the request has `explain`.
    ValueSet { key: &'a str, source: &'a str },
}

impl Event<'_> {
    /// Whether this is a [`Self::Message`] that warns. Unlike what templates and tools print, a
    /// warning of ours quotes no data value, so it is fit for a log.
    pub fn is_warning(&self) -> bool {
        matches!(self, Self::Message(text) if messages::is_warning(text))
    }
}
