//! Finds the data of `argocd-cm` in a file: among manifests, or in the values of argo-helm's chart.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::source::{SourceFile, Sources};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::yaml::{self, Item, ParseOptions, Value};

/// Each key with its line and its value. A later map overrides an earlier one, as a patch would.
pub(super) fn data(file: &str, content: Bytes) -> Result<BTreeMap<String, (u32, String)>> {
    // PowerShell's `>` writes UTF-16, with a byte order mark.
    let source = match encoding_rs::UTF_8.decode(&content) {
        (text, _, false) => SourceFile::new(file, text.into_owned()),
        _ => SourceFile::new(file, content.clone()),
    };
    read(&source).map_err(|error| {
        Diagnostic::from(error.located(&Sources::of(&source))).because(Code::Setting)
    })
}

fn read(source: &SourceFile) -> Result<BTreeMap<String, (u32, String)>, SourceError> {
    let options = ParseOptions { nesting: 100, alias_nodes: 100_000, ..ParseOptions::default() };
    let documents = yaml::parse(source, options)?.documents;
    let mut maps = Vec::new();
    documents.iter().for_each(|document| find(&document.value, &mut maps));
    if maps.is_empty() {
        let message = "there is no ConfigMap argocd-cm, and no configs.cm of argo-helm's values";
        return Err(SourceError::new(message).at(source.pos(1)));
    }
    let mut data = BTreeMap::new();
    for map in maps {
        if !matches!(map, Value::Map(_) | Value::Null) {
            return Err(SourceError::new("the data of argocd-cm must be a map").at(source.pos(1)));
        }
        for item in map.items() {
            let key = item.key.as_str().unwrap_or_default().to_owned();
            match text_of(&key, item)? {
                Some(text) => data.insert(key, (item.pos.line, text)),
                None => data.remove(&key),
            };
        }
    }
    Ok(data)
}

/// It looks at any depth, for a List, a chart that wraps argo-helm's, and a `valuesObject`.
fn find<'a>(value: &'a Value, maps: &mut Vec<&'a Value>) {
    let at = |outer, inner| value.get(outer).and_then(|map| map.get(inner));
    if value.get("kind").and_then(Value::as_str) == Some("ConfigMap") {
        if at("metadata", "name").is_none_or(|name| name.as_str() == Some("argocd-cm")) {
            maps.push(value.get("data").unwrap_or(const { &Value::Null }));
        }
    } else if let Some(map) = at("configs", "cm") {
        maps.push(map);
    } else {
        value.items().iter().for_each(|item| find(&item.value, maps));
    }
}

/// The chart turns each scalar into a string.
fn text_of(key: &str, item: &Item) -> Result<Option<String>, SourceError> {
    match &item.value {
        Value::Null => Ok(None),
        Value::Str(text) => Ok(Some(text.to_string())),
        value if value.is_collection() => {
            let error = SourceError::new(format!("{key} must be a string"));
            Err(error.hint("write `|` after the colon").at(item.pos))
        }
        value => yaml::to_json(value).map(Some),
    }
}
