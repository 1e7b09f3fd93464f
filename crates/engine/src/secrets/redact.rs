//! Keeps secret values out of messages.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;

use crate::error::Error;
use crate::yaml::{Value, to_json};

/// Tools quote values cut short, escaped or line by line, so any run this long of one is hidden.
const STORED_RUN: usize = 7;
/// A Secret may hold a whole configuration file, whose ordinary words an error needs too.
const OBJECT_RUN: usize = 16;

/// The secret values that a render has seen.
#[derive(Default)]
pub(crate) struct Redactor {
    from_stores: BTreeSet<Vec<u8>>,
    from_objects: BTreeSet<Vec<u8>>,
}

impl Redactor {
    /// Whether any text may have come from a secret store.
    pub fn has_stored_values(&self) -> bool {
        !self.from_stores.is_empty()
    }

    pub fn stored_values(&self) -> impl Iterator<Item = &[u8]> {
        self.from_stores.iter().map(Vec::as_slice)
    }

    /// Adds every string and long number in a value from a secret store.
    pub fn add_stored(&mut self, value: &Value) {
        add_scalars(value, 1, &mut self.from_stores);
    }

    /// Adds a password, or one value of a Secret.
    pub fn add_text(&mut self, secret: &str) {
        add_scalars(&secret.into(), 4, &mut self.from_objects);
    }

    /// Adds the data of an object that is, or was meant to be, a Secret.
    pub fn add_object(&mut self, object: &Value) {
        if object.get("kind").and_then(Value::as_str).is_none_or(|kind| kind == "Secret") {
            let data = ["data", "stringData"].into_iter().filter_map(|key| object.get(key));
            data.for_each(|data| add_scalars(data, 4, &mut self.from_objects));
        }
        let items = object.get("items").map_or(&[][..], Value::items);
        items.iter().for_each(|item| self.add_object(&item.value));
    }

    pub fn redact_error(&self, error: Error) -> Error {
        error.map_message(|message| self.redact(message))
    }

    pub fn redact(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        mark(text.as_bytes(), &self.from_stores, STORED_RUN, &mut hidden);
        mark(text.as_bytes(), &self.from_objects, OBJECT_RUN, &mut hidden);
        let mut out = String::new();
        let mut hiding = false;
        for (at, character) in text.char_indices() {
            let hide = hidden[at..at + character.len_utf8()].contains(&true);
            match (hide, hiding) {
                (false, _) => out.push(character),
                (true, false) => out.push_str("[redacted]"),
                (true, true) => {}
            }
            hiding = hide;
        }
        out
    }
}

/// Leaves out short numbers, which would hide line numbers.
fn add_scalars(value: &Value, shortest: usize, secrets: &mut BTreeSet<Vec<u8>>) {
    let text = match value {
        Value::Int(number) if number.unsigned_abs() >= 1000 => number.to_string().into_bytes(),
        Value::Uint(number) => number.to_string().into_bytes(),
        _ => value.as_bytes().unwrap_or_default().to_vec(),
    };
    if text.trim_ascii().len() >= shortest {
        secrets.insert(text);
    }
    value.items().iter().for_each(|item| add_scalars(&item.value, shortest, secrets));
}

/// Marks each run of `length` bytes that is part of a secret, and each shorter secret as a whole.
fn mark(text: &[u8], secrets: &BTreeSet<Vec<u8>>, length: usize, hidden: &mut [bool]) {
    if secrets.is_empty() {
        return;
    }
    let in_text: HashSet<&[u8]> = text.windows(length).collect();
    let mut runs: HashSet<&[u8]> = HashSet::default();
    let is_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
    for spelling in
        secrets.iter().flat_map(|it| [spellings(it), spellings(it.trim_ascii())]).flatten()
    {
        if spelling.len() >= length {
            runs.extend(spelling.windows(length).filter_map(|run| in_text.get(run)));
            continue;
        }
        for at in memchr::memmem::find_iter(text, &spelling) {
            let end = at + spelling.len();
            if spelling.len() >= 4 || !(is_word(at.wrapping_sub(1)) || is_word(end)) {
                hidden[at..end].fill(true);
            }
        }
    }
    for (at, run) in text.windows(length).enumerate() {
        if runs.contains(run) {
            hidden[at..at + length].fill(true);
        }
    }
}

/// A secret as it is, and as templates commonly encode it.
fn spellings(secret: &[u8]) -> [Vec<u8>; 4] {
    let mut query = Vec::new();
    for &byte in secret {
        match byte {
            b' ' => query.push(b'+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => query.push(byte),
            _ => query.extend(format!("%{byte:02X}").bytes()),
        }
    }
    let quoted = to_json(&Value::from_bytes(secret)).unwrap_or_default();
    let escaped = quoted.get(1..quoted.len().saturating_sub(1)).map_or(secret, str::as_bytes);
    [secret.to_vec(), STANDARD.encode(secret).into_bytes(), query, escaped.to_vec()]
}

#[cfg(test)]
mod tests {
    use super::Redactor;

    #[test]
    fn hides_whole_cut_and_encoded_values() {
        let mut secrets = Redactor::default();
        ["correct horse/battery", "ab", "a&b=c"]
            .iter()
            .for_each(|it| secrets.add_stored(&(*it).into()));
        for (text, expected) in [
            ("got 'correct horse/battery'", "got '[redacted]'"),
            ("cannot unmarshal `correct...`", "cannot unmarshal `[redacted]...`"),
            ("u:correct+horse%2Fbattery@db", "u:[redacted]@db"),
            ("Y29ycmVjdCBob3JzZS9iYXR0ZXJ5!", "[redacted]!"),
            (r#"{"k":"a\u0026b=c"}"#, r#"{"k":"[redacted]"}"#),
            ("ab in a table", "[redacted] in a table"),
        ] {
            assert_eq!(secrets.redact(text), expected);
        }
    }
}
