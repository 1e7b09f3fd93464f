//! Sets Git up to reach a server with one set of credentials, and with nothing else of ours.
//!
//! Credentials reach Git in variables and private files, never in arguments or shell text.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use tempfile::{NamedTempFile, TempPath};

use super::{Credentials, configure, git_in};
use crate::diagnostics::Result;
use crate::sources::url;

/// Keys and certificates are in the repository's directory while a session lasts.
pub const SESSION_FILE_PREFIX: &str = "session-";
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
/// Git says one of these if the server cannot be reached or does not let us in.
const NO_ACCESS: &[&str] = &[
    "unable to access 'http",
    "unable to connect",
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "Could not read from remote",
    "' not found",
    "' not allowed",
];
/// And one of these if the server does not send a commit by its id and without its history.
const REFUSALS: &[&str] =
    &["unadvertised object", "not our ref", "support shallow", "remote error"];
const DISK_FULL: &[&str] = &["No space left", "Out of diskspace", "quota exceeded"];
pub const FETCH: &[&str] =
    &["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--prune"];
pub const INIT: &[&str] = &["init", "--quiet", "--bare", "--template="];
pub const ALL_REFS: &[&str] = &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];

/// A repository, as one set of credentials reaches it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Remote {
    pub url: String,
    pub credentials: Arc<Credentials>,
    /// Whether the URL may name this machine's disk. A submodule's may not, as in Git.
    pub may_be_local: bool,
}

/// What Git's words say of a failure. They choose what is tried next, and never prove damage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    NoAccess,
    Refusal,
    DiskFull,
    /// A bad reply, a killed process or a damaged copy.
    Unknown,
}

/// The environment of Git's commands for one fetch.
#[derive(Default)]
pub struct Session {
    git_dir: PathBuf,
    is_isolated: bool,
    variables: Vec<(String, OsString)>,
    settings: Vec<(String, String)>,
    /// Keys and certificates, removed on drop.
    files: Vec<TempPath>,
}

impl Fault {
    pub fn of(message: &str) -> Self {
        let own_lines = || message.lines().filter(|line| !line.starts_with("remote:"));
        let says =
            |parts: &[&str]| own_lines().any(|line| parts.iter().any(|part| line.contains(part)));
        let faults =
            [(REFUSALS, Self::Refusal), (DISK_FULL, Self::DiskFull), (NO_ACCESS, Self::NoAccess)];
        // An `ssh` that ends without a word was killed, or cut off.
        let is_cut = message.starts_with("fatal: Could not read from") || says(&["died of signal"]);
        let fault = faults.into_iter().find(|(parts, _)| !is_cut && says(parts));
        fault.map_or(Self::Unknown, |(_, fault)| fault)
    }
}

impl Remote {
    /// The repository of a submodule or of a redirect. `url` may be relative, as in `.gitmodules`,
    /// and `secrets` are the paths of `--git-credentials`.
    pub fn leading_to(&self, url: &str, secrets: &[PathBuf]) -> Result<Self> {
        let url = url::join(&self.url, url);
        let credentials = match url::origin(&url) == url::origin(&self.url) {
            true => Arc::clone(&self.credentials),
            false => Arc::new(self.credentials.for_another_host(secrets, &url)?),
        };
        Ok(Self { url, credentials, may_be_local: false })
    }

    /// For the sidecar, whose image and mounts are the operator's.
    pub fn session(&self, git_dir: &Path) -> io::Result<Session> {
        self.set_up(Session { git_dir: git_dir.to_owned(), ..Session::default() })
    }

    /// For a user's machine, where the settings of Git and of SSH may hold logins.
    pub fn isolated_session(&self, git_dir: &Path) -> io::Result<Session> {
        let git_dir = git_dir.to_owned();
        let mut session = Session { git_dir, is_isolated: true, ..Session::default() };
        session.set("GIT_CONFIG_NOSYSTEM", "1");
        // Apple's Git has settings of its own, which name the keychain.
        session.configure("credential.helper", "");
        // Or a Kerberos ticket would be tried.
        session.configure("http.emptyAuth", "false");
        self.set_up(session)
    }

    fn set_up(&self, mut session: Session) -> io::Result<Session> {
        for name in INHERITED_VARIABLES {
            std::env::var_os(name).into_iter().for_each(|value| session.set(name, value));
        }
        let protocols =
            if self.may_be_local { "https:http:ssh:git:file" } else { "https:http:ssh:git" };
        session.set("GIT_ALLOW_PROTOCOL", protocols);
        // The real home may be a /tmp that commands write to.
        session.set("HOME", "/dev/null");
        session.set("GIT_TERMINAL_PROMPT", "0");
        // One pack for each fetch is quicker than loose objects, and complete or absent.
        session.configure("fetch.unpackLimit", "1");
        // Each object is checked when it is read, and a damaged copy is fetched again.
        session.configure("core.fsync", "none");
        session.configure("pack.threads", "2");
        // A larger file is streamed to disk, and not held in memory.
        session.configure("core.bigFileThreshold", "4m");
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

    fn configure_http(&self, session: &mut Session) -> io::Result<()> {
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
            session.refuse_redirects();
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

    fn configure_ssh(&self, session: &mut Session) -> io::Result<()> {
        let credentials = &*self.credentials;
        let mut command = "ssh -o BatchMode=yes -o ConnectTimeout=30 -o LogLevel=ERROR".to_owned();
        if session.is_isolated {
            command += " -F /dev/null -o PreferredAuthentications=publickey";
        }
        if !credentials.ssh_key.is_empty() {
            session.set_file("SSH_KEY", &credentials.ssh_key)?;
            command += r#" -o IdentitiesOnly=yes -i "$SSH_KEY""#;
        }
        if credentials.is_insecure {
            command += " -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null";
        } else {
            command += " -o StrictHostKeyChecking=yes -o UpdateHostKeys=no";
            let known_hosts =
                argocd_directory("ARGOCD_SSH_DATA_PATH", "/app/config/ssh").join("ssh_known_hosts");
            // A user's own known hosts are no login.
            if !session.is_isolated || known_hosts.exists() {
                session.set("KNOWN_HOSTS", known_hosts);
                command += r#" -o "UserKnownHostsFile=\"$KNOWN_HOSTS\"""#;
            }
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

impl Session {
    pub(crate) fn refuse_redirects(&mut self) {
        self.configure("http.followRedirects", "false");
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.to_owned(), value.into()));
    }

    fn configure(&mut self, key: &str, value: &str) {
        self.settings.push((key.to_owned(), value.to_owned()));
    }

    /// Sets `name` to the path of a private file that holds `text`, unless that is empty.
    fn set_file(&mut self, name: &str, text: &str) -> io::Result<()> {
        if !text.is_empty() {
            let mut file = NamedTempFile::with_prefix_in(SESSION_FILE_PREFIX, &self.git_dir)?;
            writeln!(file.as_file_mut(), "{text}")?;
            self.set(name, file.path());
            self.files.push(file.into_temp_path());
        }
        Ok(())
    }

    /// It leads a process group, since Git's helpers must be ended with it.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = git_in(&self.git_dir);
        command.args(args).env_clear().envs(self.variables.iter().cloned());
        configure(&mut command, &self.settings);
        command.stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        command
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
