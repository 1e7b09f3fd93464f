//! `@ytt:ip`

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::source::error::fail;
use crate::ytt::runtime::{Functions, Inspect, State, Value};

pub(super) const FUNCTIONS: Functions = &[
    ("parse_addr", |vm, args| {
        let text = args.exactly::<1>()?[0].expect_str()?;
        let Ok(address) = text.parse() else { fail!("invalid IP address: {text}") };
        Ok(address_value(vm, address))
    }),
    ("parse_cidr", |vm, args| {
        let text = args.exactly::<1>()?[0].expect_str()?;
        let Some((address, network)) = parse_cidr(text) else {
            fail!("invalid CIDR address: {text}")
        };
        Ok(vm.tuple(&[
            address_value(vm, address),
            vm.library_value("@ytt:ip.net", NETWORK, vm.native(network), []),
        ]))
    }),
];

const ADDRESS: Functions = &[
    ("is_ipv4", |_, args| Ok(Value::new_bool(args.receiver::<IpAddr>()?.is_ipv4()))),
    ("is_ipv6", |_, args| Ok(Value::new_bool(args.receiver::<IpAddr>()?.is_ipv6()))),
    ("string", |vm, args| Ok(vm.str(&args.receiver::<IpAddr>()?.to_string()))),
];

const NETWORK: Functions = &[
    ("addr", |vm, args| Ok(address_value(vm, args.receiver::<Network>()?.first))),
    ("string", |vm, args| {
        let Network { first, prefix } = args.receiver()?;
        Ok(vm.str(&match first.to_canonical() {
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

fn address_value<'v>(state: &State<'v>, address: IpAddr) -> Value<'v> {
    state.library_value("@ytt:ip.addr", ADDRESS, state.native(address.to_canonical()), [])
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
