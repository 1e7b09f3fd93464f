//! The flags that the commands for fleets share.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use globset::{Glob, GlobSet};
use ytt_cmp_engine::argocd::preview::{Preview, PreviewSettings};
use ytt_cmp_engine::argocd::settings::{DiffSettings, LabelSelector};
use ytt_cmp_engine::pipeline::Config;
use ytt_cmp_protocol::Limits;

use super::fleet_file::FromFile;
use super::operator::Operator;
use super::packages::CacheDirArg;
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

    /// Argo CD's settings: a file with the ConfigMap argocd-cm, or argo-helm's values
    #[arg(long, value_name = "FILE")]
    pub argocd_cm: Option<PathBuf>,

    /// The clusters' version of Kubernetes
    #[arg(long, env = "KUBE_VERSION", value_name = "VERSION")]
    kube_version: Option<String>,

    /// The API versions that the clusters serve
    #[arg(long, env = "KUBE_API_VERSIONS", value_name = "VERSION", value_delimiter = ',')]
    kube_api_versions: Vec<String>,

    /// Only the Applications of this name
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    pub select: Vec<GlobSet>,

    /// Only the Applications with these labels, such as tier=prod,team!=red
    #[arg(long, value_name = "LABELS")]
    pub selector: Option<LabelSelector>,

    /// Accept links that lead out of a repository, if the repo-server does; they are never followed
    #[arg(long, env = "ARGOCD_REPO_SERVER_ALLOW_OUT_OF_BOUNDS_SYMLINKS")]
    allow_oob_symlinks: bool,

    /// Disk space for other repositories, and the most that one command fetches
    #[arg(long, env = "YTT_CMP_GIT_CACHE_SIZE", value_name = "SIZE", default_value = "2Gi")]
    git_cache_size: bytesize::ByteSize,

    /// Take no arguments from .ytt-cmp/fleet.yaml
    #[arg(long)]
    pub no_fleet_file: bool,

    #[arg(skip)]
    pub(super) from_file: FromFile,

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
    pub no_secrets: bool,

    /// How many renders may run at once [default: one for each CPU]
    #[arg(long, env = "YTT_CMP_WORKERS", value_name = "COUNT")]
    workers: Option<NonZero<usize>>,

    /// Memory of one render, with the programs that it starts [default: 1Gi]
    #[arg(long, env = "YTT_CMP_MAX_RENDER_MEMORY", value_name = "SIZE", value_parser = limits::size)]
    max_render_memory: Option<usize>,

    /// The longest that a render may take [default: 600]
    #[arg(long, env = "YTT_CMP_MAX_RENDER_TIME", value_name = "SECONDS", value_parser = limits::seconds)]
    max_render_time: Option<Duration>,

    #[command(flatten)]
    local: LocalArgs,
}

/// The operator's flags, with those that only a user's machine has.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct LocalArgs {
    /// Fetch nothing, and use only what is already kept
    #[arg(long, env = "YTT_CMP_OFFLINE")]
    offline: bool,

    #[command(flatten)]
    cache_dir: CacheDirArg,

    #[command(flatten)]
    operator: Operator,
}

impl FleetArgs {
    pub fn preview(&self, root: PathBuf) -> anyhow::Result<Preview> {
        let is_known_only_here =
            |name: &str| name.starts_with("KUBE_") || name == "ARGOCD_APP_REVISION";
        let (mut limits, config) = (self.rendering.limits(), self.rendering.config()?);
        limits.output_size = config.max_output_bytes;
        let settings = PreviewSettings {
            root,
            repositories: self.repo.clone(),
            branch: self.branch.clone(),
            clusters: self.clusters.clone(),
            generator_parameters: self.generator_parameters.clone(),
            argocd_namespace: self.argocd_namespace.clone(),
            select: self.select.clone(),
            selector: self.selector.clone(),
            plugins: self.plugins.selection(),
            argocd_cm: self.argocd_cm.clone(),
            from_fleet_file: self.from_file.paths.clone(),
            diff: DiffSettings::default(),
            config,
            known: self
                .variables()?
                .into_iter()
                .filter(|(name, _)| is_known_only_here(name))
                .collect(),
            tree_limits: limits.of_tree(),
            git_cache_bytes: self.git_cache_size.as_u64(),
            allows_out_of_bounds_links: self.allow_oob_symlinks,
        };
        let terminal = Terminal { limits, added_flags: self.from_file.flags.clone() };
        Ok(Preview::new(settings, Box::new(terminal))?)
    }

    /// This process's `ARGOCD_*` and `KUBE_*` variables, with the flags that stand for some.
    pub fn variables(&self) -> anyhow::Result<Vec<(String, String)>> {
        let mut all: BTreeMap<_, _> = variables()?.into_iter().collect();
        all.extend(self.kube_version.clone().map(|version| ("KUBE_VERSION".into(), version)));
        if !self.kube_api_versions.is_empty() {
            all.insert("KUBE_API_VERSIONS".into(), self.kube_api_versions.join(","));
        }
        Ok(all.into_iter().collect())
    }

    /// Whether a flag is given that means nothing for a single app directory.
    pub fn is_about_applications(&self) -> bool {
        self.repo.len() + self.clusters.len() + self.generator_parameters.len() + self.select.len()
            > 0
            || self.argocd_cm.is_some()
            || self.selector.is_some()
            || self.branch.is_some()
            || self.argocd_namespace.is_some()
    }
}

impl RenderingArgs {
    /// Those of any command that has them.
    pub fn of_command(name: &str, matches: &clap::ArgMatches) -> anyhow::Result<Self> {
        let mut args = <Self as clap::FromArgMatches>::from_arg_matches(matches)?;
        // A changed template could get any value that it can read into the report.
        args.no_secrets |= name == "init" || name == "diff" && !matches.get_flag("secrets");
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
        Ok(Config { no_secrets: self.no_secrets, ..self.local.config()? })
    }
}

impl LocalArgs {
    pub fn config(&self) -> anyhow::Result<Config> {
        let mut config = Config { offline: self.offline, ..self.operator.config()? };
        let cache_dir = self.cache_dir.apply(&mut config)?;
        if self.operator.chart_cache_dir.is_none() {
            config.chart_cache = cache_dir.join("charts");
        }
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
