//! One request to Vault, with its retries and a standby's redirect.

use std::time::Duration;

use serde_json::Value as Json;

use super::config::Connection;
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::tools::http::{HttpClient, HttpError, Request, location};
use crate::yaml::read_json;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_REPLY_BYTES: u64 = 10 << 20;

pub(super) struct Http {
    pub config: Connection,
    client: HttpClient,
}

pub(super) struct Answer {
    pub status: u16,
    pub body: Json,
    location: Option<String>,
}

impl Answer {
    /// Vault's reasons, on one line.
    pub fn reason(&self) -> String {
        let errors = self.body["errors"].as_array().into_iter().flatten().filter_map(Json::as_str);
        errors.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    pub fn refusal(&self) -> Diagnostic {
        let message = format!("Vault answered {} {}", self.status, self.reason());
        Diagnostic::new(Code::Vault, message.trim_end())
    }
}

impl Http {
    pub fn new(config: Connection) -> Self {
        Self { client: HttpClient::new(config.tls.clone(), config.proxies.clone()), config }
    }

    /// Posts `body` if there is one. As Vault's own client, follows one redirect with the token.
    pub fn send(
        &self,
        path: &str,
        token: Option<&str>,
        body: Option<&Json>,
        deadline: Deadline,
    ) -> Result<Answer> {
        let send_to = |url: &str| {
            let result = deadline.retry(
                || self.send_once(url, token, body, deadline.left().min(REQUEST_TIMEOUT)),
                |result| match result {
                    Ok(answer) => {
                        answer.status == 412 || HttpError::Status(answer.status).is_transient()
                    }
                    Err(error) => error.is_transient(),
                },
            );
            let cause = if deadline.left().is_zero() { Code::Deadline } else { Code::Vault };
            result.map_err(|error| Diagnostic::new(cause, format!("cannot reach Vault: {error}")))
        };
        let address = &self.config.address;
        let answer = send_to(&format!("{address}/v1/{path}"))?;
        match answer.location.as_deref().filter(|_| matches!(answer.status, 301 | 302 | 307)) {
            None => Ok(answer),
            Some(url) if url.starts_with("https://") => send_to(url),
            Some(url) if url.starts_with("http://") && address.starts_with("http://") => {
                send_to(url)
            }
            Some(url) => refuse!(Vault, "Vault redirected to {url}, which is not an https:// URL"),
        }
    }

    fn send_once(
        &self,
        url: &str,
        token: Option<&str>,
        body: Option<&Json>,
        timeout: Duration,
    ) -> Result<Answer, HttpError> {
        let mut request = Request::builder().uri(url).header("X-Vault-Request", "true");
        for (name, value) in
            [("X-Vault-Token", token), ("X-Vault-Namespace", self.config.namespace.as_deref())]
        {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let request = match body {
            None => request.body(Vec::new()),
            Some(body) => request.method("POST").body(body.to_string().into()),
        };
        let request = request.map_err(|error| HttpError::Invalid(error.to_string()))?;
        let reply = self.client.send(request, Some(timeout), MAX_REPLY_BYTES)?;
        Ok(Answer {
            status: reply.status().as_u16(),
            location: location(&reply).map(str::to_owned),
            body: read_json(reply.body()).unwrap_or_default(),
        })
    }
}
