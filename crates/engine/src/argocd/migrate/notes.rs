//! What has changed for an old plugin, beyond the form of its definition.

use std::collections::BTreeSet;

use super::Legacy;
use crate::argocd::definition::script;

/// Variables with these prefixes have the same names in a sidecar as in an old plugin.
const UNCHANGED_PREFIXES: &[&str] = &["ARGOCD_APP_", "ARGOCD_ENV_", "KUBE_", "PARAM_"];
const SHELL_VARIABLES: &[&str] =
    &["HOME", "PATH", "PWD", "OLDPWD", "TMPDIR", "IFS", "RANDOM", "USER"];

pub(super) const REMOVE_OLD_SIDECAR: &str = "its old sidecar in repoServer.extraContainers must go, since both \
    would take one socket; bring along its programs, variables and mounts";

pub(super) fn upgrade_steps(plugin: &Legacy) -> Vec<String> {
    let text = plugin.script();
    let mut notes = Vec::new();
    for name in variables_from_outside(&text) {
        notes.push(format!(
            "if Applications set {name} in plugin.env, change ${name} to $ARGOCD_ENV_{name}; \
             otherwise set it on the sidecar"
        ));
    }
    for reader in
        ["envsubst", "--data-values-env"].into_iter().filter(|reader| text.contains(reader))
    {
        notes.push(format!(
            "{reader} reads variables, and those of plugin.env now start with ARGOCD_ENV_"
        ));
    }
    if runs_repository_file(&text) {
        notes.push(
            "preserveFileMode is set, since it seems to run a script from the repository".into(),
        );
    }
    for key in plugin.others.keys() {
        let why = if key == "lockRepo" {
            "every render has its own copy of the repository"
        } else {
            "it is unknown"
        };
        notes.push(format!("{key} is left out: {why}"));
    }
    notes
}

/// Such a plugin needs `preserveFileMode`: old plugins ran in Git's checkout, which keeps the
/// executable bit, while a sidecar drops it by default.
pub(super) fn runs_repository_file(text: &str) -> bool {
    script::programs(text)
        .any(|program| program.contains('/') && !program.starts_with(['/', '$', '~']))
}

fn variables_from_outside(text: &str) -> BTreeSet<&str> {
    let is_in_name = |char: char| char.is_ascii_alphanumeric() || char == '_';
    let words: Vec<_> =
        text.split([' ', '\t', '\n', ';', '(', '&', '|']).filter(|word| !word.is_empty()).collect();
    let is_set_here = |name: &str| {
        words.iter().any(|word| {
            word.split_once('=').is_some_and(|(left, right)| left == name && !right.contains(name))
        }) || words
            .windows(2)
            .any(|pair| pair[1] == name && matches!(pair[0], "for" | "read" | "-r"))
    };
    let names = text.split('$').skip(1).filter_map(|rest| {
        rest.strip_prefix('{').unwrap_or(rest).split(|char| !is_in_name(char)).next()
    });
    names
        .filter(|name| name.starts_with(|char: char| is_in_name(char) && !char.is_ascii_digit()))
        .filter(|name| !UNCHANGED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
        .filter(|name| !SHELL_VARIABLES.contains(name) && !is_set_here(name))
        .collect()
}
