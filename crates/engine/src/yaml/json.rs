//! Trees as the JSON that Go writes: sorted keys, and its escapes and number formats.

use std::borrow::Cow;
use std::io::Write;

use super::emit::misplaced_documents;
use super::float::{format_float, format_json_float};
use super::{Item, Value};
use crate::diagnostics::source::error::{Error, Result, fail};

/// The options of `json.encode`. The default is the style of `-o json`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    /// Spaces per level. With 0, everything is on one line.
    pub indent: usize,
    pub escape_html: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { indent: 0, escape_html: true }
    }
}

/// Appends ytt's JSON for `value`, with no final newline. The bytes are valid UTF-8.
pub(crate) fn write(value: &Value, style: Style, out: &mut Vec<u8>) -> Result<()> {
    Writer { style, manifest: false, out, members: Vec::new() }.value(value, 0)
}

/// Appends the JSON that argocd-cmp-server makes of the YAML that ytt prints for `value`.
pub(crate) fn write_manifest(value: &Value, out: &mut Vec<u8>) -> Result<()> {
    Writer { style: Style::default(), manifest: true, out, members: Vec::new() }.value(value, 0)
}

struct Writer<'a, 'v> {
    style: Style,
    manifest: bool,
    out: &'a mut Vec<u8>,
    /// The members of all open objects, sorted.
    members: Vec<(Cow<'v, [u8]>, &'v Item)>,
}

impl<'v> Writer<'_, 'v> {
    fn value(&mut self, value: &'v Value, depth: usize) -> Result<()> {
        match value {
            Value::Str(text) => self.string(text.as_bytes()),
            Value::Binary(bytes) => self.string(bytes),
            Value::Null => self.out.extend_from_slice(b"null"),
            Value::Bool(flag) => _ = write!(self.out, "{flag}"),
            Value::Int(number) => _ = write!(self.out, "{number}"),
            Value::Uint(number) => _ = write!(self.out, "{number}"),
            Value::Float(number) if !number.is_finite() => {
                fail!("JSON cannot hold the number {}", format_float(*number))
            }
            // ytt prints `-0`, which reads back as an integer.
            Value::Float(0.0) if self.manifest => self.out.push(b'0'),
            Value::Float(number) => self.out.extend(format_json_float(*number).bytes()),
            Value::Array(items) => {
                self.out.push(b'[');
                for (index, item) in items.iter().enumerate() {
                    self.separate(index > 0, depth + 1);
                    self.value(&item.value, depth + 1).map_err(|error| error.at(item.pos))?;
                }
                self.close(b']', items.is_empty(), depth);
            }
            Value::Map(map) => self.object(map.items(), depth)?,
            Value::Documents(_) => return Err(misplaced_documents()),
        }
        Ok(())
    }

    fn object(&mut self, items: &'v [Item], depth: usize) -> Result<()> {
        let start = self.members.len();
        if self.add_members(items)? {
            // The last of equal keys wins.
            let mut all = self.members.split_off(start);
            all.reverse();
            all.sort_by(|(a, _), (b, _)| a.cmp(b));
            all.dedup_by(|(a, _), (b, _)| a == b);
            self.members.append(&mut all);
        }
        self.members[start..].sort_by(|(a, _), (b, _)| a.cmp(b));
        self.out.push(b'{');
        for at in start..self.members.len() {
            let (name, item) = (std::mem::take(&mut self.members[at].0), self.members[at].1);
            if self.members.get(at + 1).is_some_and(|(next, _)| *next == name) {
                let name = String::from_utf8_lossy(&name);
                let message = format!("two keys of this map are both \"{name}\" in JSON");
                return Err(Error::new(message).at(item.pos));
            }
            self.separate(at > start, depth + 1);
            self.string(&name);
            self.out.extend_from_slice(if self.style.indent > 0 { b": " } else { b":" });
            self.value(&item.value, depth + 1).map_err(|error| error.at(item.pos))?;
        }
        self.members.truncate(start);
        self.close(b'}', items.is_empty(), depth);
        Ok(())
    }

    /// Returns whether any were merged: ytt prints the key `<<` without quotes, so the server's
    /// reader takes it for a merge key.
    fn add_members(&mut self, items: &'v [Item]) -> Result<bool> {
        let mut merged = false;
        for item in items {
            if !(self.manifest && item.key.as_str() == Some("<<")) {
                let name = self.name(&item.key).map_err(|error| error.at(item.pos))?;
                self.members.push((name, item));
                continue;
            }
            let is_array = matches!(item.value, Value::Array(_));
            let maps = if is_array { item.value.items() } else { std::slice::from_ref(item) };
            for Item { value, .. } in maps.iter().rev() {
                let Value::Map(map) = value else {
                    return Err(super::bad_merge(value).at(item.pos));
                };
                self.add_members(map.items())?;
            }
            merged = true;
        }
        Ok(merged)
    }

    fn name(&self, key: &'v Value) -> Result<Cow<'v, [u8]>> {
        if let Some(bytes) = key.as_bytes() {
            return Ok(bytes.into());
        }
        let name = match *key {
            Value::Bool(flag) if self.manifest => flag.to_string(),
            Value::Int(number) if self.manifest => number.to_string(),
            Value::Float(0.0) if self.manifest => "0".into(),
            Value::Float(number) if self.manifest => format_float(number as f32),
            Value::Map(_) if self.manifest => {
                return Err(Error::new("a key is a map, as in `{{ text }}` without quotes")
                    .hint("put the text in quotes"));
            }
            _ => {
                return Err(Error::new("a key in JSON must be a string")
                    .note("found", key.type_name())
                    .hint("put the key in quotes"));
            }
        };
        Ok(name.into_bytes().into())
    }

    fn separate(&mut self, comma: bool, depth: usize) {
        if comma {
            self.out.push(b',');
        }
        if self.style.indent > 0 {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + depth * self.style.indent, b' ');
        }
    }

    fn close(&mut self, bracket: u8, empty: bool, depth: usize) {
        if !empty {
            self.separate(false, depth);
        }
        self.out.push(bracket);
    }

    fn string(&mut self, mut rest: &[u8]) {
        self.out.push(b'"');
        while let Some(run) = first_special(rest) {
            self.out.extend_from_slice(&rest[..run]);
            rest = &rest[run..];
            rest = &rest[self.special(rest)..];
        }
        self.out.extend_from_slice(rest);
        self.out.push(b'"');
    }

    /// Writes the first character of `text`, and returns its length.
    fn special(&mut self, text: &[u8]) -> usize {
        let first = text[..text.len().min(4)].utf8_chunks().next();
        let Some(character) = first.and_then(|chunk| chunk.valid().chars().next()) else {
            self.out.extend_from_slice(b"\\ufffd");
            return 1;
        };
        let original = &text[..character.len_utf8()];
        let written: &[u8] = match character {
            '"' => b"\\\"",
            '\\' => b"\\\\",
            '\n' => b"\\n",
            '\r' => b"\\r",
            '\t' => b"\\t",
            '\u{8}' => b"\\b",
            '\u{c}' => b"\\f",
            '<' | '>' | '&' if !self.style.escape_html => original,
            '\0'..='>' | '\u{2028}' | '\u{2029}' => {
                _ = write!(self.out, "\\u{:04x}", u32::from(character));
                b""
            }
            _ => original,
        };
        self.out.extend_from_slice(written);
        original.len()
    }
}

