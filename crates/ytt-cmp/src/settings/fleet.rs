//! The flags that the commands for fleets share.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use globset::{Glob, GlobSet};
use ytt_cmp_engine::argocd::preview::{Preview, PreviewSettings};
use ytt_cmp_engine::pipeline::Config;
use ytt_cmp_protocol::Limits;

use super::operator::Operator;
use super::plugins::PluginArgs;
use crate::app_dir::variables;
use crate::limits;
use crate::terminal::Terminal;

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
    pub select: Vec<GlobSet>,

    #[command(flatten)]
    pub plugins: PluginArgs,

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

    /// Renders at one time [default: one for each CPU]
    #[arg(long, env = "YTT_CMP_WORKERS", value_name = "COUNT")]
    workers: Option<NonZero<usize>>,

    /// Memory of one render, with the programs that it starts [default: 1Gi]
    #[arg(long, env = "YTT_CMP_MAX_RENDER_MEMORY", value_name = "SIZE", value_parser = limits::size)]
    max_render_memory: Option<usize>,

    /// Time of one render [default: 600]
    #[arg(long, env = "YTT_CMP_MAX_RENDER_TIME", value_name = "SECONDS", value_parser = limits::seconds)]
    max_render_time: Option<Duration>,

    #[command(flatten)]
    operator: Operator,
}

impl FleetArgs {
    pub fn preview(&self, root: PathBuf) -> anyhow::Result<Preview> {
        let is_known_only_here =
            |name: &str| name.starts_with("KUBE_") || name == "ARGOCD_APP_REVISION";
        let mut limits = self.rendering.limits();
        limits.output_size = self.rendering.config()?.max_output_bytes;
        let settings = PreviewSettings {
            root,
            repositories: self.repo.clone(),
            branch: self.branch.clone(),
            clusters: self.clusters.clone(),
            generator_parameters: self.generator_parameters.clone(),
            argocd_namespace: self.argocd_namespace.clone(),
            select: self.select.clone(),
            plugins: self.plugins.selection(),
            known: variables()?.into_iter().filter(|(name, _)| is_known_only_here(name)).collect(),
            tree_limits: limits.of_tree(),
        };
        Ok(Preview::new(settings, Box::new(Terminal { limits }))?)
    }

    /// Whether a flag is given that means nothing for a single app directory.
    pub fn is_about_applications(&self) -> bool {
        self.repo.len() + self.clusters.len() + self.generator_parameters.len() + self.select.len()
            > 0
            || self.branch.is_some()
            || self.argocd_namespace.is_some()
    }
}

impl RenderingArgs {
    /// Those of any command that has them.
    pub fn of_command(name: &str, matches: &clap::ArgMatches) -> anyhow::Result<Self> {
        let mut args = <Self as clap::FromArgMatches>::from_arg_matches(matches)?;
        // A changed template could get any value that it can read into the report.
        args.no_secrets |= name == "diff" && !matches.get_flag("secrets");
        Ok(args)
    }

    /// The sidecar's defaults for this machine, with what the user set instead.
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::for_this_container();
        // A sidecar has more workers than CPUs to keep its latency low. Only the total time counts here.
        let cpus = std::thread::available_parallelism().map_or(1, NonZero::get);
        limits.workers = self.workers.map_or(cpus.min(limits.workers), NonZero::get);
        limits.render_memory = self.max_render_memory.unwrap_or(limits.render_memory);
        limits.render_time = self.max_render_time.unwrap_or(limits.render_time);
        limits
    }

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

/// A set of one, since a single matcher panics on a pattern that is too large.
fn glob(text: &str) -> Result<GlobSet, globset::Error> {
    GlobSet::new([Glob::new(text)?])
}
