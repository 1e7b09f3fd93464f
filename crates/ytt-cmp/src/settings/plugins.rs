//! The flags that choose plugins.

use std::path::PathBuf;

use anyhow::ensure;
use ytt_cmp_engine::argocd::definition::{self, ALWAYS_ENABLED, Definition, PluginSelection};

use crate::output;

#[derive(clap::Args)]
pub(crate) struct PluginArgs {
    /// Bundled plugins that the sidecar serves beside ytt
    #[arg(long, env = "YTT_CMP_ENABLE", value_name = "NAME", value_delimiter = ',')]
    enable: Vec<String>,

    /// A plugin definition, or a directory of them
    #[arg(long, env = "YTT_CMP_PLUGINS", value_name = "PATH", value_delimiter = ',')]
    plugins: Vec<String>,

    #[arg(skip)]
    pub(super) from_fleet_file: Vec<PathBuf>,
}

impl PluginArgs {
    pub fn selection(&self) -> PluginSelection {
        PluginSelection {
            enabled: items(&self.enable).map(str::to_owned).collect(),
            paths: items(&self.plugins)
                .map(PathBuf::from)
                .chain(self.from_fleet_file.clone())
                .collect(),
        }
    }

    /// The plugin for an app without an Application. `flag` is `--plugin`.
    pub fn with_steps(&self, flag: Option<&str>) -> anyhow::Result<Definition> {
        let warn = |warning| output::report(&warning);
        let served = self.selection().served(&warn)?;
        let named = definition::of_flag(flag.unwrap_or(ALWAYS_ENABLED), &served, &warn)?;
        let plugin = definition::pick(&named, None)?;
        ensure!(
            plugin.steps().is_some(),
            "the plugin {} runs commands, not steps: name an Application with --app",
            plugin.full_name()
        );
        Ok(plugin.clone())
    }
}

/// Skips empty items, which a variable has when a Helm chart sets it to an empty list.
fn items(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|item| item.trim()).filter(|item| !item.is_empty())
}
