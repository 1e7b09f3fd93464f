//! What `diff` found, and what its text and Markdown forms share.

use std::collections::HashMap;

use serde::Serialize;

use crate::argocd::fleet::{Change, ResourceChange};
use crate::diagnostics::Diagnostic;

#[derive(Serialize)]
pub struct Report {
    pub applications: Vec<AppChange>,
}

#[derive(Serialize)]
pub struct AppChange {
    pub name: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub resources: Vec<ResourceChange>,
    /// Those that the change brings.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
    /// It fails, but the change is not to blame.
    #[serde(skip)]
    pub was_broken: bool,
}

/// In the order in which a reviewer should see them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Failed,
    Removed,
    Added,
    Changed,
    Skipped,
    Unchanged,
}

impl Status {
    const ALL: [Self; 6] =
        [Self::Failed, Self::Removed, Self::Added, Self::Changed, Self::Skipped, Self::Unchanged];

    pub fn word(self) -> &'static str {
        ["failed", "removed", "added", "changed", "skipped", "unchanged"][self as usize]
    }
}

impl AppChange {
    pub fn without_resources(name: &str, status: Status, message: String) -> Self {
        Self {
            name: name.to_owned(),
            status,
            message: Some(message),
            resources: Vec::new(),
            warnings: Vec::new(),
            was_broken: false,
        }
    }

    /// The same for two apps whose added and removed lines differ only by the app's name.
    fn likeness(&self) -> (Status, Option<&str>, String) {
        let mut text = String::new();
        for resource in &self.resources {
            text.extend([
                "\n",
                &resource.kind,
                change_word(resource),
                resource.outcome.as_deref().unwrap_or_default(),
            ]);
            text.extend(resource.diff.split_inclusive('\n').filter(|line| !line.starts_with(' ')));
        }
        (self.status, self.message.as_deref(), without_word(&text, &self.name))
    }
}

/// `text` with a mark for each whole `word`, so that an app named `a` changes no other word.
fn without_word(text: &str, word: &str) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(word).filter(|_| !word.is_empty()) {
        let end = at + word.len();
        if !text[..at].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            out.extend([&text[copied..at], "\0"]);
            copied = end;
        }
    }
    out + &text[copied..]
}

impl Report {
    /// The apps that are not unchanged, with those that change alike together. What the change does comes first.
    pub fn groups(&self) -> Vec<Vec<&AppChange>> {
        let (mut groups, mut places): (Vec<Vec<&AppChange>>, _) = (Vec::new(), HashMap::new());
        for app in self.applications.iter().filter(|app| app.status != Status::Unchanged) {
            let at = *places.entry(app.likeness()).or_insert(groups.len());
            groups.resize_with(groups.len().max(at + 1), Vec::new);
            groups[at].push(app);
        }
        groups.sort_by_key(|group| (group[0].was_broken, group[0].status));
        groups
    }

    /// Such as `3 apps: 1 changed, 2 unchanged.`
    pub fn summary(&self) -> String {
        let count = |status| self.applications.iter().filter(|app| app.status == status).count();
        let counts = Status::ALL.into_iter().filter(|status| count(*status) > 0);
        let counts: Vec<_> =
            counts.map(|status| format!("{} {}", count(status), status.word())).collect();
        let total = counted(self.applications.len(), "app");
        if counts.is_empty() {
            format!("{total}.")
        } else {
            format!("{total}: {}.", counts.join(", "))
        }
    }

    /// Every object that would be deleted from a cluster, with its app.
    pub fn pruned(&self) -> Vec<(&AppChange, &ResourceChange)> {
        let all =
            self.applications.iter().flat_map(|app| app.resources.iter().map(move |it| (app, it)));
        all.filter(|(_, resource)| resource.pruned).collect()
    }
}

/// Such as `Deployment shop/web`.
pub(super) fn object_name(resource: &ResourceChange) -> String {
    let ResourceChange { kind, namespace, name, .. } = resource;
    if namespace.is_empty() {
        format!("{kind} {name}")
    } else {
        format!("{kind} {namespace}/{name}")
    }
}

/// Such as `Deployment web: removed, and would be pruned`.
pub(super) fn heading(resource: &ResourceChange) -> String {
    let outcome =
        resource.outcome.as_ref().map(|outcome| format!(", and {outcome}")).unwrap_or_default();
    format!("{}: {}{outcome}", object_name(resource), change_word(resource))
}

fn change_word(resource: &ResourceChange) -> &'static str {
    match resource.status {
        Change::Added => "added",
        Change::Removed => "removed",
        _ => "changed",
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
