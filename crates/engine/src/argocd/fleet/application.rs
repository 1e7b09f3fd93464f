//! An Application, and where it comes from.

use serde_json::Value as Json;

use super::budget::{Size, json_bytes};
use super::documents::{items, text, to_yaml};
use super::source::Source;

/// One of Argo CD's Applications, whether a file has it, or a set or a render makes it.
#[derive(Clone, Debug)]
pub struct Application(pub(super) Declaration);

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

impl Declaration {
    pub fn is_set(&self) -> bool {
        self.manifest["kind"] == "ApplicationSet"
    }

    pub fn name(&self) -> &str {
        text(&self.manifest, "metadata.name")
    }

    pub fn namespace(&self) -> &str {
        text(&self.manifest, "metadata.namespace")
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

    /// The sources that give manifests. With a `sourceHydrator`, that is the dry source.
    pub fn sources(&self) -> Vec<Source> {
        let spec = &self.manifest()["spec"];
        let gives_manifests = |source: &&Json| {
            !text(source, "path").is_empty()
                || ["chart", "plugin"].iter().any(|it| source.get(it).is_some())
        };
        let sources: Vec<_> =
            match (spec.pointer("/sourceHydrator/drySource"), items(&spec["sources"])) {
                (Some(dry), _) => vec![dry],
                (None, []) => spec.get("source").into_iter().collect(),
                (None, several) => several.iter().filter(gives_manifests).collect(),
            };
        sources.into_iter().map(|fields| Source::new(fields.clone())).collect()
    }

    /// The annotation `manifest-generate-paths`, if it is set.
    pub fn generate_paths(&self) -> Option<&str> {
        self.manifest()["metadata"]["annotations"]["argocd.argoproj.io/manifest-generate-paths"]
            .as_str()
    }

    pub(super) fn text(&self, path: &str) -> &str {
        text(self.manifest(), path)
    }
}
