//! Runs `git fetch` with one set of credentials, and with nothing else of the sidecar's.
//!
//! Credentials reach Git in variables and private files, never in arguments or shell text.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use tempfile::NamedTempFile;
use tokio::process::Command;

use super::credentials::Credentials;
use super::url;
use crate::memory::Account;
use crate::process::{ProcessGroup, tail};

/// The only ref of a copy. It tells the server what we have, so that it sends only the changes.
const LATEST: &str = "refs/ytt-cmp/latest";
const INHERITED_VARIABLES: &[&str] = &[
    "PATH",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "GIT_EXEC_PATH",
    "GIT_CONFIG_SYSTEM",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
];
const CREDENTIAL_HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$LOGIN_USERNAME" "$LOGIN_PASSWORD"; }; f"#;
/// Git says one of these when the fault is the server's or the network's, not the copy's.
const REMOTE_FAULTS: &[&str] = &[
    "unable to access",
    "unable to connect",
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "Could not read from remote",
    "' not found",
    "not our ref",
    "not allowed",
];

/// A repository, as one set of credentials reaches it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Remote {
    pub url: String,
    pub credentials: Arc<Credentials>,
    /// A submodule may not be on this machine's disk, as in Git.
    pub is_submodule: bool,
}

/// Why a fetch failed, in Git's words.
pub(super) enum FetchError {
    Remote(String),
    /// The copy may be damaged, and a new one may do better.
    Local(String),
}

/// The environment of Git's commands for one fetch.
struct Session<'a> {
    git_dir: &'a Path,
    account: &'a Account,
    variables: Vec<(String, OsString)>,
    settings: Vec<(String, String)>,
    /// Keys and certificates, removed on drop.
    files: Vec<NamedTempFile>,
}

impl Remote {
    /// Fetches `commit`, without its history, into `git_dir`, which is created if it `is_new`.
    /// Dropping the future kills Git.
    pub async fn fetch(
        &self,
        git_dir: &Path,
        is_new: bool,
        commit: &str,
        account: &Account,
    ) -> Result<(), FetchError> {
        let session =
            self.session(git_dir, account).map_err(|error| FetchError::Local(error.to_string()))?;
        if is_new {
            session
                .run(&["init", "--quiet", "--bare", "--template="])
                .await
                .map_err(FetchError::Local)?;
        }
        self.transfer(&session, commit).await.map_err(|message| {
            let message = url::redact(&message, &self.url);
            if REMOTE_FAULTS.iter().any(|fault| message.contains(fault)) {
                FetchError::Remote(message)
            } else {
                FetchError::Local(message)
            }
        })
    }

    async fn transfer(&self, session: &Session<'_>, commit: &str) -> Result<(), String> {
        let fetch =
            ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--prune"];
        let refspec = format!("+{commit}:{LATEST}");
        match session.run(&[&fetch[..], &["--depth=1", "--", &self.url, &refspec]].concat()).await {
            Err(message) if message.contains("unadvertised object") => {}
            result => return result,
        }
        // This server gives out only what its refs point to, so the commit has to come as history.
        let everything = [
            "--depth=2147483647",
            "--",
            &self.url,
            "+refs/heads/*:refs/heads/*",
            "+refs/tags/*:refs/tags/*",
        ];
        session.run(&[&fetch[..], &everything].concat()).await?;
        let found = session.run(&["update-ref", LATEST, commit]).await;
        found.map_err(|_| format!("not our ref {commit}"))
    }

    fn session<'a>(&self, git_dir: &'a Path, account: &'a Account) -> io::Result<Session<'a>> {
        let mut session = Session {
            git_dir,
            account,
            variables: Vec::new(),
            settings: Vec::new(),
            files: Vec::new(),
        };
        for name in INHERITED_VARIABLES {
            std::env::var_os(name).into_iter().for_each(|value| session.set(name, value));
        }
        let protocols =
            if self.is_submodule { "https:http:ssh:git" } else { "https:http:ssh:git:file" };
        session.set("GIT_ALLOW_PROTOCOL", protocols);
        // The real home may be a /tmp that commands write to.
        session.set("HOME", "/dev/null");
        session.set("GIT_TERMINAL_PROMPT", "0");
        // One pack for each fetch is quicker than loose objects, and complete or absent.
        session.configure("fetch.unpackLimit", "1");
        // A copy does not outlive the process.
        session.configure("core.fsync", "none");
        session.configure("pack.threads", "2");
        let Credentials { proxy, no_proxy, .. } = &*self.credentials;
        if !proxy.is_empty() {
            session.configure("http.proxy", proxy);
            session.set("no_proxy", no_proxy);
            session.set("NO_PROXY", no_proxy);
        }
        if url::origin(&self.url).starts_with("http") {
            self.configure_http(&mut session)?;
        } else {
            self.configure_ssh(&mut session)?;
        }
        Ok(session)
    }

