//! Which kinds are namespaced.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value as Json;

use super::objects::{Identity, Objects};
use crate::argocd::fleet::documents::text;

/// Argo CD cannot run without these, so no app needs to render their CRDs.
const ARGO_CD_KINDS: &str = "AppProject.argoproj.io Namespaced
Application.argoproj.io Namespaced
ApplicationSet.argoproj.io Namespaced";

static BUILT_IN: LazyLock<Scopes> = LazyLock::new(|| {
    // What kube-apiserver serves with every API turned on. A test compares the two.
    let lines = include_str!("kinds.txt").lines().chain(ARGO_CD_KINDS.lines());
    let mut scopes = Scopes::default();
    for (name, scope) in lines.filter_map(|line| line.split_once(' ')) {
        let (kind, group) = name.split_once('.').unwrap_or((name, ""));
        scopes.insert(group, kind, scope);
    }
    scopes
});

/// Whether a kind is namespaced, by group and kind. None where two CRDs disagree.
#[derive(Default)]
pub struct Scopes(HashMap<(String, String), Option<bool>>);

impl Scopes {
    pub(super) fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// Those of the CRDs among `objects`.
    pub fn defined_by<'a>(objects: impl IntoIterator<Item = &'a Objects>) -> Self {
        let mut scopes = Self::default();
        let texts = objects.into_iter().flat_map(Objects::json);
        for json in texts.filter(|json| json.contains("\"CustomResourceDefinition\"")) {
            let object: Json = serde_json::from_str(json).unwrap_or_default();
            if let Some((group, kind)) = defined_kind(&object) {
                scopes.insert(group, kind, text(&object, "spec.scope"));
            }
        }
        scopes
    }

    pub fn extend(&mut self, other: Self) {
        other.0.into_iter().for_each(|(kind, is_namespaced)| self.merge(kind, is_namespaced));
    }

    pub(super) fn is_namespaced(&self, object: &Identity) -> Option<bool> {
        *self.0.get(&(object.group.clone(), object.kind.clone()))?
    }

    fn insert(&mut self, group: &str, kind: &str, scope: &str) {
        // The API server refuses a CRD with any other scope.
        if ["Namespaced", "Cluster"].contains(&scope) {
            self.merge((group.into(), kind.into()), Some(scope == "Namespaced"));
        }
    }

    fn merge(&mut self, kind: (String, String), is_namespaced: Option<bool>) {
        let known = self.0.entry(kind).or_insert(is_namespaced);
        if *known != is_namespaced {
            *known = None;
        }
    }
}

/// The group and the kind that `object` defines, if it is a CRD.
pub(super) fn defined_kind(object: &Json) -> Option<(&str, &str)> {
    let is_definition = object["kind"] == "CustomResourceDefinition"
        && text(object, "apiVersion").starts_with("apiextensions.k8s.io/");
    is_definition.then(|| (text(object, "spec.group"), text(object, "spec.names.kind")))
}
