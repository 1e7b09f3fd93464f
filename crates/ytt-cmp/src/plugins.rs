//! Which plugins a sidecar has, and where its sockets and checkouts go. Every command finds its
//! plugins here, so that all of them agree with `serve`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ytt_cmp_engine::pipeline::Steps;
use ytt_cmp_protocol::definition::{self, Catalog, Definition};

use crate::output;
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
        self.catalog_of(self.paths().collect(), problems)
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        items(&self.plugins).map(PathBuf::from)
    }

    /// The definitions in the order in which Argo CD tries them, read from `paths` in place of
    /// `--plugins`. Each message goes through `reword`.
    pub fn served_from(
        &self,
        paths: Vec<PathBuf>,
        reword: &dyn Fn(&str) -> String,
    ) -> anyhow::Result<Vec<Definition>> {
        let mut errors = Vec::new();
        checked(&self.catalog_of(paths, &mut errors), errors, reword)
    }

    /// The plugin for an app without an Application, and its steps. `flag` is `--plugin`.
    pub fn with_steps(&self, flag: Option<&str>) -> anyhow::Result<(Definition, String)> {
        let served = self.served_from(self.paths().collect(), &str::to_owned)?;
        let plugin =
            pick(&of_flag(flag.unwrap_or(ALWAYS_ENABLED), &served)?, |it| it, None)?.clone();
        let Some(steps) = plugin.steps().map(str::to_owned) else {
            bail!(
                "the plugin {} runs commands, not steps: name an Application with --app",
                plugin.full_name()
            )
        };
        Ok((plugin, steps))
    }

    fn catalog_of(&self, paths: Vec<PathBuf>, problems: &mut Vec<String>) -> Catalog {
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
        Catalog::load(bundled, paths, CONFIG_DIR.into(), validate)
    }
}

/// The definitions in `catalog`, which must have no errors. Prints its warnings.
fn checked(
    catalog: &Catalog,
    mut errors: Vec<String>,
    reword: &dyn Fn(&str) -> String,
) -> anyhow::Result<Vec<Definition>> {
    for problem in catalog.problems() {
        let message = reword(&problem.to_string());
        if problem.is_error {
            errors.push(message)
        } else {
            output::say(format_args!("warning: {message}"))
        }
    }
    ensure!(errors.is_empty(), errors.join("\n"));
    let mut definitions: Vec<_> = catalog.definitions().into_values().cloned().collect();
    // Argo CD tries the sockets in the order of their file names.
    definitions.sort_by_cached_key(|definition| format!("{}.sock", definition.full_name()));
    Ok(definitions)
}

/// What `--plugin` names: one of `served`, a bundled plugin, or the definitions in a file.
pub(crate) fn of_flag(flag: &str, served: &[Definition]) -> anyhow::Result<Vec<Definition>> {
    let found = served.iter().find(|definition| definition.full_name() == flag).cloned();
    if let Some(definition) = found.or_else(|| bundled(flag)) {
        return Ok(vec![definition]);
    }
    ensure!(Path::new(flag).exists(), unknown(flag));
    let catalog = Catalog::load(Vec::new(), vec![flag.into()], PathBuf::new(), validate);
    checked(&catalog, Vec::new(), &str::to_owned)
}

/// The only one of `plugins`, or else the one that the Application names.
pub(crate) fn pick<'a, T>(
    plugins: &'a [T],
    definition: fn(&T) -> &Definition,
    named: Option<&str>,
) -> anyhow::Result<&'a T> {
    let fits = |it: &&T| plugins.len() == 1 || Some(definition(it).full_name().as_str()) == named;
    plugins
        .iter()
        .find(fits)
        .context("--plugin has several plugins, and the Application names none of them")
}

pub(crate) fn unknown(name: &str) -> String {
    let hint = format!(
        "--plugins and --plugin take a definition's file; the bundled ones are {}",
        bundled_names()
    );
    format!("there is no plugin {name}\n  hint: {hint}")
}

/// The bundled plugin of this name, whether or not it is enabled.
pub(crate) fn bundled(name: &str) -> Option<Definition> {
    let (_, text) = BUNDLED.iter().find(|(bundled, _)| *bundled == name)?;
    definition::parse("bundled", text).definitions.pop()
}

fn bundled_names() -> String {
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
