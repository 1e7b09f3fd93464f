//! The HTTP client. It takes proxies and certificates as Go's programs do.

mod link_local;
mod proxy;
mod tls;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
pub(crate) use ureq::http::{Request, Response};
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Error};

use self::link_local::CheckedResolver;
pub(crate) use self::proxy::Proxies;
pub(crate) use self::tls::Tls;

const MAX_REDIRECTS: usize = 10;

pub struct HttpClient {
    tls: Tls,
    proxies: Proxies,
    refuses_link_local: bool,
    agent: OnceLock<Agent>,
}

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    /// No connection, or one that broke or timed out.
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Certificate(String),
    #[error("http status: {0}")]
    Status(u16),
    #[error("the reply is larger than {0} bytes")]
    TooLarge(u64),
    /// A URL, a header or a redirect that cannot be used.
    #[error("{0}")]
    Invalid(String),
}

impl HttpClient {
    pub(crate) fn new(tls: Tls, proxies: Proxies) -> Self {
        Self { tls, proxies, refuses_link_local: false, agent: OnceLock::new() }
    }

    /// With the proxies and the certificate authorities that this process's variables name.
    pub fn from_environment() -> Self {
        let places = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(std::env::var_os);
        let other_authorities: Vec<PathBuf> =
            places.iter().flatten().flat_map(std::env::split_paths).collect();
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        Self::new(Tls { other_authorities, ..Tls::default() }, Proxies::new(&variable))
    }

    /// For URLs that a stranger chooses. A cloud's metadata service is at such an address.
    pub(crate) fn without_link_local(self) -> Self {
        Self { refuses_link_local: true, ..self }
    }

    /// The content at `url`, after any redirects. `timeout` is for each request.
    pub fn get(
        &self,
        url: &str,
        timeout: Option<Duration>,
        max_bytes: u64,
    ) -> Result<Vec<u8>, HttpError> {
        let mut url = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let request = Request::get(&url).body(Vec::new()).map_err(Error::from)?;
            let reply = self.send(request, timeout, max_bytes)?;
            match (reply.status().as_u16(), location(&reply)) {
                (200..=299, _) => return Ok(reply.into_body()),
                (301..=303 | 307 | 308, Some(location)) => url = resolve(location, &url),
                (status, _) => return Err(HttpError::Status(status)),
            }
        }
        Err(Error::TooManyRedirects.into())
    }

    /// One exchange. It follows no redirect, and any status is a reply.
    pub(crate) fn send(
        &self,
        request: Request<Vec<u8>>,
        timeout: Option<Duration>,
        max_bytes: u64,
    ) -> Result<Response<Vec<u8>>, HttpError> {
        let agent = self.agent.get_or_init(|| {
            let config = Agent::config_builder().http_status_as_error(false).max_redirects(0);
            let connector = ().chain(ConnectProxyConnector::default());
            let connector = connector.chain(TcpConnector::default()).chain(self.tls.clone());
            let resolver = CheckedResolver { refuses_link_local: self.refuses_link_local };
            Agent::with_parts(config.proxy(None).build(), connector, resolver)
        });
        if self.refuses_link_local {
            // A proxy would resolve the host in our stead.
            link_local::check_literal(request.uri())?;
        }
        let proxy = self.proxies.for_url(request.uri());
        let request = agent.configure_request(request).proxy(proxy).timeout_global(timeout).build();
        let reply = match request.body().is_empty() {
            true => agent.run(request.map(drop)),
            false => agent.run(request),
        };
        let (head, mut body) = reply?.into_parts();
        Ok(Response::from_parts(head, body.with_config().limit(max_bytes).read_to_vec()?))
    }
}

pub(crate) fn location<T>(reply: &Response<T>) -> Option<&str> {
    reply.headers().get("location")?.to_str().ok()
}

fn resolve(location: &str, base: &str) -> String {
    let base = UriAbsoluteStr::new(base.split('#').next().unwrap_or(base));
    match (UriReferenceStr::new(location), base) {
        (Ok(location), Ok(base)) => location.resolve_against(base).to_string(),
        _ => location.to_owned(),
    }
}

impl HttpError {
    /// Whether another try may succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Status(429 | 500 | 502..=504))
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        match error {
            Error::BodyExceedsLimit(limit) => Self::TooLarge(limit),
            Error::Io(cause)
                if cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) =>
            {
                Self::Certificate(text)
            }
            Error::Http(_) | Error::BadUri(_) | Error::TooManyRedirects => Self::Invalid(text),
            _ => Self::Unreachable(text),
        }
    }
}
