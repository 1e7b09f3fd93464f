//! `toml.decode` and `toml.encode`.

use std::io::Write;

use ::toml::Value as Toml;

use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{Value, positional_float};

type Reserve<'a> = &'a dyn Fn(usize) -> Result<()>;

/// Keys come out sorted. Dates and times, on which ytt crashes, become strings.
pub(crate) fn decode(text: &[u8]) -> Result<Value> {
    let Ok(text) = std::str::from_utf8(text) else { fail!("invalid TOML: it is not UTF-8") };
    let table = text.parse::<::toml::Table>().map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
        Error::new(format!("invalid TOML: {} at line {line}", error.message()))
    })?;
    super::sorted_map(table, convert)
}

fn convert(toml: Toml) -> Result<Value> {
    Ok(match toml {
        Toml::String(text) => text.into(),
        Toml::Integer(number) => Value::Int(number),
        Toml::Float(number) => Value::Float(number),
        Toml::Boolean(flag) => Value::Bool(flag),
        Toml::Datetime(time) => time.to_string().into(),
        Toml::Array(values) => super::array(values, convert)?,
        Toml::Table(members) => super::sorted_map(members, convert)?,
    })
}

/// An `indent` of 0 means 2. The result is UTF-8 if the strings in `value` are.
///
/// Headers repeat their keys, so the text can be far larger than `value`. `reserve` may refuse the
/// size that it is about to grow to.
pub(crate) fn encode(value: &Value, indent: usize, reserve: Reserve) -> Result<Vec<u8>> {
    if !matches!(value, Value::Map(_)) {
        return Err(
            Error::new("only a map can be a TOML document").note("found", value.type_name())
        );
    }
    let mut out = Vec::new();
    table(value, &mut Vec::new(), if indent == 0 { 2 } else { indent }, reserve, &mut out)?;
    Ok(out)
}

/// Whether the value is written under a header of its own.
fn is_section(value: &Value) -> bool {
    let is_map = |value: &Value| matches!(value, Value::Map(_));
    match value {
        Value::Array(items) => !items.is_empty() && items.iter().all(|item| is_map(&item.value)),
        _ => is_map(value),
    }
}

/// Sorted by key, sections last.
fn members(map: &Value) -> Result<Vec<(bool, &[u8], &Value)>> {
    let mut members = Vec::new();
    for item in map.items() {
        let Some(key) = item.key.as_bytes() else {
            let error = Error::new("a key in TOML must be a string");
            return Err(error.note("found", item.key.type_name()));
        };
        members.push((is_section(&item.value), key, &item.value));
    }
    members.sort_by_key(|&(is_section, key, _)| (is_section, key));
    Ok(members)
}

fn table<'a>(
    map: &'a Value,
    path: &mut Vec<&'a [u8]>,
    indent: usize,
    reserve: Reserve,
    out: &mut Vec<u8>,
) -> Result<()> {
    reserve(2 * out.len())?;
    let margin = path.len() * indent;
    for (is_section, key, value) in members(map)? {
        path.push(key);
        match value {
            Value::Null => {}
            Value::Array(items) if is_section => {
                for item in items.iter() {
                    header(path, true, margin, out);
                    table(&item.value, path, indent, reserve, out)?;
                }
            }
            Value::Map(_) => {
                header(path, false, margin, out);
                table(value, path, indent, reserve, out)?;
            }
            _ => {
                out.resize(out.len() + margin, b' ');
                pair(key, value, out)?;
                out.push(b'\n');
            }
        }
        path.pop();
    }
    Ok(())
}

fn header(path: &[&[u8]], is_array: bool, margin: usize, out: &mut Vec<u8>) {
    if !out.is_empty() && (is_array || path.len() == 1) {
        out.push(b'\n');
    }
    out.resize(out.len() + margin, b' ');
    out.extend_from_slice(if is_array { b"[[" } else { b"[" });
    for (index, key) in path.iter().enumerate() {
        if index > 0 {
            out.push(b'.');
        }
        name(key, out);
    }
    out.extend_from_slice(if is_array { b"]]\n" } else { b"]\n" });
}

fn pair(key: &[u8], value: &Value, out: &mut Vec<u8>) -> Result<()> {
    name(key, out);
    out.extend_from_slice(b" = ");
    inline(value, out)
}

fn inline(value: &Value, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Null => fail!("an array in TOML cannot hold null"),
        Value::Documents(_) => fail!("TOML cannot hold a document set"),
        Value::Bool(flag) => _ = write!(out, "{flag}"),
        Value::Int(number) => _ = write!(out, "{number}"),
        Value::Uint(number) => _ = write!(out, "{number}"),
        Value::Float(number) if number.is_nan() => out.extend_from_slice(b"nan"),
        Value::Float(number) if number.is_infinite() => _ = write!(out, "{number:+}"),
        Value::Float(number) if number.fract() == 0.0 => _ = write!(out, "{number}.0"),
        Value::Float(number) => out.extend_from_slice(positional_float(*number).as_bytes()),
        Value::Str(text) => quoted(text.as_bytes(), out),
        Value::Binary(bytes) => quoted(bytes, out),
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.extend_from_slice(b", ");
                }
                inline(&item.value, out)?;
            }
            out.push(b']');
        }
        Value::Map(_) => {
            let members = members(value)?;
            out.push(b'{');
            for (index, (_, key, value)) in members.iter().enumerate() {
                if **value != Value::Null {
                    pair(key, value, out)?;
                    // As in ytt, a null that is left out still has a comma before it.
                    if index + 1 < members.len() {
                        out.extend_from_slice(b", ");
                    }
                }
            }
            out.push(b'}');
        }
    }
    Ok(())
}

fn name(key: &[u8], out: &mut Vec<u8>) {
    let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if !key.is_empty() && key.iter().all(is_bare) {
        out.extend_from_slice(key);
    } else {
        quoted(key, out);
    }
}

fn quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            8 | 9 | 10 | 12 | 13 => {
                out.extend_from_slice(&[b'\\', b"btn fr"[usize::from(byte - 8)]])
            }
            ..b' ' | 0x7f => _ = write!(out, "\\u{byte:04x}"),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}
