//! Vault's HTTP API: logging in, and reading KV secrets.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, http};

use super::config::{Connection, Login};
use crate::deadline::Deadline;
use crate::error::{Cause, Error, Result, refuse};
use crate::secrets::store::{Reference, Store};
use crate::yaml::{Value, from_json};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const SYSTEM_AUTHORITIES: [&str; 2] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// One identity at one Vault.
pub(in crate::secrets) struct Client {
    config: Connection,
    authorities: Vec<PathBuf>,
    agent: OnceLock<Agent>,
    /// The token of the last login, with the time to replace it.
    token: Mutex<Option<(String, Option<Instant>)>>,
}

impl Store for Client {
    fn read(&self, reference: &Reference, deadline: Deadline) -> Result<Value> {
        let path = &reference.path;
        // `auth/token/lookup-self`, in any namespace, would answer with the sidecar's own token.
        let lower = format!("/{}/", path.to_lowercase());
        let is_internal = ["/auth/", "/sys/", "/identity/"].iter().any(|it| lower.starts_with(it));
        if is_internal || lower.contains("/auth/token/") {
            refuse!(Vault, "{path} is not the path of a secret");
        }
        let is_versioned = match &**reference.kv_version.as_ref().unwrap_or(&self.config.kv_version)
        {
            "1" => false,
            "2" => true,
            _ => refuse!(Template, "avp.kubernetes.io/kv-version must be 1 or 2"),
        };
        let version = reference.version.as_deref().filter(|_| is_versioned);
        let Ok(version) = version.map(str::parse::<u64>).transpose() else {
            refuse!(Template, "a secret's version must be a number")
        };
        let mut target = utf8_percent_encode(path, ESCAPED).to_string();
        target.extend(version.map(|version| format!("?version={version}")));
        let (token, is_fresh) = self.token(false, deadline)?;
        let mut answer = self.send(&target, Some(&token), None, deadline)?;
        // A token can be revoked before its time.
        if answer.0 == 403 && !is_fresh {
            answer = self.send(&target, Some(&self.token(true, deadline)?.0), None, deadline)?;
        }
        let (status, body) = answer;
        let data = if is_versioned { &body["data"]["data"] } else { &body["data"] };
        let error = match status {
            200 if data.is_object() => return Ok(from_json(data)),
            200 => {
                return Err(Error::new(
                    Cause::Vault,
                    format!("{path} is not a KV version 2 secret"),
                )
                .hint("for version 1, set the annotation avp.kubernetes.io/kv-version to \"1\""));
            }
            404 => Error::new(Cause::Vault, format!("Vault has no secret at {path}")),
            _ => refusal(status, &body).context(format_args!("cannot read {path}")),
        };
        Err(match is_versioned && !path.contains("/data/") {
            true => error.hint("a KV version 2 path has /data/ after its mount"),
            false => error,
        })
    }
}

impl Client {
    pub fn new(config: Connection, other_authorities: Vec<PathBuf>) -> Self {
        let mut authorities = config.authorities.clone();
        if authorities.is_empty() {
            authorities.extend(SYSTEM_AUTHORITIES.map(PathBuf::from));
            authorities.extend(other_authorities);
        }
        Self { config, authorities, agent: OnceLock::new(), token: Mutex::new(None) }
    }

    /// A token, and whether it is fresh. Only one from an earlier login is worth replacing.
    fn token(&self, renew: bool, deadline: Deadline) -> Result<(String, bool)> {
        let (path, mut body, jwt_file) = match &self.config.login {
            Login::Token(token) => return Ok((token.clone(), true)),
            Login::Request { path, body, jwt_file } => (path, body.clone(), jwt_file),
        };
        let mut cached = self.token.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((token, expiry)) = cached.as_ref()
            && !renew
            && expiry.is_none_or(|expiry| Instant::now() < expiry)
        {
            return Ok((token.clone(), false));
        }
        if let Some(file) = jwt_file {
            // Read for each login: Kubernetes rotates it.
            let jwt = fs::read_to_string(file).map_err(|error| {
                Error::new(Cause::Vault, format!("cannot read {}: {error}", file.display()))
            })?;
            body["jwt"] = jwt.trim().into();
        }
        let (status, answer) = self.send(path, None, Some(&body), deadline)?;
        let Some(token) = answer["auth"]["client_token"].as_str() else {
            return Err(refusal(status, &answer).context("cannot log in"));
        };
        let lease = answer["auth"]["lease_duration"].as_u64().filter(|&seconds| seconds > 0);
        let expiry =
            lease.and_then(|it| Instant::now().checked_add(Duration::from_secs(it) / 10 * 9));
        *cached = Some((token.to_owned(), expiry));
        Ok((token.to_owned(), true))
    }

    /// The status and the body. Retries transient failures.
    fn send(
        &self,
        path: &str,
        token: Option<&str>,
        body: Option<&Json>,
        deadline: Deadline,
    ) -> Result<(u16, Json)> {
        let result = deadline.retry(
            || self.send_once(path, token, body, deadline.left().min(REQUEST_TIMEOUT)),
            |result| matches!(result, Err(_) | Ok((412 | 429 | 500 | 502..=504, _))),
        );
        let cause = if deadline.left().is_zero() { Cause::Deadline } else { Cause::Vault };
        result.map_err(|error| Error::new(cause, format!("cannot reach Vault: {error}")))
    }

    fn send_once(
        &self,
        path: &str,
        token: Option<&str>,
        body: Option<&Json>,
        timeout: Duration,
    ) -> Result<(u16, Json), ureq::Error> {
        let mut request = http::Request::builder()
            .uri(format!("{}/v1/{path}", self.config.address))
            .header("X-Vault-Request", "true");
        for (name, value) in
            [("X-Vault-Token", token), ("X-Vault-Namespace", self.config.namespace.as_deref())]
        {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let agent = self.agent.get_or_init(|| self.agent());
        let mut response = match body {
            None => agent.run(
                agent.configure_request(request.body(())?).timeout_global(Some(timeout)).build(),
            ),
            Some(body) => {
                let request = request.method("POST").body(body.to_string())?;
                agent.run(agent.configure_request(request).timeout_global(Some(timeout)).build())
            }
        }?;
        let body = serde_json::from_slice(&response.body_mut().read_to_vec()?).unwrap_or_default();
        Ok((response.status().as_u16(), body))
    }

    fn agent(&self) -> Agent {
        let files = self.authorities.iter().flat_map(|path| match fs::read_dir(path) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(_) => vec![path.clone()],
        });
        let mut roots = Vec::new();
        for pem in files.filter_map(|file| fs::read(file).ok()) {
            roots.extend(parse_pem(&pem).map_while(Result::ok).filter_map(|item| match item {
                PemItem::Certificate(certificate) => Some(certificate),
                _ => None,
            }));
        }
        let roots = match roots.is_empty() && self.config.authorities.is_empty() {
            true => RootCerts::WebPki,
            false => RootCerts::new_with_certs(&roots),
        };
        let tls =
            TlsConfig::builder().root_certs(roots).disable_verification(self.config.skip_verify);
        // A redirect would take the token to another host.
        let mut agent = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0);
        let uri = self.config.address.parse::<http::Uri>().unwrap_or_default();
        if matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            agent = agent.proxy(None);
        }
        agent.build().into()
    }
}

fn refusal(status: u16, body: &Json) -> Error {
    let errors = body["errors"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let reason = errors.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    Error::new(Cause::Vault, format!("Vault answered {status} {reason}").trim_end())
}
