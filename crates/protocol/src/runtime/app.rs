//! The app that a request names.

use std::collections::BTreeMap;
use std::sync::Arc;

use ytt_cmp_engine::argocd::definition::{Parameter, parameters_from_json};
use ytt_cmp_engine::argocd::job::Trees;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result};
use ytt_cmp_engine::repository::tree::{Lookup, NodeId, ROOT, Tree};

use crate::runtime::messages::EnvEntry;

/// A directory that exists in a verified repository, and Argo CD's variables for it.
pub(crate) struct App {
    pub tree: Arc<dyn Tree>,
    /// The other repositories that a source reads, by their `ref`.
    pub named_trees: BTreeMap<String, Arc<dyn Tree>>,
    pub path: String,
    pub directory: NodeId,
    pub env: Vec<EnvEntry>,
}

impl App {
    /// Blocks if the tree does I/O.
    pub fn new(tree: Arc<dyn Tree>, path: String, env: Vec<EnvEntry>) -> Result<Self> {
        let problem = match tree.resolve(ROOT, path.as_bytes())? {
            Lookup::Directory(directory) => {
                return Ok(Self { tree, named_trees: BTreeMap::new(), path, directory, env });
            }
            Lookup::File(_) => "is not a directory",
            Lookup::Missing => "does not exist in the repository",
            Lookup::Outside => "leads outside the repository",
        };
        Err(Diagnostic::public(Code::Path, format!("the app path '{path}' {problem}")))
    }

    /// What the Application sets `name` to, if that is not empty: as a parameter in lower case with
    /// dashes, or else in `plugin.env`.
    pub fn setting(&self, name: &str) -> Result<Option<Parameter>> {
        let parameters = match variable(&self.env, "ARGOCD_APP_PARAMETERS").trim() {
            "" => Vec::new(),
            json => parameters_from_json(json.as_bytes()).map_err(|error| {
                Diagnostic::new(
                    Code::Setting,
                    format!("cannot read ARGOCD_APP_PARAMETERS: {error}"),
                )
            })?,
        };
        let as_parameter = name.to_lowercase().replace('_', "-");
        let string = variable(&self.env, &format!("ARGOCD_ENV_{name}")).to_owned();
        let named = parameters.into_iter().rev().filter(|given| given.name == as_parameter);
        Ok(named.chain([Parameter { string, ..Parameter::default() }]).find(|given| {
            !(given.string.is_empty() && given.array.is_empty() && given.map.is_empty())
        }))
    }

    pub fn trees(&self) -> Trees<Arc<dyn Tree>> {
        Trees { own: self.tree.clone(), named: self.named_trees.clone() }
    }

    pub fn repository_url(&self) -> &str {
        variable(&self.env, "ARGOCD_APP_SOURCE_REPO_URL")
    }
}

/// The last value of `name`, or the empty string.
pub(crate) fn variable<'a>(env: &'a [EnvEntry], name: &str) -> &'a str {
    env.iter().rfind(|entry| entry.name == name).map_or("", |entry| &entry.value)
}
