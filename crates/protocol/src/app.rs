//! The app that a request names.

use std::sync::Arc;

use crate::api::EnvEntry;
use crate::definition::parameters_from_json;
use crate::failure::Cause;
use crate::tree::{Lookup, NodeId, ROOT, Tree};
use crate::{Failure, Parameter};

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

    /// What the Application sets `name` to, if that is not empty: as a parameter in lower case with
    /// dashes, or else in `plugin.env`.
    pub fn setting(&self, name: &str) -> Result<Option<Parameter>, Failure> {
        let parameters = match variable(&self.env, "ARGOCD_APP_PARAMETERS").trim() {
            "" => Vec::new(),
            json => parameters_from_json(json.as_bytes()).map_err(|error| {
                Failure::new("setting", format!("cannot read ARGOCD_APP_PARAMETERS: {error}"))
            })?,
        };
        let as_parameter = name.to_lowercase().replace('_', "-");
        let string = variable(&self.env, &format!("ARGOCD_ENV_{name}")).to_owned();
        let named = parameters.into_iter().rev().filter(|given| given.name == as_parameter);
        Ok(named.chain([Parameter { string, ..Parameter::default() }]).find(|given| {
            !(given.string.is_empty() && given.array.is_empty() && given.map.is_empty())
        }))
    }

    pub fn repository_url(&self) -> &str {
        variable(&self.env, "ARGOCD_APP_SOURCE_REPO_URL")
    }
}

/// The last value of `name`, or the empty string.
pub(crate) fn variable<'a>(env: &'a [EnvEntry], name: &str) -> &'a str {
    env.iter().rfind(|entry| entry.name == name).map_or("", |entry| &entry.value)
}
