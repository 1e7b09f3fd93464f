//! YAML as ytt reads and writes it. Knows nothing of Starlark.

mod convert;
mod emit;
mod extent;
mod float;
pub(crate) mod json;
mod map;
mod marshal;
mod node;
mod parse;
mod read_json;
mod reformat;
mod resolve;
mod sharing;
mod spelling;
mod text;

pub(crate) use convert::{from_json, safe_as_yaml, to_json, to_yaml};
pub(crate) use emit::{emit, emit_documents, emit_positions};
pub(crate) use extent::{Bounds, Extent};
pub(crate) use float::{format_float, positional_float, scientific_float};
pub(crate) use map::Map;
pub(crate) use marshal::marshal;
pub(crate) use node::{AnnotationsId, Item, Origin, Spelling, Value};
pub(crate) use parse::{
    AliasOfCode, Comment, DESCRIPTIVE_ANNOTATIONS, ParseOptions, Parsed, Warning, as_yaml_1_2,
    override_repeated_keys, parse, parse_as_written, scanner,
};
pub(crate) use read_json::read_json;
pub(crate) use reformat::reformat;
pub(crate) use resolve::resolve_plain;
pub(crate) use sharing::{Aliases, rewrite};
pub(crate) use spelling::{resolve_spellings, resolved};
pub(crate) use text::{decode_text, line_at};

use crate::diagnostics::source::error::Error;

fn bad_merge(found: &Value) -> Error {
    Error::new("the value of '<<' must be a map or an array of maps")
        .note("found", found.type_name())
}
