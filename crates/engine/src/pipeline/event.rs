//! What a render tells its caller while it runs.

use std::time::Duration;

use crate::diagnostics::Message;
use crate::sources::charts::ChartFacts;

/// Something that happened in a render.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// `number` counts from 1, and `kind` is the step's key, such as `helm`.
    /// A step that `is_quick` takes long only after it has asked for a file or a server's slot.
    StepStarted { number: usize, kind: &'static str, is_quick: bool },
    /// Also sent for a step that failed.
    StepFinished { number: usize, kind: &'static str, elapsed: Duration },
    /// Its secrets are hidden.
    Message(&'a Message),
    /// A file of the repository was read. Sent only if the request has `explain`.
    FileRead { path: &'a str },
    /// Where a `ytt` step's final data value was set, and the places that lost, the latest first.
    /// Sent only if the request has `explain`.
    ValueSet { key: &'a str, sources: &'a [String], overridden: &'a [String] },
    /// A `fetch` step added a package. Sent only if the request has `explain`.
    SourceFetched { source: &'a str, pin: &'a str, into: &'a str },
    /// Comes last, also after a failure. Sent only if the request has `preview`.
    ChartsRead(&'a ChartFacts),
}
