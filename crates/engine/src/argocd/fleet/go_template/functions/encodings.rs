//! Encodings, hashes and regular expressions.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use parking_lot::Mutex;
use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value as Json;
use sha2::Digest;

use super::super::MAX_BYTES;
use super::super::values::{
    MEMBER_BYTES, VALUE_BYTES, Value, from_json, list, map, string, to_json,
};
use super::strings::fits;
use super::{Call, Function, Result, unsupported};
use crate::argocd::fleet::documents;
use crate::encoding::{decode_base64, hex};
use crate::go_regex::{expand, translate};
use crate::yaml::{self, json, marshal};

const MAX_ALIAS_NODES: usize = 100_000;
/// A limit on a compiled regular expression's bytes, and the steps that compiling within it costs.
const USUAL_REGEX: (usize, usize) = (256 << 10, 200);
const LARGEST_REGEX: (usize, usize) = (10 << 20, 50_000);
const MAX_KEPT_REGEXES: usize = 16;

/// The regular expressions that were compiled last.
#[derive(Default)]
pub(in crate::argocd::fleet) struct Regexes(Mutex<HashMap<String, Arc<GoRegex>>>);

struct GoRegex {
    compiled: Regex,
    group_names: Vec<String>,
}

pub(super) const FUNCTIONS: &[Function] = &[
    ("b64enc", 1..=1, |call| Ok(string(base64::prelude::BASE64_STANDARD.encode(call.text(0)?)))),
    ("b64dec", 1..=1, |call| {
        let text =
            decode_base64(call.text(0)?.as_bytes()).and_then(|bytes| String::from_utf8(bytes).ok());
        text.map(string).ok_or("the argument is not the base64 of UTF-8 text".into())
    }),
    ("sha1sum", 1..=1, |call| Ok(string(hex(sha1::Sha1::digest(call.text(0)?))))),
    ("sha256sum", 1..=1, |call| Ok(string(hex(sha2::Sha256::digest(call.text(0)?))))),
    ("sha512sum", 1..=1, |call| Ok(string(hex(sha2::Sha512::digest(call.text(0)?))))),
    ("adler32sum", 1..=1, |call| {
        Ok(string(adler2::adler32_slice(call.text(0)?.as_bytes()).to_string()))
    }),
    ("toJson mustToJson", 1..=1, |call| json_text(call, 0, true)),
    ("toPrettyJson mustToPrettyJson", 1..=1, |call| json_text(call, 2, true)),
    ("toRawJson mustToRawJson", 1..=1, |call| json_text(call, 0, false)),
    ("fromJson", 1..=1, |call| {
        Ok(from_json(&serde_json::from_str(to_parse(call)?).unwrap_or_default()))
    }),
    ("mustFromJson", 1..=1, |call| {
        Ok(from_json(&serde_json::from_str(to_parse(call)?).map_err(|error| error.to_string())?))
    }),
    ("toYaml", 1..=1, |call| {
        let text = marshal(&to_json(call.any(0)))?;
        Ok(string(text.strip_suffix('\n').unwrap_or(&text)))
    }),
    ("fromYaml", 1..=1, |call| match first_document(call)? {
        Json::Null => Ok(map::<&str>([])),
        document @ Json::Object(_) => Ok(from_json(&document)),
        _ => Err("the text is not a map".into()),
    }),
    ("fromYamlArray", 1..=1, |call| match first_document(call)? {
        Json::Null => Ok(list([])),
        document @ Json::Array(_) => Ok(from_json(&document)),
        _ => Err("the text is not a list".into()),
    }),
    ("regexQuoteMeta", 1..=1, |call| {
        let quote =
            |char: char| "\\.+*?()|[]{}^$".contains(char).then_some('\\').into_iter().chain([char]);
        Ok(string(call.text(0)?.chars().flat_map(quote).collect::<String>()))
    }),
    ("regexMatch mustRegexMatch", 2..=2, |call| {
        Ok(Value::Bool(regex(call)?.compiled.is_match(call.text(1)?)))
    }),
    ("regexFind mustRegexFind", 2..=2, |call| {
        Ok(string(regex(call)?.compiled.find(call.text(1)?).map_or("", |found| found.as_str())))
    }),
    ("regexFindAll mustRegexFindAll", 3..=3, |call| {
        let (regex, text) = (&regex(call)?.compiled, call.text(1)?);
        Ok(list(regex.find_iter(text).take(most(call)?).map(|found| string(found.as_str()))))
    }),
    ("regexSplit mustRegexSplit", 3..=3, |call| {
        let (regex, text) = (&regex(call)?.compiled, call.text(1)?);
        if regex.find_iter(text).any(|found| found.is_empty()) {
            return unsupported("a pattern that matches the empty string");
        }
        Ok(list(regex.splitn(text, most(call)?).map(string)))
    }),
    ("regexReplaceAll mustRegexReplaceAll", 3..=3, |call| replace(call, call.text(2)?)),
    ("regexReplaceAllLiteral mustRegexReplaceAllLiteral", 3..=3, |call| {
        replace(call, &call.text(2)?.replace('$', "$$"))
    }),
];

