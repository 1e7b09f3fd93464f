//! The app that a request names.

use std::sync::Arc;

use crate::Failure;
use crate::api::EnvEntry;
use crate::failure::Cause;
use crate::tree::{Lookup, NodeId, ROOT, Tree};

/// A directory that exists in a verified repository, and Argo CD's variables for it.
pub(crate) struct App {
    pub tree: Arc<dyn Tree>,
    pub path: String,
    pub directory: NodeId,
    pub env: Vec<EnvEntry>,
}

impl App {
    /// Blocks if the tree does I/O.
    pub fn new(tree: Arc<dyn Tree>, path: String, env: Vec<EnvEntry>) -> Result<Self, Failure> {
        let problem = match tree.resolve(ROOT, path.as_bytes())? {
            Lookup::Directory(directory) => return Ok(Self { tree, path, directory, env }),
            Lookup::File(_) => "is not a directory",
            Lookup::Missing => "does not exist in the repository",
            Lookup::Outside => "leads outside the repository",
        };
        Err(Failure::public(Cause::Path, format!("the app path '{path}' {problem}")))
    }

    pub fn repository_url(&self) -> &str {
        variable(&self.env, "ARGOCD_APP_SOURCE_REPO_URL")
    }
}

/// The last value of `name`, or the empty string.
pub(crate) fn variable<'a>(env: &'a [EnvEntry], name: &str) -> &'a str {
    env.iter().rfind(|entry| entry.name == name).map_or("", |entry| &entry.value)
}
