//! What `diff` found, and what its forms share.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use serde::Serialize;

use crate::argocd::fleet::{Application, Change, ResourceChange};

#[derive(Default)]
pub struct Report {
    pub(super) title: Option<String>,
    pub(super) applications: Vec<AppChange>,
    /// Changed files that no app reads.
    pub(super) unread_files: Vec<String>,
    /// Those that belong to no app.
    pub(super) warnings: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AppChange {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub resources: Vec<ResourceChange>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "is_zero")]
    pub ignored_lines: usize,
    /// What a reader calls it: its name, after its namespace where that matters.
    #[serde(skip)]
    pub label: String,
    #[serde(skip)]
    pub destination_namespace: String,
    /// It fails, and the change does not touch it.
    #[serde(skip)]
    pub was_broken: bool,
}

/// In the order in which a reviewer should see them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Unknown,
    Failed,
    Removed,
    Added,
    Changed,
    Skipped,
    Unchanged,
}

/// Apps that change alike.
pub(super) type Group<'a> = Vec<&'a AppChange>;

/// The sums over all apps.
pub(super) struct LineCounts {
    pub added: usize,
    pub removed: usize,
    pub ignored: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Status {
    pub(super) const ALL: [Self; 7] = [
        Self::Unknown,
        Self::Failed,
        Self::Removed,
        Self::Added,
        Self::Changed,
        Self::Skipped,
        Self::Unchanged,
    ];

    pub(super) fn word(self) -> &'static str {
        ["unknown", "failed", "removed", "added", "changed", "skipped", "unchanged"][self as usize]
    }
}

impl AppChange {
    pub fn new(name: &str, status: Status) -> Self {
        Self {
            name: name.to_owned(),
            namespace: String::new(),
            status,
            message: None,
            resources: Vec::new(),
            warnings: Vec::new(),
            ignored_lines: 0,
            label: name.to_owned(),
            destination_namespace: String::new(),
            was_broken: false,
        }
    }

    pub fn because(self, message: impl Display) -> Self {
        Self { message: Some(message.to_string()), ..self }
    }

    pub fn identify(&mut self, application: &Application) {
        let text = |pointer| {
            let value = application.manifest().pointer(pointer);
            value.and_then(|value| value.as_str()).unwrap_or_default().to_owned()
        };
        (self.name, self.label) = (application.name().to_owned(), application.name().to_owned());
        self.namespace = text("/metadata/namespace");
        self.destination_namespace = text("/spec/destination/namespace");
    }

    /// Whether the change does nothing to it, as far as is known.
    pub fn is_untouched(&self) -> bool {
        self.was_broken || self.status >= Status::Skipped
    }

