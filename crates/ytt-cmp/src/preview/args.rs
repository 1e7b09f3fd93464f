//! The flags that the commands for fleets share.

use std::path::PathBuf;

use globset::{Glob, GlobMatcher};
use ytt_cmp_engine::pipeline::Config;

use crate::limits;
use crate::plugins::Plugins;
use crate::settings::Operator;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct FleetArgs {
    /// The repository's root, which no path may leave [default: the nearest directory with .git]
    #[arg(long, value_name = "DIR")]
    pub repo_root: Option<PathBuf>,

    /// A checkout of another repository, or the root's URL if that is not among its Git remotes
    #[arg(long, value_name = "URL=DIR", value_parser = checkout)]
    pub repo: Vec<(String, PathBuf)>,

    /// The branch that the checkout stands for [default: the repository's default branch]
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,

    /// Argo CD's cluster Secrets, for the clusters generator; they need no credentials
    #[arg(long, value_name = "FILE")]
    pub clusters: Vec<PathBuf>,

    /// What the pullRequest, scmProvider, plugin and clusterDecisionResource generators would give
    #[arg(long, value_name = "FILE")]
    pub generator_parameters: Vec<PathBuf>,

    /// Argo CD's namespace; an Application in another has ARGOCD_APP_NAME=NAMESPACE_NAME
    #[arg(long, value_name = "NAME")]
    pub argocd_namespace: Option<String>,

    /// Only the Applications of this name
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    pub select: Vec<GlobMatcher>,

    #[command(flatten)]
    pub plugins: Plugins,

    #[command(flatten)]
    pub rendering: RenderingArgs,
}

/// What a worker reads from its parent's command line.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct RenderingArgs {
    /// Use no key and no Vault: each secret becomes a stand-in
    #[arg(long)]
    no_secrets: bool,

    #[command(flatten, next_help_heading = "The sidecar's limits")]
    pub limits: limits::Flags,

    #[command(flatten)]
    operator: Operator,
}

impl FleetArgs {
    /// Whether a flag is given that means nothing for a single app directory.
    pub fn is_about_applications(&self) -> bool {
        self.repo.len() + self.clusters.len() + self.generator_parameters.len() + self.select.len()
            > 0
            || self.branch.is_some()
            || self.argocd_namespace.is_some()
    }
}

impl RenderingArgs {
    pub fn config(&self) -> anyhow::Result<Config> {
        let mut config = self.operator.config()?;
        config.no_secrets = self.no_secrets;
        Ok(config)
    }
}

fn checkout(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (url, directory) = text.split_once('=').ok_or("expected URL=DIR")?;
    Ok((url.to_owned(), directory.into()))
}

fn glob(text: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(Glob::new(text)?.compile_matcher())
}
