//! `@ytt:version`

use semver::Version;

use crate::diagnostics::source::error::fail;
use crate::ytt::VERSION;
use crate::ytt::runtime::{Functions, Value};

pub(super) const FUNCTIONS: Functions = &[("require_at_least", |_, args| {
    let text = args.exactly::<1>()?[0].expect_str()?;
    let Ok(required) = Version::parse(text) else {
        fail!("version string '{text}' must be a valid semver")
    };
    if !Version::parse(VERSION).is_ok_and(|ours| ours.cmp_precedence(&required).is_ge()) {
        fail!("ytt version '{VERSION}' does not meet the minimum required version '{text}'");
    }
    Ok(Value::None)
})];
