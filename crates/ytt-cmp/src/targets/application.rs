//! Reads Application manifests, and works out the variables that Argo CD would send for them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::Value;

use super::{Target, application_set};

#[derive(Deserialize)]
struct Application {
    #[serde(default)]
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    project: String,
    source: Option<Source>,
    sources: Vec<Source>,
    destination: Destination,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Destination {
    namespace: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    #[serde(rename = "repoURL")]
    repo_url: String,
    path: Option<String>,
    target_revision: String,
    plugin: Option<Plugin>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plugin {
    name: Option<String>,
    env: Option<Vec<Entry>>,
    parameters: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    #[serde(default)]
    value: Value,
}

/// One target for each source that a plugin may render. `own_env` supplies what no manifest holds,
/// such as `KUBE_VERSION` and the revision.
pub(super) fn read(
    file: &Path,
    repo_root: &Path,
    own_env: &[(String, String)],
) -> Result<Vec<Target>> {
    let bytes = std::fs::read(file)?;
    // As kubectl, which follows a byte-order mark: PowerShell's `>` writes UTF-16.
    let (text, _, false) = encoding_rs::UTF_8.decode(&bytes) else {
        bail!("the text is not valid UTF-8")
    };
    let options = serde_saphyr::options! { with_snippet: false };
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(&text, options)
        .map_err(|error| anyhow!("{error}"))?;
    let mut applications = Vec::new();
    for document in documents {
        add_applications(document, &mut applications)?;
    }
    let mut targets = Vec::new();
    for mut application in applications {
        drop_nulls(&mut application);
        let application: Application = serde_path_to_error::deserialize(application)?;
        let Application { metadata, spec } = &application;
        let sources = spec.sources.iter().filter(|source| source.plugin.is_some());
        for source in sources.chain(spec.source.iter().filter(|_| spec.sources.is_empty())) {
            let env =
                variables(&application, source, own_env).with_context(|| metadata.name.clone())?;
            targets.push(Target {
                name: metadata.name.clone(),
                plugin: source
                    .plugin
                    .as_ref()
                    .and_then(|it| it.name.clone())
                    .filter(|it| !it.is_empty()),
                repo_root: repo_root.to_owned(),
                app_path: source.path.clone().unwrap_or_default(),
                env,
            });
        }
    }
    if targets.is_empty() {
        bail!("there is no Application with a source for a plugin");
    }
    Ok(targets)
}

/// `kubectl get` prints a List, and `argocd appset generate` an array.
fn add_applications(mut document: Value, applications: &mut Vec<Value>) -> Result<()> {
    if let Value::Array(items) = document {
        return items.into_iter().try_for_each(|item| add_applications(item, applications));
    }
    match document["kind"].as_str() {
        Some("Application") => applications.push(document),
        Some("ApplicationSet") => {
            applications.extend(application_set::generate(&document["spec"])?)
        }
        Some("List") => add_applications(document["items"].take(), applications)?,
        _ => {}
    }
    Ok(())
}

/// Kubernetes takes a null for a key that is absent.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

fn variables(
    application: &Application,
    source: &Source,
    own_env: &[(String, String)],
) -> Result<Vec<(String, String)>> {
    let Application { metadata, spec } = application;
    let is_known_only_here =
        |name: &str| name.starts_with("KUBE_") || name.starts_with("ARGOCD_APP_REVISION");
    let mut build: BTreeMap<_, _> =
        own_env.iter().filter(|(name, _)| is_known_only_here(name)).cloned().collect();
    let from_manifest = [
        ("NAME", metadata.name.as_str()),
        ("NAMESPACE", &spec.destination.namespace),
        ("PROJECT_NAME", &spec.project),
        ("SOURCE_REPO_URL", &source.repo_url),
        ("SOURCE_PATH", source.path.as_deref().unwrap_or_default()),
        ("SOURCE_TARGET_REVISION", &source.target_revision),
    ];
    build.extend(
        from_manifest.map(|(name, value)| (format!("ARGOCD_APP_{name}"), value.to_owned())),
    );
    let revision = build.entry("ARGOCD_APP_REVISION".into()).or_default().clone();
    for (name, length) in [("ARGOCD_APP_REVISION_SHORT", 7), ("ARGOCD_APP_REVISION_SHORT_8", 8)] {
        build.insert(name.into(), revision.chars().take(length).collect());
    }

    let mut env: Vec<_> = build.clone().into_iter().collect();
    let Some(plugin) = &source.plugin else { return Ok(env) };
    for Entry { name, value } in plugin.env.iter().flatten() {
        let Some(value) = value.as_str().or(value.is_null().then_some("")) else {
            bail!("plugin.env: the value of {name} must be a string: put it in quotes")
        };
        env.push((format!("ARGOCD_ENV_{name}"), expand(name, value, &build)));
    }
    for parameter in plugin.parameters.iter().flatten() {
        let items = parameter["array"].as_array().into_iter().flatten();
        let members = parameter["map"].as_object().into_iter().flat_map(|map| map.values());
        if !items.chain(members).chain(parameter.get("string")).all(Value::is_string) {
            bail!(
                "plugin.parameters: the values of {} must be strings: put them in quotes",
                parameter["name"]
            );
        }
    }
    env.push(("ARGOCD_APP_PARAMETERS".into(), serde_json::to_string(&plugin.parameters)?));
    Ok(env)
}

/// What Argo CD does to a `plugin.env` value: Go's `os.Expand`, with `$$` for `$`.
fn expand(entry: &str, mut rest: &str, build: &BTreeMap<String, String>) -> String {
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let word =
            after.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(after.len());
        let (name, after) = match after.strip_prefix('{') {
            Some(inner) => inner.split_once('}').unwrap_or(("", inner)),
            None if after.starts_with(|it: char| it.is_ascii_digit() || "*#$@!?-".contains(it)) => {
                after.split_at(1)
            }
            None if word == 0 => ("$", after),
            None => after.split_at(word),
        };
        match build.get(name) {
            Some(value) => out.push_str(value),
            None if name == "$" => out.push('$'),
            None if name.starts_with("KUBE_") => {}
            None => eprintln!(
                "warning: {entry}: Argo CD drops a $ and the name after it; write $$, or use a parameter"
            ),
        }
        rest = after;
    }
    out + rest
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
        ] {
            assert_eq!(super::expand("NAME", text, &build), expected);
        }
    }
}
