//! What a render is given.

use std::sync::Arc;

use bytes::Bytes;

use super::limits::TemplateLimits;
use super::usage::Usage;
use crate::diagnostics::source::Sources;
use crate::yaml;

pub(crate) type Messages = Arc<dyn Fn(&str) + Send + Sync>;

/// Everything that a render depends on.
#[derive(Clone, Default)]
pub struct Input {
    /// As ytt's `-f`, in order: overlays and values apply in this order, and output follows it.
    pub files: Vec<File>,
    /// Values applied after those in `files`, the later winning.
    pub values: Vec<Values>,
    pub options: Options,
    pub limits: TemplateLimits,
    pub product: Product,
    /// Receives what templates `print`, and warnings. They are dropped if it is unset.
    pub messages: Option<Messages>,
    /// Receives the warnings in place of `messages`.
    pub(crate) warnings: Option<Messages>,
    /// Modules that the host offers: `load("@argocd:app", "app")` reads `("@argocd:app", "app", _)`.
    /// Maps become structs.
    pub(crate) modules: Vec<(&'static str, &'static str, yaml::Value)>,
    /// Records what the templates read, also if the render fails.
    pub(crate) usage: Usage,
    /// The process ends after this render, so nothing need be freed.
    pub(crate) is_only_render: bool,
}

/// One input file with its marks.
#[derive(Clone, Debug)]
pub struct File {
    /// The path that `load`, `data.read` and errors know the file by, with `/` separators.
    pub path: String,
    pub content: Bytes,
    /// Overrides the type that the path implies.
    pub file_type: Option<FileType>,
    /// Overrides whether the file is part of the output.
    pub for_output: Option<bool>,
    /// What errors call the file, if `path` would not lead its author to it.
    pub(crate) shown_as: Option<String>,
    /// Plain YAML that is already parsed, in place of `content`.
    pub(crate) documents: Option<(Vec<yaml::Item>, Sources)>,
}

impl File {
    pub fn new(path: impl Into<String>, content: impl Into<Bytes>) -> Self {
        Self {
            path: path.into(),
            content: content.into(),
            file_type: None,
            for_output: None,
            shown_as: None,
            documents: None,
        }
    }

    pub(crate) fn shown_path(&self) -> &str {
        self.shown_as.as_deref().unwrap_or(&self.path)
    }
}

/// The values of ytt's `type` file mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    YamlTemplate,
    YamlPlain,
    TextTemplate,
    TextPlain,
    Starlark,
    Data,
}

/// Data values from outside the input files.
#[derive(Clone, Debug)]
pub struct Values {
    /// What errors call these values: a file name, a flag or a setting.
    pub name: String,
    pub content: Bytes,
    pub format: ValuesFormat,
    /// The path of the one value that `content` sets. Empty for the two document formats.
    pub key: Vec<String>,
    /// The private library that they are for, such as `@lib~alias@nested`.
    pub library: Option<String>,
}

impl Values {
    pub fn new(name: impl Into<String>, content: impl Into<Bytes>, format: ValuesFormat) -> Self {
        Self { name: name.into(), content: content.into(), format, key: Vec::new(), library: None }
    }
}

/// How [`Values::content`] is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValuesFormat {
    /// Plain YAML documents, as `--data-values-file`.
    PlainDocuments,
    /// `#@data/values` documents, as `-f`.
    TemplateDocuments,
    /// One value, a string, as `--data-value`.
    String,
    /// One value in YAML, as `--data-value-yaml`.
    Yaml,
    /// One value, converted to the type that the schema gives its key; without a schema, to the
    /// type of the value that it replaces. A string otherwise.
    BySchema,
}

/// ytt's switches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub ignore_unknown_comments: bool,
    pub implicit_map_key_overrides: bool,
    pub strict: bool,
    pub skip_validation: bool,
    /// Not ytt's: fails on input that ytt drops in silence, such as an unknown annotation.
    pub(crate) refuse_mistakes: bool,
}

/// What the output holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Product {
    /// The rendered templates.
    #[default]
    Templates,
    /// The final data values, as `--data-values-inspect`.
    DataValues,
    /// The data values after each document that sets any, starting with the schema's defaults.
    DataValuesHistory,
    /// The schema as an OpenAPI v3 document, as `--data-values-schema-inspect`.
    OpenApiSchema,
    /// The paths of the files that would be used, as `--files-inspect`.
    FileList,
    /// The schema as a JSON Schema for values files. ytt has no such output.
    JsonSchema,
}
