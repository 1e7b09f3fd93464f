//! What went wrong, or was left out, while finding a fleet's Applications.

use std::{fmt, io};

use crate::error::{Cause, Error};

/// Something that the user should know about a file or an ApplicationSet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Notice {
    pub severity: Severity,
    /// A file's path, or `ApplicationSet NAME`. See [`Application::makers`](super::Application::makers).
    pub subject: String,
    pub message: String,
    /// The files could not be read, so the notice says nothing of what they hold.
    pub is_unreadable: bool,
}

/// What a [`Notice`] means for the list of Applications.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The list is complete, but perhaps not what was meant.
    Warning,
    /// Argo CD would have Applications that we cannot know here.
    Skipped,
    /// The subject is wrong, and gives no Applications.
    Failed,
}

impl Notice {
    pub(super) fn new(severity: Severity, subject: &str, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        // A YAML error starts with its file's name and the line.
        let line = message.strip_prefix(subject).and_then(|rest| rest.strip_prefix(':'));
        let message = line.map_or(message.clone(), |rest| format!("line {rest}"));
        Self { severity, subject: subject.to_owned(), message, is_unreadable: false }
    }

    pub(super) fn of_error(subject: &str, error: Error) -> Self {
        let is_unreadable = error.cause() == Cause::Path;
        Self { is_unreadable, ..Self::new(Severity::Failed, subject, error.shortened()) }
    }

    /// Content that is kept elsewhere, as in Git LFS or a submodule, is skipped.
    pub(super) fn of_unreadable(path: &str, error: &io::Error) -> Self {
        let is_elsewhere = error.kind() == io::ErrorKind::Unsupported;
        let severity = if is_elsewhere { Severity::Skipped } else { Severity::Failed };
        let subject = if path.is_empty() { "." } else { path };
        let message = format!("cannot read it: {error}");
        Self { is_unreadable: true, ..Self::new(severity, subject, message) }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.message)
    }
}
