//! Has Helm download one file from a repository or a registry.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::credentials::Credential;
use super::reach::DOWNLOAD_TIME;
use super::source::Charts;
use crate::diagnostics::{Result, refuse};
use crate::tools::{Call, disk_error, write_file};

const DOCKER_HUB: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];
/// Where Helm keeps the index of the repository that we call `repo`, below its home.
const CACHED_INDEX: &str = "cache/repo-index.yaml";

/// A repository or a registry, with its credentials.
pub(super) struct Remote<'a> {
    pub url: &'a str,
    pub credential: &'a Credential,
    pub charts: Charts<'a>,
}

impl Remote<'_> {
    /// A chart from an OCI registry.
    pub fn pull_from_registry(&self, name: &str, version: &str) -> Result<Vec<u8>> {
        self.download(|home, mut helm| {
            let credential = self.credential.with_files_in(home)?;
            let host = self.url.split('/').nth(2).unwrap_or_default();
            if !credential.password.is_empty() {
                let auth =
                    STANDARD.encode(format!("{}:{}", credential.username, credential.password));
                let mut config = json!({"auths": {host: {"auth": auth}}});
                if DOCKER_HUB.contains(&host) {
                    config["auths"]["https://index.docker.io/v1/"] = json!({"auth": auth});
                }
                write_file(&home.join("registry.json"), config.to_string().as_bytes())?;
            }
            helm.command.arg("pull").arg(format!("{}/{name}", self.url));
            let files = [
                ("ca-file", &credential.ca_file),
                ("cert-file", &credential.cert_file),
                ("key-file", &credential.key_file),
            ];
            files
                .iter()
                .filter(|(_, content)| !content.is_empty())
                .for_each(|(flag, file)| helm.option(flag, file));
            helm.command
                .args(credential.insecure_skip_tls_verify.then_some("--insecure-skip-tls-verify"));
            helm.command.args(credential.is_plain_http.then_some("--plain-http"));
            pulled(helm, version, home)
        })
    }

    /// The chart that Helm chooses in `index`.
    pub fn pull_listed(&self, index: &[u8], name: &str, version: &str) -> Result<Vec<u8>> {
        self.download(|home, mut helm| {
            self.define(home)?;
            write_file(&home.join(CACHED_INDEX), index)?;
            helm.command.arg("pull").arg(format!("repo/{name}"));
            pulled(helm, version, home)
        })
    }

    /// `helm repo update` would parse all of the index, while `helm pull` only saves a file.
    pub fn pull_index(&self) -> Result<Vec<u8>> {
        let entry = json!({"name": "index", "version": "1.0.0", "urls": ["index.yaml"]});
        let listing = json!({"apiVersion": "v1", "entries": {"index": [entry]}}).to_string();
        match self.pull_listed(listing.as_bytes(), "index", "") {
            // `helm pull` asks for an archive, which a strict server does not have.
            Err(error) if error.to_string().contains(" : 406") => self.update_index(),
            result => result,
        }
    }

    fn update_index(&self) -> Result<Vec<u8>> {
        self.download(|home, mut helm| {
            self.define(home)?;
            helm.command.args(["repo", "update"]);
            let finished = helm.finish()?;
            // The reason is on standard output, and Helm 3 exits with 0 after printing it.
            match String::from_utf8_lossy(&finished.stdout).split_once("Unable to get an update") {
                Some((_, rest)) => refuse!(Tool, "{}", rest.lines().nth(1).unwrap_or(rest).trim()),
                None if !finished.status.success() => refuse!(Tool, "{}", finished.stderr),
                None => std::fs::read(home.join(CACHED_INDEX)).map_err(disk_error),
            }
        })
    }

    /// Passwords go in files: a command line is visible to the whole node.
    fn define(&self, home: &Path) -> Result<()> {
        let entry = Credential {
            name: "repo".into(),
            url: self.url.into(),
            ..self.credential.with_files_in(home)?
        };
        let file = json!({"repositories": [entry.helm_entry()]}).to_string();
        write_file(&home.join("repositories.yaml"), file.as_bytes())
    }

    /// Gives `run` a Helm that may use the network, and a home that is then removed.
    fn download(&self, run: impl FnOnce(&Path, Call<'_>) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let home = self.charts.tools.fresh_path("pull")?;
        std::fs::create_dir_all(home.join("pulled")).map_err(disk_error)?;
        let mut helm = self.charts.tools.downloader(self.charts.helm)?;
        if self.charts.facts.is_some() {
            helm.limit_time(DOWNLOAD_TIME);
        }
        helm.allow_network();
        helm.command.env("HOME", &home);
        helm.command.env("HELM_REPOSITORY_CONFIG", home.join("repositories.yaml"));
        helm.command.env("HELM_REPOSITORY_CACHE", home.join("cache"));
        helm.command.env("HELM_REGISTRY_CONFIG", home.join("registry.json"));
        helm.label(home.join(CACHED_INDEX), "index.yaml");
        let result = run(&home, helm);
        _ = std::fs::remove_dir_all(&home);
        result
    }
}

fn pulled(mut helm: Call<'_>, version: &str, home: &Path) -> Result<Vec<u8>> {
    let directory = home.join("pulled");
    helm.option("destination", &directory);
    if !version.is_empty() {
        helm.option("version", version);
    }
    let finished = helm.finish()?;
    let file = std::fs::read_dir(&directory).map_err(disk_error)?.next();
    match file.filter(|_| finished.status.success()) {
        Some(file) => file.and_then(|file| std::fs::read(file.path())).map_err(disk_error),
        None if finished.stderr.is_empty() => {
            refuse!(Tool, "helm saved nothing, and gave no message ({})", finished.status)
        }
        None => refuse!(Tool, "{}", reworded(&finished.stderr)),
    }
}

/// Helm's message, without advice that does not apply, and without the signature of a signed URL.
fn reworded(message: &str) -> String {
    let message = message.replace(" in repo index.", " in the index.");
    let message =
        message.replace(" (try 'helm repo update')", "").replace("no cached repo found.: ", "");
    let words = message.trim_start_matches("Error: ").split(' ');
    let words = words.map(|word| match word.split_once('?') {
        Some((url, _)) if url.contains("://") => url,
        _ => word,
    });
    words.collect::<Vec<_>>().join(" ")
}
