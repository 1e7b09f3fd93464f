//! An Application, and where it comes from.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value as Json;

use super::budget::{Size, json_bytes};
use super::documents::{invalid, items, text};
use super::source::Source;
use crate::diagnostics::Result;
use crate::yaml::to_yaml;

/// One of Argo CD's Applications, whether a file has it, or a set or a render makes it.
#[derive(Clone, Debug)]
pub struct Application(pub(super) Arc<Declaration>);

/// The manifest of an Application or an ApplicationSet, whose types have been checked.
#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub manifest: Json,
    /// A file, then the subject of each ApplicationSet and Application that leads to this.
    pub lineage: Vec<String>,
}

/// What messages and lineages call a manifest, such as `ApplicationSet shops`.
pub(super) fn subject(manifest: &Json) -> String {
    format!("{} {}", text(manifest, "kind"), text(manifest, "metadata.name")).trim_end().to_owned()
}

/// Every place in which a `spec` can have a source, whichever of them Argo CD would use.
pub fn possible_sources(spec: &Json) -> impl Iterator<Item = &Json> {
    let single = [&spec["source"], &spec["sourceHydrator"]["drySource"]];
    items(&spec["sources"]).iter().chain(single).filter(|source| source.is_object())
}

/// The entries of the annotation `manifest-generate-paths`.
pub fn generate_paths(metadata: &Json) -> Vec<&str> {
    let value = metadata["annotations"]["argocd.argoproj.io/manifest-generate-paths"].as_str();
    value.unwrap_or_default().split(';').map(str::trim).filter(|entry| !entry.is_empty()).collect()
}

impl Declaration {
    pub fn is_set(&self) -> bool {
        self.manifest["kind"] == "ApplicationSet"
    }

    pub fn name(&self) -> &str {
        self.manifest["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.manifest["metadata"]["namespace"].as_str().unwrap_or_default()
    }

    pub fn size(&self) -> Size {
        let bytes =
            json_bytes(&self.manifest) + self.lineage.iter().map(String::len).sum::<usize>();
        Size { applications: usize::from(!self.is_set()), bytes }
    }

    /// Whether both name one object. A manifest without a namespace gets one when it is applied.
    pub fn is_same_object(&self, other: &Self) -> bool {
        let namespaces = [self.namespace(), other.namespace()];
        self.name() == other.name()
            && self.is_set() == other.is_set()
            && (namespaces[0] == namespaces[1] || namespaces.contains(&""))
    }
}

impl Application {
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The manifest, without its status and the metadata that the API server adds.
    pub fn manifest(&self) -> &Json {
        &self.0.manifest
    }

    /// The same for this and its clones, and for no other while one of them exists.
    pub(in crate::argocd) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The manifest as one YAML document.
    pub fn to_yaml(&self) -> String {
        to_yaml(self.manifest())
    }

    /// What made it: a file's path, `ApplicationSet NAME` or `Application NAME`.
    pub fn origin(&self) -> &str {
        self.0.lineage.last().map_or("", String::as_str)
    }

    /// All that lead to it, from a file on, each written as in [`Self::origin`].
    pub fn makers(&self) -> impl Iterator<Item = &str> {
        self.0.lineage.iter().map(String::as_str)
    }

    /// Whether the render of another Application made it, or made its ApplicationSet.
    pub fn is_child(&self) -> bool {
        self.0.lineage.iter().skip(1).any(|maker| maker.starts_with("Application "))
    }

    pub fn project(&self) -> &str {
        self.text("spec.project")
    }

    /// Whether it has `sources`, even if that lists only one.
    pub fn has_several_sources(&self) -> bool {
        let spec = &self.manifest()["spec"];
        spec.get("sourceHydrator").is_none() && !items(&spec["sources"]).is_empty()
    }

    /// The sources that give manifests. With a `sourceHydrator`, that is the dry source.
    pub fn sources(&self) -> Vec<Source> {
        let sources = self.written_sources().iter().cloned().map(Source::new);
        sources.filter(|source| !self.has_several_sources() || source.gives_manifests()).collect()
    }

    /// The source that `$name` stands for in a values file's path.
    pub fn referenced_source(&self, name: &str) -> Result<Source> {
        let sources = self.written_sources();
        let is_named = |source: &&Json| !name.is_empty() && text(source, "ref") == name;
        match sources.iter().filter(|_| sources.len() > 1).find(is_named) {
            Some(source) if text(source, "chart").is_empty() => Ok(Source::new(source.clone())),
            Some(_) => {
                Err(invalid(format!("${name} names a chart, and must name a Git repository")))
            }
            None => Err(invalid(format!("no other source has the ref of ${name}"))
                .hint(format_args!("add a source with `ref: {name}`"))),
        }
    }

    /// Fails where Argo CD would refuse the Application before it renders anything. If
    /// `is_draft`, the checkout and its root stand in for a missing `repoURL` and `path`.
    pub fn check_sources(&self, is_draft: bool) -> Result<()> {
        let (sources, is_several) = (self.written_sources(), self.has_several_sources());
        if sources.is_empty() {
            return Err(invalid("it has no source"));
        }
        let mut refs = HashSet::new();
        for (at, source) in sources.iter().enumerate() {
            let has = |key| {
                !text(source, key).is_empty() || is_draft && ["repoURL", "path"].contains(&key)
            };
            let name = text(source, "ref");
            let is_plain = |next: char| next.is_ascii_alphanumeric() || "_-".contains(next);
            let problem = if !has("repoURL") {
                "has no repoURL"
            } else if !(has("path") || has("chart") || is_several && has("ref")) {
                "has no path and no chart; the path of the repository's root is ."
            } else if has("chart") && !has("targetRevision") {
                "has a chart, and no targetRevision for its version"
            } else if sources.len() > 1 && !name.chars().all(is_plain) {
                "has a ref with other characters than letters, digits, _ and -"
            } else if has("ref") && !refs.insert(name) {
                "has the ref of an earlier source"
            } else {
                continue;
            };
            let place = if is_several { format!("sources[{at}]") } else { "its source".into() };
            return Err(invalid(format!("{place} {problem}")));
        }
        Ok(())
    }

    fn written_sources(&self) -> &[Json] {
        let spec = &self.manifest()["spec"];
        match spec["sourceHydrator"].get("drySource") {
            _ if self.has_several_sources() => items(&spec["sources"]),
            dry => dry.or(spec.get("source")).map_or(&[], std::slice::from_ref),
        }
    }

    pub fn generate_paths(&self) -> Vec<&str> {
        generate_paths(&self.manifest()["metadata"])
    }

    pub(super) fn text(&self, path: &str) -> &str {
        text(self.manifest(), path)
    }
}
