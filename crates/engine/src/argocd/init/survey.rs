//! What a repository's files show of its Argo CD, without rendering any.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bytes::Bytes;
use serde_json::{Value as Json, json};

use crate::argocd::definition::{self, Definition};
use crate::argocd::fleet::documents::{self, descendants, items, members, text};
use crate::argocd::fleet::{Declarations, GeneratorInputs, files, is_manifest, may_declare};
use crate::argocd::settings::ArgoCdSettings;
use crate::diagnostics::Result;
use crate::repository::path::{ancestors, join, split};
use crate::repository::{Entry, Repository};
use crate::yaml;

/// Directories of other people's code, and of samples.
const LEFT_OUT: [&str; 6] =
    [".github", "examples", "node_modules", "testdata", "vendor", "_ytt_lib"];
/// A file with none of these words is not parsed.
const CLUES: [&str; 7] = [
    "argocd-cm",
    "configs",
    "secret-type",
    "ConfigManagementPlugin",
    "plugins",
    "enable",
    "YTT_CMP_",
];

#[derive(Default)]
pub(super) struct Survey {
    /// The one with the most settings comes first.
    pub argocd_cms: Vec<String>,
    pub clusters: Vec<String>,
    pub plugins: Vec<FoundPlugins>,
    /// The bundled plugins that the sidecar is given.
    pub enabled: BTreeSet<String>,
    /// The hidden directories that have Applications.
    pub hidden: BTreeSet<String>,
    pub templates: Vec<ApplicationTemplate>,
}

/// The definitions in one file.
pub(super) struct FoundPlugins {
    pub file: String,
    pub names: Vec<String>,
    pub runs_commands: bool,
    /// Their text, if the file is a chart's values and so cannot be named itself.
    pub copy: Option<String>,
}

/// A file that gives Applications only once it is rendered.
pub(super) struct ApplicationTemplate {
    pub file: String,
    /// The path of the source that would render it.
    pub directory: String,
    /// The source's other fields. None for a library, which another file must import.
    pub source: Option<Json>,
}

impl Survey {
    pub fn of(tree: &dyn Repository) -> Result<Self> {
        let (mut survey, mut argocd_cms) = (Self::default(), Vec::new());
        files::walk(tree, "", &mut |path, entry| {
            let name = split(path).1;
            if *entry == Entry::Directory {
                // The search for Applications reports what cannot be read.
                return Ok(!LEFT_OUT.contains(&name) && tree.list(path).is_ok());
            }
            if *entry == Entry::File
                && (is_manifest(name) || name.ends_with("sonnet") || name.ends_with(".tpl"))
                && let Ok(content) = tree.read(path)
            {
                let settings = survey.read(tree, path, &content);
                argocd_cms.extend(settings.map(|count| (Reverse(count), path.to_owned())));
            }
            Ok(false)
        })?;
        argocd_cms.sort();
        survey.argocd_cms = argocd_cms.into_iter().map(|(_, path)| path).collect();
        Ok(survey)
    }

    /// Returns how many settings of `argocd-cm` the file has, if any.
    fn read(&mut self, tree: &dyn Repository, path: &str, content: &Bytes) -> Option<usize> {
        let (words, ..) = encoding_rs::UTF_8.decode(content);
        let chart = chart_of_template(tree, path);
        if may_declare(&words) {
            self.note_applications(tree, path, chart, &words);
        }
        if chart.is_some() || !is_manifest(path) || !CLUES.iter().any(|clue| words.contains(clue)) {
            return None;
        }
        let documents = documents::read(path, content).ok()?;
        let values = documents.iter().flat_map(|(_, document)| descendants(document));
        let maps: Vec<_> = values.filter(|value| value.is_object()).collect();
        self.note_clusters(path, content, &maps);
        self.note_plugins(path, &words, &maps);
        self.enabled.extend(maps.iter().flat_map(|map| enabled_by(map)).map(str::to_owned));

        let is_argocd_cm = |map: &&Json| {
            map["kind"] == "ConfigMap" && text(map, "metadata.name") == "argocd-cm"
                || map["configs"]["cm"].is_object()
        };
        maps.iter().copied().find(is_argocd_cm)?;
        let (settings, _) = ArgoCdSettings::read(path, content.clone()).ok()?;
        Some(settings.data.len()).filter(|count| *count > 0)
    }

