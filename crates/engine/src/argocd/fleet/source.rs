//! One source of an Application: who renders it, and the variables that Argo CD sends a plugin.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::documents::{self, invalid, items, members, text};
use super::files;
use super::shape::{self, Unknown};
use crate::diagnostics::Result;
use crate::repository::path::{confine, join};
use crate::repository::{Repository, Workspace};

/// A value can repeat a long variable, and a parameter's name is repeated for each of its items.
const MAX_VARIABLE_BYTES: usize = 16 << 20;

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
    pub(super) fn new(fields: Json) -> Self {
        let [repo_url, target_revision, path] =
            ["repoURL", "targetRevision", "path"].map(|key| text(&fields, key).to_owned());
        Self { repo_url, target_revision, path, fields }
    }

    /// Fails, as Argo CD does, if the source has the settings of two renderers.
    pub fn kind(&self) -> Result<SourceKind<'_>> {
        let keys = ["plugin", "helm", "kustomize", "directory"].into_iter();
        Ok(match keys.filter(|key| self.fields.get(key).is_some()).collect::<Vec<_>>()[..] {
            [first, second, ..] => {
                return Err(invalid(format!("a source cannot have both {first} and {second}")));
            }
            _ if !text(&self.fields, "chart").is_empty() => SourceKind::BuiltIn("chart"),
            ["plugin"] => SourceKind::Plugin(
                Some(text(&self.fields, "plugin.name")).filter(|it| !it.is_empty()),
            ),
            [key] => SourceKind::BuiltIn(key),
            [] => SourceKind::Undeclared,
        })
    }

    /// Whether Argo CD would apply the files as they are, if no plugin claims them.
    pub fn is_plain_directory(&self, repository: &dyn Repository) -> Result<bool> {
        let kind = self.kind()?;
        if kind != SourceKind::Undeclared {
            return Ok(kind == SourceKind::BuiltIn("directory"));
        }
        let workspace = Workspace::new(repository, "")?;
        for name in ["Chart.yaml", "kustomization.yaml", "kustomization.yml", "Kustomization"] {
            if workspace.find(&join(&self.path, name))?.is_some_and(|found| !found.is_directory) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The source after its directory's `.argocd-source.yaml` and `.argocd-source-NAME.yaml`.
    /// `app_name` is `ARGOCD_APP_NAME`.
    pub fn with_overrides(mut self, repository: &dyn Repository, app_name: &str) -> Result<Self> {
        let directory = confine("", &self.path).map_err(|error| error.context("the app path"))?;
        for name in [".argocd-source.yaml".into(), format!(".argocd-source-{app_name}.yaml")] {
            let path = join(&directory, &name);
            let Some(content) = files::read(repository, &path)? else { continue };
            let mut patch = documents::first(&path, &content)?;
            if let Some(patch) = patch.as_object_mut() {
                patch.retain(|key, _| {
                    !["repoURL", "targetRevision", "path", "chart"].contains(&&**key)
                });
            }
            if !patch.is_null() {
                merge_patch(&mut self.fields, patch);
            }
            shape::conform(&mut self.fields, "source", "", Unknown::Drop)
                .map_err(|it| it.context(&path))?;
        }
        Ok(self)
    }

    /// What Argo CD would send a plugin. `known` has what no manifest holds, such as `KUBE_VERSION`
    /// and `ARGOCD_APP_REVISION`, and wins over what one does.
    pub fn variables(
        &self,
        application: &Json,
        known: &BTreeMap<String, String>,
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
            .map(|(name, value)| (format!("ARGOCD_APP_{name}"), value.to_owned()))
            .into();
        build.extend(known.clone());

        let Some(plugin) = self.fields.get("plugin") else {
            return Ok(build.into_iter().collect());
        };
        let (mut own, mut room) = (Vec::new(), MAX_VARIABLE_BYTES);
        for entry in items(&plugin["env"]) {
            let name = text(entry, "name");
            let (value, loses_text) = expand(text(entry, "value"), &build, &mut room)?;
            if loses_text {
                warn(format!(
                    "{name}: Argo CD drops a $ and the name after it; write $$, or use a parameter"
                ));
            }
            own.push((format!("ARGOCD_ENV_{name}"), value));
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
    let array = items(&parameter["array"]).iter().zip(0..).map(|(it, at)| (format!("_{at}"), it));
    let variable = move |(suffix, value): (String, &Json)| {
        let name = format!("PARAM_{}{suffix}", text(parameter, "name")).to_uppercase();
        (
            name.replace(|it: char| !it.is_ascii_alphanumeric(), "_"),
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

/// What Argo CD does to a `plugin.env` value: Go's `os.Expand`, with `$$` for `$`. Also says whether
/// a name that is no variable was dropped.
fn expand(
    mut rest: &str,
    build: &BTreeMap<String, String>,
    room: &mut usize,
) -> Result<(String, bool)> {
    let after_last_brace = rest.rsplit('}').next().unwrap_or_default().len();
    let (mut out, mut loses_text) = (String::new(), false);
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let word =
            after.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(after.len());
        let (name, after) = match after.strip_prefix('{') {
            Some(inner) if inner.len() <= after_last_brace => ("", inner),
            Some(inner) => inner.split_once('}').unwrap_or(("", inner)),
            None if after.starts_with(|it: char| it.is_ascii_digit() || "*#$@!?-".contains(it)) => {
                after.split_at(1)
            }
            None if word == 0 => ("$", after),
            None => after.split_at(word),
        };
        match build.get(name) {
            Some(value) => take(room, value.len()).map(|()| out.push_str(value))?,
            None if name == "$" => out.push('$'),
            None => loses_text |= !name.starts_with("KUBE_"),
        }
        rest = after;
    }
    Ok((out + rest, loses_text))
}

#[cfg(test)]
mod tests {
    #[test]
    fn expands_dollars_as_argo_cd_does() {
        let build = [("ARGOCD_APP_NAME".to_owned(), "web".to_owned())].into();
        for (text, expected) in [
            ("pa$word", "pa"),
            ("$2a$10$abc", "a0"),
            ("${X:-d}", ""),
            ("$$x", "$x"),
            ("$ARGOCD_APP_NAME-${ARGOCD_APP_NAME}", "web-web"),
            ("$(x) $", "$(x) $"),
            ("${X}a${b", "ab"),
        ] {
            assert_eq!(super::expand(text, &build, &mut 100).unwrap().0, expected);
        }
    }
}