/// Where the first byte is that may need an escape.
fn first_special(text: &[u8]) -> Option<usize> {
    let is_verbatim = |byte: &u8| VERBATIM[usize::from(*byte)];
    // One branch for eight bytes halves the time for a CRD's long descriptions.
    let is_plain = |block: &&[u8; 8]| block.iter().fold(true, |all, byte| all & is_verbatim(byte));
    let start = 8 * text.as_chunks().0.iter().take_while(is_plain).count();
    Some(start + text[start..].iter().position(|byte| !is_verbatim(byte))?)
}

/// The bytes that are never escaped.
const VERBATIM: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = b' ';
    while byte < 0x80 {
        table[byte as usize] = !matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&');
        byte += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::source::SourceFile;
    use crate::yaml::parse;

    fn manifest(yaml: &'static str) -> Result<String> {
        let parsed = parse(&SourceFile::new("in.yml", yaml), Default::default())?;
        let mut out = Vec::new();
        write_manifest(&parsed.documents[0].value, &mut out)?;
        Ok(String::from_utf8(out).unwrap())
    }

    #[test]
    fn a_manifest_is_what_the_printed_yaml_reads_back_as() {
        for (yaml, json) in [
            (
                "{b: [1.0, 1e8, 1e21, 1e-7, -0.0], a: }",
                r#"{"a":null,"b":[1,100000000,1e+21,1e-7,0]}"#,
            ),
            ("{80: a, on: b, 0.1: c}", r#"{"0.1":"c","80":"a","true":"b"}"#),
            ("[\"<é\\t\\e\\L\", !!binary /2E=]", r#"["\u003cé\t\u001b\u2028","\ufffda"]"#),
            ("{a: 1, b: 1, '<<': {a: 2, c: 2}, c: 3}", r#"{"a":2,"b":1,"c":3}"#),
        ] {
            assert_eq!(manifest(yaml).unwrap(), json);
        }
    }

    #[test]
    fn what_json_cannot_hold_is_an_error() {
        for yaml in ["a: .inf", "~: a", "{1: a, '1': b}", "'<<': 1"] {
            assert!(manifest(yaml).is_err(), "{yaml}");
        }
    }
}
