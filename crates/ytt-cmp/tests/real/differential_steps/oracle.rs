//! A repo-server with our sidecar, asked to render with its own tools or with our steps.

use std::process::Command;

use tonic::Status;

use crate::repo_server::{Native, RepoServer, Repository, TUNED};
use crate::support::sidecar::Sidecar;

/// The objects as the repo-server returns them, sorted, or its error.
pub type Outcome = Result<Vec<String>, String>;

pub struct Oracle {
    repo_server: RepoServer,
    /// The chart repositories that Argo CD knows, each as its name and URL.
    pub chart_repositories: Vec<(String, String)>,
    _sidecar: Sidecar,
}

impl Oracle {
    /// `env` is the repo-server's, and `configure` adds the sidecar's flags.
    pub fn start(env: &[(&str, &str)], configure: impl FnOnce(&mut Command)) -> Self {
        let sidecar = Sidecar::with(&[], configure);
        let repo_server = RepoServer::with(&sidecar.path("sockets"), &[TUNED, env].concat());
        Self { repo_server, chart_repositories: Vec::new(), _sidecar: sidecar }
    }

    /// Renders the directory `app` with no plugin, as the Application `shop` in `retail`.
    pub fn native(&self, repository: &Repository, app: &str, native: &Native) -> Outcome {
        let source = repository.source(app, "");
        outcome(self.repo_server.generate_natively(source, native, &self.chart_repositories))
    }

    /// Renders the same with the plugin `ytt` and these settings.
    pub fn ours(&self, repository: &Repository, app: &str, env: &[(&str, String)]) -> Outcome {
        let mut source = repository.source(app, "ytt").env("ALLOW_EMPTY", "true");
        for (name, value) in env {
            // Argo CD would expand a variable.
            source = source.env(name, &value.replace('$', "$$"));
        }
        outcome(self.repo_server.generate_text(&source))
    }
}

fn outcome(reply: Result<Vec<String>, Status>) -> Outcome {
    let mut objects = reply.map_err(|status| status.message().to_owned())?;
    objects.sort();
    Ok(objects)
}
