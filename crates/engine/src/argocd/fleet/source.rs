//! One source of an Application: who renders it, and the variables that Argo CD sends a plugin.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::documents::{self, invalid, items, members, text};
use super::files;
use super::shape::{self, Unknown};
use crate::diagnostics::{Result, refuse};
use crate::pipeline::native::expand_variables;
use crate::repository::Repository;
use crate::repository::path::{confine, join};

/// A value can repeat a long variable, and a parameter's name is repeated for each of its items.
const MAX_VARIABLE_BYTES: usize = 16 << 20;

const TOOL_BLOCKS: [&str; 3] = ["helm", "kustomize", "directory"];
/// With nothing else in a `kustomize` block, the controller takes it for empty.
const MODIFIERS: [&str; 5] = [
    "commonAnnotationsEnvsubst",
    "forceCommonAnnotations",
    "forceCommonLabels",
    "labelIncludeTemplates",
    "labelWithoutSelector",
];

/// Where an Application's manifests come from, and its settings for rendering them.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub repo_url: String,
    pub target_revision: String,
    /// Relative to the repository's root, as the manifest has it.
    pub path: String,
    pub(super) fields: Json,
}

/// What a source says of who renders it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind<'a> {
    /// A plugin. Without a name, discovery picks it.
    Plugin(Option<&'a str>),
    /// Argo CD itself. This is the field that says so: `chart`, `helm`, `kustomize` or `directory`.
    BuiltIn(&'static str),
    /// A plugin whose discovery rule matches, or else Argo CD itself.
    Undeclared,
}

impl Source {
    pub(super) fn new(mut fields: Json) -> Self {
        // The controller drops these blocks if they say nothing, so they choose no renderer.
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|key, block| !TOOL_BLOCKS.contains(&&**key) || !is_empty_block(block));
        }
        let [repo_url, target_revision, path] =
            ["repoURL", "targetRevision", "path"].map(|key| text(&fields, key).to_owned());
        Self { repo_url, target_revision, path, fields }
    }

    /// Its `helm`, `kustomize` or `directory`. Null if it has none.
    pub fn block(&self, key: &str) -> &Json {
        &self.fields[key]
    }

    /// Otherwise it is there only for its `ref`.
    pub(super) fn gives_manifests(&self) -> bool {
        !self.path.is_empty() || !text(&self.fields, "chart").is_empty() || self.is_oci_artifact()
    }

    /// Its URL names the artifact itself, so Argo CD ignores its `chart`.
    pub fn is_oci_artifact(&self) -> bool {
        self.repo_url.starts_with("oci://")
    }

    /// The repository's URL and the name of its chart, unless the source is in Git or an artifact.
    pub fn remote_chart(&self) -> Result<Option<(&str, &str)>> {
        let chart = text(&self.fields, "chart");
        if chart.is_empty() || self.is_oci_artifact() {
            return Ok(None);
        }
        self.kind()?;
        if let Some(key) =
            ["plugin", "kustomize", "directory"].iter().find(|key| !self.block(key).is_null())
        {
            refuse!(
                NotAtHand,
                "it has {key}, which is rendered here only from Git or an oci:// URL"
            );
        }
        Ok(Some((&self.repo_url, chart)))
    }

    /// Fails, as Argo CD does, if the source has the settings of two renderers.
    pub fn kind(&self) -> Result<SourceKind<'_>> {
        let keys = ["plugin", "helm", "kustomize", "directory"].into_iter();
        Ok(match keys.filter(|key| self.fields.get(key).is_some()).collect::<Vec<_>>()[..] {
            [first, second, ..] => {
                return Err(invalid(format!("a source cannot have both {first} and {second}")));
            }
            _ if !text(&self.fields, "chart").is_empty() && !self.is_oci_artifact() => {
                SourceKind::BuiltIn("chart")
            }
            ["plugin"] => SourceKind::Plugin(
                Some(text(&self.fields, "plugin.name")).filter(|name| !name.is_empty()),
            ),
            [key] => SourceKind::BuiltIn(key),
            [] => SourceKind::Undeclared,
        })
    }

    /// The source after its directory's `.argocd-source.yaml` and `.argocd-source-NAME.yaml`.
    /// `app_name` is `ARGOCD_APP_NAME`.
    pub fn with_overrides(mut self, repository: &dyn Repository, app_name: &str) -> Result<Self> {
        let directory = confine("", &self.path).map_err(|error| error.context("the app path"))?;
        for name in [".argocd-source.yaml", &[".argocd-source-", app_name, ".yaml"].concat()] {
            let path = join(&directory, name);
            let Some(content) = files::read(repository, &path)? else { continue };
            let mut patch = documents::first(&path, &content)?;
            if let Some(patch) = patch.as_object_mut() {
                patch.retain(|key, _| {
                    !["repoURL", "targetRevision", "path", "chart"].contains(&&**key)
                });
            }
            let mut merged = self.fields.clone();
            if !patch.is_null() {
                merge_patch(&mut merged, patch);
            }
            shape::conform(&mut merged, "source", "", Unknown::Drop)
                .map_err(|error| error.context(&path))?;
            decode_over(&mut self.fields, merged);
        }
        Ok(self)
    }

    /// What Argo CD would send a plugin. `known` has what no manifest holds, such as `KUBE_VERSION`
    /// and `ARGOCD_APP_REVISION`, and wins over what one does.
    pub fn variables(
        &self,
        application: &Json,
        known: BTreeMap<String, String>,
        warn: &mut dyn FnMut(String),
    ) -> Result<Vec<(String, String)>> {
        let revision = known.get("ARGOCD_APP_REVISION").map_or("", String::as_str);
        let short = |length| &revision[..revision.floor_char_boundary(length)];
        let from_manifest = [
            ("NAME", text(application, "metadata.name")),
            ("NAMESPACE", text(application, "spec.destination.namespace")),
            ("PROJECT_NAME", text(application, "spec.project")),
            ("REVISION", revision),
            ("REVISION_SHORT", short(7)),
            ("REVISION_SHORT_8", short(8)),
            ("SOURCE_REPO_URL", &self.repo_url),
            ("SOURCE_PATH", text(&self.fields, "path")),
            ("SOURCE_TARGET_REVISION", &self.target_revision),
        ];
        let mut build: BTreeMap<_, _> = from_manifest
            .map(|(name, value)| (["ARGOCD_APP_", name].concat(), value.to_owned()))
            .into();
        build.extend(known);

        let Some(plugin) = self.fields.get("plugin") else {
            return Ok(build.into_iter().collect());
        };
        let (mut own, mut room) = (Vec::new(), MAX_VARIABLE_BYTES);
        for entry in items(&plugin["env"]) {
            let name = text(entry, "name");
            let mut loses_text = false;
            let value = expand_variables(text(entry, "value"), |variable| {
                let value = build.get(variable).map(String::as_str);
                loses_text |= value.is_none() && !variable.starts_with("KUBE_");
                take(&mut room, value.map_or(0, str::len)).map(|()| value.unwrap_or_default())
            })?;
            if loses_text {
                warn(format!(
                    "{name}: Argo CD drops a $ and the name after it; write $$, or use a parameter"
                ));
            }
            own.push((["ARGOCD_ENV_", name].concat(), value));
        }
        own.push(("ARGOCD_APP_PARAMETERS".into(), plugin["parameters"].to_string()));
        for (name, value) in items(&plugin["parameters"]).iter().flat_map(parameter_variables) {
            take(&mut room, name.len())?;
            own.push((name, value));
        }
        Ok(build.into_iter().chain(own).collect())
    }
}

