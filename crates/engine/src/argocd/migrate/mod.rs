//! Converts the plugins of an old `argocd-cm`, or of argo-helm's values, to definitions.

mod notes;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition;
use crate::diagnostics::{Code, Diagnostic, Result, Severity, refuse};

const KEY: &str = "configManagementPlugins";
/// Where argo-helm's values have the `spec` of each sidecar plugin, by name.
const ARGO_HELM_KEY: &str = "configs.cmp.plugins";

/// The converted plugins, in both forms.
pub struct Migration {
    /// A file for `serve --plugins`.
    pub definitions: String,
    pub chart_values: String,
    /// What the user has to do by hand.
    pub notes: Vec<Diagnostic>,
}

/// An entry of the old list.
#[derive(Deserialize)]
struct Legacy {
    name: String,
    init: Option<Command>,
    generate: Command,
    #[serde(flatten)]
    others: BTreeMap<String, serde::de::IgnoredAny>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Command {
    command: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Definition<'a> {
    api_version: &'static str,
    kind: &'static str,
    metadata: BTreeMap<&'static str, &'a str>,
    spec: &'a Spec,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Spec {
    #[serde(rename_all = "camelCase")]
    Converted {
        #[serde(skip_serializing_if = "Option::is_none")]
        init: Option<Command>,
        generate: Command,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        preserve_file_mode: bool,
    },
    Copied(Value),
}

struct Plugin {
    name: String,
    spec: Spec,
    notes: Vec<String>,
}

impl Migration {
    /// `text` is `argocd-cm`, Helm values or an ArgoCD resource.
    pub fn of(text: &str) -> Result<Self> {
        let plugins = read(text)?;
        let (mut definitions, mut specs, mut notes) = (Vec::new(), BTreeMap::new(), Vec::new());
        for Plugin { name, spec, .. } in &plugins {
            if specs.insert(name, spec).is_some() {
                refuse!(Setting, "there are two plugins named {name}");
            }
        }
        for Plugin { name, spec, notes: own_notes } in &plugins {
            let text = yaml(&Definition {
                api_version: "argoproj.io/v1alpha1",
                kind: "ConfigManagementPlugin",
                metadata: BTreeMap::from([("name", name.as_str())]),
                spec,
            })?;
            let problems = definition::parse("", &text).problems;
            if let Some(error) = problems.iter().find(|problem| problem.is_error()) {
                refuse!(Setting, "the plugin {name} makes no valid definition: {}", error.message);
            }
            let texts = own_notes.iter().chain(problems.iter().map(|problem| &problem.message));
            let replaces_ytt = (name == "ytt")
                .then_some("this definition takes the place of the bundled ytt plugin");
            let texts = texts.map(String::as_str).chain(replaces_ytt);
            notes.extend(
                texts.map(|text| invalid(text).context(name).with_severity(Severity::Note)),
            );
            definitions.push(text);
        }
        let chart_values = yaml(&BTreeMap::from([("plugins", specs)]))?;
        Ok(Self { definitions: definitions.join("---\n"), chart_values, notes })
    }
}

fn invalid(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(Code::Setting, message)
}

fn read(text: &str) -> Result<Vec<Plugin>> {
    // A snippet of argocd-cm could show a credential.
    let options = || serde_saphyr::options! { with_snippet: false };
    let documents: Vec<Value> =
        serde_saphyr::from_str_multiple_with_options(text, options()).map_err(invalid)?;
    let mut plugins = Vec::new();
    for list in documents.iter().flat_map(|document| find(document, KEY)) {
        let text = list.as_str().map_or_else(|| list.to_string(), str::to_owned);
        let entries: Option<Vec<Legacy>> = serde_saphyr::from_str_with_options(&text, options())
            .map_err(|error| invalid(format!("in {KEY}: {error}")))?;
        plugins.extend(entries.into_iter().flatten().map(Legacy::into_plugin));
    }
    for specs in documents.iter().flat_map(|document| find(document, ARGO_HELM_KEY)) {
        if !specs.is_object() && !specs.is_null() {
            refuse!(Setting, "{ARGO_HELM_KEY} must be a map");
        }
        plugins.extend(specs.as_object().into_iter().flatten().map(|(name, spec)| Plugin {
            name: name.clone(),
            spec: Spec::Copied(spec.clone()),
            notes: vec![notes::REMOVE_OLD_SIDECAR.into()],
        }));
    }
    if plugins.is_empty() {
        refuse!(Setting, "there is no plugin under a key {KEY} or {ARGO_HELM_KEY}");
    }
    Ok(plugins)
}

/// The values at a dotted `key`, at any depth, since each installer nests it differently.
fn find<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    match (key.split('.').try_fold(value, Value::get), value) {
        (Some(found), _) => vec![found],
        (None, Value::Object(map)) => map.values().flat_map(|value| find(value, key)).collect(),
        (None, Value::Array(items)) => items.iter().flat_map(|item| find(item, key)).collect(),
        _ => Vec::new(),
    }
}

fn yaml(value: &impl Serialize) -> Result<String> {
    // Folding a long command over several lines would make it hard to compare with the old one.
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: 1 << 20, min_fold_chars: 1 << 20 };
    serde_saphyr::to_string_with_options(value, options).map_err(invalid)
}

impl Legacy {
    fn into_plugin(self) -> Plugin {
        let (notes, preserve_file_mode) =
            (notes::upgrade_steps(&self), notes::runs_repository_file(&self.script()));
        let Self { name, init, generate, .. } = self;
        Plugin { name, spec: Spec::Converted { init, generate, preserve_file_mode }, notes }
    }

    /// Every word of the commands, one on each line.
    fn script(&self) -> String {
        let commands = self.init.iter().chain([&self.generate]);
        commands
            .flat_map(|Command { command, args }| command.iter().chain(args))
            .cloned()
            .collect::<Vec<_>>()
            .join("\n")
    }
}
