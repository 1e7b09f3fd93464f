//! The HTTP client. It takes proxies and certificates as Go's programs do.

mod link_local;
mod proxy;
mod tls;

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use ureq::http::Uri;
pub(crate) use ureq::http::{Request, Response};
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Error};

use self::link_local::CheckedResolver;
pub(crate) use self::proxy::Proxies;
pub(crate) use self::tls::{Pem, Tls};

const MAX_REDIRECTS: usize = 10;
const MAX_SILENCE: Duration = Duration::from_secs(20);

/// The names and values of a request's headers.
pub(crate) type Headers = Vec<(&'static str, String)>;

pub struct HttpClient {
    tls: Tls,
    proxies: Proxies,
    is_for_downloads: bool,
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
        Self { tls, proxies, is_for_downloads: false, agent: OnceLock::new() }
    }

    /// With the proxies and the certificate authorities that this process's variables name.
    pub fn from_environment() -> Self {
        let places = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(std::env::var_os);
        let other_authorities =
            places.iter().flatten().flat_map(std::env::split_paths).map(Pem::File).collect();
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        Self::new(Tls { other_authorities, ..Tls::default() }, Proxies::new(&variable))
    }

    /// For URLs that a stranger chooses. It refuses link-local addresses, where a cloud has its
    /// metadata service, and gives up on a server that falls silent.
    pub(crate) fn for_downloads() -> Self {
        Self { is_for_downloads: true, ..Self::from_environment() }
    }

    /// With a repository Secret's `proxy` and `noProxy`, unless the first is empty.
    pub(crate) fn with_proxy(self, proxy: &str, no_proxy: &str) -> Self {
        let variable = |name: &str| Some(if name == "NO_PROXY" { no_proxy } else { proxy }.into());
        if proxy.is_empty() { self } else { Self { proxies: Proxies::new(&variable), ..self } }
    }

    pub(crate) fn with_tls(mut self, change: impl FnOnce(&mut Tls)) -> Self {
        change(&mut self.tls);
        Self { agent: OnceLock::new(), ..self }
    }

    /// The content at `url`, after any redirects. `timeout` is for each request.
    pub fn get(
        &self,
        url: &str,
        timeout: Option<Duration>,
        max_bytes: u64,
    ) -> Result<Vec<u8>, HttpError> {
        let reply = self.follow(url, timeout, max_bytes, |_| Ok(Headers::new()))?;
        match reply.status().is_success() {
            true => Ok(reply.into_body()),
            false => Err(HttpError::Status(reply.status().as_u16())),
        }
    }

    /// The last reply to a GET, whatever its status. `prepare` sees `url` and each redirect, and
    /// refuses it or gives its headers. A client certificate is shown only to the first server.
    pub(crate) fn follow(
        &self,
        url: &str,
        timeout: Option<Duration>,
        max_bytes: u64,
        mut prepare: impl FnMut(&str) -> Result<Headers, HttpError>,
    ) -> Result<Response<Vec<u8>>, HttpError> {
        let (mut url, mut first_server, mut anonymous) = (url.to_owned(), None, None);
        for _ in 0..=MAX_REDIRECTS {
            let headers = prepare(&url)?.into_iter();
            let request = headers
                .fold(Request::get(&url), |request, (name, text)| request.header(name, text));
            let request = request.body(Vec::new()).map_err(Error::from)?;
            let server = request.uri().authority();
            if self.tls.client.is_some()
                && first_server.get_or_insert(server.cloned()).as_ref() != server
            {
                anonymous.get_or_insert_with(|| self.without_certificate());
            }
            let reply = anonymous.as_ref().unwrap_or(self).send(request, timeout, max_bytes)?;
            match (reply.status().as_u16(), location(&reply)) {
                (301..=303 | 307 | 308, Some(location)) => url = resolve(location, &url),
                _ => return Ok(reply),
            }
        }
        Err(Error::TooManyRedirects.into())
    }

    fn without_certificate(&self) -> Self {
        let tls = Tls { client: None, ..self.tls.clone() };
        Self { is_for_downloads: self.is_for_downloads, ..Self::new(tls, self.proxies.clone()) }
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
            let silence = self.is_for_downloads.then_some(MAX_SILENCE);
            let config =
                config.timeout_resolve(silence).timeout_connect(silence).timeout_per_read(silence);
            let connector = ().chain(ConnectProxyConnector::default());
            let connector = connector.chain(TcpConnector::default()).chain(self.tls.clone());
            let resolver = CheckedResolver { refuses_link_local: self.is_for_downloads };
            Agent::with_parts(config.proxy(None).build(), connector, resolver)
        });
        if self.is_for_downloads {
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

/// Whether `url` names this machine, by its address or as `localhost`.
pub(crate) fn is_loopback(url: &str) -> bool {
    url.parse().is_ok_and(|url: Uri| is_loopback_host(url.host().unwrap_or_default()))
}

fn is_loopback_host(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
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