fn json_text(call: &Call<'_>, indent: usize, escape_html: bool) -> Result<Value> {
    let (tree, mut out) = (yaml::from_json(&to_json(call.any(0))), Vec::new());
    json::write(&tree, json::Style { indent, escape_html }, &mut out)
        .map_err(|error| error.to_string())?;
    Ok(string(String::from_utf8_lossy(&out)))
}

fn first_document(call: &Call<'_>) -> Result<Json> {
    let documents = documents::read_within("the text", to_parse(call)?.as_bytes(), MAX_ALIAS_NODES);
    let first = documents.map_err(|error| error.to_string())?.into_iter().next();
    Ok(first.map(|(_, document)| document).unwrap_or_default())
}

/// The first argument, if the value that it parses to will fit the limits, judging by its
/// punctuation.
fn to_parse<'a>(call: &Call<'a>) -> Result<&'a str> {
    let text = call.text(0)?;
    let [members, items] = [[':', '{'], [',', '\n']].map(|marks| text.matches(marks).count());
    fits(1, members * MEMBER_BYTES + items * VALUE_BYTES)?;
    call.runtime.steps.spend(members + items)?;
    Ok(text)
}

/// The first argument, which is in Go's syntax.
fn regex(call: &Call<'_>) -> Result<Arc<GoRegex>> {
    let pattern = call.text(0)?;
    let mut kept = call.runtime.regexes.0.lock();
    if let Some(regex) = kept.get(pattern) {
        return Ok(regex.clone());
    }
    call.runtime.steps.spend(pattern.len())?;
    let (translated, group_names) = translate(pattern).map_err(|error| error.to_string())?;
    let compile = |(bytes, steps): (usize, usize)| {
        call.runtime.steps.spend(steps + pattern.len() * 4)?;
        Ok::<_, String>(RegexBuilder::new(&translated).octal(true).size_limit(bytes).build())
    };
    let compiled = match compile(USUAL_REGEX)? {
        Err(regex::Error::CompiledTooBig(_)) => compile(LARGEST_REGEX)?,
        other => other,
    };
    let regex =
        Arc::new(GoRegex { compiled: compiled.map_err(|error| error.to_string())?, group_names });
    if kept.len() == MAX_KEPT_REGEXES {
        kept.clear();
    }
    kept.insert(pattern.to_owned(), regex.clone());
    Ok(regex)
}

/// The third argument, for which a negative number means no limit. It stops at a list that is
/// too long in any case.
fn most(call: &Call<'_>) -> Result<usize> {
    Ok(call.int(2)?.try_into().unwrap_or(usize::MAX).min(MAX_BYTES / VALUE_BYTES))
}

fn replace(call: &Call<'_>, replacement: &str) -> Result<Value> {
    let pattern = regex(call)?;
    let (regex, text) = (&pattern.compiled, call.text(1)?);
    fits(regex.find_iter(text).count() as i64, replacement.len())?;
    fits(replacement.matches('$').count() as i64, text.len())?;
    Ok(string(regex.replace_all(text, |captures: &Captures<'_>| {
        let group = |index| captures.get(index).map(|found| found.as_str().as_bytes());
        let mut out = Vec::new();
        expand(replacement.as_bytes(), &pattern.group_names, group, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    })))
}
