//! The list of steps, and one module for each kind.

pub(super) mod envsubst;
mod fields;
mod helm;
mod kustomize;
pub(super) mod vault;
pub(super) mod ytt;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;

use self::fields::Fields;
use super::error::Result;
use super::run::Run;
use super::stream::{Stream, sources_of};
use super::workspace::{is_yaml, join};
use super::{Cause, Config, Error};
use crate::source::Source;
use crate::yaml::{self, Item, ParseOptions, Value};
use crate::ytt::Error as YamlError;

const KINDS: [&str; 5] = ["ytt", "helm", "kustomize", "envsubst", "vault"];

/// A checked list of steps. The default is one `ytt` step.
#[derive(Clone, Debug)]
pub struct Steps(Arc<[Step]>);

#[derive(Debug)]
pub(super) struct Step {
    pub action: Action,
    pub save_as: Option<String>,
}

#[derive(Debug)]
pub(super) enum Action {
    Ytt(ytt::Ytt),
    Helm(helm::Helm),
    Kustomize(kustomize::Kustomize),
    Envsubst(envsubst::Envsubst),
    Vault(vault::Vault),
}

impl Default for Steps {
    fn default() -> Self {
        Self(Arc::new([Step { action: Action::Ytt(ytt::Ytt::default()), save_as: None }]))
    }
}

impl Steps {
    /// Reads YAML or JSON: a list of steps, or a map with the key `steps`. Errors call it `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Self::read(name, Bytes::copy_from_slice(text.as_bytes())).map_err(Error::shortened)
    }

    pub(super) fn read(name: &str, text: Bytes) -> Result<Self> {
        let source = Source::new(name, text);
        read_steps(&source).map(|steps| Self(steps.into())).map_err(|error| {
            Error::from(error.at(source.pos(1)).located(&sources_of(&source)))
                .because(Cause::Setting)
        })
    }

    /// The programs that these steps run.
    pub fn programs(&self, config: &Config) -> Vec<PathBuf> {
        let needs = |step: &Step| match &step.action {
            Action::Helm(_) => [Some(&config.helm_binary), None],
            Action::Kustomize(step) => {
                [Some(&config.kustomize_binary), step.enable_helm.then_some(&config.helm_binary)]
            }
            _ => [None, None],
        };
        let programs: BTreeSet<_> = self.iter().flat_map(needs).flatten().collect();
        programs.into_iter().cloned().collect()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Step> {
        self.0.iter()
    }
}

fn read_steps(source: &Source) -> Result<Vec<Step>, YamlError> {
    // Far more than any list of steps needs, and little enough for any thread's stack.
    let options = ParseOptions { nesting: 64, alias_nodes: 100_000, ..ParseOptions::default() };
    let documents = yaml::parse(source, options)?.documents;
    let mut documents = documents.iter().filter(|document| !document.is_empty_document());
    let none =
        || YamlError::new("there are no steps").hint("write, for example, `steps: [ytt: {}]`");
    let mut list = documents.next().ok_or_else(none)?;
    if let Some(second) = documents.next() {
        return Err(YamlError::new("the steps must be in one document").at(second.pos));
    }
    if matches!(list.value, Value::Map(_)) {
        list = Fields::of(list, "the top level", &["steps"])?.item("steps").ok_or_else(none)?;
    }
    match &list.value {
        Value::Array(items) if items.is_empty() => Err(none().at(list.pos)),
        Value::Array(items) => items.iter().map(read_step).collect(),
        _ => {
            Err(fields::mistyped(list, "steps", "a list").hint("write, for example, `[helm, ytt]`"))
        }
    }
}

fn read_step(item: &Item) -> Result<Step, YamlError> {
    let keys = [&KINDS[..], &["saveAs"]].concat();
    // `- helm` is short for `- helm: {}`.
    let mut item = item.clone();
    if let Value::Str(_) = item.value {
        item.value = Value::map(vec![Item::keyed(item.value, Value::Null, item.pos)]);
    }
    let fields = Fields::of(&item, "a step", &keys)?;
    let is_kind = |it: &&Item| it.key.as_str() != Some("saveAs");
    let [body] = item.value.items().iter().filter(is_kind).collect::<Vec<_>>()[..] else {
        let message = format!("a step must have exactly one of {}", KINDS.join(", "));
        return Err(YamlError::new(message).hint("start each step with `-`").at(item.pos));
    };
    let action = match body.key.as_str() {
        Some("ytt") => Action::Ytt(ytt::Ytt::read(body)?),
        Some("helm") => Action::Helm(helm::Helm::read(body)?),
        Some("kustomize") => Action::Kustomize(kustomize::Kustomize::read(body)?),
        Some("envsubst") => Action::Envsubst(envsubst::Envsubst::read(body)?),
        _ => Action::Vault(vault::Vault::read(body)?),
    };
    let save_as = fields.string("saveAs")?;
    let rewrites_files = match &action {
        Action::Envsubst(envsubst::Envsubst { files, .. })
        | Action::Vault(vault::Vault { files }) => !files.is_empty(),
        _ => false,
    };
    if save_as.is_some() && rewrites_files {
        let message = "a step that rewrites its files has no output for saveAs";
        return Err(YamlError::new(message).at(item.pos));
    }
    Ok(Step { action, save_as })
}

impl Action {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Ytt(_) => "ytt",
            Self::Helm(_) => "helm",
            Self::Kustomize(_) => "kustomize",
            Self::Envsubst(_) => "envsubst",
            Self::Vault(_) => "vault",
        }
    }

    /// The step's output, given the stream so far.
    pub fn run(&self, run: &mut Run<'_>, stream: &Stream) -> Result<Stream> {
        match self {
            Self::Ytt(step) => step.run(run, stream),
            Self::Helm(step) => step.run(run),
            Self::Kustomize(step) => step.run(run, stream),
            Self::Envsubst(step) => step.run(run, stream),
            Self::Vault(step) => step.run(run, stream),
        }
    }
}

/// The names and resolved paths of the files that `envsubst` or `vault` is to rewrite, each once.
/// A directory stands for the YAML files below it.
fn files_to_rewrite(names: &[String], run: &Run<'_>) -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for name in names {
        let found = run.workspace.require(name).map_err(|error| error.context("files"))?;
        if found.is_directory {
            let below = run.workspace.walk(&found.path, &|_, _| true)?.into_iter();
            let below = below.filter(|file| is_yaml(&file.name));
            files.extend(below.map(|it| (join(name.trim_end_matches('/'), &it.name), it.path)));
        } else {
            files.push((name.clone(), found.path));
        }
    }
    let mut seen = BTreeSet::new();
    files.retain(|(_, path)| seen.insert(path.clone()));
    Ok(files)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_json_schema_has_every_key() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ytt-cmp.schema.json");
        let schema: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let keys = [ytt::KEYS, helm::KEYS, kustomize::KEYS, envsubst::KEYS, vault::KEYS];
        for (kind, keys) in KINDS.into_iter().zip(keys) {
            let mut keys = keys.to_vec();
            keys.sort_unstable();
            let properties = schema["definitions"][kind]["properties"].as_object().unwrap();
            assert_eq!(properties.keys().collect::<Vec<_>>(), keys, "{kind}");
        }
    }
}
