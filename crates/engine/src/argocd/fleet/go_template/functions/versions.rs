//! `semver` and `semverCompare`.

use std::sync::Arc;

use gotmpl::TemplateError;
use semver::{BuildMetadata, Version};

use super::super::values::{Value, string};
use super::{Function, Result};
use crate::sources::version::{self, Range};

pub(super) const FUNCTIONS: &[Function] = &[
    ("semver", 1..=1, |call| object(call.text(0)?)),
    ("semverCompare", 2..=2, |call| {
        let (range, version) = (call.text(0)?, call.text(1)?);
        let range = Range::parse(range).ok_or_else(|| format!("{range} is not a range"))?;
        parse(version).map(|_| Value::Bool(range.allows(version)))
    }),
];

/// Go's is a struct with methods. Ours is a function that takes the name of the method.
fn object(original: &str) -> Result<Value> {
    let (mut version, original) = (parse(original)?, original.to_owned());
    let metadata = original.split_once('+').map_or("", |(_, metadata)| metadata);
    version.build = BuildMetadata::new(metadata).map_err(|error| error.to_string())?;
    Ok(Value::Function(Arc::new(move |arguments| {
        Ok(match arguments.first().and_then(Value::as_str).unwrap_or_default() {
            "Major" => Value::Uint(version.major),
            "Minor" => Value::Uint(version.minor),
            "Patch" => Value::Uint(version.patch),
            "Prerelease" => string(version.pre.as_str()),
            "Metadata" => string(version.build.as_str()),
            "Original" => string(&original),
            "String" => string(version.to_string()),
            other => {
                return Err(TemplateError::Exec(format!("a version's .{other} is not supported")));
            }
        })
    })))
}

fn parse(text: &str) -> Result<Version> {
    version::parse(text).ok_or_else(|| format!("{text} is not a version"))
}
