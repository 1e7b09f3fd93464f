//! Plugin definitions: Argo CD's `ConfigManagementPlugin`, with `spec.steps` as an addition.

mod catalog;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod node;
mod pattern;
mod read;
pub mod script;
mod selection;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::diagnostics::Diagnostic;

pub use catalog::Catalog;
pub use pattern::Pattern;
pub use pattern::Rest;
pub use read::parameters_from_json;
pub use selection::{ALWAYS_ENABLED, PluginSelection, bundled, of_flag, pick, unknown};

/// One plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// `metadata.name`. Applications use [`Self::full_name`].
    pub name: String,
    pub version: String,
    /// The file that it was read from.
    pub file: String,
    pub generator: Generator,
    pub discovery: Option<Discovery>,
    /// `spec.discover.env`: an app that sets any of these is claimed, whatever its files.
    pub discovery_env: Vec<String>,
    pub static_parameters: Vec<Parameter>,
    pub dynamic_parameters: Option<Command>,
    pub preserve_file_mode: bool,
    pub provide_git_creds: bool,
}

/// How a plugin makes manifests.
#[derive(Clone, Debug, PartialEq)]
pub enum Generator {
    /// `spec.steps`, unchecked, as JSON that keeps the file's key order and line numbers.
    Steps(String),
    /// Argo CD's `spec.init` and `spec.generate`.
    Commands { init: Option<Command>, generate: Command },
}

/// How a plugin claims apps that do not name it.
#[derive(Clone, Debug, PartialEq)]
pub enum Discovery {
    FileName(Pattern),
    Glob(Pattern),
    Command(Command),
}

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Command {
    pub program: String,
    pub args: Vec<String>,
}

/// A parameter that Argo CD's UI offers, with the fields of its `ParameterAnnouncement`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub title: String,
    pub tooltip: String,
    pub required: bool,
    pub item_type: String,
    pub collection_type: String,
    pub string: String,
    pub array: Vec<String>,
    pub map: BTreeMap<String, String>,
}

/// Whether a plugin claims an app.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub matches: bool,
    pub reason: String,
}

impl Verdict {
    pub fn no_rule() -> Self {
        Self { matches: false, reason: "it has no discovery rule, so an app must name it".into() }
    }
}

/// What a file holds.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    /// The definitions that have no error.
    pub definitions: Vec<Definition>,
    pub problems: Vec<Diagnostic>,
}

/// Reads the YAML documents in `text`: definitions, or ConfigMaps whose keys hold them.
/// There is an error among the problems if it holds none.
pub fn parse(file: &str, text: &str) -> Parsed {
    read::file(file, text)
}

impl Definition {
    /// The names under `parameters.static`.
    pub fn declared_parameters(&self) -> Vec<String> {
        self.static_parameters.iter().map(|parameter| parameter.name.clone()).collect()
    }

    /// The name that Applications use, and that of the socket without `.sock`.
    pub fn full_name(&self) -> String {
        match self.version.as_str() {
            "" => self.name.clone(),
            version => format!("{}-{version}", self.name),
        }
    }

    /// Every command that the plugin may run, with its key in `spec`.
    pub fn commands(&self) -> impl Iterator<Item = (&'static str, &Command)> {
        let (init, generate) = match &self.generator {
            Generator::Commands { init, generate } => (init.as_ref(), Some(generate)),
            Generator::Steps(_) => (None, None),
        };
        let find = match &self.discovery {
            Some(Discovery::Command(command)) => Some(command),
            _ => None,
        };
        let dynamic = self.dynamic_parameters.as_ref();
        [
            ("init", init),
            ("generate", generate),
            ("discover.find", find),
            ("parameters.dynamic", dynamic),
        ]
        .into_iter()
        .filter_map(|(key, command)| Some((key, command?)))
    }

    /// The discovery rules in words, if there are any.
    pub fn discovery_text(&self) -> Option<String> {
        let env = self.discovery_env.iter().map(|name| format!("env {name}"));
        let rules: Vec<_> = self.discovery.iter().map(Discovery::to_string).chain(env).collect();
        (!rules.is_empty()).then(|| rules.join(" or "))
    }

    /// `spec.steps`, unless the plugin runs commands.
    pub fn steps(&self) -> Option<&str> {
        match &self.generator {
            Generator::Steps(steps) => Some(steps),
            Generator::Commands { .. } => None,
        }
    }
}

impl fmt::Display for Discovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FileName(pattern) => write!(f, "fileName {pattern}"),
            Self::Glob(pattern) => write!(f, "find.glob {pattern}"),
            Self::Command(command) => write!(f, "find.command {}", command.program),
        }
    }
}
