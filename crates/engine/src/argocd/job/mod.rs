//! One render of one source: what a worker is asked for, and what it sends back.

mod inputs;
mod render;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::inputs::Inputs;
pub use self::render::{Executor, Rendered, RequestBuilder, Wants};
use super::definition::{Command, Definition, Generator};
use crate::pipeline::native::NativeSource;

/// All of a render but its files. Two equal jobs give the same result from the same files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Job {
    pub source: JobSource,
    /// The app directory, relative to the root of the job's own tree.
    pub path: String,
    /// The variables that Argo CD would send.
    pub env: Vec<(String, String)>,
}

/// What makes a job's manifests.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum JobSource {
    /// A plugin with `spec.steps`.
    Steps { steps: String, file: String, declared_parameters: Vec<String> },
    /// A stock plugin. The caller runs its commands, and a worker only splits what they print.
    Commands { init: Option<Command>, generate: Command, preserve_file_mode: bool },
    /// One of Argo CD's own sources. Its variables are put in already, so that apps with the same
    /// inputs are one job.
    Native {
        source: NativeSource,
        /// The named trees that are not to be had, each with the reason.
        missing_trees: BTreeMap<String, String>,
    },
}

/// Something for each repository that a job reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trees<T> {
    /// The one that holds the job's path.
    pub own: T,
    /// The others, by the `ref` of their sources or the URL of a remote base.
    pub named: BTreeMap<String, T>,
}

impl JobSource {
    pub fn of_plugin(plugin: &Definition) -> Self {
        match plugin.generator.clone() {
            Generator::Steps(steps) => Self::Steps {
                steps,
                file: plugin.file.clone(),
                declared_parameters: plugin.declared_parameters(),
            },
            Generator::Commands { init, generate } => {
                Self::Commands { init, generate, preserve_file_mode: plugin.preserve_file_mode }
            }
        }
    }
}

impl<T> Trees<T> {
    pub fn only(own: T) -> Self {
        Self { own, named: BTreeMap::new() }
    }

    pub fn map<'a, U>(&'a self, mut convert: impl FnMut(&'a T) -> U) -> Trees<U> {
        let own = convert(&self.own);
        let named = self.named.iter().map(|(name, tree)| (name.clone(), convert(tree)));
        Trees { own, named: named.collect() }
    }

    /// The own tree first, and the others by name.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.own].into_iter().chain(self.named.values())
    }
}
