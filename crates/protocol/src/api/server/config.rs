//! What the sidecar is started with.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use ytt_cmp_engine::argocd::definition::Catalog;

use super::sockets;
use crate::api::inspect::unwritable;
use crate::fetch::FetchConfig;
use crate::runtime::limits::Limits;
use crate::runtime::worker::WorkerCommand;

/// Everything that [`serve`](super::serve) needs.
pub struct ServerConfig {
    pub catalog: Catalog,
    pub socket_dir: PathBuf,
    /// Where repositories are written for commands.
    pub work_dir: PathBuf,
    /// Where probes and metrics are served, if anywhere.
    pub http_addr: Option<SocketAddr>,
    pub limits: Limits,
    pub worker: WorkerCommand,
    /// Programs that commands find first on their `PATH`, by these names.
    pub programs: Vec<(String, PathBuf)>,
    /// How long running renders may take to finish after SIGTERM.
    pub drain_timeout: Duration,
    /// Has the allocator give freed memory back to the system. Called every few seconds.
    pub release_memory: fn(),
    /// If set, commits are fetched from their Git servers instead of read from uploads.
    pub fetch: Option<FetchConfig>,
}

impl ServerConfig {
    /// Every reason why the sidecar cannot start.
    pub fn problems(&self) -> Vec<String> {
        let errors = self.catalog.problems().into_iter().filter(|problem| problem.is_error());
        let mut problems: Vec<_> = errors.map(|problem| problem.to_string()).collect();
        if let Some(error) = unwritable(&self.socket_dir) {
            problems.push(format!(
                "cannot create sockets in {}: {error}; mount the repo-server's plugins volume \
                 there, or set ARGOCD_PLUGINSOCKFILEPATH",
                self.socket_dir.display()
            ));
        }
        let definitions = self.catalog.definitions();
        let paths = definitions.keys().map(|name| sockets::path(&self.socket_dir, name));
        problems.extend(paths.filter_map(|path| sockets::check_free(&path).err()));
        if let Some((name, _)) =
            definitions.iter().find(|(_, plugin)| plugin.commands().next().is_some())
            && let Some(error) = unwritable(&self.work_dir)
        {
            problems.push(format!(
                "the plugin {name} runs commands, but {} is not writable: {error}; mount a volume \
                 there, or set ARGOCD_CMP_WORKDIR",
                self.work_dir.display()
            ));
        }
        if let Some(fetch) = &self.fetch {
            problems.extend(
                ytt_cmp_engine::sources::git::unavailable()
                    .map(|reason| format!("--fetch-repositories: {reason}")),
            );
            let directory = fetch.cache_dir.display();
            let error = unwritable(&fetch.cache_dir);
            problems.extend(
                error.map(|error| format!("--git-cache-dir: cannot write to {directory}: {error}")),
            );
            problems.extend(fetch.credentials.iter().filter_map(|path| {
                let error = std::fs::read_dir(path).err()?;
                Some(format!("--git-credentials: {}: {error}; it must be a mounted Secret, or a directory of them", path.display()))
            }));
        }
        if let Some(address) = self.http_addr
            && let Err(error) = TcpListener::bind(address)
        {
            problems.push(format!("--http-addr: cannot listen on {address}: {error}"));
        }
        problems
    }
}
