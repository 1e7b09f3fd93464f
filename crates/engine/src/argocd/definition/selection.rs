//! Which plugins a sidecar has. Every command finds them here, so that all agree with `serve`.

use std::path::{Path, PathBuf};

use super::{Catalog, Definition, parse};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};

/// Where Argo CD's own server reads its definition.
const CONFIG_DIR: &str = "/home/argocd/cmp-server/config";
pub const ALWAYS_ENABLED: &str = "ytt";

macro_rules! bundle {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../plugins/", $name, ".yaml")))),*] };
}

/// The names and definitions of the bundled plugins. The first is always served.
const BUNDLED: &[(&str, &str)] = bundle![
    "ytt",
    "ytt-auto",
    "helm-ytt",
    "ytt-helm",
    "kustomized-helm",
    "kustomize-helm",
    "avp-helm",
    "sops-ytt",
    "sops-helm",
    "sops-kustomize",
    "show-env"
];

/// `--enable` and `--plugins`.
#[derive(Clone, Default)]
pub struct PluginSelection {
    pub enabled: Vec<String>,
    pub paths: Vec<PathBuf>,
}

impl PluginSelection {
    pub fn is_empty(&self) -> bool {
        self.enabled.is_empty() && self.paths.is_empty()
    }

    /// The definitions, and an error for each enabled name that is not bundled.
    pub fn catalog(&self) -> (Catalog, Vec<Diagnostic>) {
        let (mut definitions, mut errors) = (Vec::new(), Vec::new());
        for name in [ALWAYS_ENABLED].into_iter().chain(self.enabled.iter().map(String::as_str)) {
            match bundled(name) {
                Some(definition) => definitions.push(definition),
                None => errors.push(Diagnostic::public(
                    Code::Setting,
                    format!(
                        "--enable: there is no bundled plugin {name}; there are {}",
                        bundled_names()
                    ),
                )),
            }
        }
        (Catalog::load(definitions, self.paths.clone(), CONFIG_DIR.into()), errors)
    }

    /// The definitions in the order in which Argo CD tries them.
    pub fn served(&self, warn: &dyn Fn(Diagnostic)) -> Result<Vec<Definition>> {
        let (catalog, errors) = self.catalog();
        checked(&catalog, errors, warn)
    }
}

/// The definitions in `catalog`, which must have no errors.
fn checked(
    catalog: &Catalog,
    mut errors: Vec<Diagnostic>,
    warn: &dyn Fn(Diagnostic),
) -> Result<Vec<Definition>> {
    for problem in catalog.problems() {
        if problem.is_error() { errors.push(problem) } else { warn(problem) }
    }
    if !errors.is_empty() {
        refuse!(
            Setting,
            "{}",
            errors.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n")
        );
    }
    let mut definitions: Vec<_> = catalog.definitions().into_values().cloned().collect();
    // Argo CD tries the sockets in the order of their file names.
    definitions.sort_by_cached_key(|definition| format!("{}.sock", definition.full_name()));
    Ok(definitions)
}

/// What `--plugin` names: one of `served`, a bundled plugin, or the definitions in a file.
pub fn of_flag(
    flag: &str,
    served: &[Definition],
    warn: &dyn Fn(Diagnostic),
) -> Result<Vec<Definition>> {
    let found = served.iter().find(|definition| definition.full_name() == flag).cloned();
    match found.or_else(|| bundled(flag)) {
        Some(definition) => Ok(vec![definition]),
        None if !Path::new(flag).exists() => Err(unknown(flag)),
        None => {
            checked(&Catalog::load(Vec::new(), vec![flag.into()], PathBuf::new()), Vec::new(), warn)
        }
    }
}

/// The only one of `plugins`, or else the one that the Application names.
pub fn pick<'a>(plugins: &'a [Definition], named: Option<&str>) -> Result<&'a Definition> {
    let fits =
        |plugin: &&Definition| plugins.len() == 1 || Some(plugin.full_name().as_str()) == named;
    match plugins.iter().find(fits) {
        Some(plugin) => Ok(plugin),
        None => {
            refuse!(Setting, "--plugin has several plugins, and the Application names none of them")
        }
    }
}

pub fn unknown(name: &str) -> Diagnostic {
    Diagnostic::new(Code::Setting, format!("there is no plugin {name}")).hint(format_args!(
        "--plugins and --plugin take a definition's file; the bundled ones are {}",
        bundled_names()
    ))
}

/// The bundled plugin of this name, whether or not it is enabled.
pub fn bundled(name: &str) -> Option<Definition> {
    let (_, text) = BUNDLED.iter().find(|(bundled, _)| *bundled == name)?;
    parse("bundled", text).definitions.pop()
}

fn bundled_names() -> String {
    BUNDLED.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}
