//! The flags with which the sidecar fetches repositories itself.

use std::path::PathBuf;

use bytesize::ByteSize;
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

    /// A mounted Argo CD repository or repo-creds Secret, or a directory of such Secrets
    #[arg(long, env = "YTT_CMP_GIT_CREDENTIALS", value_name = "PATH", value_delimiter = ',')]
    git_credentials: Vec<String>,

    /// Where fetched repositories are cached [default: $ARGOCD_CMP_WORKDIR, or $TMPDIR]
    #[arg(long, env = "YTT_CMP_GIT_CACHE_DIR", value_name = "DIR")]
    git_cache_dir: Option<PathBuf>,

    /// Disk space for fetched repositories
    #[arg(long, env = "YTT_CMP_GIT_CACHE_SIZE", value_name = "SIZE", default_value = "2Gi")]
    git_cache_size: ByteSize,
}

impl Flags {
    pub fn config(&self) -> Option<FetchConfig> {
        let is_off = |value: String| value.eq_ignore_ascii_case("false");
        self.fetch_repositories.then(|| FetchConfig {
            credentials: self.credentials().map(PathBuf::from).collect(),
            cache_dir: self.git_cache_dir.clone().unwrap_or_else(paths::work_dir),
            cache_size: self.git_cache_size.as_u64(),
            submodules: !std::env::var(SUBMODULES_VARIABLE).is_ok_and(is_off),
        })
    }

    pub fn warn_if_unused(&self) {
        if !self.fetch_repositories
            && (self.credentials().next().is_some() || self.git_cache_dir.is_some())
        {
            tracing::warn!(
                "--git-credentials and --git-cache-dir have no effect without --fetch-repositories"
            );
        }
    }

    fn credentials(&self) -> impl Iterator<Item = &str> {
        self.git_credentials.iter().map(|path| path.trim()).filter(|path| !path.is_empty())
    }
}
