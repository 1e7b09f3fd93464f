//! The flags with which the sidecar fetches repositories itself.

use std::path::PathBuf;

use bytesize::ByteSize;
use ytt_cmp_engine::pipeline::Config;
use ytt_cmp_protocol::server::FetchConfig;

use crate::paths;

/// The repo-server has the same switch.
const SUBMODULES_VARIABLE: &str = "ARGOCD_GIT_MODULES_ENABLED";

#[derive(clap::Args)]
#[group(id = "fetch")]
pub(super) struct Flags {
    /// Fetch each commit from its Git server, so that the repo-server need not upload it
    #[arg(long, env = "YTT_CMP_FETCH_REPOSITORIES")]
    fetch_repositories: bool,

    /// Where fetched repositories are cached [default: $ARGOCD_CMP_WORKDIR, or $TMPDIR]
    #[arg(long, env = "YTT_CMP_GIT_CACHE_DIR", value_name = "DIR")]
    git_cache_dir: Option<PathBuf>,

    /// Disk space for fetched repositories
    #[arg(long, env = "YTT_CMP_GIT_CACHE_SIZE", value_name = "SIZE", default_value = "2Gi")]
    git_cache_size: ByteSize,
}

impl Flags {
    pub fn config(&self, credentials: impl Iterator<Item = PathBuf>) -> Option<FetchConfig> {
        let is_off = |value: String| value.eq_ignore_ascii_case("false");
        self.fetch_repositories.then(|| FetchConfig {
            credentials: credentials.collect(),
            cache_dir: self.git_cache_dir.clone().unwrap_or_else(paths::work_dir),
            cache_size: self.git_cache_size.as_u64(),
            submodules: !std::env::var(SUBMODULES_VARIABLE).is_ok_and(is_off),
        })
    }

    pub fn warn_if_unused(&self, config: &Config) {
        if self.fetch_repositories {
            return;
        }
        if self.git_cache_dir.is_some() {
            tracing::warn!("--git-cache-dir has no effect without --fetch-repositories");
        }
        let fetches_packages =
            config.allowed_places.as_ref().is_some_and(|places| !places.is_empty());
        if !config.git_credentials.is_empty() && !fetches_packages {
            tracing::warn!(
                "--git-credentials has no effect without --fetch-repositories or --allow-fetch"
            );
        }
    }
}
