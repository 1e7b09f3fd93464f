//! `Chart.lock`, and whether it still belongs to the declared dependencies.

use sha2::{Digest, Sha256};

use super::chart::Chart;
use super::metadata::{self, Dependency};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::encoding::hex;
use crate::sources::version;
use crate::yaml::Value;

/// The locked version of each of `declared`, or `None` if the chart has no lock.
pub(super) fn versions(chart: &Chart, declared: &[Dependency]) -> Result<Option<Vec<String>>> {
    let name = if chart.files.contains_key("requirements.lock") {
        "requirements.lock"
    } else {
        "Chart.lock"
    };
    let document = metadata::document(chart, name)?;
    if document == Value::Null {
        return Ok(None);
    }
    let stale = |reason: &str| {
        Diagnostic::new(Code::Tool, format!("{} is out of date: {reason}", chart.shown(name)))
            .hint("run `helm dependency update`, and commit the lock")
    };
    let locked = metadata::dependencies(&document);
    let mut versions = Vec::new();
    for (index, dependency) in declared.iter().enumerate() {
        let Dependency { name, version: range, .. } = dependency;
        // Helm writes the lock in the order of the declarations.
        let entry = locked.get(index).into_iter().chain(&locked).find(|entry| entry.name == *name);
        match entry.map(|entry| &entry.version) {
            Some(version) if version::is_exact(version) && !dependency.allows(version) => {
                return Err(stale(&format!(
                    "it has dependency {name} at {version}, not at {range}"
                )));
            }
            None if !dependency.repository.is_empty() => {
                return Err(stale(&format!("it lacks dependency {name}")));
            }
            version => versions.push(version.unwrap_or(range).clone()),
        }
    }
    let digest = metadata::text(&document, "digest");
    if !digest.is_empty() && !digests(declared, &locked).contains(&digest) {
        return Err(stale("the dependencies have changed since it was written"));
    }
    Ok(Some(versions))
}

/// The digest that Helm writes, and the one that Helm 2 wrote.
fn digests(declared: &[Dependency], locked: &[Dependency]) -> [String; 2] {
    // Helm first puts a named repository's URL for its name, and the lock has that URL.
    let mut resolved = declared.to_vec();
    for (dependency, entry) in resolved.iter_mut().zip(locked) {
        if ["@", "alias:"].iter().any(|prefix| dependency.repository.starts_with(prefix)) {
            dependency.repository.clone_from(&entry.repository);
        }
    }
    let json = |list: &[Dependency]| {
        let text = serde_json::to_string(list).unwrap_or_default();
        text.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
    };
    let texts = [
        format!("[{},{}]", json(&resolved), json(locked)),
        format!("{{\"dependencies\":{}}}", json(declared)),
    ];
    texts.map(|text| format!("sha256:{}", hex(Sha256::digest(text))))
}
