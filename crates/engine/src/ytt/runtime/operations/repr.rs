//! How values read as text.

use std::io::Write;
use std::rc::Rc;

use super::floats;
use super::unicode::{is_printable, runes};
use crate::diagnostics::source::error::Result;
use crate::yaml;
use crate::ytt::runtime::values::{State, Value};

/// What `repr()` returns.
pub(crate) fn repr(state: &State, value: &Value) -> Result<String> {
    let mut out = Vec::new();
    write_repr(state, value, &mut out)?;
    Ok(String::from_utf8_lossy(&out).into_owned())
}

/// Appends what `str()` returns.
pub(crate) fn write_str(state: &State, value: &Value, out: &mut Vec<u8>) -> Result<()> {
    let Value::Str(bytes) = value else { return write_repr(state, value, out) };
    state.reserve(out.len() + bytes.len())?;
    out.extend_from_slice(bytes);
    Ok(())
}

pub(super) fn write_repr(state: &State, value: &Value, out: &mut Vec<u8>) -> Result<()> {
    Printer { state, out, enclosing: Vec::new() }.value(value)
}

struct Printer<'a> {
    state: &'a State,
    out: &'a mut Vec<u8>,
    /// The addresses of the collections that are being printed.
    enclosing: Vec<usize>,
}

impl Printer<'_> {
    fn text(&mut self, text: impl std::fmt::Display) {
        _ = write!(self.out, "{text}");
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        self.state.check_nesting(self.enclosing.len())?;
        if self.out.capacity() - self.out.len() < 64 {
            self.state.reserve(2 * self.out.len())?;
        }
        fn alone(element: &Value) -> (Option<&Value>, &Value) {
            (None, element)
        }
        match value {
            Value::None => self.text("None"),
            Value::Bool(flag) => self.text(if *flag { "True" } else { "False" }),
            Value::Int(number) => self.text(number),
            Value::BigInt(_) => self.text(value.to_big().unwrap_or_default()),
            Value::Float(number) => self.text(floats::general(*number, Some(6))),
            Value::Str(bytes) => {
                self.state.reserve(self.out.len() + bytes.len())?;
                quote(bytes, self.out);
            }
            Value::Tuple(it) => {
                let close = if it.len() == 1 { ",)" } else { ")" };
                self.collection(it, "(", it.iter().map(alone), close)?;
            }
            Value::List(it) => self.collection(it, "[", it.borrow().iter().map(alone), "]")?,
            Value::Set(it) => {
                self.collection(it, "set([", it.keys().map(|key| alone(key.value())), "])")?;
            }
            Value::Dict(it) => {
                let entries = it.borrow();
                let entries = entries.iter().map(|(key, value)| (Some(key.value()), value));
                self.collection(it, "{", entries, "}")?;
            }
            Value::Range(range) => match (range.start, range.stop, range.step) {
                (0, stop, 1) => self.text(format_args!("range({stop})")),
                (start, stop, 1) => self.text(format_args!("range({start}, {stop})")),
                (start, stop, step) => self.text(format_args!("range({start}, {stop}, {step})")),
            },
            Value::Struct(_) => self.text("struct(...)"),
            Value::Module(module) => {
                self.text("<module ");
                quote(module.this.expect_bytes().unwrap_or(module.owner.as_bytes()), self.out);
                self.text(">");
            }
            Value::Fragment(fragment) => self.text(match *fragment.borrow() {
                yaml::Value::Map(_) => "yamlfragment(*yamlmeta.Map)",
                yaml::Value::Array(_) => "yamlfragment(*yamlmeta.Array)",
                yaml::Value::Documents(_) => "yamlfragment(*yamlmeta.DocumentSet)",
                _ => "yamlfragment(<nil>)",
            }),
            Value::Function(function) => {
                self.text(format_args!("<function {}>", function.signature().name))
            }
            Value::Builtin(method) if method.owner.is_empty() && !method.this.is_none() => {
                self.text(format_args!(
                    "<built-in method {} of {} value>",
                    method.name,
                    method.this.type_name()
                ));
            }
            Value::Builtin(function) => {
                self.text(format_args!("<built-in function {}>", function.qualified_name()))
            }
            Value::Pieces(pieces) => {
                self.value(&pieces.string)?;
                self.text(format_args!(".{}()", pieces.method));
            }
            Value::Noop | Value::Native(_) => self.text("noop"),
        }
        Ok(())
    }

    fn collection<'v, T>(
        &mut self,
        collection: &Rc<T>,
        open: &str,
        entries: impl IntoIterator<Item = (Option<&'v Value>, &'v Value)>,
        close: &str,
    ) -> Result<()> {
        self.text(open);
        let address = Rc::as_ptr(collection).addr();
        if open != "(" && self.enclosing.contains(&address) {
            self.text("...");
        } else {
            self.enclosing.push(address);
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
