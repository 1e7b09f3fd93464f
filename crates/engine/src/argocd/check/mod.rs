//! The part of `check` that needs no socket: its findings, its apps, and what their renders show.

mod renders;
mod targets;

use std::fmt::Display;

use indexmap::IndexSet;

pub use self::renders::check_renders;
pub use self::targets::{PluginUse, Target};
use crate::diagnostics::{Code, Diagnostic, Severity};

/// Each finding once, in the order in which they were made.
#[derive(Default)]
pub struct Findings(IndexSet<Diagnostic>);

impl Findings {
    pub fn add(&mut self, finding: Diagnostic) {
        self.0.insert(finding);
    }

    /// Something that will fail.
    pub fn error(&mut self, message: impl Display) {
        self.add(Diagnostic::new(Code::Setting, message));
    }

    /// Something that does not do what it seems to.
    pub fn warning(&mut self, message: impl Display) {
        self.add(Diagnostic::warning(Code::Setting, message));
    }

    pub fn note(&mut self, message: impl Display) {
        self.add(Diagnostic::new(Code::Setting, message).with_severity(Severity::Note));
    }

    /// An error of one of an app's sources. One that is only not at hand here is a note.
    fn add_of_source(&mut self, app: &str, error: Diagnostic) {
        match error.code {
            Code::NotAtHand => self.note(format!("{app} is skipped: {error}")),
            _ => self.add(error.of_app(app)),
        }
    }

    pub fn are_only_notes(&self) -> bool {
        self.iter().all(|finding| finding.severity == Severity::Note)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }
}