    /// What stands above its objects.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.message.clone());
        remarks.extend(self.warnings.iter().map(|warning| format!("warning: {warning}")));
        if self.ignored_lines > 0 {
            remarks.push(format!("--ignore leaves out {}", counted(self.ignored_lines, "line")));
        }
        remarks
    }

    /// The same for two apps that change the same objects in the same way, but for their own names
    /// and namespaces.
    fn likeness(&self) -> (Status, bool, String) {
        let mut text = self.remarks().join("\n");
        for resource in &self.resources {
            let is_at_home = resource.namespace == self.destination_namespace;
            let namespace = if is_at_home { "" } else { &resource.namespace };
            text.extend(["\n", &resource.kind, " ", namespace, "/", &resource.name, " "]);
            text.extend([change_word(resource), resource.outcome.as_deref().unwrap_or_default()]);
            // An item's name tells which container or variable changes.
            let counts = |line: &&str| {
                !line.starts_with(' ') || line.trim_start_matches([' ', '-']).starts_with("name: ")
            };
            text.extend(resource.diff.split_inclusive('\n').filter(counts));
        }
        (self.status, self.was_broken, without_word(&text, &self.name))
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
    pub fn has(&self, status: Status) -> bool {
        self.applications.iter().any(|app| app.status == status)
    }

    /// Whether something changes, or may.
    pub fn has_changes(&self) -> bool {
        self.applications.iter().any(|app| !app.is_untouched())
    }

    /// As Argo CD does, it writes `NAMESPACE/NAME` outside its own namespace. It also does so where
    /// a name alone would be ambiguous.
    pub(super) fn qualify_names(&mut self, argocd_namespace: Option<&str>) {
        let mut namespaces: HashMap<_, HashSet<_>> = HashMap::new();
        for app in self.applications.iter().filter(|app| !app.namespace.is_empty()) {
            namespaces.entry(app.name.clone()).or_default().insert(app.namespace.clone());
        }
        for app in self.applications.iter_mut().filter(|app| !app.namespace.is_empty()) {
            if namespaces[&app.name].len() > 1
                || argocd_namespace.is_some_and(|own| own != app.namespace)
            {
                app.label = format!("{}/{}", app.namespace, app.name);
            }
        }
    }

    /// The apps that the change touches, and then the others that have something to say.
    pub(super) fn groups(&self) -> [Vec<Group<'_>>; 2] {
        let (mut groups, mut places): (Vec<Group<'_>>, _) = (Vec::new(), HashMap::new());
        let is_shown =
            |app: &&AppChange| app.status != Status::Unchanged || !app.warnings.is_empty();
        for app in self.applications.iter().filter(is_shown) {
            let at = *places.entry(app.likeness()).or_insert(groups.len());
            groups.resize_with(groups.len().max(at + 1), Vec::new);
            groups[at].push(app);
        }
        groups.sort_by_key(|group| group[0].status);
        let (untouched, touched) = groups.into_iter().partition(|group| group[0].is_untouched());
        [touched, untouched]
    }

    pub(super) fn count(&self, status: Status) -> usize {
        self.applications.iter().filter(|app| app.status == status).count()
    }

    /// Such as `3 apps: 1 changed, 2 unchanged.`
    pub(super) fn summary(&self) -> String {
        let counts = Status::ALL.into_iter().map(|status| (self.count(status), status.word()));
        let counts: Vec<_> = counts
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!("{count} {word}"))
            .collect();
        format!("{}: {}.", counted(self.applications.len(), "app"), counts.join(", "))
    }

    pub(super) fn line_counts(&self) -> LineCounts {
        let resources = || self.applications.iter().flat_map(|app| &app.resources);
        LineCounts {
            added: resources().map(|resource| resource.added_lines).sum(),
            removed: resources().map(|resource| resource.removed_lines).sum(),
            ignored: self.applications.iter().map(|app| app.ignored_lines).sum(),
        }
    }

    /// Such as ` 2 lines added, 1 removed.`, to follow the summary. Empty if no line changes.
    pub(super) fn line_summary(&self) -> String {
        match self.line_counts() {
            LineCounts { added: 0, removed: 0, ignored: 0 } => String::new(),
            LineCounts { added, removed, ignored } => {
                let ignored =
                    if ignored > 0 { format!(", {ignored} ignored") } else { String::new() };
                format!(" {} added, {removed} removed{ignored}.", counted(added, "line"))
            }
        }
    }

    /// Every object that would be deleted from a cluster, with its app.
    pub(super) fn pruned(&self) -> Vec<(&AppChange, &ResourceChange)> {
        let apps = self.applications.iter();
        let all = apps.flat_map(|app| app.resources.iter().map(move |resource| (app, resource)));
        all.filter(|(_, resource)| resource.pruned).collect()
    }

    pub(super) fn unread_heading(&self) -> String {
        format!("{} that no app reads", counted(self.unread_files.len(), "changed file"))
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
    let outcome = resource.outcome.as_ref().map(|outcome| format!(", and {outcome}"));
    format!("{}: {}{}", object_name(resource), change_word(resource), outcome.unwrap_or_default())
}

fn change_word(resource: &ResourceChange) -> &'static str {
    match resource.status {
        Change::Added => "added",
        Change::Removed => "removed",
        Change::Changed => "changed",
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
