//! The operator's credentials for Git repositories, from mounted Argo CD Secrets. They are read
//! for each call, so that a rotated Secret needs no restart.

use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use ytt_cmp_engine::diagnostics::Diagnostic;
use ytt_cmp_engine::encoding::without_bom;
use ytt_cmp_engine::sources::git;

use super::url;

/// All that decides whether a Git server lets us in. Calls share a fetch only if these are equal.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Credentials {
    pub login: Login,
    pub ssh_key: String,
    pub client_certificate: String,
    pub client_key: String,
    pub authorities: String,
    pub is_insecure: bool,
    pub proxy: String,
    pub no_proxy: String,
}

/// For HTTP.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Login {
    pub username: String,
    pub password: String,
    /// Sent with every request, without waiting for a challenge.
    pub header: String,
}

/// A mounted Secret: a directory with one file for each key.
struct Secret(PathBuf);

/// Keys with which Argo CD gives a repository no login from repo-creds.
const LOGIN_KEYS: &[&str] = &[
    "username",
    "password",
    "bearerToken",
    "sshPrivateKey",
    "tlsClientCertData",
    "githubAppPrivateKey",
    "azureServicePrincipalClientSecret",
];

impl Credentials {
    /// From the Secret with the longest URL that `covers` `url`, among those that `project` may
    /// use. One without a login takes that of the next, as a repository does from its repo-creds.
    pub fn find(
        paths: &[PathBuf],
        url: &str,
        project: &str,
        covers: fn(&str, &str) -> bool,
    ) -> Result<Self, Diagnostic> {
        let mut candidates = Vec::new();
        for path in paths {
            for (secret, prefix) in Secret::all_at(path)? {
                if !covers(url, &prefix) || !matches!(&*secret.text("type")?, "" | "git") {
                    continue;
                }
                let only_project = secret.text("project")?;
                if only_project.is_empty() || only_project == project {
                    let is_exact = url::is_under(&prefix, url);
                    let length = if is_exact {
                        0
                    } else {
                        url::normalized(&prefix).trim_end_matches('/').len()
                    };
                    let rank = (is_exact, length, !only_project.is_empty());
                    candidates.push((rank, secret));
                }
            }
        }
        candidates.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        let Some((((is_exact, ..), best), others)) = candidates.split_first() else {
            return Ok(Self::default());
        };
        let own = best.credentials()?;
        if best.has_login(*is_exact)? {
            return Ok(own);
        }
        for (_, secret) in others {
            if secret.has_login(false)? {
                return Ok(own.inheriting(secret.credentials()?));
            }
        }
        Ok(own)
    }

    fn inheriting(self, template: Self) -> Self {
        let or = |own: String, inherited| if own.is_empty() { inherited } else { own };
        Self {
            is_insecure: self.is_insecure,
            client_key: or(self.client_key, template.client_key),
            authorities: or(self.authorities, template.authorities),
            proxy: or(self.proxy, template.proxy),
            no_proxy: or(self.no_proxy, template.no_proxy),
            ..template
        }
    }

    /// Whether only the repo-server can have a password, such as the token of a GitHub App.
    pub fn needs_askpass(&self) -> bool {
        self.login.password.is_empty() && self.login.header.is_empty() && self.ssh_key.is_empty()
    }

    pub fn can_log_in(&self) -> bool {
        self.login != Login::default()
            || !self.ssh_key.is_empty()
            || !self.client_certificate.is_empty()
    }

    /// For a submodule on another host, which the repository's authors chose. It gets no password.
    /// An SSH key proves itself without being disclosed.
    pub fn for_another_host(&self) -> Self {
        let (ssh_key, proxy, no_proxy) =
            (self.ssh_key.clone(), self.proxy.clone(), self.no_proxy.clone());
        Self { ssh_key, proxy, no_proxy, ..Self::default() }
    }
}

impl Login {
    pub fn new(username: String, password: String) -> Self {
        let is_token = username.is_empty() && !password.is_empty();
        Self {
            username: if is_token { "x-access-token".into() } else { username },
            password,
            header: String::new(),
        }
    }
}

impl Secret {
    /// The Secret at `path`, or else those in its subdirectories, each with its URL.
    fn all_at(path: &Path) -> Result<Vec<(Self, String)>, Diagnostic> {
        let with_url = |path: PathBuf| {
            let secret = Self(path);
            let url = secret.text("url")?.trim().to_owned();
            Ok::<_, Diagnostic>((!url.is_empty()).then_some((secret, url)))
        };
        if let Some(found) = with_url(path.to_owned())? {
            return Ok(vec![found]);
        }
        let entries =
            fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut directories: Vec<PathBuf> = empty_if_absent(entries, path)?;
        directories.sort();
        directories.into_iter().filter_map(|path| with_url(path).transpose()).collect()
    }

    /// Also one that only the repo-server can use.
    fn has_login(&self, is_repository: bool) -> Result<bool, Diagnostic> {
        for key in LOGIN_KEYS {
            if !self.text(key)?.is_empty() {
                return Ok(true);
            }
        }
        // Argo CD prefers the login of repo-creds to a repository's own Google key.
        Ok(self.is_set("useAzureWorkloadIdentity")?
            || !is_repository && !self.text("gcpServiceAccountKey")?.is_empty())
    }

    fn credentials(&self) -> Result<Credentials, Diagnostic> {
        let mut login = Login::new(self.text("username")?, self.text("password")?);
        let token = self.text("bearerToken")?;
        if !login.password.is_empty() && self.is_set("forceHttpBasicAuth")? {
            let pair = BASE64_STANDARD.encode(format!("{}:{}", login.username, login.password));
            login.header = format!("Authorization: Basic {pair}");
        } else if !token.is_empty() {
            login.header = format!("Authorization: Bearer {token}");
        }
        Ok(Credentials {
            login,
            ssh_key: self.text("sshPrivateKey")?,
            client_certificate: self.text("tlsClientCertData")?,
            client_key: self.text("tlsClientCertKey")?,
            authorities: self.text("ca.crt")?,
            is_insecure: self.is_set("insecure")? || self.is_set("insecureIgnoreHostKey")?,
            proxy: self.text("proxy")?,
            no_proxy: self.text("noProxy")?,
        })
    }

    fn is_set(&self, key: &str) -> Result<bool, Diagnostic> {
        Ok(matches!(self.text(key)?.to_lowercase().as_str(), "true" | "t" | "1"))
    }

    /// Empty if the key is absent. Editors and `echo` add line ends that are no part of a value.
    fn text(&self, key: &str) -> Result<String, Diagnostic> {
        let path = self.0.join(key);
        let text = empty_if_absent(fs::read_to_string(&path), &path)?;
        let lines: Vec<_> = without_bom(&text[..]).lines().collect();
        Ok(lines.join("\n").trim_end_matches('\n').to_owned())
    }
}

/// No other failure may pass for absence: a Secret without its `project` serves every project.
fn empty_if_absent<T: Default>(read: io::Result<T>, path: &Path) -> Result<T, Diagnostic> {
    match read {
        Err(error) if git::is_absence(&error) => Ok(T::default()),
        read => read.map_err(|error| {
            git::failure(format!(
                "cannot read {}: {error}; make it readable, or take it out of the sidecar's --git-credentials",
                path.display()
            ))
        }),
    }
}
