//! What becomes of each source of an Application.

use std::sync::Arc;

use super::LocatedJob;
use crate::argocd::fleet::Source;
use crate::diagnostics::{Code, Diagnostic};
use crate::sources::git::Snapshot;

/// What becomes of one source.
#[derive(Clone)]
pub enum Plan {
    Render(LocatedJob),
    /// Its plugin or its repository is not at hand.
    Skipped(String),
    Failed(Diagnostic),
}

/// The plans of an Application's sources.
#[derive(Default)]
pub struct Plans {
    pub sources: Vec<Plan>,
    pub warnings: Vec<Diagnostic>,
}

/// A source whose files we have, with the overrides in them applied.
#[derive(Clone)]
pub struct Located {
    /// Empty for a chart from a chart repository.
    pub tree: Arc<Snapshot>,
    pub source: Source,
    pub env: Vec<(String, String)>,
}

impl From<Diagnostic> for Plan {
    fn from(error: Diagnostic) -> Self {
        match error.code {
            Code::NotAtHand => Self::Skipped(error.to_string()),
            _ => Self::Failed(error),
        }
    }
}
