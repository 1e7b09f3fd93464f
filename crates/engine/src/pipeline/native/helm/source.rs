//! The `helm` block of a source, turned into Helm's flags and the files to read.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::native::BuildEnvironment;

/// All that the result of a Helm source depends on, beside files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HelmSource {
    pub(super) chart: ChartPlace,
    /// Each is one argument. None names a file.
    pub(super) flags: Vec<String>,
    pub(super) value_files: Vec<FilePlace>,
    pub(super) ignores_missing_value_files: bool,
    /// `valuesObject`, or else `values`.
    pub(super) values: String,
    pub(super) file_parameters: Vec<(String, FilePlace)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ChartPlace {
    /// The source's path in its Git repository.
    AppDirectory,
    /// A chart repository or an OCI registry. `version` may be a range.
    Repository { url: String, name: String, version: String },
    /// With the reason. The values files of other sources are still read.
    NotAtHand(String),
}

/// The tree in which a `$ref` finds its files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RefTarget {
    Own,
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum FilePlace {
    /// Relative to the chart, or with a leading `/` to the tree's root.
    Path(RefTarget, String),
    /// A URL of this scheme. The rest is left out, since it may hold a token.
    Url(String),
}

impl HelmSource {
    /// The `ref` of each source that `block` names, without the `$`.
    pub fn references(block: &Json) -> impl Iterator<Item = &str> {
        let files = items(block, "valueFiles").filter_map(Json::as_str);
        let parameters = items(block, "fileParameters").map(|entry| text(entry, "path"));
        files.chain(parameters).filter_map(|path| Some(reference(path)?.0))
    }

    /// `block` is the source's `helm`. A `$name` that is not among `references` is a variable.
    pub fn new(
        block: &Json,
        chart: ChartPlace,
        references: &BTreeMap<String, RefTarget>,
        environment: &BuildEnvironment<'_>,
    ) -> Result<Self> {
        if !matches!(text(block, "version"), "" | "v3") {
            refuse!(Setting, "helm.version is {}, and Argo CD has only v3", block["version"]);
        }
        let place = |path: &str| {
            let found =
                reference(path).and_then(|(name, rest)| Some((references.get(name)?, rest)));
            match found {
                Some((tree, rest)) => {
                    Ok(FilePlace::Path(tree.clone(), format!("/{}", environment.expand(rest)?)))
                }
                None => FilePlace::of(environment.expand(path)?, environment.values_file_schemes),
            }
        };
        let value_files = items(block, "valueFiles").filter_map(Json::as_str).map(place);
        let mut file_parameters = IndexMap::new();
        for entry in items(block, "fileParameters") {
            let key = checked_key(text(entry, "name"))?;
            file_parameters.insert(key.to_owned(), place(text(entry, "path"))?);
        }
        Ok(Self {
            chart,
            flags: flags(block, environment)?,
            value_files: value_files.collect::<Result<_>>()?,
            ignores_missing_value_files: block["ignoreMissingValueFiles"] == true,
            values: match &block["valuesObject"] {
                Json::Null => text(block, "values").to_owned(),
                // Argo CD too reads the JSON as YAML, with these two escaped as Go does.
                object => {
                    object.to_string().replace('\u{2028}', r"\u2028").replace('\u{2029}', r"\u2029")
                }
            },
            file_parameters: file_parameters.into_iter().collect(),
        })
    }
}

impl FilePlace {
    fn of(path: String, allowed_schemes: &[String]) -> Result<Self> {
        let is_scheme = |scheme: &&str| {
            scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme.chars().all(|next| next.is_ascii_alphanumeric() || "+-.".contains(next))
        };
        let Some(scheme) = path.split_once(':').map(|(start, _)| start).filter(is_scheme) else {
            return Ok(Self::Path(RefTarget::Own, path));
        };
        if !allowed_schemes.iter().any(|allowed| allowed.eq_ignore_ascii_case(scheme)) {
            let message = format!("Argo CD does not allow the scheme {scheme}: for a values file");
            return Err(Diagnostic::new(Code::Setting, message)
                .hint("if argocd-cm has it in helm.valuesFileSchemes, add --argocd-cm FILE"));
        }
        Ok(Self::Url(scheme.to_owned()))
    }
}

fn flags(block: &Json, environment: &BuildEnvironment<'_>) -> Result<Vec<String>> {
    let own = |key| Some(text(block, key)).filter(|value| !value.is_empty());
    // An Application outside Argo CD's own namespace is called `namespace_name`.
    let app = environment.variable("ARGOCD_APP_NAME").rsplit('_').next().unwrap_or_default();
    let release = own("releaseName").unwrap_or(app);
    if release.contains("{{") {
        refuse!(Setting, "helm.releaseName must be a name, and not a template");
    }
    let namespace = own("namespace").unwrap_or(environment.variable("ARGOCD_APP_NAMESPACE"));
    let kube_version = environment.kube_version(block)?;
    let named =
        [("name-template", release), ("namespace", namespace), ("kube-version", &kube_version)];
    let named = named.iter().filter(|(_, value)| !value.is_empty());
    let mut flags: Vec<_> = named.map(|(name, value)| format!("--{name}={value}")).collect();

    let mut parameters = IndexMap::new();
    for entry in items(block, "parameters") {
        let flag = if entry["forceString"] == true { "set-string" } else { "set" };
        parameters.insert((flag, text(entry, "name")), text(entry, "value"));
    }
    for ((flag, key), value) in parameters {
        flags.push(format!("--{flag}={key}={}", with_escaped_commas(environment.expand(value)?)));
    }
    let versions = environment.api_versions(block).into_iter();
    flags.extend(versions.map(|version| format!("--api-versions={version}")));
    let switches = [
        ("--include-crds", block["skipCrds"] != true),
        ("--skip-schema-validation", block["skipSchemaValidation"] == true),
        ("--skip-tests", block["skipTests"] == true),
    ];
    flags.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| (*flag).to_owned()));
    Ok(flags)
}

/// A value in braces is a list. In any other, a comma stands for itself.
fn with_escaped_commas(value: String) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value;
    }
    value.replace("\\,", ",").replace(',', "\\,")
}

/// After a bare `=` or `,` in the key of a `--set-file`, Helm would read a path of the key's choice.
fn checked_key(key: &str) -> Result<&str> {
    let mut characters = key.chars();
    while let Some(next) = characters.next() {
        if matches!(next, '=' | ',') || next == '\\' && characters.next().is_none() {
            refuse!(Setting, "fileParameters: put a backslash before the {next} in the name {key}");
        }
    }
    Ok(key)
}

/// The name and the rest of `$name/rest`.
fn reference(path: &str) -> Option<(&str, &str)> {
    let path = path.strip_prefix('$')?;
    Some(path.split_once('/').unwrap_or((path, "")))
}

fn text<'a>(map: &'a Json, key: &str) -> &'a str {
    map[key].as_str().unwrap_or_default()
}

fn items<'a>(map: &'a Json, key: &str) -> impl Iterator<Item = &'a Json> + use<'a> {
    map[key].as_array().into_iter().flatten()
}
