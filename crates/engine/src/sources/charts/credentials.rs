//! The operator's credentials for chart repositories. They are read for each chart, so that a
//! rotated Secret needs no restart.

use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::repository::path::is_within;
use crate::tools::write_file;

const BYTE_ORDER_MARK: &str = "\u{feff}";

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
    /// Whether its Secret says that it is for charts.
    #[serde(skip)]
    pub has_type: bool,
}

#[derive(Deserialize)]
struct RepositoriesFile {
    repositories: Option<Vec<Credential>>,
}

/// The credentials that `project` may use.
pub(super) fn load(paths: &[PathBuf], project: &str) -> Result<Vec<Credential>> {
    let mut all = Vec::new();
    for path in paths {
        if fs::metadata(path).map_err(unreadable(path))?.is_file() {
            let text = fs::read(path).map_err(unreadable(path))?;
            let text = text.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(&text);
            // The parser's message would quote the file.
            let Ok(RepositoriesFile { repositories }) = serde_saphyr::from_slice(text) else {
                refuse!(Tool, "--helm-credentials: {} is not a repositories.yaml", path.display())
            };
            all.extend(repositories.unwrap_or_default());
        } else if !key(path, "url")?.is_empty() {
            all.extend(mounted_secret(path)?);
        } else {
            let entries = fs::read_dir(path).map_err(unreadable(path))?;
            let directories: io::Result<Vec<_>> = entries.map(|entry| Ok(entry?.path())).collect();
            let mut directories = directories.map_err(unreadable(path))?;
            directories.retain(|directory| !directory.ends_with("lost+found"));
            directories.sort();
            for directory in directories {
                all.extend(mounted_secret(&directory)?);
            }
        }
    }
    all.retain(|it| !it.url.is_empty() && it.project.as_ref().is_none_or(|only| only == project));
    for credential in all.iter_mut().filter(|credential| !credential.url.contains("://")) {
        credential.url.insert_str(0, "oci://");
    }
    Ok(all)
}

/// The one of `matching` with the longest URL. If it has no login it takes that of the next best,
/// as a repository does from its repo-creds in Argo CD.
pub(super) fn best(mut matching: Vec<Credential>) -> Credential {
    matching.sort_by_key(|one| {
        (one.url.trim_end_matches('/').len(), one.project.is_some(), one.has_type)
    });
    let best = matching.pop().unwrap_or_default();
    match matching.into_iter().rfind(Credential::has_login).filter(|_| !best.has_login()) {
        Some(Credential {
            username,
            password,
            cert_file,
            key_file,
            ca_file,
            is_plain_http,
            ..
        }) => {
            let ca_file = if best.ca_file.is_empty() { ca_file } else { best.ca_file.clone() };
            let is_plain_http = is_plain_http || best.is_plain_http;
            Credential { username, password, cert_file, key_file, ca_file, is_plain_http, ..best }
        }
        None => best,
    }
}

/// None unless `directory` is a Secret for charts.
fn mounted_secret(directory: &Path) -> Result<Option<Credential>> {
    let text = |name| key(directory, name);
    let word = |name| text(name).map(|text| text.trim().to_owned());
    let (url, kind) = (word("url")?, word("type")?.to_lowercase());
    // Argo CD keeps a Git login from chart repositories. A Secret without a type serves any source.
    if url.is_empty() || !matches!(kind.as_str(), "helm" | "oci" | "") {
        return Ok(None);
    }
    let file = |name| {
        let path = directory.join(name).to_string_lossy().into_owned();
        text(name).map(|text| if text.is_empty() { text } else { path })
    };
    // The spellings that Argo CD takes.
    let flag = |name| word(name).map(|word| matches!(&*word.to_lowercase(), "true" | "t" | "1"));
    Ok(Some(Credential {
        url,
        name: word("name")?,
        username: text("username")?,
        password: text("password")?,
        ca_file: file("ca.crt")?,
        cert_file: file("tlsClientCertData")?,
        key_file: file("tlsClientCertKey")?,
        insecure_skip_tls_verify: flag("insecure")?,
        is_plain_http: flag("insecureOCIForceHttp")?,
        pass_credentials_all: false,
        project: Some(word("project")?).filter(|project| !project.is_empty()),
        has_type: !kind.is_empty(),
    }))
}

/// Empty only if the key is absent: a `project` that cannot be read must not open a Secret to all.
/// Editors and `echo` add a byte order mark and line ends, which are no part of a value.
fn key(directory: &Path, name: &str) -> Result<String> {
    let path = directory.join(name);
    match fs::read_to_string(&path) {
        Ok(text) => {
            Ok(text.trim_start_matches(BYTE_ORDER_MARK).trim_end_matches(['\r', '\n']).into())
        }
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => {
            Ok(String::new())
        }
        Err(error) => Err(unreadable(&path)(error)),
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Diagnostic {
    move |error| {
        Diagnostic::new(Code::Tool, format!("--helm-credentials: {}: {error}", path.display()))
    }
}

impl Credential {
    fn has_login(&self) -> bool {
        [&self.username, &self.password, &self.cert_file].iter().any(|part| !part.is_empty())
    }

    /// With a copy in `home` of each PEM file that has a byte order mark, which Helm cannot read.
    pub fn with_files_in(&self, home: &Path) -> Result<Self> {
        let mut clean = self.clone();
        let files = [
            ("ca.pem", &mut clean.ca_file),
            ("cert.pem", &mut clean.cert_file),
            ("key.pem", &mut clean.key_file),
        ];
        for (name, file) in files.into_iter().filter(|(_, file)| !file.is_empty()) {
            let content = fs::read(&*file).map_err(unreadable(Path::new(file)))?;
            if let Some(content) = content.strip_prefix(BYTE_ORDER_MARK.as_bytes()) {
                write_file(&home.join(name), content)?;
                *file = home.join(name).to_string_lossy().into_owned();
            }
        }
        Ok(clean)
    }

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
