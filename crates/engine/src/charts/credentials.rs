//! The operator's credentials for chart repositories. They are read for each chart, so that a
//! rotated Secret needs no restart.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::{Cause, Error, Result, refuse};
use crate::repository::path::is_within;

/// An entry of Helm's `repositories.yaml`, or an Argo CD repository Secret.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Credential {
    pub name: String,
    pub url: String,
    pub username: String,
    pub password: String,
    pub ca_file: String,
    pub cert_file: String,
    pub key_file: String,
    #[serde(rename = "insecure_skip_tls_verify")]
    pub insecure_skip_tls_verify: bool,
    #[serde(rename = "pass_credentials_all")]
    pub pass_credentials_all: bool,
    /// The only Argo CD project that may use it.
    pub project: Option<String>,
    /// Whether it is an OCI registry without TLS.
    #[serde(rename = "insecureOCIForceHttp", skip_serializing)]
    pub is_plain_http: bool,
}

#[derive(Deserialize)]
struct RepositoriesFile {
    repositories: Option<Vec<Credential>>,
}

/// The credentials that `project` may use.
pub(super) fn load(paths: &[PathBuf], project: &str) -> Result<Vec<Credential>> {
    let mut all = Vec::new();
    for path in paths {
        let unreadable = |error: std::io::Error| {
            Error::new(Cause::Tool, format!("--helm-credentials: {}: {error}", path.display()))
        };
        if path.is_file() {
            let text = fs::read(path).map_err(unreadable)?;
            // The parser's message would quote the file.
            let Ok(RepositoriesFile { repositories }) = serde_saphyr::from_slice(&text) else {
                refuse!(Tool, "--helm-credentials: {} is not a repositories.yaml", path.display())
            };
            all.extend(repositories.unwrap_or_default());
        } else if let Some(secret) = mounted_secret(path) {
            all.push(secret);
        } else {
            let entries = fs::read_dir(path).map_err(unreadable)?.flatten();
            let mut directories: Vec<_> = entries.map(|entry| entry.path()).collect();
            directories.sort();
            all.extend(directories.iter().filter_map(|directory| mounted_secret(directory)));
        }
    }
    all.retain(|it| !it.url.is_empty() && it.project.as_ref().is_none_or(|only| only == project));
    for credential in all.iter_mut().filter(|credential| !credential.url.contains("://")) {
        credential.url.insert_str(0, "oci://");
    }
    Ok(all)
}

fn mounted_secret(directory: &Path) -> Option<Credential> {
    let key = |name| {
        Some(
            fs::read_to_string(directory.join(name))
                .ok()?
                .trim_end_matches(['\r', '\n'])
                .to_owned(),
        )
    };
    let file = |name| key(name).map(|_| directory.join(name).to_string_lossy().into_owned());
    // The spellings that Argo CD takes.
    let flag = |name| key(name).is_some_and(|it| matches!(&*it.to_lowercase(), "true" | "t" | "1"));
    Some(Credential {
        url: key("url")?,
        name: key("name").unwrap_or_default(),
        username: key("username").unwrap_or_default(),
        password: key("password").unwrap_or_default(),
        ca_file: file("ca.crt").unwrap_or_default(),
        cert_file: file("tlsClientCertData").unwrap_or_default(),
        key_file: file("tlsClientCertKey").unwrap_or_default(),
        insecure_skip_tls_verify: flag("insecure"),
        is_plain_http: flag("insecureOCIForceHttp"),
        pass_credentials_all: false,
        project: key("project").filter(|project| !project.is_empty()),
    })
}

impl Credential {
    /// Helm refuses keys that it does not know.
    pub fn helm_entry(&self) -> serde_json::Value {
        let mut entry = json!(self);
        entry.as_object_mut().map(|entry| entry.remove("project"));
        entry
    }
}

/// Whether `url` is `prefix` or below it. `https://a.example` does not cover `https://a.example.org`.
pub(super) fn is_under(url: &str, prefix: &str) -> bool {
    let (scheme, rest) = prefix.split_once("://").unwrap_or(("oci", prefix));
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let prefix = format!("{scheme}://{}/{path}", host.to_ascii_lowercase());
    is_within(url, prefix.trim_end_matches('/'))
}
