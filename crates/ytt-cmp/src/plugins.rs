//! Which plugins a sidecar has, and where its sockets and checkouts go. Every command finds its
//! plugins here, so that all of them agree with `serve`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use ytt_cmp_engine::pipeline::Steps;
use ytt_cmp_protocol::definition::{self, Catalog, Definition};

use crate::settings::BUNDLED;

pub(crate) const SOCKET_DIR_VARIABLE: &str = "ARGOCD_PLUGINSOCKFILEPATH";
const SOCKET_DIR: &str = "/home/argocd/cmp-server/plugins";
/// Where Argo CD's own server reads its definition.
const CONFIG_DIR: &str = "/home/argocd/cmp-server/config";
pub(crate) const ALWAYS_ENABLED: &str = "ytt";
/// The names under which a stock plugin's commands find this program.
pub(crate) const PROVIDED_PROGRAMS: [&str; 2] = ["ytt", "ytt-cmp"];

#[derive(clap::Args)]
pub(crate) struct Plugins {
    /// Bundled plugins that the sidecar serves beside ytt
    #[arg(long, env = "YTT_CMP_ENABLE", value_name = "NAME", value_delimiter = ',')]
    enable: Vec<String>,

    /// A plugin definition, or a directory of them
    #[arg(long, env = "YTT_CMP_PLUGINS", value_name = "PATH", value_delimiter = ',')]
    plugins: Vec<String>,
}

impl Plugins {
    /// Whether the user named any plugin.
    pub fn is_set(&self) -> bool {
        items(&self.enable).chain(items(&self.plugins)).next().is_some()
    }

    /// The definitions. A name that is not bundled is added to `problems`.
    pub fn catalog(&self, problems: &mut Vec<String>) -> Catalog {
        let names = [ALWAYS_ENABLED].into_iter().chain(items(&self.enable));
        let unknown = |name| {
            format!("--enable: there is no bundled plugin {name}; there are {}", bundled_names())
        };
        let bundled = names.filter_map(|name| {
            bundled(name).or_else(|| {
                problems.push(unknown(name));
                None
            })
        });
        let bundled = bundled.collect();
        let paths = items(&self.plugins).map(PathBuf::from).collect();
        Catalog::load(bundled, paths, CONFIG_DIR.into(), validate)
    }
}

/// The definitions in `catalog`, which must have no errors. Prints its warnings.
pub(crate) fn checked(
    catalog: &Catalog,
    mut errors: Vec<String>,
) -> anyhow::Result<Vec<Definition>> {
    for problem in catalog.problems() {
        if problem.is_error {
            errors.push(problem.to_string())
        } else {
            eprintln!("warning: {problem}")
        }
    }
    ensure!(errors.is_empty(), errors.join("\n"));
    let mut definitions: Vec<_> = catalog.definitions().into_values().cloned().collect();
    // Argo CD tries the sockets in the order of their file names.
    definitions.sort_by_cached_key(|definition| format!("{}.sock", definition.full_name()));
    Ok(definitions)
}

/// The definitions in one file or directory, without the bundled ones.
pub(crate) fn read(path: &Path) -> anyhow::Result<Vec<Definition>> {
    checked(&Catalog::load(Vec::new(), vec![path.into()], PathBuf::new(), validate), Vec::new())
}

/// The bundled plugin of this name, whether or not it is enabled.
pub(crate) fn bundled(name: &str) -> Option<Definition> {
    let (_, text) = BUNDLED.iter().find(|(bundled, _)| *bundled == name)?;
    definition::parse("bundled", text).definitions.pop()
}

pub(crate) fn bundled_names() -> String {
    BUNDLED.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

/// Skips empty items, which a variable has when a Helm chart sets it to an empty list.
fn items(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|item| item.trim()).filter(|item| !item.is_empty())
}

fn validate(definition: &Definition) -> Result<(), String> {
    let Some(steps) = definition.steps() else { return Ok(()) };
    Steps::parse(&definition.file, steps).map(drop).map_err(|error| error.to_string())
}

pub(crate) fn socket_dir() -> PathBuf {
    path_variable(SOCKET_DIR_VARIABLE).unwrap_or_else(|| SOCKET_DIR.into())
}

pub(crate) fn work_dir() -> PathBuf {
    path_variable("ARGOCD_CMP_WORKDIR").unwrap_or_else(std::env::temp_dir)
}

pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// What a stock plugin's commands find first on their `PATH`.
pub(crate) fn provided_programs() -> anyhow::Result<Vec<(String, PathBuf)>> {
    let program = std::env::current_exe().context("cannot find this program's own path")?;
    Ok(PROVIDED_PROGRAMS.map(|name| (name.to_owned(), program.clone())).into())
}
