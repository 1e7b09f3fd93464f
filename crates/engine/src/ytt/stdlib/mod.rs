//! The `@ytt:` modules that are the same in every file. `data` and `library` are the workspace's.

mod assert;
mod encodings;
mod ip;
mod math;
mod regexp;
mod structs;
mod url;
mod version;

use super::overlay;
use super::runtime::{Functions, Value, replace};

const MODULES: [(&str, Functions); 16] = [
    ("overlay", overlay::FUNCTIONS),
    ("template", &[("replace", replace)]),
    ("assert", assert::FUNCTIONS),
    ("base64", encodings::BASE64),
    ("ip", ip::FUNCTIONS),
    ("json", encodings::JSON),
    ("math", math::FUNCTIONS),
    ("md5", encodings::MD5),
    ("module", structs::MODULE),
    ("regexp", regexp::FUNCTIONS),
    ("sha256", encodings::SHA256),
    ("struct", structs::STRUCT),
    ("toml", encodings::TOML),
    ("url", url::FUNCTIONS),
    ("version", version::FUNCTIONS),
    ("yaml", encodings::YAML),
];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    MODULES.iter().map(|module| module.0)
}

pub(crate) fn module(name: &str, implicit_map_key_overrides: bool) -> Option<Value> {
    let &(name, functions) = MODULES.iter().find(|module| module.0 == name)?;
    Some(match name {
        "template" => {
            Value::module(name, functions, Value::Bool(implicit_map_key_overrides), Value::None)
        }
        "math" => Value::module(name, functions, Value::None, math::constants()),
        _ => Value::module(name, functions, Value::None, Value::None),
    })
}
