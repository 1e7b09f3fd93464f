//! The text of a new fleet file.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::note;
use super::summary::Readiness;
use crate::argocd::preview::{Preview, RepoState, existing};
use crate::yaml::to_yaml;

const HEADER: &str = "# Arguments of ytt-cmp diff, apps, check and render --app. Paths start at the repository's root.\nversion: 1\n";

/// The settings of `preview`, each with a comment. `unused_plugins` are commented out.
pub(super) fn fleet_text(
    state: &RepoState<'_>,
    preview: &Preview,
    app_paths: &[PathBuf],
    unused_plugins: &[String],
    readiness: &Readiness,
) -> String {
    let settings = &preview.settings;
    let inside = |path: &PathBuf| {
        let inside = state.inside(path).map(|path| if path.is_empty() { ".".into() } else { path });
        if inside.is_none() {
            note(
                preview,
                format!(
                    "the fleet file cannot name {}, which is outside the repository",
                    path.display()
                ),
            );
        }
        inside
    };
    let paths = |paths: &[PathBuf]| -> Json { paths.iter().filter_map(inside).collect() };
    let is_root =
        |directory: &PathBuf| existing(directory).is_ok_and(|found| found == settings.root);
    let own_urls = settings.repositories.iter().filter(|(_, directory)| is_root(directory));
    let entries = [
        ("app", paths(app_paths), "Where the Applications are."),
        (
            "repo",
            own_urls.map(|(url, _)| format!("{url}=.")).collect(),
            "The URLs by which the apps name this repository.",
        ),
        ("branch", json!(settings.branch), "The branch that the checkout stands for."),
        ("argocdNamespace", json!(settings.argocd_namespace), "Argo CD's own namespace."),
        ("argocdCm", json!(settings.argocd_cm.as_ref().and_then(inside)), "Argo CD's settings."),
        (
            "clusters",
            paths(&settings.clusters),
            "Argo CD's cluster Secrets, for the clusters generator.",
        ),
        (
            "generatorParameters",
            paths(&settings.generator_parameters),
            "What the generators that need a live service would give.",
        ),
        (
            "kubeVersion",
            json!(settings.known.get("KUBE_VERSION")),
            "The clusters' version of Kubernetes.",
        ),
        ("enable", json!(settings.plugins.enabled), "The bundled plugins that the apps use."),
        (
            "plugins",
            paths(&settings.plugins.paths),
            "Plugin definitions. diff runs only the commands that the base has.",
        ),
        (
            "skipBroken",
            json!(readiness.has_failures().then_some(true)),
            "Something fails already. This keeps it from failing the changes that leave it alone.",
        ),
    ];
    let mut text = HEADER.to_owned();
    for (key, value, comment) in entries {
        if !value.is_null() && value != json!([]) {
            text += &format!("\n# {comment}\n{}", to_yaml(&json!({key: value})));
        }
    }
    if !unused_plugins.is_empty() {
        text += "\n# These definitions run commands. If you trust them and CI has their programs, list them as `plugins`.\n";
        text.extend(unused_plugins.iter().map(|path| format!("# - {}\n", path.escape_debug())));
    }
    if !settings.known.contains_key("KUBE_VERSION") {
        text += "\n# Charts can depend on the clusters' version of Kubernetes.\n# kubeVersion: \"1.34\"\n";
    }
    text
}
