//! Argo CD's build environment, and what else a source takes from outside its own block.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::diagnostics::{Result, refuse};

/// A short text can repeat a long variable.
const MAX_EXPANDED_BYTES: usize = 16 << 20;

/// What building one source may depend on.
pub struct BuildEnvironment<'a> {
    /// `ARGOCD_APP_*` and `KUBE_*`.
    pub variables: &'a BTreeMap<String, String>,
    /// From `argocd-cm`, for the source's version of Kustomize.
    pub kustomize_build_options: &'a str,
    pub is_jsonnet_enabled: bool,
    /// The schemes that the URL of a values file may have.
    pub values_file_schemes: &'a [String],
    room: Cell<usize>,
}

impl<'a> BuildEnvironment<'a> {
    /// With Argo CD's defaults for Kustomize and Jsonnet.
    pub fn new(variables: &'a BTreeMap<String, String>) -> Self {
        Self {
            variables,
            kustomize_build_options: "",
            is_jsonnet_enabled: true,
            values_file_schemes: &[],
            room: Cell::new(MAX_EXPANDED_BYTES),
        }
    }

    /// Empty if it is not set.
    pub fn variable(&self, name: &str) -> &'a str {
        self.variables.get(name).map_or("", String::as_str)
    }

    /// `text` with its `ARGOCD_APP_*` variables put in. Any other name gives nothing.
    pub fn expand(&self, text: &str) -> Result<String> {
        expand_variables(text, |name| {
            let value = if name.starts_with("ARGOCD_APP_") { self.variable(name) } else { "" };
            let Some(room) = self.room.get().checked_sub(value.len()) else {
                let limit = MAX_EXPANDED_BYTES >> 20;
                refuse!(Setting, "the source's variables expand to more than {limit} MiB");
            };
            self.room.set(room);
            Ok(value)
        })
    }

    /// The numbers of the block's `kubeVersion`, or else of the cluster's. Empty if neither is known.
    pub fn kube_version(&self, block: &Json) -> Result<String> {
        let own = block["kubeVersion"].as_str().filter(|text| !text.is_empty());
        let text = own.unwrap_or(self.variable("KUBE_VERSION"));
        if text.is_empty() {
            return Ok(String::new());
        }
        match version_numbers(text) {
            Some(numbers) => Ok(numbers),
            None => refuse!(Setting, "'{text}' is not a version of Kubernetes, such as 1.34.0"),
        }
    }

    /// The block's `apiVersions`, or else the cluster's.
    pub fn api_versions(&self, block: &Json) -> Vec<String> {
        let own = block["apiVersions"].as_array().filter(|versions| !versions.is_empty());
        let of_cluster = self.variable("KUBE_API_VERSIONS").split_terminator(',');
        match own {
            Some(own) => own.iter().filter_map(Json::as_str).map(str::to_owned).collect(),
            None => of_cluster.map(str::to_owned).collect(),
        }
    }
}

/// The two or more numbers with which a version starts: `v1.30.2-eks` gives `1.30.2`.
fn version_numbers(text: &str) -> Option<String> {
    let text = text.trim_start();
    let text = text.strip_prefix('v').unwrap_or(text);
    let start = text.split(|next: char| !next.is_ascii_digit() && next != '.').next()?;
    let parts: Vec<_> = start.split('.').take_while(|part| !part.is_empty()).collect();
    if parts.len() < 2 || parts[0].len() > 1 && parts[0].starts_with('0') {
        return None;
    }
    let numbers = parts.iter().map(|part| Some(part.parse::<u64>().ok()?.to_string()));
    Some(numbers.collect::<Option<Vec<_>>>()?.join("."))
}

/// Go's `os.Expand`, with `$$` for `$`, as Argo CD applies it.
pub(crate) fn expand_variables<'v>(
    mut rest: &str,
    mut value_of: impl FnMut(&str) -> Result<&'v str>,
) -> Result<String> {
    let after_last_brace = rest.rsplit('}').next().unwrap_or_default().len();
    let is_special = |next: char| next.is_ascii_digit() || "*#$@!?-".contains(next);
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let word = after
            .find(|next: char| !next.is_ascii_alphanumeric() && next != '_')
            .unwrap_or(after.len());
        let (name, after) = match after.strip_prefix('{') {
            Some(inner) if inner.len() <= after_last_brace => ("", inner),
            Some(inner) => inner.split_once('}').unwrap_or(("", inner)),
            None if after.starts_with(is_special) => after.split_at(1),
            None if word == 0 => ("$", after),
            None => after.split_at(word),
        };
        out.push_str(if name == "$" { "$" } else { value_of(name)? });
        rest = after;
    }
    Ok(out + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_dollars_as_argo_cd_does() {
        let variables = [("ARGOCD_APP_NAME", "web"), ("KUBE_VERSION", "1.34")];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        for (text, expected) in [
            ("pa$word", "pa"),
            ("$2a$10$abc", "a0"),
            ("${X:-d}$KUBE_VERSION", ""),
            ("$$x", "$x"),
            ("$ARGOCD_APP_NAME-${ARGOCD_APP_NAME}", "web-web"),
            ("$(x) $", "$(x) $"),
            ("${X}a${b", "ab"),
        ] {
            assert_eq!(BuildEnvironment::new(&variables).expand(text).unwrap(), expected);
        }
    }

    #[test]
    fn a_version_of_kubernetes_keeps_only_its_numbers() {
        for (text, expected) in [("v1.30.2-eks.1", "1.30.2"), ("1.030+", "1.30"), ("1.2.", "1.2")] {
            assert_eq!(version_numbers(text).unwrap(), expected);
        }
        for text in ["1", "01.2", "one", "1..2"] {
            assert_eq!(version_numbers(text), None);
        }
    }
}
