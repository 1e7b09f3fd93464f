//! What generators would ask a cluster or a live service, read from files instead.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::selector::Selector;
use crate::argocd::fleet::documents::{self, invalid, items, members, text};
use crate::diagnostics::Result;
use crate::encoding::decode_base64;

const TYPE_LABEL: &str = "argocd.argoproj.io/secret-type";
/// The generators that ask a live service.
pub(super) const LIVE: [&str; 4] =
    ["scmProvider", "clusterDecisionResource", "pullRequest", "plugin"];

/// The clusters, and the parameters of generators that need a live service.
#[derive(Clone, Debug, Default)]
pub struct GeneratorInputs {
    /// By name. None until a file of them is read.
    pub(super) clusters: Option<BTreeMap<String, Cluster>>,
    /// The names of the clusters that have, or once had, a label's key and value.
    by_label: BTreeMap<String, BTreeMap<String, BTreeSet<String>>>,
    /// By the set's name and the generator's kind.
    pub(super) live: BTreeMap<(String, String), Vec<Json>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cluster {
    pub server: String,
    pub project: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl GeneratorInputs {
    /// Adds Argo CD's cluster Secrets, and returns a warning for each other object. Their
    /// credentials are not read. `file` is what messages call the content.
    pub fn read_clusters(&mut self, file: &str, content: &[u8]) -> Result<Vec<String>> {
        let (clusters, mut warnings) = (self.clusters.get_or_insert_default(), Vec::new());
        for (line, document) in documents::read(file, content)? {
            for secret in documents::objects(document) {
                let place = format!(
                    "{file}:{line}: {} {}",
                    text(&secret, "kind"),
                    text(&secret, "metadata.name")
                );
                if secret["kind"] != "Secret"
                    || secret["metadata"]["labels"][TYPE_LABEL] != "cluster"
                {
                    warnings.push(format!(
                        "{place} is not a Secret with the label {TYPE_LABEL}: cluster"
                    ));
                    continue;
                }
                let (name, cluster) =
                    read_cluster(&secret).map_err(|error| error.context(&place))?;
                for (key, value) in cluster.labels.clone() {
                    let names = self.by_label.entry(key).or_default().entry(value).or_default();
                    names.insert(name.clone());
                }
                if clusters.insert(name.clone(), cluster).is_some() {
                    warnings.push(format!("{place} replaces another cluster named {name}"));
                }
            }
        }
        warnings.extend(clusters.is_empty().then(|| format!("{file} has no cluster")));
        Ok(warnings)
    }

    pub(in crate::argocd) fn has_clusters(&self) -> bool {
        self.servers().next().is_some()
    }

    /// Each cluster's name and URL.
    pub(in crate::argocd::fleet) fn servers(&self) -> impl Iterator<Item = (String, String)> {
        self.clusters.iter().flatten().map(|(name, cluster)| (name.clone(), cluster.server.clone()))
    }

    /// The clusters that `selector` may match, by name: those with its rarest label, if it has one.
    pub(super) fn candidates(&self, selector: &Selector<'_>) -> Vec<(&String, &Cluster)> {
        let Some(clusters) = &self.clusters else { return Vec::new() };
        let with_label = |(key, values): (&str, &BTreeSet<&str>)| {
            let names = values.iter().filter_map(|value| self.by_label.get(key)?.get(*value));
            names.collect::<Vec<_>>()
        };
        let count =
            |groups: &Vec<&BTreeSet<String>>| groups.iter().map(|names| names.len()).sum::<usize>();
        let Some(groups) = selector.required_labels().map(with_label).min_by_key(count) else {
            return clusters.iter().collect();
        };
        let names: BTreeSet<_> = groups.into_iter().flatten().collect();
        names.into_iter().filter_map(|name| clusters.get_key_value(name)).collect()
    }

    /// Adds parameters from a map of set names, to generator kinds, to lists of parameter maps.
    pub fn read_parameters(&mut self, file: &str, content: &[u8]) -> Result<()> {
        for (line, document) in documents::read(file, content)? {
            let malformed = || {
                invalid(format!(
                    "{file}:{line}: expected SET_NAME: {{GENERATOR: [{{NAME: VALUE}}]}}"
                ))
                .hint(format_args!("GENERATOR is one of {}", LIVE.join(", ")))
            };
            if !(document.is_null() || document.is_object()) {
                return Err(malformed());
            }
            for (set, generators) in members(&document) {
                for (kind, rows) in generators.as_object().ok_or_else(malformed)? {
                    if !LIVE.contains(&&**kind)
                        || !rows.is_array()
                        || !items(rows).iter().all(Json::is_object)
                    {
                        return Err(malformed());
                    }
                    self.live.insert((set.clone(), kind.clone()), items(rows).to_vec());
                }
            }
        }
        Ok(())
    }
}

fn read_cluster(secret: &Json) -> Result<(String, Cluster)> {
    let field = |key: &str| match (&secret["stringData"][key], &secret["data"][key]) {
        (Json::String(text), _) => Ok(text.clone()),
        (Json::Null, Json::Null) => Ok(String::new()),
        (plain, encoded) => {
            let bytes = encoded
                .as_str()
                .filter(|_| plain.is_null())
                .and_then(|encoded| decode_base64(encoded.as_bytes()));
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| {
                invalid(format!("{key} must be a string in stringData, or base64 in data"))
            })
        }
    };
    let strings = |key: &str| {
        let entry = |(name, value): (&String, &Json)| match value.as_str() {
            Some(value) => Ok((name.clone(), value.to_owned())),
            None => {
                Err(invalid(format!("metadata.{key}: {name} must be a string: put it in quotes")))
            }
        };
        members(&secret["metadata"][key]).map(entry).collect::<Result<BTreeMap<_, _>>>()
    };
    let (labels, mut annotations) = (strings("labels")?, strings("annotations")?);
    // kubectl copies the whole Secret into this one, credentials included.
    annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    Ok((
        field("name")?,
        Cluster { server: field("server")?, project: field("project")?, labels, annotations },
    ))
}
