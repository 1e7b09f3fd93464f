//! Keeps secret values out of messages.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;

use crate::ytt::yaml::Value;

/// Tools quote values cut short, escaped or line by line, so any run this long of one is hidden.
const RUN: usize = 7;

/// The secret values that a render has seen.
#[derive(Default)]
pub(super) struct Secrets(BTreeSet<Vec<u8>>);

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, secret: &[u8]) {
        let secret = secret.trim_ascii();
        if !secret.is_empty() {
            self.0.insert(secret.to_vec());
        }
    }

    /// Adds every string and long number in a tree. Short numbers would hide line numbers.
    pub fn add_tree(&mut self, value: &Value) {
        match value {
            Value::Int(number) if number.unsigned_abs() >= 1000 => {
                self.add(number.to_string().as_bytes())
            }
            Value::Uint(number) => self.add(number.to_string().as_bytes()),
            _ => self.add(value.as_bytes().unwrap_or_default()),
        }
        value.items().iter().for_each(|item| self.add_tree(&item.value));
    }

    /// Adds the data of an object that is, or was meant to be, a Secret.
    pub fn add_object(&mut self, object: &Value) {
        if object.get("kind").and_then(Value::as_str).is_none_or(|kind| kind == "Secret") {
            let data = ["data", "stringData"].into_iter().filter_map(|key| object.get(key));
            data.for_each(|data| self.add_tree(data));
        }
        let items = object.get("items").map_or(&[][..], Value::items);
        items.iter().for_each(|item| self.add_object(&item.value));
    }

    pub fn redact(&self, text: &str) -> String {
        if self.is_empty() {
            return text.to_owned();
        }
        let bytes = text.as_bytes();
        let in_text: HashSet<&[u8]> = bytes.windows(RUN).collect();
        let mut runs: HashSet<&[u8]> = HashSet::default();
        let mut hidden = vec![false; bytes.len()];
        for spelling in self.0.iter().flat_map(|secret| spellings(secret)) {
            runs.extend(spelling.windows(RUN).filter_map(|run| in_text.get(run)));
            if spelling.len() < RUN {
                let is_word = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
                for at in memchr::memmem::find_iter(bytes, &spelling) {
                    let end = at + spelling.len();
                    if spelling.len() >= 4 || !(is_word(at.wrapping_sub(1)) || is_word(end)) {
                        hidden[at..end].fill(true);
                    }
                }
            }
        }
        for (at, run) in bytes.windows(RUN).enumerate() {
            if runs.contains(run) {
                hidden[at..at + RUN].fill(true);
            }
        }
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
    let quoted = super::stream::to_json(&Value::from_bytes(secret)).unwrap_or_default();
    let escaped = quoted.get(1..quoted.len().saturating_sub(1)).map_or(secret, str::as_bytes);
    [secret.to_vec(), STANDARD.encode(secret).into_bytes(), query, escaped.to_vec()]
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    #[test]
    fn hides_whole_cut_and_encoded_values() {
        let mut secrets = Secrets::default();
        ["correct horse/battery", "ab", "a&b=c"].iter().for_each(|it| secrets.add(it.as_bytes()));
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