    fn note_applications(
        &mut self,
        tree: &dyn Repository,
        path: &str,
        chart: Option<&str>,
        words: &str,
    ) {
        let parent = split(path).0;
        let (directory, source) = match chart {
            Some(chart) => (chart, Some(json!({}))),
            None if path.ends_with(".jsonnet") => (parent, Some(json!({}))),
            None if !is_manifest(path) => (parent, None),
            None if words.contains("#@") && documents::has_ytt_code(words.as_bytes()) => {
                (parent, Some(json!({"plugin": {"name": definition::ALWAYS_ENABLED}})))
            }
            None => {
                let hidden = ancestors(parent).find(|above| split(above).1.starts_with('.'));
                let hidden = hidden.filter(|_| has_applications(tree, path));
                self.hidden.extend(hidden.map(str::to_owned));
                return;
            }
        };
        let (file, directory) = (path.to_owned(), directory.to_owned());
        self.templates.push(ApplicationTemplate { file, directory, source });
    }

    fn note_clusters(&mut self, path: &str, content: &[u8], maps: &[&Json]) {
        let is_cluster = |map: &&Json| {
            let labels = &map["metadata"]["labels"];
            map["kind"] == "Secret"
                && labels["argocd.argoproj.io/secret-type"] == "cluster"
                && map["sops"].is_null()
        };
        let mut inputs = GeneratorInputs::default();
        if maps.iter().any(is_cluster)
            && inputs.read_clusters(path, content).is_ok()
            && inputs.has_clusters()
        {
            self.clusters.push(path.to_owned());
        }
    }

    fn note_plugins(&mut self, path: &str, words: &str, maps: &[&Json]) {
        // Both argo-helm's values and our chart's have a map `plugins`, of names to specs.
        let specs = maps.iter().flat_map(|map| members(&map["plugins"]));
        let specs =
            specs.filter(|(_, spec)| spec["steps"].is_array() || spec["generate"].is_object());
        let as_definition = |(name, spec)| {
            let definition = json!({
                "apiVersion": "argoproj.io/v1alpha1", "kind": "ConfigManagementPlugin",
                "metadata": {"name": name}, "spec": spec,
            });
            format!("---\n{}", yaml::to_yaml(&definition))
        };
        let copy =
            Some(specs.map(as_definition).collect::<String>()).filter(|copy| !copy.is_empty());
        if copy.is_none() && !words.contains("ConfigManagementPlugin") {
            return;
        }
        let parsed = definition::parse(path, copy.as_deref().unwrap_or(words));
        let names: Vec<_> = parsed.definitions.iter().map(Definition::full_name).collect();
        // A sidecar cannot have two of one name.
        let is_new = !names.iter().any(|name| self.defines_plugin(name));
        if is_new && !parsed.problems.iter().any(|problem| problem.is_error()) {
            let runs_commands =
                parsed.definitions.iter().any(|found| found.commands().next().is_some());
            self.plugins.push(FoundPlugins { file: path.to_owned(), names, runs_commands, copy });
        }
    }

    pub fn defines_plugin(&self, name: &str) -> bool {
        self.plugins.iter().flat_map(|found| &found.names).any(|defined| defined == name)
    }
}

/// Whether a search of `path` finds an Application or a set.
pub(super) fn has_applications(tree: &dyn Repository, path: &str) -> bool {
    let mut declarations = Declarations::default();
    declarations.search(tree, path);
    !declarations.is_empty()
}

/// The chart in whose `templates` the file is.
fn chart_of_template<'a>(tree: &dyn Repository, path: &'a str) -> Option<&'a str> {
    let parents = ancestors(path).map(split).filter(|(_, name)| *name == "templates");
    let is_chart = |chart: &&str| matches!(tree.entry(&join(chart, "Chart.yaml")), Ok(Some(_)));
    parents.map(|(chart, _)| chart).find(is_chart)
}

/// The bundled plugins that our chart's values, or the sidecar's variable, turn on.
fn enabled_by(map: &Json) -> impl Iterator<Item = &str> {
    let variable = if map["name"] == "YTT_CMP_ENABLE" { text(map, "value") } else { "" };
    let names = items(&map["enable"]).iter().filter_map(Json::as_str).chain(variable.split(','));
    names.map(str::trim).filter(|name| definition::bundled(name).is_some())
}
