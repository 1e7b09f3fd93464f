//! The operator's credentials for Git repositories, from mounted Argo CD Secrets. They are read
//! for each call, so that a rotated Secret needs no restart.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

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

impl Credentials {
    /// From the Secret that fits `url` best among those that `project` may use. A Secret without
    /// a login takes that of the next best, as a repository does from its repo-creds.
    pub fn find(paths: &[PathBuf], url: &str, project: &str) -> Self {
        let candidates =
            paths.iter().flat_map(|path| Secret::all_at(path)).filter_map(|(secret, prefix)| {
                let only_project = url::is_under(url, &prefix).then(|| secret.text("project"))?;
                let is_usable = matches!(secret.text("type").as_str(), "" | "git")
                    && (only_project.is_empty() || only_project == project);
                let is_exact = url::is_under(&prefix, url);
                let length = if is_exact { usize::MAX } else { prefix.trim_end_matches('/').len() };
                is_usable.then_some(((length, !only_project.is_empty()), secret))
            });
        let mut candidates: Vec<_> = candidates.collect();
        candidates.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        let mut candidates = candidates.into_iter().map(|(_, secret)| secret.credentials());
        let best = candidates.next().unwrap_or_default();
        if best.can_log_in() {
            return best;
        }
        let Some(template) = candidates.find(Self::can_log_in) else { return best };
        let or = |own: String, inherited| if own.is_empty() { inherited } else { own };
        Self {
            is_insecure: best.is_insecure,
            authorities: or(best.authorities, template.authorities),
            proxy: or(best.proxy, template.proxy),
            no_proxy: or(best.no_proxy, template.no_proxy),
            ..template
        }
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
    fn all_at(path: &Path) -> Vec<(Self, String)> {
        let with_url = |path: PathBuf| {
            let secret = Self(path);
            Some(secret.text("url")).filter(|url| !url.is_empty()).map(|url| (secret, url))
        };
        if let Some(found) = with_url(path.to_owned()) {
            return vec![found];
        }
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let mut directories: Vec<_> = entries.map(|entry| entry.path()).collect();
        directories.sort();
        directories.into_iter().filter_map(with_url).collect()
    }

    fn credentials(&self) -> Credentials {
        let is_set = |key| matches!(self.text(key).to_lowercase().as_str(), "true" | "t" | "1");
        let mut login = Login::new(self.text("username"), self.text("password"));
        let token = self.text("bearerToken");
        if !login.password.is_empty() && is_set("forceHttpBasicAuth") {
            let pair = BASE64_STANDARD.encode(format!("{}:{}", login.username, login.password));
            login.header = format!("Authorization: Basic {pair}");
        } else if !token.is_empty() {
            login.header = format!("Authorization: Bearer {token}");
        }
        Credentials {
            login,
            ssh_key: self.text("sshPrivateKey"),
            client_certificate: self.text("tlsClientCertData"),
            client_key: self.text("tlsClientCertKey"),
            authorities: self.text("ca.crt"),
            is_insecure: is_set("insecure") || is_set("insecureIgnoreHostKey"),
            proxy: self.text("proxy"),
            no_proxy: self.text("noProxy"),
        }
    }

    /// Empty if the key is absent. Editors and `echo` add line ends that are no part of a value.
    fn text(&self, key: &str) -> String {
        let text = fs::read_to_string(self.0.join(key)).unwrap_or_default();
        text.trim_start_matches('\u{feff}')
            .lines()
            .collect::<Vec<_>>()
            .join("\n")
            .trim_end_matches('\n')
            .to_owned()
    }
}
