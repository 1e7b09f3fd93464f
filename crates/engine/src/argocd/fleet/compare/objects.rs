//! The objects of a render, and how Argo CD tells them apart.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::generated;
use crate::argocd::fleet::documents;
use crate::yaml::to_yaml;

/// What one or more renders gave. It has no `Debug`, since it holds secrets.
#[derive(Clone, Default, PartialEq)]
pub struct Objects {
    json: Vec<String>,
    /// The objects with generated values, with those marked, by their place in `json`.
    marked: BTreeMap<usize, String>,
    /// Where the objects of the latest render start.
    latest: usize,
    /// Secrets that are not compared, but whose values must be hidden.
    other_secrets: Vec<String>,
    pub(super) secret_values: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Identity {
    pub kind: String,
    pub group: String,
    pub namespace: String,
    pub name: String,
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
        self.latest = self.json.len();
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

    /// Takes another render of the same inputs as the one just added. What differs between the two
    /// is then compared as a generated value.
    pub fn add_second_render(&mut self, json: &[String]) {
        let mut second = Self::default();
        second.add(json, &[]);
        // Objects are paired by their order, since a name may be generated too.
        if second.json.len() != self.json.len() - self.latest {
            return;
        }
        for (at, again) in (self.latest..).zip(&second.json) {
            if self.json[at] != *again {
                let [first, again] = [&self.json[at], again].map(|text| parsed(text));
                if first["kind"] == again["kind"] {
                    self.marked.insert(at, generated::marked(&first, &again).to_string());
                }
            }
        }
    }

    /// Adds what it takes to hide the secrets of `other`.
    pub fn append_secrets(&mut self, other: &Self) {
        self.other_secrets.extend(other.possible_secrets().cloned());
        self.secret_values.extend_from_slice(&other.secret_values);
    }

    /// Each object as YAML, with a file name that is safe and unique: `KIND_NAMESPACE_NAME.yaml`.
    pub fn to_files(&self) -> Vec<(String, String)> {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        let file = |json: &String| {
            let Identity { kind, namespace, name, .. } = identity(json);
            let parts = [kind, namespace, name].into_iter().filter(|part| !part.is_empty());
            let stem = parts.collect::<Vec<_>>().join("_").to_lowercase();
            let is_unsafe = |sign: char| !sign.is_ascii_alphanumeric() && !"-._".contains(sign);
            let stem = stem.replace(is_unsafe, "-");
            let stem = &stem[..stem.len().min(200)];
            let count = *counts.entry(stem.to_owned()).and_modify(|count| *count += 1).or_insert(1);
            let suffix = if count > 1 { format!("~{count}") } else { String::new() };
            (format!("{stem}{suffix}.yaml"), to_yaml(&parsed(json)))
        };
        self.json.iter().map(file).collect()
    }

    pub(super) fn json(&self) -> &[String] {
        &self.json
    }

    pub(super) fn possible_secrets(&self) -> impl Iterator<Item = &String> {
        self.json.iter().filter(|json| json.contains("\"Secret\"")).chain(&self.other_secrets)
    }

    /// Each as its kind and name.
    pub(super) fn with_generated_values(&self) -> Vec<String> {
        let identities = self.marked.values().map(|json| identity(json));
        identities.map(|Identity { kind, name, .. }| format!("{kind} {name}")).collect()
    }

    /// `destination` is the namespace of objects that name none. Of two alike, Argo CD keeps the
    /// last. Like Argo CD, this takes a kind of unknown scope to be namespaced.
    pub(super) fn index(
        &self,
        destination: &str,
        is_namespaced: &dyn Fn(&Identity) -> Option<bool>,
    ) -> BTreeMap<Identity, &str> {
        let (mut index, mut unnamed) = (BTreeMap::new(), BTreeMap::new());
        for (at, json) in self.json.iter().enumerate() {
            let json = self.marked.get(&at).unwrap_or(json);
            let mut identity = identity(json);
            if is_namespaced(&identity) == Some(false) {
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

impl Identity {
    pub fn of(object: &Json) -> Self {
        of_header(Header::deserialize(object).unwrap_or_default())
    }

    pub fn without_namespace(&self) -> Self {
        Self { namespace: String::new(), ..self.clone() }
    }
}

fn parsed(json: &str) -> Json {
    serde_json::from_str(json).unwrap_or_default()
}

fn identity(json: &str) -> Identity {
    of_header(serde_json::from_str(json).unwrap_or_default())
}

fn of_header(Header { api_version, kind, metadata }: Header) -> Identity {
    let Metadata { name, generate_name, namespace } = metadata.unwrap_or_default();
    let text = |value: &Json| match value {
        Json::Null => String::new(),
        value => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
    };
    Identity {
        group: text(&api_version).split_once('/').unwrap_or_default().0.to_owned(),
        kind: text(&kind),
        namespace: text(&namespace),
        name: text(if name.is_null() { &generate_name } else { &name }),
        ordinal: name.is_null().into(),
    }
}
