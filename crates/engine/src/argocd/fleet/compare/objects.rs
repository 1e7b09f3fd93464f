//! The objects of a render, and how Argo CD tells them apart.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::argocd::fleet::documents::{self, to_yaml};

/// Kubernetes' own kinds that have no namespace. A custom kind is taken to have none if its name
/// starts with `Cluster`, since only the cluster knows.
const CLUSTER_SCOPED: [&str; 22] = [
    "APIService",
    "CSIDriver",
    "CSINode",
    "CertificateSigningRequest",
    "CustomResourceDefinition",
    "DeviceClass",
    "FlowSchema",
    "GatewayClass",
    "IngressClass",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// What one or more renders gave. It has no `Debug`, since it holds secrets.
#[derive(Clone, Default)]
pub struct Objects {
    json: Vec<String>,
    pub(super) secret_values: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    kind: String,
    group: String,
    pub namespace: String,
    name: String,
    /// Tells apart objects that have only a `generateName`.
    ordinal: usize,
}

/// Read without building the rest of the object.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Header {
    api_version: Json,
    kind: Json,
    metadata: Option<Metadata>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: Json,
    generate_name: Json,
    namespace: Json,
}

impl Objects {
    /// Adds a render's [`into_json`](crate::pipeline::Manifests::into_json) and its
    /// [`secret_values`](crate::pipeline::Manifests::secret_values). Lists are flattened.
    pub fn add(&mut self, json: &[String], secret_values: &[Vec<u8>]) {
        for text in json {
            match text.contains("List\"").then(|| serde_json::from_str(text)) {
                Some(Ok(list)) => {
                    self.json.extend(documents::objects(list).iter().map(Json::to_string))
                }
                _ => self.json.push(text.clone()),
            }
        }
        self.secret_values.extend_from_slice(secret_values);
    }

    /// Adds all that `other` has.
    pub fn append(&mut self, other: &Self) {
        self.add(&other.json, &other.secret_values);
    }

    /// Each object as YAML, with a file name that is safe and unique: `KIND_NAMESPACE_NAME.yaml`.
    pub fn to_files(&self) -> Vec<(String, String)> {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        let file = |json: &String| {
            let Identity { kind, namespace, name, .. } = identity(json);
            let parts = [kind, namespace, name].into_iter().filter(|part| !part.is_empty());
            let stem = parts.collect::<Vec<_>>().join("_").to_lowercase();
            let stem =
                stem.replace(|it: char| !it.is_ascii_alphanumeric() && !"-._".contains(it), "-");
            let stem = &stem[..stem.len().min(200)];
            let count = *counts.entry(stem.to_owned()).and_modify(|count| *count += 1).or_insert(1);
            let suffix = if count > 1 { format!("~{count}") } else { String::new() };
            (
                format!("{stem}{suffix}.yaml"),
                to_yaml(&serde_json::from_str(json).unwrap_or_default()),
            )
        };
        self.json.iter().map(file).collect()
    }

    pub(super) fn json(&self) -> &[String] {
        &self.json
    }

    /// `destination` is the namespace of objects that name none. Of two alike, Argo CD keeps the last.
    pub(super) fn index(&self, destination: &str) -> BTreeMap<Identity, &str> {
        let (mut index, mut unnamed) = (BTreeMap::new(), BTreeMap::new());
        for json in &self.json {
            let mut identity = identity(json);
            if CLUSTER_SCOPED.contains(&&*identity.kind)
                || identity.kind.starts_with("Cluster") && identity.kind != "Cluster"
            {
                identity.namespace.clear();
            } else if identity.namespace.is_empty() {
                identity.namespace = destination.to_owned();
            }
            if identity.ordinal > 0 {
                let count = unnamed.entry(identity.clone()).or_insert(0);
                *count += 1;
                identity.ordinal = *count;
            }
            index.insert(identity, json.as_str());
        }
        index
    }
}

fn identity(json: &str) -> Identity {
    let Header { api_version, kind, metadata } = serde_json::from_str(json).unwrap_or_default();
    let Metadata { name, generate_name, namespace } = metadata.unwrap_or_default();
    let text = |value: &Json| match value {
        Json::Null => String::new(),
        value => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
    };
    Identity {
        group: text(&api_version).split_once('/').map(|it| it.0.to_owned()).unwrap_or_default(),
        kind: text(&kind),
        namespace: text(&namespace),
        name: text(if name.is_null() { &generate_name } else { &name }),
        ordinal: name.is_null().into(),
    }
}
