//! Which plugins a sidecar has, and where its sockets and checkouts go. `check` reads these too.

use std::path::PathBuf;

use anyhow::Context;
use ytt_cmp_engine::pipeline::Steps;
use ytt_cmp_protocol::definition::{self, Catalog, Definition};

use crate::settings::BUNDLED;

pub(crate) const SOCKET_DIR_VARIABLE: &str = "ARGOCD_PLUGINSOCKFILEPATH";
const SOCKET_DIR: &str = "/home/argocd/cmp-server/plugins";
/// Where Argo CD's own server reads its definition.
const CONFIG_DIR: &str = "/home/argocd/cmp-server/config";
const ALWAYS_ENABLED: &str = "ytt";
/// The names under which a stock plugin's commands find this program.
pub(crate) const PROVIDED_PROGRAMS: [&str; 2] = ["ytt", "ytt-cmp"];

#[derive(clap::Args)]
pub(crate) struct Plugins {
    /// Bundled plugins to serve beside ytt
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
        let mut bundled = Vec::new();
        for name in [ALWAYS_ENABLED].into_iter().chain(items(&self.enable)) {
            match BUNDLED.iter().find(|(bundled, _)| *bundled == name) {
                Some((_, text)) => bundled.extend(definition::parse("bundled", text).definitions),
                None => {
                    let names =
                        BUNDLED.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
                    problems.push(format!(
                        "--enable: there is no bundled plugin {name}; there are {names}"
                    ));
                }
            }
        }
        let paths = items(&self.plugins).map(PathBuf::from).collect();
        Catalog::load(bundled, paths, CONFIG_DIR.into(), validate)
    }
}

/// A variable that a chart leaves empty names nothing.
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
