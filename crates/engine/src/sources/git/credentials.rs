//! Credentials for Git repositories, from the Secrets of `--git-credentials`.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use crate::diagnostics::{Code, Result};
use crate::sources::secret::MountedSecret;
use crate::sources::url;

/// All that decides whether a Git server lets us in. Calls share a fetch only if these are equal.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Credentials {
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
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Login {
    pub username: String,
    pub password: String,
    /// Sent with every request, without waiting for a challenge.
    pub header: String,
}

type Covers = fn(&str, &str) -> bool;

/// A Secret that covers a URL.
struct Candidate {
    secret: MountedSecret,
    is_exact: bool,
    has_project: bool,
}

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
    /// Each set to try for `url`. A mounted Secret does not say whether it is a repository or
    /// repo-creds. So after the one that Argo CD would take as repo-creds comes that for a path above.
    pub fn choices(paths: &[PathBuf], url: &str, project: &str) -> Result<Vec<Self>> {
        let mut choices = Self::find(paths, url, project, &[url::starts_with, url::is_under])?;
        choices.sort_by_key(|credentials| *credentials == Self::default());
        choices.dedup();
        Ok(choices)
    }

    /// The best set by each way in which a Secret may cover `url`.
    fn find(paths: &[PathBuf], url: &str, project: &str, ways: &[Covers]) -> Result<Vec<Self>> {
        let find = || {
            let usable = Candidate::all(paths, url, project, ways)?;
            let covering = |covers: &Covers| -> Vec<_> {
                usable.iter().filter(|candidate| covers(url, &candidate.secret.url)).collect()
            };
            let mut lists: Vec<_> = ways.iter().map(covering).collect();
            lists.dedup_by_key(|list| Vec::from_iter(list.iter().map(|one| &one.secret.directory)));
            lists.iter().map(|list| Self::best(list)).collect::<Result<_>>()
        };
        find().map_err(|error| {
            error.because(Code::Git).hint("make it readable, or take it out of --git-credentials")
        })
    }

    /// From the first. One without a login takes that of the next, as a repository does from its
    /// repo-creds.
    fn best(candidates: &[&Candidate]) -> Result<Self> {
        let Some((best, others)) = candidates.split_first() else { return Ok(Self::default()) };
        let own = best.secret.credentials()?;
        if own.can_log_in() || best.secret.has_login(best.is_exact)? {
            return Ok(own);
        }
        for Candidate { secret, .. } in others {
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

    /// Argo CD fetches a submodule with its parent's credentials. Here another host, which the
    /// repository's authors chose, gets no password. An SSH key proves itself without being disclosed.
    pub(super) fn for_another_host(&self, paths: &[PathBuf], url: &str) -> Result<Self> {
        // The result is shared between projects, so no single project's Secret may be used.
        let own = Self::find(paths, url, "", &[url::is_under])?.pop().unwrap_or_default();
        let Self { ssh_key, proxy, no_proxy, .. } = self.clone();
        Ok(if own == Self::default() { Self { ssh_key, proxy, no_proxy, ..own } } else { own })
    }
}

impl Candidate {
    /// Those that `project` may use, the one with the longest URL first.
    fn all(paths: &[PathBuf], url: &str, project: &str, ways: &[Covers]) -> Result<Vec<Self>> {
        let mut candidates = Vec::new();
        for path in paths {
            for secret in MountedSecret::all_at(path)? {
                let is_covered = ways.iter().any(|covers| covers(url, &secret.url));
                if !is_covered || !secret.has_type_among(&["git"])? {
                    continue;
                }
                let only_project = secret.project()?;
                if only_project.as_ref().is_none_or(|only| only == project) {
                    let is_exact = url::is_under(&secret.url, url);
                    candidates.push(Self { secret, is_exact, has_project: only_project.is_some() });
                }
            }
        }
        candidates.sort_by_key(|Self { secret, is_exact, has_project }| {
            let length = url::normalized(&secret.url).trim_end_matches('/').len();
            std::cmp::Reverse((*is_exact, if *is_exact { 0 } else { length }, *has_project))
        });
        Ok(candidates)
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

    /// The value of an `Authorization` header.
    pub(crate) fn authorization(&self) -> Option<String> {
        match self.header.strip_prefix("Authorization: ") {
            Some(value) => Some(value.to_owned()),
            None if self.password.is_empty() => None,
            None => Some(self.basic()),
        }
    }

    fn basic(&self) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password)))
    }
}

impl MountedSecret {
    /// Also one that only the repo-server can use.
    fn has_login(&self, is_repository: bool) -> Result<bool> {
        for key in LOGIN_KEYS {
            if !self.text(key)?.is_empty() {
                return Ok(true);
            }
        }
        // Argo CD prefers the login of repo-creds to a repository's own Google key.
        Ok(self.is_set("useAzureWorkloadIdentity")?
            || !is_repository && !self.text("gcpServiceAccountKey")?.is_empty())
    }

    fn credentials(&self) -> Result<Credentials> {
        let mut login = Login::new(self.text("username")?, self.text("password")?);
        let token = self.text("bearerToken")?;
        if !login.password.is_empty() && self.is_set("forceHttpBasicAuth")? {
            login.header = format!("Authorization: {}", login.basic());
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
}
