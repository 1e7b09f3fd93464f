//! The files that an app's kustomizations and charts name, for an app that cannot be rendered here.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::argocd::fleet::documents::{self, descendants};
use crate::argocd::fleet::files;
use crate::pipeline::native::KUSTOMIZATION_FILES;
use crate::repository::path::{confine, join};
use crate::repository::{Repository, Workspace};

/// The files and directories that `directory` leads to. What cannot be read names nothing.
pub(super) fn referenced_from(tree: &dyn Repository, directory: &str) -> BTreeSet<String> {
    let Ok(workspace) = Workspace::new(tree, "") else { return BTreeSet::new() };
    let (mut found, mut pending) = (BTreeSet::new(), vec![directory.to_owned()]);
    while let Some(directory) = pending.pop() {
        for name in KUSTOMIZATION_FILES.into_iter().chain(["Chart.yaml"]) {
            let Ok(Some(content)) = files::read(tree, &join(&directory, name)) else { continue };
            let documents = documents::read(name, &content).unwrap_or_default();
            let values = documents.iter().flat_map(|(_, document)| descendants(document));
            for path in values
                .filter_map(Json::as_str)
                .filter_map(|text| confine(&directory, path_in(text)).ok())
            {
                if let Ok(Some(target)) = workspace.find(&path)
                    && found.insert(target.path.clone())
                    && target.is_directory
                {
                    pending.push(target.path);
                }
            }
        }
    }
    found
}

/// A chart's dependency starts with `file://`, and a generator's file may follow `KEY=`.
fn path_in(text: &str) -> &str {
    text.rsplit('=').next().unwrap_or(text).trim_start_matches("file://")
}
