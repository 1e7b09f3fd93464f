//! `Chart.yaml` and related files, read as leniently as Helm reads them. Helm gets the originals.

use bytes::Bytes;
use serde::Serialize;

use super::chart::Chart;
use crate::diagnostics::source::{SourceFile, Sources};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::path::join;
use crate::sources::version::Range;
use crate::yaml::{self, ParseOptions, Value};

pub(super) struct Metadata {
    pub name: String,
    pub version: String,
    pub is_library: bool,
    pub dependencies: Vec<Dependency>,
}

/// Serializes as it does in Helm, since a lock holds a digest of that text.
#[derive(Clone, Serialize)]
pub(super) struct Dependency {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub repository: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    condition: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    enabled: bool,
    #[serde(rename = "import-values", skip_serializing_if = "Vec::is_empty")]
    import_values: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub alias: String,
}

impl Metadata {
    /// The metadata of the chart whose root is `root` within `chart`.
    pub fn read(chart: &Chart, root: &str) -> Result<Self> {
        let [own, older] =
            ["Chart.yaml", "requirements.yaml"].map(|name| document(chart, &join(root, name)));
        let (own, older) = (own?, older?);
        let declaring = if field(&older, "dependencies").is_some() { &older } else { &own };
        Ok(Self {
            name: text(&own, "name"),
            version: text(&own, "version"),
            is_library: text(&own, "type") == "library",
            dependencies: dependencies(declaring),
        })
    }
}

impl Dependency {
    /// With no range, or one that Helm cannot read, any version will do.
    pub fn allows(&self, version: &str) -> bool {
        Range::parse(&self.version).is_none_or(|range| range.allows(version))
    }

    /// The path of a `file://` dependency.
    pub fn local_path(&self) -> Option<&str> {
        self.repository.strip_prefix("file://")
    }

    /// What Helm calls it in values and in paths.
    pub fn key(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }
}

/// The first document of one of the chart's files, or null if there is no such file.
pub(super) fn document(chart: &Chart, path: &str) -> Result<Value> {
    let content = chart.files.get(path).map_or_else(Bytes::new, Bytes::clone);
    let source = SourceFile::new(chart.shown(path), content);
    let options = ParseOptions { nesting: 64, alias_nodes: 100_000, ..ParseOptions::default() };
    let parsed = yaml::parse(&source, options).map_err(|error| {
        Diagnostic::from(error.located(&Sources::of(&source))).because(Code::Tool)
    })?;
    let first = parsed.documents.into_iter().find(|document| !document.is_empty_document());
    let mut value = first.map(|document| document.value).unwrap_or_default();
    yaml::override_repeated_keys(&mut value);
    Ok(value)
}

pub(super) fn dependencies(document: &Value) -> Vec<Dependency> {
    let as_json = |value: &Value| {
        let mut json: serde_json::Value = serde_json::from_str(&yaml::to_json(value).ok()?).ok()?;
        json.sort_all_objects();
        Some(json)
    };
    let read = |entry: &Value| Dependency {
        name: text(entry, "name"),
        version: text(entry, "version"),
        repository: text(entry, "repository"),
        condition: text(entry, "condition"),
        tags: list(entry, "tags").map(as_text).collect(),
        enabled: field(entry, "enabled") == Some(&Value::Bool(true)),
        import_values: list(entry, "import-values").filter_map(as_json).collect(),
        alias: text(entry, "alias"),
    };
    list(document, "dependencies").map(read).collect()
}

pub(super) fn text(map: &Value, key: &str) -> String {
    field(map, key).map(as_text).unwrap_or_default()
}

fn list<'v>(map: &'v Value, key: &str) -> impl Iterator<Item = &'v Value> + use<'v> {
    field(map, key).map_or(&[][..], Value::items).iter().map(|item| &item.value)
}

/// Go matches a key whatever its case.
fn field<'v>(map: &'v Value, key: &str) -> Option<&'v Value> {
    let is_key =
        |item: &&yaml::Item| item.key.as_str().is_some_and(|name| name.eq_ignore_ascii_case(key));
    map.get(key).or_else(|| map.items().iter().rfind(is_key).map(|item| &item.value))
}

/// Helm takes a number for text after reading it as a number, so `1.10` is `1.1`.
fn as_text(value: &Value) -> String {
    match value {
        Value::Str(text) => text.replace(char::is_whitespace, " "),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => (*number as f32).to_string(),
        _ => String::new(),
    }
}
