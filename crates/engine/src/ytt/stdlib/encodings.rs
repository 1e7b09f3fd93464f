//! `@ytt:yaml`, `json`, `toml`, `base64`, `md5` and `sha256`.

use base64::Engine;
use base64::alphabet;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use sha2::Digest;

use crate::source::error::{Error, Result, fail};
use crate::source::{Pos, Source};
use crate::yaml::{self, ParseOptions};
use crate::ytt::codec;
use crate::ytt::runtime::{
    Args, Functions, Inspect, Kind, Maps, State, Value, to_starlark, to_yaml,
};

pub(super) const YAML: Functions = &[
    ("encode", |vm, args| Ok(text(vm, encode_yaml(vm, args.exactly::<1>()?[0])?))),
    ("decode", |vm, args| {
        let source = Source::new("the text", Bytes::copy_from_slice(argument(args)?));
        let options = ParseOptions {
            nesting: vm.limits.nesting,
            alias_nodes: vm.limits.alias_nodes,
            ..Default::default()
        };
        let parsed = yaml::parse(&source, options).map_err(Error::within_text)?;
        let [document] = parsed.documents.as_slice() else {
            fail!("Expected to find exactly one YAML document")
        };
        to_starlark(vm, &document.value, Maps::Dicts)
    }),
];

pub(super) const JSON: Functions = &[
    ("encode", |vm, args| {
        let [indent, escape_html] = args.keywords(["indent", "escape_html"])?;
        let escape_html = escape_html.map_or(Ok(true), Inspect::expect_bool)?;
        let (style, mut out) =
            (yaml::json::Style { indent: indentation(indent)?, escape_html }, Vec::new());
        yaml::json::write(&tree(vm, args.exactly::<1>()?[0])?, style, &mut out)?;
        Ok(text(vm, out))
    }),
    ("decode", |vm, args| to_starlark(vm, &codec::json::decode(argument(args)?)?, Maps::Dicts)),
];

pub(super) const TOML: Functions = &[
    ("encode", |vm, args| {
        let [indent] = args.keywords(["indent"])?;
        Ok(text(
            vm,
            codec::toml::encode(&tree(vm, args.exactly::<1>()?[0])?, indentation(indent)?)?,
        ))
    }),
    ("decode", |vm, args| to_starlark(vm, &codec::toml::decode(argument(args)?)?, Maps::Dicts)),
];

pub(super) const BASE64: Functions = &[
    ("encode", |vm, args| {
        let plain = argument(args)?;
        vm.reserve(2 * plain.len())?;
        Ok(text(vm, base64_engine(args)?.encode(plain).into()))
    }),
    ("decode", |vm, args| {
        let encoded: Vec<u8> =
            argument(args)?.iter().copied().filter(|it| !b"\r\n".contains(it)).collect();
        match base64_engine(args)?.decode(&encoded) {
            Ok(plain) => Ok(text(vm, plain)),
            Err(base64::DecodeError::InvalidByte(at, _)) => {
                fail!("illegal base64 data at input byte {at}")
            }
            Err(_) => fail!(
                "illegal base64 data at input byte {}",
                encoded.len().saturating_sub(1) / 4 * 4
            ),
        }
    }),
];

pub(super) const MD5: Functions =
    &[("sum", |vm, args| Ok(hexadecimal(vm, &md5::Md5::digest(argument(args)?))))];

pub(super) const SHA256: Functions =
    &[("sum", |vm, args| Ok(hexadecimal(vm, &sha2::Sha256::digest(argument(args)?))))];

/// The one argument, a string.
pub(super) fn argument<'v>(args: Args<'v, '_>) -> Result<&'v [u8]> {
    args.exactly::<1>()?[0].expect_bytes()
}

fn text<'v>(state: &State<'v>, bytes: Vec<u8>) -> Value<'v> {
    state.hold(bytes.capacity());
    state.shared_bytes(bytes.into())
}

fn hexadecimal<'v>(state: &State<'v>, bytes: &[u8]) -> Value<'v> {
    state.str(&bytes.iter().fold(String::new(), |text, byte| text + &format!("{byte:02x}")))
}

fn tree<'v>(state: &State<'v>, value: Value<'v>) -> Result<yaml::Value> {
    let mut tree = to_yaml(state, value, Pos::default())?;
    state.aliases.borrow().refresh(&mut tree);
    Ok(tree)
}

/// Like any document, None and an empty fragment print as nothing.
pub(super) fn encode_yaml<'v>(state: &State<'v>, value: Value<'v>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    match tree(state, value)? {
        yaml::Value::Documents(documents) => yaml::emit_documents(documents.iter(), &mut out)?,
        yaml::Value::Null => {}
        _ if matches!(value.kind(), Kind::Fragment(_)) && !value.to_bool() => {}
        other => yaml::emit(&other, &mut out)?,
    }
    Ok(out)
}

fn indentation(indent: Option<Value<'_>>) -> Result<usize> {
    match indent.map_or(Ok(0), Inspect::expect_small_int)? {
        width @ 0..=8 => Ok(width as usize),
        _ => fail!("indent value must be between 0 and 8"),
    }
}

fn base64_engine(args: Args<'_, '_>) -> Result<GeneralPurpose> {
    let flag = |name| args.keyword(name).map_or(Ok(false), Inspect::expect_bool);
    let raw = flag("raw")?;
    let config = GeneralPurposeConfig::new()
        .with_encode_padding(!raw)
        .with_decode_padding_mode(if raw {
            DecodePaddingMode::RequireNone
        } else {
            DecodePaddingMode::RequireCanonical
        })
        .with_decode_allow_trailing_bits(!flag("strict")?);
    Ok(GeneralPurpose::new(
        if flag("url")? { &alphabet::URL_SAFE } else { &alphabet::STANDARD },
        config,
    ))
}
