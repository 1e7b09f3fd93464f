//! Vault's HTTP API: logging in, and reading KV secrets.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::config::{Connection, Login};
use super::http::{Answer, Http};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::secrets::store::{Reference, Secret, Store, Stored};
use crate::tools::http::Pem;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// How often to log in on the mere chance that a token was revoked.
const DOUBT_INTERVAL: Duration = Duration::from_secs(300);

/// One identity at one Vault.
pub(in crate::secrets) struct Client {
    http: Http,
    session: Mutex<Session>,
}

#[derive(Default)]
struct Session {
    /// The token of the last login, with the time to replace it.
    token: Option<(String, Option<Instant>)>,
    /// When a token was last dropped that Vault had not called invalid.
    doubted: Option<Instant>,
}

impl Store for Client {
    fn read(&self, reference: &Reference, deadline: Deadline) -> Result<Secret> {
        let path = &reference.path;
        // `auth/token/lookup-self`, in any namespace, would answer with the sidecar's own token.
        let lower = format!("/{}/", path.to_lowercase());
        let is_internal = ["/auth/", "/sys/", "/identity/"].iter().any(|it| lower.starts_with(it));
        if is_internal || lower.contains("/auth/token/") {
            refuse!(Vault, "{path} is not the path of a secret");
        }
        let is_versioned =
            match &**reference.kv_version.as_ref().unwrap_or(&self.http.config.kv_version) {
                "1" => false,
                "2" => true,
                _ => refuse!(Template, "avp.kubernetes.io/kv-version must be 1 or 2"),
            };
        let version = reference.version.as_deref();
        if version.is_some() && !is_versioned {
            let message = format!("{path} is read as a KV version 1 secret, which has no versions");
            return Err(Diagnostic::new(Code::Template, message).hint("remove the version"));
        }
        let Ok(version) = version.map(str::parse::<u64>).transpose() else {
            refuse!(Template, "a secret's version must be a number")
        };
        let mut target = utf8_percent_encode(path, ESCAPED).to_string();
        target.extend(version.map(|version| format!("?version={version}")));
        let answer = self.with_token(
            deadline,
            |token| self.http.send(&target, Some(token), None, deadline),
            |answer| answer.status == 403,
        )?;
        let Answer { status, body, .. } = &answer;
        let data = if is_versioned { &body["data"]["data"] } else { &body["data"] };
        let error = match status {
            200 if data.is_object() => {
                let members = data.as_object().into_iter().flatten();
                return Ok(members
                    .map(|(key, json)| (key.clone(), Stored::from_json(json)))
                    .collect());
            }
            200 if !body["data"].is_object() => {
                refuse!(Vault, "cannot read {path}: the answer from VAULT_ADDR is not a secret")
            }
            200 => {
                return Err(Diagnostic::new(
                    Code::Vault,
                    format!("{path} is not a KV version 2 secret"),
                )
                .hint("for version 1, set the annotation avp.kubernetes.io/kv-version to \"1\""));
            }
            // A proxy's own 404 says nothing of the secret.
            404 if body.is_object() => {
                let version = version.map(|version| format!(" with the version {version}"));
                let version = version.unwrap_or_default();
                Diagnostic::new(Code::Vault, format!("Vault has no secret at {path}{version}"))
            }
            _ => answer.refusal().context(format_args!("cannot read {path}")),
        };
        Err(match is_versioned && *status < 500 && !path.contains("/data/") {
            true => error.hint("a KV version 2 path has /data/ after its mount"),
            false => error,
        })
    }
}

impl Client {
    pub fn new(mut config: Connection, other_authorities: Vec<PathBuf>) -> Self {
        config.tls.other_authorities = other_authorities.into_iter().map(Pem::File).collect();
        Self { http: Http::new(config), session: Mutex::default() }
    }

    /// Calls `request` with a token, and again with a new one if that had been revoked.
    pub fn with_token<T>(
        &self,
        deadline: Deadline,
        request: impl Fn(&str) -> Result<T>,
        is_denied: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let (token, is_fresh) = self.token(deadline)?;
        let answer = request(&token)?;
        if !is_fresh && is_denied(&answer) && self.drop_if_revoked(&token, deadline)? {
            return request(&self.token(deadline)?.0);
        }
        Ok(answer)
    }

    /// Vault denies a revoked token as it does a forbidden path, which no login would open.
    fn drop_if_revoked(&self, token: &str, deadline: Deadline) -> Result<bool> {
        let answer = self.http.send("auth/token/lookup-self", Some(token), None, deadline)?;
        let mut session = self.session.lock();
        if answer.status != 403 {
            return Ok(false);
        }
        // A token without the default policy may not look itself up, and an old Vault gives no reason.
        if !answer.reason().contains("invalid token") {
            if session.doubted.is_some_and(|time| time.elapsed() < DOUBT_INTERVAL) {
                return Ok(false);
            }
            session.doubted = Some(Instant::now());
        }
        session.token = None;
        Ok(true)
    }

    /// A token, and whether it is fresh. Only one from an earlier login is worth replacing.
    fn token(&self, deadline: Deadline) -> Result<(String, bool)> {
        let (path, mut body, jwt_file) = match &self.http.config.login {
            Login::Token(token) => return Ok((token.clone(), true)),
            Login::Request { path, body, jwt_file } => (path, body.clone(), jwt_file),
        };
        let mut session = self.session.lock();
        if let Some((token, expiry)) = &session.token
            && expiry.is_none_or(|expiry| Instant::now() < expiry)
        {
            return Ok((token.clone(), false));
        }
        if let Some(file) = jwt_file {
            // Read for each login: Kubernetes rotates it.
            let jwt = fs::read_to_string(file).map_err(|error| {
                Diagnostic::new(Code::Vault, format!("cannot read {}: {error}", file.display()))
            })?;
            body["jwt"] = jwt.trim().into();
        }
        let answer = self.http.send(path, None, Some(&body), deadline)?;
        let auth = &answer.body["auth"];
        let Some(token) = auth["client_token"].as_str() else {
            return Err(answer.refusal().context("cannot log in"));
        };
        let lease = auth["lease_duration"].as_u64().filter(|&seconds| seconds > 0);
        let expiry =
            lease.and_then(|it| Instant::now().checked_add(Duration::from_secs(it) / 10 * 9));
        session.token = Some((token.to_owned(), expiry));
        Ok((token.to_owned(), true))
    }
}
