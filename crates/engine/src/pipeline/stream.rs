//! The documents that pass from step to step.

use std::sync::Arc;

use bytes::Bytes;

use super::error::Result;
use super::{Cause, Config, Error};
use crate::source::{Pos, Source, Sources};
use crate::yaml::{self, Item, ParseOptions, Value};

/// Documents, with the texts that their positions refer to.
#[derive(Clone, Default)]
pub(super) struct Stream {
    pub documents: Vec<Item>,
    pub sources: Sources,
    /// Texts, each with the documents that it was read as.
    originals: Vec<(Bytes, Vec<Value>)>,
}

impl Stream {
    pub fn new(documents: Vec<Item>, sources: Sources) -> Self {
        Self { documents, sources, originals: Vec::new() }
    }

    /// Reads plain YAML, leaving out empty documents.
    pub fn parse(name: &str, text: impl Into<Bytes>, config: &Config) -> Result<Self> {
        let source = Source::new(name, text);
        let (nesting, alias_nodes) = (config.limits.nesting, config.limits.alias_nodes);
        let options = ParseOptions { nesting, alias_nodes, ..ParseOptions::default() };
        let yaml::Parsed { mut documents, repeats_keys, .. } = yaml::parse(&source, options)?;
        documents.retain(|document| !document.is_empty_document());
        let mut originals = Vec::new();
        if repeats_keys {
            documents.iter_mut().for_each(|it| yaml::override_repeated_keys(&mut it.value));
        } else {
            let values = documents.iter().map(|document| document.value.clone());
            originals.push((source.content.clone(), values.collect()));
        }
        Ok(Self { documents, sources: sources_of(&source), originals })
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.documents.iter().map(|document| &document.value)
    }

    pub fn append(&mut self, other: Self) {
        self.documents.extend(other.documents);
        self.sources.extend(&other.sources);
        self.originals.extend(other.originals);
    }

    /// The text for another tool. Documents that no step has changed keep their own, because tools
    /// differ on plain scalars: to Kustomize the key `on` is a string, and to ytt it is `true`.
    pub fn to_yaml(&self, config: &Config) -> Result<Bytes> {
        self.check_size(config)?;
        if !self.values().eq(self.originals.iter().flat_map(|(_, values)| values)) {
            return self.emit().map(Bytes::from);
        }
        let mut joined = Vec::new();
        for (text, _) in &self.originals {
            joined.extend(if joined.is_empty() { &b""[..] } else { b"---\n" });
            joined.extend(text);
            joined.extend((!text.ends_with(b"\n")).then_some(b'\n'));
        }
        Ok(joined.into())
    }

    /// The documents as ytt prints them.
    pub fn emit(&self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        yaml::emit_documents(&self.documents, &mut text).map_err(|it| it.located(&self.sources))?;
        Ok(text)
    }

    /// Shared subtrees make a small tree print without bound, so this comes before printing.
    pub fn check_size(&self, config: &Config) -> Result<()> {
        fn spend(value: &Value, budget: &mut usize) -> Option<()> {
            *budget = budget.checked_sub(value.as_bytes().map_or(1, |text| text.len() + 1))?;
            value.items().iter().try_for_each(|item| {
                *budget = budget.checked_sub(item.key.as_bytes().map_or(1, <[u8]>::len))?;
                spend(&item.value, budget)
            })
        }
        let mut budget = config.max_output_bytes;
        let fits = self.documents.iter().try_for_each(|it| spend(&it.value, &mut budget));
        fits.ok_or_else(|| too_large(config))
    }

    /// Replaces each `List` with its items.
    pub fn flatten_lists(&mut self) {
        fn add(document: Item, out: &mut Vec<Item>) {
            let kind = document.value.get("kind").and_then(Value::as_str).unwrap_or_default();
            match document.value.get("items") {
                Some(Value::Array(items)) if kind.ends_with("List") => {
                    let items = items.iter().filter(|item| item.value != Value::Null);
                    items.for_each(|it| {
                        add(Item::new(it.value.clone(), it.pos.or(document.pos)), out)
                    });
                }
                Some(Value::Null) if kind.ends_with("List") => {}
                None if kind == "List" => {}
                _ => out.push(document),
            }
        }
        for document in std::mem::take(&mut self.documents) {
            add(document, &mut self.documents);
        }
    }

    /// Where a node came from: a file and line, or the template that Helm names above it.
    pub fn place(&self, pos: Pos) -> String {
        let Some(source) = self.sources.get(pos).filter(|_| pos.is_known()) else {
            return "the output".into();
        };
        let lines = source.content.split(|&byte| byte == b'\n').take(pos.line as usize + 1);
        let template = lines.filter_map(|line| line.strip_prefix(b"# Source: ")).last();
        match template.filter(|_| source.name == HELM_OUTPUT) {
            Some(template) => String::from_utf8_lossy(template).into_owned(),
            None => format!("{}:{}", source.name, pos.line),
        }
    }
}

/// The name of the text that Helm printed.
pub(super) const HELM_OUTPUT: &str = "Helm's output";

pub(super) fn sources_of(source: &Arc<Source>) -> Sources {
    let mut sources = Sources::default();
    sources.add(source);
    sources
}

pub(super) fn too_large(config: &Config) -> Error {
    Error::new(Cause::Limit, format!("the output is larger than {} bytes", config.max_output_bytes))
        .hint("the operator can raise --max-output-size")
}

/// A JSON value as a tree.
pub(super) fn from_json(json: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    let pos = Pos::default();
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::String(text) => text.as_str().into(),
        Json::Number(number) => (number.as_i64().map(Value::Int))
            .or(number.as_u64().map(Value::Uint))
            .unwrap_or_else(|| Value::Float(number.as_f64().unwrap_or(f64::INFINITY))),
        Json::Array(items) => {
            Value::array(items.iter().map(|it| Item::new(from_json(it), pos)).collect())
        }
        Json::Object(members) => Value::map(
            members.iter().map(|(key, it)| Item::keyed(key.as_str(), from_json(it), pos)).collect(),
        ),
    }
}

/// One line of JSON that every YAML reader also takes for the same value.
pub(super) fn to_json(value: &Value) -> Result<String> {
    let mut bytes = Vec::new();
    yaml::json::write_manifest(value, &mut bytes)?;
    let mut text = String::with_capacity(bytes.len());
    for character in String::from_utf8_lossy(&bytes).chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                text.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => text.push(character),
        }
    }
    Ok(text)
}
