//! A repo-server with our sidecar, asked to render with its own tools or with our steps.

use std::process::Command;
use std::time::Duration;

use prost::Message;
use tonic::Status;

use crate::repo_server::{RepoServer, Repository, TUNED};
use crate::support::client::{Client, Manifests};
use crate::support::sidecar::Sidecar;

/// The objects as the repo-server returns them, sorted, or its error.
pub type Outcome = Result<Vec<String>, String>;

pub struct Oracle {
    repo_server: RepoServer,
    client: Client,
    /// The chart repositories that Argo CD knows, each as its name and URL.
    pub chart_repositories: Vec<(String, String)>,
    _sidecar: Sidecar,
}

/// An Application's own options. With none, Argo CD chooses the tool by the app's files.
#[derive(Clone, Default)]
pub struct Native {
    pub helm: Option<Helm>,
    pub directory: Option<Directory>,
    /// `kustomize.buildOptions` in `argocd-cm`.
    pub kustomize_options: String,
}

#[derive(Clone, Message)]
pub struct Helm {
    #[prost(string, repeated, tag = 1)]
    pub value_files: Vec<String>,
    #[prost(string, tag = 4)]
    pub values: String,
}

#[derive(Clone, Message)]
pub struct Directory {
    #[prost(bool, tag = 1)]
    pub recurse: bool,
}

#[derive(Message)]
struct Source {
    #[prost(string, tag = 1)]
    url: String,
    #[prost(string, tag = 2)]
    path: String,
    #[prost(string, tag = 4)]
    revision: String,
    #[prost(message, optional, tag = 7)]
    helm: Option<Helm>,
    #[prost(message, optional, tag = 10)]
    directory: Option<Directory>,
}

#[derive(Message)]
struct Repo {
    #[prost(string, tag = 1)]
    url: String,
    #[prost(string, tag = 12)]
    name: String,
}

#[derive(Message)]
struct KustomizeOptions {
    #[prost(string, tag = 1)]
    build_options: String,
}

#[derive(Message)]
struct Request {
    #[prost(message, optional, tag = 1)]
    repo: Option<Repo>,
    #[prost(bool, tag = 3)]
    no_cache: bool,
    #[prost(string, tag = 5)]
    app_name: String,
    #[prost(string, tag = 8)]
    namespace: String,
    #[prost(message, optional, tag = 10)]
    source: Option<Source>,
    #[prost(message, repeated, tag = 11)]
    chart_repositories: Vec<Repo>,
    #[prost(message, optional, tag = 13)]
    kustomize: Option<KustomizeOptions>,
}

impl Oracle {
    /// `env` is the repo-server's, and `configure` adds the sidecar's flags.
    pub fn start(env: &[(&str, &str)], configure: impl FnOnce(&mut Command)) -> Self {
        let sidecar = Sidecar::with(&[], configure);
        let repo_server = RepoServer::with(&sidecar.path("sockets"), &[TUNED, env].concat());
        let client = Client::at(format!("http://{}", repo_server.address))
            .deadline(Duration::from_secs(300));
        Self { repo_server, client, chart_repositories: Vec::new(), _sidecar: sidecar }
    }

    /// Renders the directory `app` with no plugin, as the Application `shop` in `retail`.
    pub fn native(&self, repository: &Repository, app: &str, native: &Native) -> Outcome {
        let Native { helm, directory, kustomize_options } = native.clone();
        let url = repository.url();
        let known = self.chart_repositories.iter().cloned();
        let request = Request {
            repo: Some(Repo { url: url.clone(), name: String::new() }),
            no_cache: true,
            app_name: "shop".into(),
            namespace: "retail".into(),
            source: Some(Source {
                url,
                path: app.into(),
                revision: "HEAD".into(),
                helm,
                directory,
            }),
            chart_repositories: known.map(|(name, url)| Repo { url, name }).collect(),
            kustomize: Some(KustomizeOptions { build_options: kustomize_options }),
        };
        let reply =
            self.client.call("/repository.RepoServerService/GenerateManifest", vec![request]);
        outcome(reply.map(|reply: Manifests| reply.manifests))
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
