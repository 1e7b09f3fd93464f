//! Which proxy a request takes, by the rules of Go's `net/http`, as Vault's own client does.

use std::net::IpAddr;

use ureq::Proxy;
use ureq::http::Uri;

#[derive(Clone)]
pub(super) struct Proxies {
    /// `VAULT_PROXY_ADDR`, which has no exceptions.
    always: Option<Proxy>,
    https: Option<Proxy>,
    http: Option<Proxy>,
    /// `NO_PROXY`.
    exceptions: String,
}

impl Proxies {
    /// Adds a line to `problems` for each mistake.
    pub fn new(get: &dyn Fn(&str) -> Option<String>, problems: &mut Vec<String>) -> Self {
        let either = |name: &str| get(name).or_else(|| get(&name.to_lowercase()));
        let always = get("VAULT_PROXY_ADDR").or_else(|| get("VAULT_HTTP_PROXY")).and_then(|url| {
            // The URL may hold a password.
            Proxy::new(&url).map_err(|_| problems.push("VAULT_PROXY_ADDR is not a URL".into())).ok()
        });
        let [https, http] = ["HTTPS_PROXY", "HTTP_PROXY"].map(|it| Proxy::new(&either(it)?).ok());
        let exceptions = either("NO_PROXY").unwrap_or_default().to_lowercase();
        Self { always, https, http, exceptions }
    }

    pub fn for_url(&self, url: &Uri) -> Option<Proxy> {
        let (proxy, default_port) = match url.scheme_str() {
            Some("https") => (&self.https, 443),
            _ => (&self.http, 80),
        };
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        let port = url.port_u16().unwrap_or(default_port);
        let is_direct = host == "localhost"
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
            || self.exceptions.split(',').any(|entry| covers(entry.trim(), &host, port));
        self.always.as_ref().or(proxy.as_ref().filter(|_| !is_direct)).cloned()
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
            ("HTTPS_PROXY=a NO_PROXY=* VAULT_PROXY_ADDR=v", "https://localhost", "v"),
        ] {
            let get = |name: &str| {
                let mut pairs = variables.split(' ').filter_map(|it| it.split_once('='));
                pairs.find(|it| it.0 == name).map(|it| it.1.to_owned())
            };
            let proxy = Proxies::new(&get, &mut Vec::new()).for_url(&url.parse().unwrap());
            assert_eq!(proxy.as_ref().map_or("", |it| it.host()), expected, "{variables} {url}");
        }
    }
}
