//! `semver` and `semverCompare`.

use std::sync::Arc;

use gotmpl::TemplateError;
use semver::{BuildMetadata, Prerelease, Version};

use super::super::values::{Value, string};
use super::{Function, Result, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    ("semver", 1..=1, |call| object(call.text(0)?)),
    ("semverCompare", 2..=2, |call| {
        let (version, _) = parse(call.text(1)?)?;
        let alternatives = call.text(0)?.split("||").map(|range| is_in(&version, range));
        Ok(Value::Bool(alternatives.collect::<Result<Vec<_>>>()?.contains(&true)))
    }),
];

/// Go's is a struct with methods. Ours is a function that takes the name of the method.
fn object(original: &str) -> Result<Value> {
    let ((mut version, _), original) = (parse(original)?, original.to_owned());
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

/// The version, and how many of its three numbers are given. The others, and wildcards, are 0.
fn parse(text: &str) -> Result<(Version, usize)> {
    let invalid = || format!("{text} is not a version");
    let bare = text.strip_prefix('v').unwrap_or(text).split('+').next().unwrap_or_default();
    let (numbers, prerelease) = bare.split_once('-').unwrap_or((bare, ""));
    let numbers = numbers.split('.').take_while(|part| !matches!(*part, "x" | "X" | "*"));
    let numbers: Vec<u64> =
        numbers.map(str::parse).collect::<Result<_, _>>().map_err(|_| invalid())?;
    let number = |at: usize| numbers.get(at).copied().unwrap_or_default();
    let mut version = Version::new(number(0), number(1), number(2));
    version.pre =
        Prerelease::new(prerelease).ok().filter(|_| numbers.len() <= 3).ok_or_else(invalid)?;
    Ok((version, numbers.len()))
}

/// Whether `version` meets every comparison in `range`, such as `>= 1.2, < 2` or `1.2 - 1.4`.
fn is_in(version: &Version, range: &str) -> Result<bool> {
    let range =
        range.split_once(" - ").map_or(range.to_owned(), |(from, to)| format!(">={from} <={to}"));
    let is_operator = |it: char| "=!<>~^".contains(it);
    let mut words = range.split([' ', ',']).filter(|word| !word.is_empty());
    let (mut holds, mut allows_prerelease, mut count) = (true, false, 0);
    while let Some(word) = words.next() {
        let (operator, bound) =
            word.split_at(word.find(|it| !is_operator(it)).unwrap_or(word.len()));
        let (low, given) =
            parse(if bound.is_empty() { words.next().unwrap_or("") } else { bound })?;
        let shares = |parts: usize| {
            let numbers = |it: &Version| [it.major, it.minor, it.patch];
            numbers(version)[..parts] == numbers(&low)[..parts]
        };
        let is_equal = if given == 3 { *version == low } else { shares(given) && *version >= low };
        // `^` fixes the numbers up to the first that is not 0.
        let significant = [low.major, low.minor].iter().take_while(|it| **it == 0).count() + 1;
        holds &= match operator {
            "" | "=" => is_equal,
            "!=" => !is_equal,
            ">" => *version > low && !is_equal,
            "<" => *version < low,
            ">=" | "=>" => *version >= low,
            "<=" | "=<" => *version < low || is_equal,
            "~" | "~>" => *version >= low && shares(given.min(2)),
            "^" => *version >= low && shares(given.min(significant)),
            _ => return unsupported(operator),
        };
        allows_prerelease |= !low.pre.is_empty();
        count += 1;
    }
    if count == 0 {
        return Err("the range is empty".into());
    }
    Ok(holds && (version.pre.is_empty() || allows_prerelease))
}
