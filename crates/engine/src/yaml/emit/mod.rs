//! From trees to the bytes that ytt prints: block style, two spaces, no folded lines.

mod positions;
mod string;

use std::io::Write;

use base64::Engine;

use super::{Item, Spelling, Value, format_float};
use crate::diagnostics::source::error::{Error, Result};

pub(crate) use self::positions::emit_positions;

const STEP: usize = 2;
/// A longer key is written after `? `.
const LONGEST_SIMPLE_KEY: usize = 128;
const BASE64_LINE: usize = 70;

/// Appends one document, without `---`.
pub(crate) fn emit(value: &Value, out: &mut Vec<u8>) -> Result<()> {
    let indent = if value.is_collection() { 0 } else { STEP };
    node(value, indent, out)
}

/// Appends the documents that are not empty, with `---` between them.
pub(crate) fn emit_documents<'a>(
    documents: impl IntoIterator<Item = &'a Item>,
    out: &mut Vec<u8>,
) -> Result<()> {
    for (index, document) in documents.into_iter().filter(|it| !it.is_empty_document()).enumerate()
    {
        if index > 0 {
            out.extend_from_slice(b"---\n");
        }
        emit(&document.value, out).map_err(|error| error.at(document.pos))?;
    }
    Ok(())
}

/// A value's YAML, without the final newline.
pub(super) fn to_text(value: &Value) -> Result<String> {
    let mut out = Vec::new();
    emit(value, &mut out)?;
    out.pop_if(|last| *last == b'\n');
    Ok(String::from_utf8_lossy(&out).into_owned())
}

/// A key as `fmt` and `-o pos` show it: never in quotes.
pub(super) fn bare_key(key: &Value) -> Result<String> {
    key.as_str().map_or_else(|| to_text(key), |text| Ok(text.into()))
}

#[cold]
pub(super) fn misplaced_documents() -> Error {
    Error::new("a document set cannot be a value inside a document")
        .hint("use template.replace() on a document, or yaml.encode()")
}

/// Writes `value` from the current column to the end of its last line. Its further lines start at
/// `indent`.
fn node(value: &Value, indent: usize, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Str(text) => string::write_line(text, indent, out),
        Value::Map(_) | Value::Array(_) if !value.items().is_empty() => {
            let is_map = matches!(value, Value::Map(_));
            for (index, item) in value.items().iter().enumerate() {
                if index > 0 {
                    pad(indent, out);
                }
                let written = match is_map {
                    true => map_item(item, indent, out),
                    false => value_after(b"- ", item, indent, out),
                };
                written.map_err(|error| error.at(item.pos))?;
            }
        }
        Value::Binary(bytes) if base64_len(bytes) >= BASE64_LINE => {
            out.extend_from_slice(b"!!binary |\n");
            for line in base64(bytes).as_bytes().chunks(BASE64_LINE) {
                pad(indent, out);
                out.extend_from_slice(line);
                out.push(b'\n');
            }
        }
        _ => {
            inline(value, out)?;
            out.push(b'\n');
        }
    }
    Ok(())
}

fn after(indicator: &[u8; 2], value: &Value, indent: usize, out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(indicator);
    node(value, indent + STEP, out)
}

/// As [`after`], for the value of `item` in its own spelling.
#[inline]
fn value_after(indicator: &[u8; 2], item: &Item, indent: usize, out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(indicator);
    if item.spelling.is_kept() && spelled(&item.value, item.spelling, out) {
        out.push(b'\n');
        return Ok(());
    }
    node(&item.value, indent + STEP, out)
}

/// Writes a one-line scalar as it was written, and says whether it did.
#[cold]
fn spelled(value: &Value, spelling: Spelling, out: &mut Vec<u8>) -> bool {
    match (value, spelling) {
        (Value::Null, Spelling::Unresolved) => _ = out.pop_if(|last| *last == b' '),
        (Value::Str(text), Spelling::Unresolved) => out.extend_from_slice(text.as_bytes()),
        (Value::Str(text), _) if !text.contains('\n') => string::double_quoted(text, out),
        _ => return false,
    }
    true
}

fn map_item(item: &Item, indent: usize, out: &mut Vec<u8>) -> Result<()> {
    let Item { key, value, key_spelling, .. } = item;
    let is_simple = match key {
        Value::Str(text) if key_spelling.is_kept() && text.len() <= LONGEST_SIMPLE_KEY => {
            spelled(key, *key_spelling, out)
        }
        Value::Str(text) => text.len() <= LONGEST_SIMPLE_KEY && string::write_key(text, out),
        Value::Binary(bytes) if base64_len(bytes) >= BASE64_LINE => false,
        _ if !key.items().is_empty() => false,
        _ => inline(key, out).map(|()| true)?,
    };
    if !is_simple {
        after(b"? ", key, indent, out)?;
        pad(indent, out);
        return value_after(b": ", item, indent, out);
    }
    if value.items().is_empty() {
        return value_after(b": ", item, indent, out);
    }
    let indent = if matches!(value, Value::Map(_)) { indent + STEP } else { indent };
    out.extend_from_slice(b":\n");
    pad(indent, out);
    node(value, indent, out)
}

/// Writes a value that is neither text nor has items.
fn inline(value: &Value, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(flag) => out.extend_from_slice(if *flag { b"true" } else { b"false" }),
        Value::Int(number) => _ = write!(out, "{number}"),
        Value::Uint(number) => _ = write!(out, "{number}"),
        Value::Float(number) => out.extend_from_slice(format_float(*number).as_bytes()),
        Value::Str(text) => _ = string::write_key(text, out),
        Value::Binary(bytes) => {
            out.extend_from_slice(b"!!binary ");
            out.extend_from_slice(base64(bytes).as_bytes());
        }
        Value::Map(_) => out.extend_from_slice(b"{}"),
        Value::Array(_) => out.extend_from_slice(b"[]"),
        Value::Documents(_) => return Err(misplaced_documents()),
    }
    Ok(())
}

fn base64(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

fn base64_len(bytes: &[u8]) -> usize {
    bytes.len().div_ceil(3) * 4
}

#[inline]
fn pad(indent: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + indent, b' ');
}
