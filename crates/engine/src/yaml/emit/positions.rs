//! ytt's `-o pos`: an outline with the file and line of each item.

use std::io::Write;

use super::{STEP, bare_key, misplaced_documents, to_text};
use crate::diagnostics::source::error::Result;
use crate::diagnostics::source::{Pos, Sources};
use crate::yaml::{Item, Value};

/// How much wider than needed the margin becomes whenever it is too narrow.
const SLACK: usize = 10;

pub(crate) fn emit_positions<'a>(
    documents: impl IntoIterator<Item = &'a Item>,
    sources: &Sources,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut outline = Outline { sources, out, margin: 0 };
    documents.into_iter().try_for_each(|document| {
        outline.line(Some(document.pos), 0, "[doc]");
        outline.value(&document.value, STEP).map_err(|error| error.at(document.pos))
    })
}

struct Outline<'a> {
    sources: &'a Sources,
    out: &'a mut Vec<u8>,
    margin: usize,
}

impl Outline<'_> {
    fn value(&mut self, value: &Value, indent: usize) -> Result<()> {
        match value {
            Value::Documents(_) => return Err(misplaced_documents()),
            Value::Map(_) | Value::Array(_) => {}
            _ => self.line(None, indent, &to_text(value)?),
        }
        for (index, item) in value.items().iter().enumerate() {
            let label = match value {
                Value::Map(_) => bare_key(&item.key)? + ":",
                _ => format!("[{index}]"),
            };
            let scalar = (!item.value.is_collection()).then(|| to_text(&item.value)).transpose()?;
            if let Some(text) = scalar.filter(|text| !text.contains('\n')) {
                self.line(Some(item.pos), indent, &format!("{label} {text}"));
            } else {
                self.line(Some(item.pos), indent, &label);
                self.value(&item.value, indent + STEP).map_err(|error| error.at(item.pos))?;
            }
        }
        Ok(())
    }

    /// A line without a position has an empty margin; one with an unknown position has none.
    fn line(&mut self, pos: Option<Pos>, indent: usize, text: &str) {
        if pos.is_none_or(Pos::is_known) {
            let place = pos.map_or(String::new(), |pos| match self.sources.get(pos) {
                Some(source) => format!("{}:{}", source.name, pos.line),
                None => pos.line.to_string(),
            });
            if place.len() > self.margin {
                self.margin = place.len() + SLACK;
            }
            _ = write!(self.out, "{place:>0$} | ", self.margin);
        }
        _ = writeln!(self.out, "{:indent$}{text}", "");
    }
}
