//! The flags that say what may be fetched, with which logins, and where it is kept.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;
use bytesize::ByteSize;
use ytt_cmp_engine::argocd::settings::default_cache_dir;
use ytt_cmp_engine::pipeline::Config;
use ytt_cmp_engine::sources::allowed::AllowedPlaces;

use super::operator::entries;
use crate::limits;

/// Where Argo CD's own containers mount `argocd-tls-certs-cm`.
const ARGOCD_AUTHORITIES: &str = "/app/config/tls";

/// The flags that `lock` shares with every command that renders.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Packages and logins", about = None, long_about = None)]
pub(crate) struct PackageArgs {
    /// The only places that fetch steps may reach [default: for serve none, otherwise any]
    ///
    /// A prefix ends at a /, such as https://git.example.com/team, git@git.example.com:team or
    /// registry.example.com/team. Without PROJECT= it is open to every Argo CD project.
    #[arg(
        long,
        env = "YTT_CMP_ALLOW_FETCH",
        value_name = "[PROJECT=]PREFIX",
        value_delimiter = ','
    )]
    allow_fetch: Vec<String>,

    /// A mounted Argo CD repository or repo-creds Secret, or a directory of them
    #[arg(long, env = "YTT_CMP_GIT_CREDENTIALS", value_name = "PATH", value_delimiter = ',')]
    git_credentials: Vec<String>,

    /// A Helm repositories.yaml, a mounted Argo CD repository Secret, or a directory of such Secrets
    #[arg(long, env = "YTT_CMP_HELM_CREDENTIALS", value_name = "PATH", value_delimiter = ',')]
    helm_credentials: Vec<String>,

    /// Disk space for packages
    ///
    /// They are in --cache-dir, or for serve in $TMPDIR/ytt-cmp-packages-UID.
    #[arg(long, env = "YTT_CMP_PACKAGE_CACHE_SIZE", value_name = "SIZE", default_value = "512Mi")]
    package_cache_size: ByteSize,

    /// The size of one package, packed or unpacked
    #[arg(long, env = "YTT_CMP_MAX_PACKAGE_SIZE", value_name = "SIZE", default_value = "64Mi")]
    #[arg(value_parser = limits::size)]
    max_package_size: usize,
}

/// The command line's cache. The sidecar has none.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct CacheDirArg {
    /// Where charts, packages, repositories and renders are kept [default: $XDG_CACHE_HOME/ytt-cmp]
    #[arg(long, env = "YTT_CMP_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
}

impl PackageArgs {
    /// The engine's defaults with these flags. Reports every problem.
    pub fn config(&self) -> anyhow::Result<Config> {
        let mut problems = Vec::new();
        let config = self.config_noting(&mut problems)?;
        if !problems.is_empty() {
            bail!(problems.join("\n"));
        }
        Ok(config)
    }

    pub(super) fn config_noting(&self, problems: &mut Vec<String>) -> anyhow::Result<Config> {
        let mut config = Config::new(std::path::absolute(env::temp_dir())?);
        let absolute = |path| std::path::absolute::<PathBuf>(path).ok();
        config.ca_file = env::var_os("SSL_CERT_FILE").and_then(|path| absolute(path.into()));
        let directories = env::var_os("SSL_CERT_DIR").unwrap_or_else(|| "/etc/ssl/certs".into());
        let directories = env::split_paths(&directories).chain([ARGOCD_AUTHORITIES.into()]);
        config.ca_directories = directories.filter_map(absolute).collect();

        match AllowedPlaces::parse(&entries(&self.allow_fetch)) {
            Ok(_) if self.allow_fetch.is_empty() => {}
            Ok(allowed) => config.allowed_places = Some(Arc::new(allowed)),
            Err(error) => problems.push(error.to_string()),
        }
        config.git_credentials =
            existing_paths("--git-credentials", &self.git_credentials, problems);
        config.helm_credentials =
            existing_paths("--helm-credentials", &self.helm_credentials, problems);
        config.package_cache_bytes = self.package_cache_size.as_u64();
        config.max_package_bytes = self.max_package_size;
        Ok(config)
    }
}

impl CacheDirArg {
    /// Also gives the directory.
    pub fn apply(&self, config: &mut Config) -> anyhow::Result<PathBuf> {
        let cache_dir = match &self.cache_dir {
            Some(given) => std::path::absolute(given)?,
            None => default_cache_dir()?,
        };
        config.package_cache = cache_dir.join("packages");
        config.cache_dir = Some(cache_dir.clone());
        Ok(cache_dir)
    }
}

fn existing_paths(flag: &str, given: &[String], problems: &mut Vec<String>) -> Vec<PathBuf> {
    let check = |path: String| {
        let found = std::fs::metadata(&path).and_then(|_| std::path::absolute(&path));
        found.map_err(|error| problems.push(format!("{flag}: {path}: {error}"))).ok()
    };
    entries(given).into_iter().filter_map(check).collect()
}
