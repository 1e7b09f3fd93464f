//! The files that an app's kustomizations and charts name, for an app that cannot be rendered here.

use std::collections::BTreeSet;

use foldhash::HashMap;
use parking_lot::Mutex;
use serde_json::Value as Json;

use crate::argocd::fleet::documents::{self, descendants};
use crate::argocd::fleet::files;
use crate::pipeline::native::KUSTOMIZATION_FILES;
use crate::repository::path::{confine, join};
use crate::repository::{Found, Workspace};
use crate::sources::git::Snapshot;

/// Reads each directory once, since many apps share a base.
pub(super) struct References<'a> {
    tree: &'a Snapshot,
    by_directory: Mutex<HashMap<String, Vec<Found>>>,
}

impl<'a> References<'a> {
    pub fn new(tree: &'a Snapshot) -> Self {
        Self { tree, by_directory: Mutex::default() }
    }

    /// The files and directories that `directory` leads to. What cannot be read names nothing.
    pub fn reachable_from(&self, directory: &str) -> BTreeSet<String> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![directory.to_owned()]);
        while let Some(directory) = pending.pop() {
            let mut known = self.by_directory.lock();
            let named = known.entry(directory).or_insert_with_key(|path| self.named_in(path));
            for target in named {
                if found.insert(target.path.clone()) && target.is_directory {
                    pending.push(target.path.clone());
                }
            }
        }
        found
    }

    fn named_in(&self, directory: &str) -> Vec<Found> {
        let Ok(workspace) = Workspace::new(self.tree, "") else { return Vec::new() };
        let mut named = Vec::new();
        for name in KUSTOMIZATION_FILES.into_iter().chain(["Chart.yaml"]) {
            let Ok(Some(content)) = files::read(self.tree, &join(directory, name)) else {
                continue;
            };
            let documents = documents::read(name, &content).unwrap_or_default();
            let values = documents.iter().flat_map(|(_, document)| descendants(document));
            let paths = values
                .filter_map(Json::as_str)
                .filter_map(|text| confine(directory, path_in(text)).ok());
            named.extend(paths.filter_map(|path| workspace.find(&path).ok()?));
        }
        named
    }
}

/// A chart's dependency starts with `file://`, and a generator's file may follow `KEY=`.
fn path_in(text: &str) -> &str {
    text.rsplit('=').next().unwrap_or(text).trim_start_matches("file://")
}
