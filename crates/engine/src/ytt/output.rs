//! What a render returns.

use std::mem;

use bytes::Bytes;

use crate::diagnostics::source::Sources;
use crate::diagnostics::source::error::Error;
use crate::parallel;
use crate::yaml::{self, Bounds, Extent, Item};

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

/// The values of ytt's `--output`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Json,
    /// An outline with the file and line that each item came from.
    Positions,
}

/// A run of the output's documents.
#[derive(Default)]
struct Piece<'a> {
    start: &'static [u8],
    documents: Vec<&'a Item>,
    estimated_bytes: usize,
}

impl Piece<'_> {
    fn print(&self) -> Result<Vec<u8>, Error> {
        // The estimate leaves out half of the indentation.
        let mut out = Vec::with_capacity(2 * self.estimated_bytes);
        out.extend_from_slice(self.start);
        yaml::emit_documents(self.documents.iter().copied(), &mut out).map(|()| out)
    }
}

impl OutputFile {
    pub fn path(&self) -> &str {
        &self.path
    }

    /// A text file has none.
    pub(crate) fn documents(&self) -> &[Item] {
        match &self.content {
            Content::Documents(documents) => documents,
            Content::Text(_) => &[],
        }
    }

    /// Whether this is a text template's result, which [`Output::print`] leaves out.
    pub fn is_text(&self) -> bool {
        matches!(self.content, Content::Text(_))
    }
}

impl Output {
    /// What ytt writes to its standard output.
    pub fn print(&self, format: Format) -> Result<Vec<u8>, Error> {
        let mut out = Vec::new();
        let mut documents = self.documents();
        match format {
            Format::Yaml => yaml::emit_documents(documents, &mut out),
            Format::Json => documents.try_for_each(|document| {
                yaml::json::write(&document.value, Default::default(), &mut out)
                    .map_err(|error| error.at(document.pos))
            }),
            Format::Positions => yaml::emit_positions(documents, &self.sources, &mut out),
        }
        .map_err(|error| error.located(&self.sources))?;
        Ok(out)
    }

    /// The bytes of [`Self::print`], in pieces to be written one after another. After
    /// [`render_once`](super::render_once), its threads share the work.
    pub fn print_in_pieces(&self, format: Format) -> Result<Vec<Vec<u8>>, Error> {
        /// Enough work to be worth handing to another thread.
        const PIECE_BYTES: usize = 16 << 10;
        if format != Format::Yaml {
            return Ok(vec![self.print(format)?]);
        }
        let (mut pieces, mut last) = (Vec::new(), Piece::default());
        for document in self.documents() {
            if last.estimated_bytes >= PIECE_BYTES {
                pieces.push(mem::replace(&mut last, Piece { start: b"---\n", ..Piece::default() }));
            }
            last.estimated_bytes += Extent::of(&document.value, 0, Bounds::NONE)?.bytes;
            last.documents.push(document);
        }
        pieces.push(last);
        let printed = parallel::map(&pieces, &Piece::print).into_iter();
        printed.map(|piece| piece.map_err(|error| error.located(&self.sources))).collect()
    }

    /// The files that ytt writes to an output directory.
    pub fn files(&self) -> impl Iterator<Item = &OutputFile> {
        self.files.iter().filter(|file| !file.path.is_empty())
    }

    /// The content of one of [`Self::files`].
    pub fn print_file(&self, file: &OutputFile) -> Result<Bytes, Error> {
        match &file.content {
            Content::Text(text) => Ok(text.clone()),
            Content::Documents(documents) => {
                let mut out = Vec::new();
                yaml::emit_documents(documents, &mut out)
                    .map_err(|error| error.located(&self.sources))?;
                Ok(out.into())
            }
        }
    }

    /// The documents that ytt would print.
    pub(crate) fn documents(&self) -> impl Iterator<Item = &Item> {
        self.files
            .iter()
            .flat_map(OutputFile::documents)
            .filter(|document| !document.is_empty_document())
    }
}
