//! Which proxy a request takes, by the rules of Go's `net/http`.

use std::net::IpAddr;

use ureq::Proxy;
use ureq::http::Uri;

use super::is_loopback_host;

#[derive(Clone)]
pub(crate) struct Proxies {
    https: Option<Proxy>,
    http: Option<Proxy>,
    /// `NO_PROXY`. With none at all, this machine is no exception either.
    exceptions: Option<String>,
}

impl Proxies {
    pub fn new(get: &dyn Fn(&str) -> Option<String>) -> Self {
        let either = |name: &str| get(name).or_else(|| get(&name.to_lowercase()));
        let [https, http] =
            ["HTTPS_PROXY", "HTTP_PROXY"].map(|name| Proxy::new(&either(name)?).ok());
        Self {
            https,
            http,
            exceptions: Some(either("NO_PROXY").unwrap_or_default().to_lowercase()),
        }
    }

    /// One for every request, even to this machine. None if `url` is not a proxy's.
    pub fn always(url: &str) -> Option<Self> {
        let proxy = Proxy::new(url).ok()?;
        Some(Self { https: Some(proxy.clone()), http: Some(proxy), exceptions: None })
    }

    pub fn for_url(&self, url: &Uri) -> Option<Proxy> {
        let (proxy, default_port) = match url.scheme_str() {
            Some("https") => (&self.https, 443),
            _ => (&self.http, 80),
        };
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        let port = url.port_u16().unwrap_or(default_port);
        let is_direct = self.exceptions.as_ref().is_some_and(|exceptions| {
            is_loopback_host(&host)
                || exceptions.split(',').any(|entry| covers(entry.trim(), &host, port))
        });
        proxy.clone().filter(|_| !is_direct)
    }
}

/// Whether an entry of `NO_PROXY` covers this host and port.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    let address = host.parse::<IpAddr>().ok();
    if let Some((network, bits)) = entry.split_once('/') {
        let (Ok(network), Ok(bits)) = (network.parse(), bits.parse::<u32>()) else { return false };
        return match (address, network) {
            (Some(IpAddr::V4(a)), IpAddr::V4(b)) => {
                (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits
            }
            (Some(IpAddr::V6(a)), IpAddr::V6(b)) => {
                (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits
            }
            _ => false,
        };
    }
    let name = match entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err()) {
        Some((name, only)) if only.parse() == Ok(port) => name.trim_matches(['[', ']']),
        Some(_) => return false,
        None => entry,
    };
    match (name.parse::<IpAddr>(), name.strip_prefix('*').unwrap_or(name)) {
        _ if entry == "*" => true,
        (Ok(named), _) => address == Some(named),
        (_, name) if name.is_empty() || address.is_some() => false,
        (_, suffix) if suffix.starts_with('.') => host.ends_with(suffix),
        _ => host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::Proxies;

    #[test]
    fn variables_are_read_as_go_reads_them() {
        for (variables, url, expected) in [
            ("HTTPS_PROXY=a HTTP_PROXY=b", "https://vault.test", "a"),
            ("HTTPS_PROXY=a HTTP_PROXY=b", "http://vault.test", "b"),
            ("HTTP_PROXY=b ALL_PROXY=c", "https://vault.test", ""),
            ("https_proxy=b", "https://vault.test", "b"),
            ("HTTPS_PROXY=a https_proxy=b", "https://vault.test", "a"),
            ("HTTPS_PROXY=a", "https://127.0.0.2", ""),
            ("HTTPS_PROXY=a", "https://[::1]:8200", ""),
            ("HTTPS_PROXY=a NO_PROXY=*", "https://vault.test", ""),
            ("HTTPS_PROXY=a no_proxy=x,SVC", "https://vault.ns.svc:8200", ""),
            ("HTTPS_PROXY=a NO_PROXY=ault.test,", "https://vault.test", "a"),
            ("HTTPS_PROXY=a NO_PROXY=.vault.test", "https://vault.test", "a"),
            ("HTTPS_PROXY=a NO_PROXY=*.test", "https://vault.test", ""),
            ("HTTPS_PROXY=a NO_PROXY=vault.test:443", "https://vault.test", ""),
            ("HTTPS_PROXY=a NO_PROXY=vault.test:443", "https://vault.test:8200", "a"),
            ("HTTPS_PROXY=a NO_PROXY=192.0.2.0/25", "https://192.0.2.127", ""),
            ("HTTPS_PROXY=a NO_PROXY=192.0.2.0/25", "https://192.0.2.128", "a"),
            ("HTTPS_PROXY=a NO_PROXY=2001:db8::1", "https://[2001:db8::1]", ""),
        ] {
            let get = |name: &str| {
                let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
                pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
            };
            let proxy = Proxies::new(&get).for_url(&url.parse().unwrap());
            assert_eq!(
                proxy.as_ref().map_or("", |proxy| proxy.host()),
                expected,
                "{variables} {url}"
            );
        }
        assert!(
            Proxies::always("v").unwrap().for_url(&"https://localhost".parse().unwrap()).is_some()
        );
    }
}
