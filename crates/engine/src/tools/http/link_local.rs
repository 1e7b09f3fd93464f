//! Refuses the addresses at which clouds hand out a machine's credentials.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ureq::Error;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

/// Those of AWS and Alibaba Cloud that are not link-local.
const OTHER_METADATA: [IpAddr; 2] = [
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
];

/// It checks the very addresses that are connected to, whatever name or redirect led there.
#[derive(Debug)]
pub(super) struct CheckedResolver {
    pub refuses_link_local: bool,
}

impl Resolver for CheckedResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        if self.refuses_link_local {
            addresses.iter().try_for_each(|address| check(address.ip()))?;
        }
        Ok(addresses)
    }
}

pub(super) fn check_literal(uri: &Uri) -> Result<(), Error> {
    uri.host().unwrap_or_default().trim_matches(['[', ']']).parse().map_or(Ok(()), check)
}

fn check(address: IpAddr) -> Result<(), Error> {
    let address = address.to_canonical();
    let is_link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    if is_link_local || OTHER_METADATA.contains(&address) {
        return Err(Error::BadUri(format!("{address} is a link-local or metadata address")));
    }
    Ok(())
}

#[test]
fn only_link_local_and_metadata_addresses_are_refused() {
    let is_allowed =
        |host: &str| check_literal(&format!("http://{host}/").parse().unwrap()).is_ok();
    assert_eq!(["169.254.0.9", "[::ffff:169.254.0.9]", "[fe80::9]"].map(is_allowed), [false; 3]);
    assert_eq!(["127.0.0.1", "192.0.2.1", "[2001:db8::1]", "a.test"].map(is_allowed), [true; 4]);
    assert!(OTHER_METADATA.into_iter().all(|address| check(address).is_err()));
}
