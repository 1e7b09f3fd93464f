//! Diagnostics about the files and sets that should give a fleet's Applications.

use std::{fmt, io};

use crate::diagnostics::{Code, Diagnostic, Severity};

pub(super) const NO_CLUSTERS: &str =
    "without --clusters, the only cluster is in-cluster, which has no labels";

/// `subject` is a file's path, or such as `ApplicationSet NAME`.
pub(super) fn new(severity: Severity, subject: &str, message: impl fmt::Display) -> Diagnostic {
    let message = message.to_string();
    // A YAML error starts with its file's name and the line.
    let line = message.strip_prefix(subject).and_then(|rest| rest.strip_prefix(':'));
    let message = line.map_or(message.clone(), |rest| format!("line {rest}"));
    let notice = Diagnostic::new(Code::Setting, message).with_severity(severity);
    match subject.split_once(' ') {
        Some(("Application" | "ApplicationSet", _)) => notice.of_app(subject),
        _ => notice.at(subject, None),
    }
}

pub(super) fn of_error(subject: &str, error: Diagnostic) -> Diagnostic {
    let code = error.code;
    new(Severity::Error, subject, error.shortened()).because(code)
}

/// Content that is kept elsewhere, as in Git LFS or a submodule, is skipped.
pub(super) fn of_unreadable(path: &str, error: &io::Error) -> Diagnostic {
    let is_elsewhere = error.kind() == io::ErrorKind::Unsupported;
    let severity = if is_elsewhere { Severity::Skipped } else { Severity::Error };
    let subject = if path.is_empty() { "." } else { path };
    new(severity, subject, format!("cannot read it: {error}")).because(Code::Path)
}

/// The file or the set, written as in [`Application::makers`](super::Application::makers).
pub(in crate::argocd) fn subject_of(notice: &Diagnostic) -> &str {
    notice.app.as_deref().or(notice.file.as_deref()).unwrap_or_default()
}

/// Whether the files could not be read, so that the notice says nothing of what they hold.
pub(in crate::argocd) fn is_unreadable(notice: &Diagnostic) -> bool {
    notice.code == Code::Path
}

/// Whether a set may make more Applications than it did here, for clusters that were not given.
pub(in crate::argocd) fn lacks_clusters(notice: &Diagnostic) -> bool {
    notice.message == NO_CLUSTERS
}
