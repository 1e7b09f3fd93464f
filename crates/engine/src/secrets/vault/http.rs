//! One request to Vault, with its retries and a standby's redirect.

use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value as Json;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, http};

use super::config::Connection;
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::yaml::read_json;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

pub(super) struct Http {
    pub config: Connection,
    agent: OnceLock<Agent>,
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
        Self { config, agent: OnceLock::new() }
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
                |result| {
                    matches!(
                        result,
                        Err(_) | Ok(Answer { status: 412 | 429 | 500 | 502..=504, .. })
                    )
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
    ) -> Result<Answer, ureq::Error> {
        let mut request = http::Request::builder().uri(url).header("X-Vault-Request", "true");
        for (name, value) in
            [("X-Vault-Token", token), ("X-Vault-Namespace", self.config.namespace.as_deref())]
        {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let mut response = match body {
            None => self.run(request.body(())?, timeout),
            Some(body) => self.run(request.method("POST").body(body.to_string())?, timeout),
        }?;
        let location = response.headers().get("location").and_then(|it| it.to_str().ok());
        Ok(Answer {
            status: response.status().as_u16(),
            location: location.map(str::to_owned),
            body: read_json(&response.body_mut().read_to_vec()?).unwrap_or_default(),
        })
    }

    fn run(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
        timeout: Duration,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        let agent = self.agent.get_or_init(|| {
            let config = Agent::config_builder().http_status_as_error(false).max_redirects(0);
            let connector = ().chain(ConnectProxyConnector::default());
            let connector = connector.chain(TcpConnector::default()).chain(self.config.tls.clone());
            Agent::with_parts(config.proxy(None).build(), connector, DefaultResolver::default())
        });
        let proxy = self.config.proxies.for_url(request.uri());
        agent.run(
            agent.configure_request(request).proxy(proxy).timeout_global(Some(timeout)).build(),
        )
    }
}
