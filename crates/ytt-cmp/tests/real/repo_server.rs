//! Argo CD's repo-server and its Redis, to put in front of a sidecar.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use prost::Message;
use serde_json::Value;
use tempfile::TempDir;
use tonic::Status;

use crate::support::client::{Client, Manifests, Parameter, Parameters, Variable, parsed};
use crate::support::sidecar::Server;
use crate::support::{files, write};

/// The settings that docs/operations.md#large-repositories advises for cheaper uploads.
pub const TUNED: &[(&str, &str)] =
    &[("ARGOCD_REPO_SERVER_PLUGIN_TAR_EXCLUSIONS", ".git"), ("ARGOCD_CMP_CHUNK_SIZE", "1048576")];

/// The setting that goes with `serve --fetch-repositories`.
pub const STUB_UPLOADS: &[(&str, &str)] =
    &[("ARGOCD_REPO_SERVER_PLUGIN_TAR_EXCLUSIONS", "[^.]*;.git/[^H]*")];

pub struct RepoServer {
    /// The credentials of every request.
    login: Repo,
    /// The project of every render.
    pub project: String,
    client: Client,
    #[allow(dead_code, reason = "only the benchmark looks at it")]
    pub server: Server,
    pub address: String,
    pub redis_address: String,
    _redis: Server,
    _directory: TempDir,
}

/// A Git repository, on the branch `main`.
pub struct Repository(TempDir);

/// An Application's `source`.
#[derive(Clone, Message)]
pub struct Source {
    #[prost(string, tag = 1)]
    pub url: String,
    #[prost(string, tag = 2)]
    pub path: String,
    #[prost(string, tag = 4)]
    pub revision: String,
    #[prost(message, optional, tag = 7)]
    pub helm: Option<Helm>,
    #[prost(message, optional, tag = 10)]
    pub directory: Option<Directory>,
    #[prost(message, optional, tag = 11)]
    pub plugin: Option<Plugin>,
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
struct KustomizeOptions {
    #[prost(string, tag = 1)]
    build_options: String,
}

#[derive(Clone, Message)]
pub struct Plugin {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, repeated, tag = 2)]
    env: Vec<Variable>,
    #[prost(message, repeated, tag = 3)]
    parameters: Vec<SentParameter>,
}

#[derive(Clone, Message)]
struct SentParameter {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, optional, tag = 3)]
    map: Option<Map>,
    #[prost(string, optional, tag = 5)]
    string: Option<String>,
}

#[derive(Clone, Message)]
struct Map {
    #[prost(btree_map = "string, string", tag = 1)]
    entries: BTreeMap<String, String>,
}

#[derive(Clone, Message)]
struct Repo {
    #[prost(string, tag = 1)]
    url: String,
    #[prost(string, tag = 2)]
    username: String,
    #[prost(string, tag = 3)]
    password: String,
    #[prost(string, tag = 4)]
    ssh_key: String,
    #[prost(string, tag = 12)]
    name: String,
}

#[derive(Message)]
struct ManifestRequest {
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
    #[prost(string, tag = 25)]
    project: String,
    #[prost(string, tag = 26)]
    generate_paths: String,
}

#[derive(Message)]
struct DetailsRequest {
    #[prost(message, optional, tag = 1)]
    repo: Option<Repo>,
    #[prost(message, optional, tag = 2)]
    source: Option<Source>,
    #[prost(string, tag = 5)]
    app_name: String,
    #[prost(bool, tag = 6)]
    no_cache: bool,
}

#[derive(Message)]
struct Details {
    #[prost(message, optional, tag = 6)]
    plugin: Option<Parameters>,
}

/// One of Argo CD's servers, which are all the same program.
pub fn argocd(server: &str) -> Command {
    let mut command = Command::new("argocd");
    command.env("ARGOCD_BINARY_NAME", format!("argocd-{server}"));
    command
}

impl RepoServer {
    pub fn start(sockets: &Path) -> Self {
        Self::with(sockets, &[])
    }

    pub fn with(sockets: &Path, env: &[(&str, &str)]) -> Self {
        Self::of_program("argocd", sockets, env)
    }

    pub fn of_program(program: &str, sockets: &Path, env: &[(&str, &str)]) -> Self {
        let directory = files(&[("tmp/.keep", "")]);
        let path = |name| directory.path().join(name);
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [redis_port, port] =
            listeners.map(|listener| listener.local_addr().unwrap().port().to_string());
        let listens = |port: &str| TcpStream::connect(format!("127.0.0.1:{port}")).is_ok();

        let mut redis = Command::new("redis-server");
        redis.current_dir(&directory).args([
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--port",
            &redis_port,
        ]);
        let mut redis = Server::start(&mut redis, path("redis.log"));
        redis.wait_until("Redis listens", |_| listens(&redis_port));

        let mut server = Command::new(program);
        server.env("ARGOCD_BINARY_NAME", "argocd-repo-server");
        server.args(["--disable-tls", "--address", "127.0.0.1", "--port", &port]);
        server.args(["--metrics-address", "127.0.0.1", "--metrics-port", "0"]);
        let redis_address = format!("127.0.0.1:{redis_port}");
        server.args(["--redis", &redis_address]);
        server
            .env("HOME", directory.path())
            .env("TMPDIR", path("tmp"))
            .env("ARGOCD_GPG_ENABLED", "false");
        server
            .env("ARGOCD_ASK_PASS_SOCK", path("askpass.sock"))
            .env("ARGOCD_PLUGINSOCKFILEPATH", sockets);
        server.envs(env.iter().copied());
        let mut server = Server::start(&mut server, path("repo-server.log"));
        server.wait_until("the repo-server listens", |_| listens(&port));

        let address = format!("127.0.0.1:{port}");
        let client = Client::at(format!("http://{address}")).deadline(Duration::from_secs(300));
        Self {
            login: Repo::default(),
            project: String::new(),
            client,
            server,
            address,
            redis_address,
            _redis: redis,
            _directory: directory,
        }
    }