    fn configure_http(&self, session: &mut Session<'_>) -> io::Result<()> {
        let (credentials, origin) = (&*self.credentials, url::origin(&self.url));
        let login = &credentials.login;
        if !login.username.is_empty() {
            session.configure(&format!("credential.{origin}.helper"), CREDENTIAL_HELPER);
            session.set("LOGIN_USERNAME", &login.username);
            session.set("LOGIN_PASSWORD", &login.password);
        }
        if !login.header.is_empty() {
            session.configure(&format!("http.{origin}.extraHeader"), &login.header);
            // Git would send the header on to wherever it is redirected.
            session.configure("http.followRedirects", "false");
        }
        if credentials.is_insecure {
            session.set("GIT_SSL_NO_VERIFY", "true");
        }
        let of_host = argocd_directory("ARGOCD_TLS_DATA_PATH", "/app/config/tls")
            .join(url::host_name(&self.url));
        if of_host.is_file() {
            session.set("GIT_SSL_CAINFO", of_host);
        } else if let Some(authorities) = operators_authorities() {
            session.set_file("GIT_SSL_CAINFO", &authorities)?;
        }
        session.set_file("GIT_SSL_CAINFO", &credentials.authorities)?;
        session.set_file("GIT_SSL_CERT", &credentials.client_certificate)?;
        session.set_file("GIT_SSL_KEY", &credentials.client_key)
    }

    fn configure_ssh(&self, session: &mut Session<'_>) -> io::Result<()> {
        let credentials = &*self.credentials;
        let mut command = "ssh -o BatchMode=yes -o ConnectTimeout=30 -o LogLevel=ERROR".to_owned();
        if !credentials.ssh_key.is_empty() {
            session.set_file("SSH_KEY", &credentials.ssh_key)?;
            command += r#" -o IdentitiesOnly=yes -i "$SSH_KEY""#;
        }
        if credentials.is_insecure {
            command += " -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null";
        } else {
            let directory = argocd_directory("ARGOCD_SSH_DATA_PATH", "/app/config/ssh");
            session.set("KNOWN_HOSTS", directory.join("ssh_known_hosts"));
            command += r#" -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o "UserKnownHostsFile=\"$KNOWN_HOSTS\"""#;
        }
        // As in Argo CD, the proxy of an SSH repository speaks SOCKS5.
        if let Some((_, proxy)) = credentials.proxy.trim_end_matches('/').split_once("://") {
            let (login, server) = proxy.rsplit_once('@').unwrap_or(("", proxy));
            session.set("SOCKS5_SERVER", server);
            if let Some((user, password)) = login.split_once(':') {
                session.set("SOCKS5_USER", user);
                session.set("SOCKS5_PASSWD", password);
            }
            command += " -o 'ProxyCommand=connect-proxy -s -5 %h %p'";
        }
        session.set("GIT_SSH_COMMAND", command);
        Ok(())
    }
}

impl Session<'_> {
    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.to_owned(), value.into()));
    }

    fn configure(&mut self, key: &str, value: &str) {
        self.settings.push((key.to_owned(), value.to_owned()));
    }

    /// Sets `name` to the path of a private file that holds `text`, unless that is empty.
    fn set_file(&mut self, name: &str, text: &str) -> io::Result<()> {
        if !text.is_empty() {
            let mut file = NamedTempFile::new_in(self.git_dir)?;
            writeln!(file.as_file_mut(), "{text}")?;
            self.set(name, file.path());
            self.files.push(file);
        }
        Ok(())
    }

    /// The error is what Git printed.
    async fn run(&self, args: &[&str]) -> Result<(), String> {
        let mut command = Command::new("git");
        command.arg("--git-dir").arg(self.git_dir).args(args).env_clear();
        command
            .envs(self.variables.iter().cloned())
            .env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (index, (key, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().map_err(|error| format!("cannot start git: {error}"))?;
        let group = ProcessGroup::of(&child);
        let _watch = self.account.watch(child.id(), usize::MAX);
        let errors = tail(child.stderr.take());
        // If Git is killed, its helpers would keep the pipe open.
        let status = async { (child.wait().await, drop(group)).0 };
        let ended = tokio::select! {
            biased;
            failure = self.account.stopped() => return Err(failure.to_string()),
            ended = async { tokio::join!(status, errors) } => ended,
        };
        match ended {
            (Ok(status), _) if status.success() => Ok(()),
            (Ok(status), errors) if errors.is_empty() => Err(format!("git ended with {status}")),
            (Ok(_), errors) => Err(errors),
            (Err(error), _) => Err(error.to_string()),
        }
    }
}

/// Where Argo CD's containers mount a ConfigMap, unless `variable` says otherwise.
fn argocd_directory(variable: &str, default: &str) -> PathBuf {
    std::env::var_os(variable).map_or(default.into(), PathBuf::from)
}

/// The certificates of `SSL_CERT_FILE` and `SSL_CERT_DIR`, which Git does not read by itself.
fn operators_authorities() -> Option<String> {
    let (file, directories) = (std::env::var_os("SSL_CERT_FILE"), std::env::var_os("SSL_CERT_DIR"));
    file.as_ref().or(directories.as_ref())?;
    let directories = directories.unwrap_or("/etc/ssl/certs".into());
    let entries =
        std::env::split_paths(&directories).flat_map(std::fs::read_dir).flatten().flatten();
    let paths = entries.map(|entry| entry.path()).chain(file.map(PathBuf::from));
    // The system's directory has each certificate under several names.
    let texts: std::collections::BTreeSet<_> = paths.flat_map(std::fs::read_to_string).collect();
    Some(Vec::from_iter(texts).join("\n"))
}
