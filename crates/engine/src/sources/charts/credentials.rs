//! The operator's credentials for chart repositories and registries. They are read for each chart, so that a
//! rotated Secret needs no restart.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::encoding::without_bom;
use crate::sources::secret::MountedSecret;
use crate::sources::url::is_within;
use crate::tools::http::{Pem, Tls};
use crate::tools::write_file;

/// An entry of Helm's `repositories.yaml`, or an Argo CD repository Secret.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::sources) struct Credential {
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
pub(in crate::sources) fn load(paths: &[PathBuf], project: &str) -> Result<Vec<Credential>> {
    let mut all = Vec::new();
    for path in paths {
        if fs::metadata(path).map_err(unreadable(path))?.is_file() {
            let text = fs::read(path).map_err(unreadable(path))?;
            let text = without_bom(&text[..]);
            // The parser's message would quote the file.
            let Ok(RepositoriesFile { repositories }) = serde_saphyr::from_slice(text) else {
                refuse!(Tool, "--helm-credentials: {} is not a repositories.yaml", path.display())
            };
            all.extend(repositories.unwrap_or_default());
        } else {
            let secrets = MountedSecret::all_at(path).and_then(|secrets| {
                secrets
                    .iter()
                    .filter_map(|secret| of_secret(secret).transpose())
                    .collect::<Result<Vec<_>>>()
            });
            all.extend(
                secrets.map_err(|error| error.because(Code::Tool).context("--helm-credentials"))?,
            );
        }
    }
    all.retain(|login| {
        !login.url.is_empty() && login.project.as_ref().is_none_or(|only| only == project)
    });
    all.iter_mut().for_each(|credential| credential.url = with_scheme(&credential.url));
    Ok(all)
}

/// The one with the longest URL that `url` is within. If it has no login it takes that of the next
/// best, as a repository does from its repo-creds in Argo CD.
pub(in crate::sources) fn best(mut matching: Vec<Credential>, url: &str) -> Credential {
    matching.retain(|credential| is_within(url, &credential.url));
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

/// None unless it is for charts.
fn of_secret(secret: &MountedSecret) -> Result<Option<Credential>> {
    if !secret.has_type_among(&["helm", "oci"])? {
        return Ok(None);
    }
    let file = |key| {
        let path = secret.directory.join(key).to_string_lossy().into_owned();
        secret.text(key).map(|text| if text.is_empty() { text } else { path })
    };
    Ok(Some(Credential {
        url: secret.url.clone(),
        name: secret.word("name")?,
        username: secret.text("username")?,
        password: secret.text("password")?,
        ca_file: file("ca.crt")?,
        cert_file: file("tlsClientCertData")?,
        key_file: file("tlsClientCertKey")?,
        insecure_skip_tls_verify: secret.is_set("insecure")?,
        is_plain_http: secret.is_set("insecureOCIForceHttp")?,
        pass_credentials_all: false,
        project: secret.project()?,
        has_type: !secret.word("type")?.is_empty(),
    }))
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
            let stripped = without_bom(&content[..]);
            if stripped.len() < content.len() {
                write_file(&home.join(name), stripped)?;
                *file = home.join(name).to_string_lossy().into_owned();
            }
        }
        Ok(clean)
    }

    /// For our own HTTP client.
    pub fn apply_to(&self, tls: &mut Tls) {
        let path = |file: &str| (!file.is_empty()).then(|| Pem::File(file.into()));
        tls.other_authorities.extend(path(&self.ca_file));
        tls.client = path(&self.cert_file).zip(path(&self.key_file));
        tls.skip_verify = self.insecure_skip_tls_verify;
    }

    /// Helm refuses keys that it does not know.
    pub fn helm_entry(&self) -> serde_json::Value {
        let mut entry = json!(self);
        entry.as_object_mut().map(|entry| entry.remove("project"));
        entry
    }
}

/// Whether `--helm-repos`, which allows any place if it is empty, covers `url`.
pub(in crate::sources) fn is_allowed(url: &str, prefixes: &[String]) -> bool {
    prefixes.is_empty() || prefixes.iter().any(|prefix| is_within(url, &with_scheme(prefix)))
}

/// Argo CD writes OCI registries with no scheme.
pub(super) fn with_scheme(url: &str) -> String {
    if url.contains("://") { url.to_owned() } else { format!("oci://{url}") }
}
