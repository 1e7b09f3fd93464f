//! What a render returns.

use bytes::Bytes;

use super::source::Sources;
use super::yaml::Item;

/// The result of a render.
#[derive(Default)]
pub struct Output {
    /// Text files first, then YAML files, each in ytt's order. A result that is not made of files,
    /// such as the data values, is one YAML file with an empty path.
    pub(crate) files: Vec<OutputFile>,
    /// The files that the documents' positions refer to.
    pub(crate) sources: Sources,
}

/// One rendered file.
pub struct OutputFile {
    pub(crate) path: String,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    Text(Bytes),
    /// May hold documents that ytt does not print: see [`Item::is_empty_document`].
    Documents(Vec<Item>),
}

impl Output {
    /// The documents that ytt would print.
    pub(crate) fn documents(&self) -> impl Iterator<Item = &Item> {
        self.files
            .iter()
            .flat_map(|file| match &file.content {
                Content::Documents(documents) => documents.as_slice(),
                Content::Text(_) => &[],
            })
            .filter(|document| !document.is_empty_document())
    }
}
