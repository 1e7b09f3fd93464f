//! YAML as Kubernetes reads it: by YAML 1.1's rules, into JSON.

use serde_json::Value as Json;

use crate::diagnostics::source::{SourceFile, Sources};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::yaml::{self, json};

/// Far deeper than any manifest, and within what `serde_json` reads.
const MAX_NESTING: usize = 100;
const MAX_ALIAS_NODES: usize = 1_000_000;

/// Each document, with its line. An error quotes no text, since the file may hold a Secret.
pub(in crate::argocd) fn read(name: &str, content: &[u8]) -> Result<Vec<(u32, Json)>> {
    read_within(name, content, MAX_ALIAS_NODES)
}

/// As [`read`], for a text whose aliases may expand to fewer nodes than a file's.
pub(super) fn read_within(
    name: &str,
    content: &[u8],
    alias_nodes: usize,
) -> Result<Vec<(u32, Json)>> {
    // As kubectl, which follows a byte-order mark: PowerShell's `>` writes UTF-16.
    let (text, _, false) = encoding_rs::UTF_8.decode(content) else {
        return Err(invalid(format!("{name} is not valid UTF-8")));
    };
    let source = SourceFile::new(name, text.into_owned());
    let mut sources = Sources::default();
    sources.add(&source);
    let located = |error: crate::diagnostics::source::error::Error| {
        invalid(format!("{:#}", error.located(&sources)))
    };
    let parsed =
        yaml::parse(&source, yaml::ParseOptions { alias_nodes, ..options() }).map_err(located)?;
    let convert = |mut document: yaml::Item| {
        if parsed.repeats_keys {
            yaml::override_repeated_keys(&mut document.value);
        }
        let mut text = Vec::new();
        json::write_manifest(&document.value, &mut text)
            .map_err(|error| located(error.at(document.pos)))?;
        let value =
            serde_json::from_slice(&text).map_err(|error| invalid(format!("{name}: {error}")))?;
        Ok((document.pos.line, value))
    };
    parsed.documents.into_iter().map(convert).collect()
}

/// Whether a comment starts with `@`, which makes the file a ytt template.
pub(in crate::argocd) fn has_ytt_code(content: &[u8]) -> bool {
    let options = yaml::ParseOptions { comments: true, ..options() };
    let parsed = yaml::parse(&SourceFile::new("", content.to_vec()), options);
    parsed.is_ok_and(|parsed| parsed.comments.iter().any(|comment| comment.text.starts_with('@')))
}

fn options() -> yaml::ParseOptions {
    yaml::ParseOptions { nesting: MAX_NESTING, alias_nodes: MAX_ALIAS_NODES, ..Default::default() }
}

/// Go's YAML library reads only the first document of a text.
pub(super) fn first(name: &str, content: &[u8]) -> Result<Json> {
    Ok(read(name, content)?.into_iter().next().map(|(_, value)| value).unwrap_or_default())
}

/// The objects in a document. `kubectl get` prints a List, and `argocd appset generate` an array.
pub(in crate::argocd) fn objects(mut document: Json) -> Vec<Json> {
    let is_list = text(&document, "kind").ends_with("List") && document["items"].is_array();
    match document {
        Json::Array(items) => items.into_iter().flat_map(objects).collect(),
        Json::Object(_) if is_list => objects(document["items"].take()),
        Json::Object(_) => vec![document],
        _ => Vec::new(),
    }
}

/// The string at a dotted path, or `""`.
pub(in crate::argocd) fn text<'a>(value: &'a Json, path: &str) -> &'a str {
    path.split('.').fold(value, |value, key| &value[key]).as_str().unwrap_or_default()
}

/// The items of an array. Anything else has none.
pub(in crate::argocd) fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object. Anything else has none.
pub(in crate::argocd) fn members(value: &Json) -> impl Iterator<Item = (&String, &Json)> {
    value.as_object().into_iter().flatten()
}

/// `value` and all that is within it, at any depth.
pub(in crate::argocd) fn descendants(value: &Json) -> impl Iterator<Item = &Json> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(members(next).map(|(_, member)| member).chain(items(next)));
        Some(next)
    })
}

/// Whether any string in `value`, a key too, passes `test`.
pub(super) fn any_string(value: &Json, test: &dyn Fn(&str) -> bool) -> bool {
    value.as_str().is_some_and(test)
        || items(value).iter().any(|item| any_string(item, test))
        || members(value).any(|(key, member)| test(key) || any_string(member, test))
}

pub(super) fn invalid(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(Code::Setting, message)
}
