//! `@ytt:ip`

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::diagnostics::source::error::fail;
use crate::ytt::runtime::{Functions, Value};

pub(super) const FUNCTIONS: Functions = &[
    ("parse_addr", |_, args| {
        let text = args.exactly::<1>()?[0].expect_str()?;
        let Ok(address) = text.parse() else { fail!("invalid IP address: {text}") };
        Ok(address_value(address))
    }),
    ("parse_cidr", |_, args| {
        let text = args.exactly::<1>()?[0].expect_str()?;
        let Some((address, network)) = parse_cidr(text) else {
            fail!("invalid CIDR address: {text}")
        };
        Ok(Value::tuple([
            address_value(address),
            Value::library_value("@ytt:ip.net", NETWORK, Value::native(network), []),
        ]))
    }),
];

const ADDRESS: Functions = &[
    ("is_ipv4", |_, args| Ok(Value::Bool(args.receiver::<IpAddr>()?.is_ipv4()))),
    ("is_ipv6", |_, args| Ok(Value::Bool(args.receiver::<IpAddr>()?.is_ipv6()))),
    ("string", |_, args| Ok(Value::str(&args.receiver::<IpAddr>()?.to_string()))),
];

const NETWORK: Functions = &[
    ("addr", |_, args| Ok(address_value(args.receiver::<Network>()?.first))),
    ("string", |_, args| {
        let Network { first, prefix } = args.receiver()?;
        Ok(Value::str(&match first.to_canonical() {
            IpAddr::V4(mapped) if first.is_ipv6() => {
                format!("{mapped}/{}", prefix.saturating_sub(96))
            }
            _ => format!("{first}/{prefix}"),
        }))
    }),
];

struct Network {
    first: IpAddr,
    prefix: u32,
}

fn address_value(address: IpAddr) -> Value {
    Value::library_value("@ytt:ip.addr", ADDRESS, Value::native(address.to_canonical()), [])
}

fn parse_cidr(text: &str) -> Option<(IpAddr, Network)> {
    let (address, prefix) = text.split_once('/').filter(|(_, prefix)| !prefix.starts_with('+'))?;
    let (address, prefix): (IpAddr, u32) = (address.parse().ok()?, prefix.parse().ok()?);
    let first = match address {
        IpAddr::V4(address) => {
            Ipv4Addr::from(address.to_bits() & u32::MAX.unbounded_shl(32u32.checked_sub(prefix)?))
                .into()
        }
        IpAddr::V6(address) => {
            Ipv6Addr::from(address.to_bits() & u128::MAX.unbounded_shl(128u32.checked_sub(prefix)?))
                .into()
        }
    };
    Some((address, Network { first, prefix }))
}