    /// Uses the keys of a repository Secret in every request.
    pub fn logging_in(self, secret: &[(&str, &str)]) -> Self {
        let key = |name| secret.iter().find(|it| it.0 == name).map_or("", |it| it.1).to_owned();
        let (username, password, ssh_key) =
            (key("username"), key("password"), key("sshPrivateKey"));
        Self { login: Repo { username, password, ssh_key, ..Repo::default() }, ..self }
    }

    /// Renders `source` for the Application `shop` in the namespace `retail`.
    pub fn generate(&self, source: &Source) -> Result<Vec<Value>, Status> {
        Ok(parsed(&self.generate_text(source)?))
    }

    pub fn generate_text(&self, source: &Source) -> Result<Vec<String>, Status> {
        self.generate_with(source, true, "")
    }

    /// `generate_paths` is the Application's `manifest-generate-paths` annotation.
    pub fn generate_with(
        &self,
        source: &Source,
        is_hard_refresh: bool,
        generate_paths: &str,
    ) -> Result<Vec<String>, Status> {
        self.send(ManifestRequest {
            no_cache: is_hard_refresh,
            generate_paths: generate_paths.into(),
            ..self.request(source.clone())
        })
    }

    /// Renders `source` with no plugin. Each of `chart_repositories` is a name and a URL.
    pub fn generate_natively(
        &self,
        source: Source,
        native: &Native,
        chart_repositories: &[(String, String)],
    ) -> Result<Vec<String>, Status> {
        let Native { helm, directory, kustomize_options } = native.clone();
        let known = chart_repositories.iter().cloned();
        self.send(ManifestRequest {
            chart_repositories: known
                .map(|(name, url)| Repo { url, name, ..Repo::default() })
                .collect(),
            kustomize: Some(KustomizeOptions { build_options: kustomize_options }),
            ..self.request(Source { helm, directory, plugin: None, ..source })
        })
    }

    fn request(&self, source: Source) -> ManifestRequest {
        ManifestRequest {
            repo: Some(Repo { url: source.url.clone(), ..self.login.clone() }),
            no_cache: true,
            project: self.project.clone(),
            app_name: "shop".into(),
            namespace: "retail".into(),
            source: Some(source),
            ..ManifestRequest::default()
        }
    }

    fn send(&self, request: ManifestRequest) -> Result<Vec<String>, Status> {
        let reply: Manifests =
            self.client.call("/repository.RepoServerService/GenerateManifest", vec![request])?;
        Ok(reply.manifests)
    }

    /// What Argo CD's UI offers for `source`.
    pub fn parameters(&self, source: &Source) -> Vec<Parameter> {
        let repo = Some(Repo { url: source.url.clone(), ..self.login.clone() });
        let request = DetailsRequest {
            repo,
            source: Some(source.clone()),
            app_name: "shop".into(),
            no_cache: true,
        };
        let reply: Details =
            self.client.call("/repository.RepoServerService/GetAppDetails", vec![request]).unwrap();
        reply.plugin.unwrap().parameters
    }
}

impl Repository {
    pub fn of(contents: &[(&str, &str)]) -> Self {
        Self::commit(files(contents))
    }

    pub fn commit(directory: TempDir) -> Self {
        let repository = Self(directory);
        repository.git("init --initial-branch main");
        repository.change(&[]);
        repository.git("repack -adq --window=0");
        repository
    }

    /// Writes `contents`, and commits every change.
    pub fn change(&self, contents: &[(&str, &str)]) {
        for (path, content) in contents {
            write(&self.path().join(path), content);
        }
        self.git("add .");
        self.git("-c user.name=test -c user.email=test@example.com commit -m test");
    }

    pub fn git(&self, args: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.path()).env("GIT_CONFIG_GLOBAL", "/dev/null").args(args.split(' '));
        let output = git.output().expect("git is installed");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub fn head(&self) -> String {
        self.git("rev-parse HEAD")
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path().display())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The app at `path`. An empty `plugin` leaves the choice to discovery.
    pub fn source(&self, path: &str, plugin: &str) -> Source {
        Source {
            url: self.url(),
            path: path.into(),
            revision: "HEAD".into(),
            plugin: Some(Plugin { name: plugin.into(), ..Plugin::default() }),
            ..Source::default()
        }
    }
}

impl Source {
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.plugin
            .get_or_insert_default()
            .env
            .push(Variable { name: name.into(), value: value.into() });
        self
    }

    pub fn string_parameter(mut self, name: &str, value: &str) -> Self {
        let parameter = SentParameter { name: name.into(), map: None, string: Some(value.into()) };
        self.plugin.get_or_insert_default().parameters.push(parameter);
        self
    }

    pub fn map_parameter(mut self, name: &str, entries: &[(&str, &str)]) -> Self {
        let entries =
            entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let parameter =
            SentParameter { name: name.into(), map: Some(Map { entries }), string: None };
        self.plugin.get_or_insert_default().parameters.push(parameter);
        self
    }
}
