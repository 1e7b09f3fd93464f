//! `@ytt:yaml`, `json`, `toml`, `base64`, `md5` and `sha256`.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use bytes::Bytes;
use sha2::Digest;

use crate::diagnostics::source::error::{Error, Result, fail};
use crate::diagnostics::source::{Pos, SourceFile};
use crate::encoding::hex;
use crate::yaml::{self, ParseOptions};
use crate::ytt::codec;
use crate::ytt::runtime::{
    Args, Conversion, Functions, Maps, State, Value, to_measured_yaml, to_starlark,
};

pub(super) const YAML: Functions = &[
    ("encode", |vm, args| Ok(Value::owned_string(encode_yaml(vm, args.exactly::<1>()?[0])?))),
    ("decode", |vm, args| {
        let source = SourceFile::new("the text", Bytes::copy_from_slice(argument(args)?));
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
        let escape_html = escape_html.map_or(Ok(true), Value::expect_bool)?;
        let (indent, mut out) = (indentation(indent)?, Vec::new());
        let tree = tree(vm, args.exactly::<1>()?[0], indent)?;
        yaml::json::write(&tree, yaml::json::Style { indent, escape_html }, &mut out)?;
        Ok(Value::owned_string(out))
    }),
    ("decode", |vm, args| to_starlark(vm, &codec::json::decode(argument(args)?)?, Maps::Dicts)),
];

pub(super) const TOML: Functions = &[
    ("encode", |vm, args| {
        let [indent] = args.keywords(["indent"])?;
        let tree = tree(vm, args.exactly::<1>()?[0], 0)?;
        let text = codec::toml::encode(&tree, indentation(indent)?, &|bytes| vm.reserve(bytes))?;
        Ok(Value::owned_string(text))
    }),
    ("decode", |vm, args| to_starlark(vm, &codec::toml::decode(argument(args)?)?, Maps::Dicts)),
];

pub(super) const BASE64: Functions = &[
    ("encode", |vm, args| {
        let plain = argument(args)?;
        vm.reserve(2 * plain.len())?;
        Ok(Value::owned_string(base64_engine(args)?.encode(plain)))
    }),
    ("decode", |_, args| {
        let encoded: Vec<u8> =
            argument(args)?.iter().copied().filter(|it| !b"\r\n".contains(it)).collect();
        match base64_engine(args)?.decode(&encoded) {
            Ok(plain) => Ok(Value::owned_string(plain)),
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
    &[("sum", |_, args| Ok(Value::owned_string(hex(md5::Md5::digest(argument(args)?)))))];

pub(super) const SHA256: Functions =
    &[("sum", |_, args| Ok(Value::owned_string(hex(sha2::Sha256::digest(argument(args)?)))))];

/// The one argument, a string.
pub(super) fn argument(args: Args<'_>) -> Result<&[u8]> {
    args.exactly::<1>()?[0].expect_bytes()
}

/// The tree to encode, if there is room for its text with that `indent`.
fn tree(state: &State, value: &Value, indent: usize) -> Result<yaml::Value> {
    let (mut tree, bytes) = to_measured_yaml(state, value, Pos::default(), Conversion::Temporary)?;
    state.reserve(bytes.saturating_mul(indent.max(1)))?;
    state.aliases.borrow().refresh(&mut tree);
    Ok(tree)
}

/// Like any document, None and an empty fragment print as nothing.
pub(super) fn encode_yaml(state: &State, value: &Value) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    match tree(state, value, 0)? {
        yaml::Value::Documents(documents) => yaml::emit_documents(documents.iter(), &mut out)?,
        yaml::Value::Null => {}
        _ if matches!(value, Value::Fragment(_)) && !value.to_bool() => {}
        other => yaml::emit(&other, &mut out)?,
    }
    Ok(out)
}

fn indentation(indent: Option<&Value>) -> Result<usize> {
    match indent.map_or(Ok(0), Value::expect_small_int)? {
        width @ 0..=8 => Ok(width as usize),
        _ => fail!("indent value must be between 0 and 8"),
    }
}

/// The variant of base64 that the keyword arguments ask for.
fn base64_engine(args: Args) -> Result<GeneralPurpose> {
    let flag = |name| args.keyword(name).map_or(Ok(false), Value::expect_bool);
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
