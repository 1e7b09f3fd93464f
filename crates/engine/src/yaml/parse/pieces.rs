//! Reads a large stream in runs of whole documents, which can go to different threads.

use memchr::memmem;

use super::builder::Builder;
use super::{Comment, ParseOptions, Parsed, direct, starts_with_marker};
use crate::diagnostics::source::SourceFile;
use crate::parallel;

/// What the direct reader makes of `text`, from pieces of at least `piece_bytes`. `None` leaves
/// the text to be read whole.
pub(super) fn read(
    source: &SourceFile,
    text: &str,
    options: ParseOptions,
    piece_bytes: usize,
) -> Option<Parsed> {
    let pieces = split(text, piece_bytes);
    if pieces.len() < 2 {
        return None;
    }
    let options = ParseOptions { alias_nodes: options.alias_nodes / pieces.len(), ..options };
    let read = |&(line, piece): &(u32, &str)| {
        let mut builder = Builder::new(source, options, line == 1 && !starts_with_marker(text));
        direct::read(piece, line, &mut builder).map(|()| builder.finish())
    };
    let mut pieces = parallel::map(&pieces, &read).into_iter();
    let first = pieces.next()??;
    pieces.try_fold(first, |mut all, piece| {
        let Parsed {
            documents,
            comments,
            warnings,
            aliases_of_code,
            repeats_keys,
            implicit_start: _,
        } = piece?;
        let earlier = all.documents.len() as u32;
        let renumbered = |it: Comment| Comment { document: earlier + it.document, ..it };
        all.comments.extend(comments.into_iter().map(renumbered));
        all.documents.extend(documents);
        all.warnings.extend(warnings);
        all.aliases_of_code.extend(aliases_of_code);
        all.repeats_keys |= repeats_keys;
        Some(all)
    })
}

/// Each piece with its first line. A line of `---` starts a document wherever it stands.
fn split(mut text: &str, piece_bytes: usize) -> Vec<(u32, &str)> {
    let (mut pieces, mut line) = (Vec::new(), 1);
    while let Some(beyond) = text.as_bytes().get(piece_bytes..)
        && let Some(marker) = memmem::find(beyond, b"\n---\n")
    {
        let piece;
        (piece, text) = text.split_at(piece_bytes + marker + 1);
        pieces.push((line, piece));
        line += memchr::memchr_iter(b'\n', piece.as_bytes()).count() as u32;
    }
    pieces.push((line, text));
    pieces
}
