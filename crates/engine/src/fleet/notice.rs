//! What went wrong, or was left out, while finding a fleet's Applications.

use std::fmt;

/// Something that the user should know about a file or an ApplicationSet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    pub severity: Severity,
    /// A file's path, or `ApplicationSet NAME`. See [`Application::comes_from`](super::Application::comes_from).
    pub subject: String,
    pub message: String,
}

/// What a [`Notice`] means for the list of Applications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        Self { severity, subject: subject.to_owned(), message }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.message)
    }
}
