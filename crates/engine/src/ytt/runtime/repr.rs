//! How values read as text.

use std::io::Write;

use super::object::Object;
use super::unicode::{is_printable, runes};
use super::{Inspect, Kind, State, Value, format};
use crate::source::error::Result;
use crate::yaml;

/// What `repr()` says.
pub(crate) fn repr<'v>(state: &State<'v>, value: Value<'v>) -> Result<String> {
    let mut out = Vec::new();
    write_repr(state, value, &mut out)?;
    Ok(String::from_utf8_lossy(&out).into_owned())
}

/// Appends what `str()` says.
pub(crate) fn write_str<'v>(state: &State<'v>, value: Value<'v>, out: &mut Vec<u8>) -> Result<()> {
    let Kind::Str(bytes) = value.kind() else { return write_repr(state, value, out) };
    state.reserve(out.len() + bytes.len())?;
    out.extend_from_slice(bytes);
    Ok(())
}

pub(super) fn write_repr<'v>(state: &State<'v>, value: Value<'v>, out: &mut Vec<u8>) -> Result<()> {
    Writer { state, out, enclosing: Vec::new() }.value(value)
}

struct Writer<'v, 'a> {
    state: &'a State<'v>,
    out: &'a mut Vec<u8>,
    enclosing: Vec<Value<'v>>,
}

impl<'v> Writer<'v, '_> {
    fn text(&mut self, text: impl std::fmt::Display) {
        _ = write!(self.out, "{text}");
    }

    fn value(&mut self, value: Value<'v>) -> Result<()> {
        self.state.check_nesting(self.enclosing.len())?;
        if self.out.capacity() - self.out.len() < 64 {
            self.state.reserve(2 * self.out.len())?;
        }
        let alone = |&element: &Value<'v>| (None, element);
        match value.kind() {
            Kind::None => self.text("None"),
            Kind::Bool(flag) => self.text(if flag { "True" } else { "False" }),
            Kind::Int(number) => self.text(number),
            Kind::BigInt => self.text(value.to_big().unwrap_or_default()),
            Kind::Float(number) => self.text(format::general(number, Some(6))),
            Kind::Str(bytes) => {
                self.state.reserve(self.out.len() + bytes.len())?;
                quote(bytes, self.out);
            }
            Kind::Tuple([only]) => self.collection(value, "(", [alone(only)], ",)")?,
            Kind::Tuple(elements) => {
                self.collection(value, "(", elements.iter().map(alone), ")")?
            }
            Kind::List(list) => {
                self.collection(value, "[", list.content.borrow().iter().map(alone), "]")?
            }
            Kind::Set(set) => {
                self.collection(value, "set([", set.keys().map(|key| (None, key.value())), "])")?
            }
            Kind::Dict(dict) => {
                let entries = dict.content.borrow();
                self.collection(
                    value,
                    "{",
                    entries.iter().map(|(key, &it)| (Some(key.value()), it)),
                    "}",
                )?;
            }
            Kind::Range(range) => match (range.start, range.stop, range.step) {
                (0, stop, 1) => self.text(format_args!("range({stop})")),
                (start, stop, 1) => self.text(format_args!("range({start}, {stop})")),
                (start, stop, step) => self.text(format_args!("range({start}, {stop}, {step})")),
            },
            Kind::Struct(_) => self.text("struct(...)"),
            Kind::Module(module) => {
                self.text("<module ");
                quote(module.this.expect_bytes().unwrap_or(module.owner.as_bytes()), self.out);
                self.text(">");
            }
            Kind::Fragment(fragment) => self.text(match *fragment.borrow() {
                yaml::Value::Map(_) => "yamlfragment(*yamlmeta.Map)",
                yaml::Value::Array(_) => "yamlfragment(*yamlmeta.Array)",
                yaml::Value::Documents(_) => "yamlfragment(*yamlmeta.DocumentSet)",
                _ => "yamlfragment(<nil>)",
            }),
            Kind::Function(function) => {
                self.text(format_args!("<function {}>", function.signature.name))
            }
            Kind::Builtin(method) if method.owner.is_empty() && !method.this.is_none() => {
                self.text(format_args!(
                    "<built-in method {} of {} value>",
                    method.name,
                    method.this.type_name()
                ));
            }
            Kind::Builtin(function) => {
                self.text(format_args!("<built-in function {}>", function.qualified_name()))
            }
            Kind::Other(Object::Pieces { method, of, .. }) => {
                self.value(*of)?;
                self.text(format_args!(".{method}()"));
            }
            Kind::Other(_) => self.text("noop"),
        }
        Ok(())
    }

    fn collection(
        &mut self,
        collection: Value<'v>,
        open: &str,
        entries: impl IntoIterator<Item = (Option<Value<'v>>, Value<'v>)>,
        close: &str,
    ) -> Result<()> {
        self.text(open);
        if open != "(" && self.enclosing.iter().any(|outer| outer.ptr_eq(collection)) {
            self.text("...");
        } else {
            self.enclosing.push(collection);
            for (at, (key, value)) in entries.into_iter().enumerate() {
                self.text(if at == 0 { "" } else { ", " });
                if let Some(key) = key {
                    self.value(key)?;
                    self.text(": ");
                }
                self.value(value)?;
            }
            self.enclosing.pop();
        }
        self.text(close);
        Ok(())
    }
}

/// As Go's `%q`.
fn quote(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for (c, encoded) in runes(bytes) {
        _ = match (c, encoded) {
            ('"' | '\\', _) => write!(out, "\\{c}"),
            (' '..='~', _) => out.write_all(encoded),
            (_, &[control @ 7..=13]) => {
                out.write_all(&[b'\\', b"abtnvfr"[usize::from(control - 7)]])
            }
            (_, &[byte]) => write!(out, "\\x{byte:02x}"),
            _ if is_printable(c) => out.write_all(encoded),
            (..='\u{ffff}', _) => write!(out, "\\u{:04x}", u32::from(c)),
            _ => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out.push(b'"');
}