fn take(room: &mut usize, bytes: usize) -> Result<()> {
    let too_large = || {
        invalid(format!(
            "plugin.env and plugin.parameters expand by more than {} MiB",
            MAX_VARIABLE_BYTES >> 20
        ))
    };
    *room = room.checked_sub(bytes).ok_or_else(too_large)?;
    Ok(())
}

/// `PARAM_NAME`, `PARAM_NAME_KEY` and `PARAM_NAME_0`, which stock plugins' commands read.
fn parameter_variables(parameter: &Json) -> impl Iterator<Item = (String, String)> {
    let string = parameter.get("string").map(|value| (String::new(), value));
    let map = members(&parameter["map"]).map(|(key, value)| (format!("_{key}"), value));
    let array =
        items(&parameter["array"]).iter().zip(0..).map(|(item, at)| (format!("_{at}"), item));
    let variable = move |(suffix, value): (String, &Json)| {
        let name = format!("PARAM_{}{suffix}", text(parameter, "name")).to_uppercase();
        (
            name.replace(|char: char| !char.is_ascii_alphanumeric(), "_"),
            value.as_str().unwrap_or_default().to_owned(),
        )
    };
    string.into_iter().chain(map).chain(array).map(variable)
}

/// A JSON merge patch: maps are merged, a null deletes, and anything else replaces.
pub(super) fn merge_patch(target: &mut Json, patch: Json) {
    let Json::Object(patch) = patch else { return *target = patch };
    let mut merged = if let Json::Object(old) = target.take() { old } else { Default::default() };
    for (key, value) in patch {
        match value {
            Json::Null => _ = merged.remove(&key),
            value => merge_patch(merged.entry(key).or_insert(Json::Null), value),
        }
    }
    *target = merged.into();
}

/// The repo-server decodes a patched source into the structure that holds the old one. So a field
/// that the patch deletes stays, and an item of a list inherits from the one that had its place.
fn decode_over(old: &mut Json, new: Json) {
    match (old, new) {
        (Json::Object(old), Json::Object(new)) => {
            for (key, value) in new {
                let is_opaque = key == "valuesObject";
                let field = old.entry(key).or_insert(Json::Null);
                if is_opaque { *field = value } else { decode_over(field, value) }
            }
        }
        (Json::Array(old), Json::Array(new)) => {
            old.resize(new.len(), Json::Null);
            old.iter_mut().zip(new).for_each(|(old, new)| decode_over(old, new));
        }
        (old, new) => *old = new,
    }
}

fn is_empty_block(block: &Json) -> bool {
    members(block).all(|(key, value)| match value {
        _ if MODIFIERS.contains(&&**key) => true,
        Json::Object(map) => {
            key != "valuesObject" && (map.is_empty() || key == "jsonnet" && is_empty_block(value))
        }
        Json::Array(list) => list.is_empty(),
        _ => value == false || value == "",
    })
}
