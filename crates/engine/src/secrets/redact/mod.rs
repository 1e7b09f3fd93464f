//! Keeps secret values out of messages.

mod decode;
mod index;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::bytes::Regex;

use self::index::Index;
use crate::diagnostics::Diagnostic;
use crate::encoding::decode_base64;
use crate::yaml::Value;

/// Tools quote values cut short, escaped or line by line, so any run this long of one is hidden.
const STORED_RUN: usize = 7;
/// A Secret may hold a whole configuration file, whose ordinary words an error needs too.
const OBJECT_RUN: usize = index::MAX_RUN;
/// How many encodings within one another are looked through.
const MAX_ENCODINGS: usize = 3;

/// A URL's password, or a token in place of its user. A port before a path is neither.
static URL_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let password = r"[^\s/:@]*:([^\s/]+|\d*[^\s/\d][^\s/@]*/[^\s@]*)";
    Regex::new(&format!(r"(?-u)://(?:{password}|([^\s/:@]{{16,}}))@")).expect("a valid pattern")
});

/// The secret values that a render has seen. Its clones share them.
#[derive(Clone, Default)]
pub(crate) struct Redactor(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    from_stores: BTreeSet<Vec<u8>>,
    has_stored_values: bool,
    index: Index,
    shared: SharedSecrets,
}

/// Values from secret stores that many redactors hide. They are indexed only once.
#[derive(Clone, Default)]
pub struct SharedSecrets(Arc<Index>);

impl SharedSecrets {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let redactor = Redactor::default();
        values.into_iter().for_each(|value| redactor.add_stored(&Value::from_bytes(value)));
        let mut index = std::mem::take(&mut redactor.0.lock().index);
        index.prepare();
        Self(index.into())
    }
}

impl Redactor {
    pub fn sharing(secrets: &SharedSecrets) -> Self {
        Self(Arc::new(Known { shared: secrets.clone(), ..Known::default() }.into()))
    }

    /// Whether any text may have come from a secret store or an encrypted file.
    pub fn has_stored_values(&self) -> bool {
        self.0.lock().has_stored_values
    }

    pub fn stored_values(&self) -> Vec<Vec<u8>> {
        self.0.lock().from_stores.iter().cloned().collect()
    }

    /// Adds every string and long number in a value from a secret store.
    pub fn add_stored(&self, value: &Value) {
        let mut known = self.0.lock();
        known.has_stored_values = true;
        each_scalar(value, &mut |text| {
            if !text.trim_ascii().is_empty() && known.from_stores.insert(text.to_vec()) {
                known.index.add(text, STORED_RUN);
                url_secrets(text).for_each(|range| known.index.add(&text[range], STORED_RUN));
            }
        });
    }

    /// Adds a password, or one value of a Secret.
    pub fn add_text(&self, secret: &str) {
        self.add_written(secret.as_bytes());
    }

    /// Adds the data of an object that is, or was meant to be, a Secret.
    pub fn add_object(&self, object: &Value) {
        if object.get("kind").and_then(Value::as_str).is_none_or(|kind| kind == "Secret") {
            for data in ["data", "stringData"].into_iter().filter_map(|key| object.get(key)) {
                // YAML takes a password in braces for a map with that key.
                data.items().iter().for_each(|entry| self.add_keys(&entry.value));
                each_scalar(data, &mut |text| {
                    self.add_written(text);
                    self.add_written(&decode_base64(text).unwrap_or_default());
                });
            }
        }
        let items = object.get("items").map_or(&[][..], Value::items);
        items.iter().for_each(|item| self.add_object(&item.value));
    }

    pub fn redact_error(&self, error: Diagnostic) -> Diagnostic {
        if error.is_redacted { error } else { error.map_text(|message| self.redact(message)) }
    }

    /// Hides the values, in any encoding, and the password of any URL.
    pub fn redact(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        let mut hide = |range: Range<usize>| hidden[range].fill(true);
        url_secrets(text.as_bytes()).for_each(&mut hide);
        let mut known = self.0.lock();
        known.index.prepare();
        let indexes = [&known.index, &*known.shared.0].into_iter();
        let indexes: Vec<_> = indexes.filter(|index| !index.is_empty()).collect();
        if !indexes.is_empty() {
            find(text.as_bytes(), &indexes, MAX_ENCODINGS, &mut hide);
        }
        if !hidden.contains(&true) {
            return text.to_owned();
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

    fn add_keys(&self, value: &Value) {
        for item in value.items() {
            each_scalar(&item.key, &mut |text| self.add_written(text));
            self.add_keys(&item.value);
        }
    }

    /// A value from the repository that is shorter would hide ordinary words.
    fn add_written(&self, secret: &[u8]) {
        if secret.trim_ascii().len() >= 4 {
            self.0.lock().index.add(secret, OBJECT_RUN);
        }
    }
}

/// Decodes the text rather than encoding the secrets, which may start anywhere in what was encoded.
fn find(text: &[u8], indexes: &[&Index], encodings: usize, hide: &mut dyn FnMut(Range<usize>)) {
    indexes.iter().for_each(|index| index.find(text, encodings == MAX_ENCODINGS, hide));
    if let Some(encodings) = encodings.checked_sub(1) {
        decode::each_reading(text, encodings, &mut |decoded, source_of| {
            find(decoded, indexes, encodings, &mut |range| hide(source_of(range)));
        });
    }
}

/// Leaves out short numbers, which would hide line numbers.
fn each_scalar(value: &Value, visit: &mut dyn FnMut(&[u8])) {
    match value {
        Value::Int(number) if number.unsigned_abs() >= 1000 => visit(number.to_string().as_bytes()),
        Value::Uint(number) => visit(number.to_string().as_bytes()),
        Value::Float(number) if number.to_string().len() > 3 => {
            visit(number.to_string().as_bytes());
        }
        _ => value.as_bytes().into_iter().for_each(&mut *visit),
    }
    value.items().iter().for_each(|item| each_scalar(&item.value, visit));
}

fn url_secrets(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let urls = text.contains(&b'@').then(|| URL_SECRET.captures_iter(text)).into_iter().flatten();
    urls.filter_map(|url| Some(url.get(1).or(url.get(2))?.range()))
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

    use super::Redactor;

    fn knowing(secrets: &[&str]) -> Redactor {
        let redactor = Redactor::default();
        secrets.iter().for_each(|it| redactor.add_stored(&(*it).into()));
        redactor
    }

    #[test]
    fn hides_whole_cut_and_encoded_values() {
        let secrets = knowing(&["correct horse/battery", "ab", "a&b=c", "db://u:pw123@host"]);
        for (text, expected) in [
            ("got 'correct horse/battery'", "got '[redacted]'"),
            ("cannot unmarshal `correct...`", "cannot unmarshal `[redacted]...`"),
            ("cannot unmarshal `Y29ycmV...`", "cannot unmarshal `[redacted]...`"),
            ("u:correct+horse%2Fbattery@db", "u:[redacted]@db"),
            ("Y29ycmVjdCBob3JzZS9iYXR0ZXJ5!", "[redacted]!"),
            (r#"{"k":"a\u0026b=c"}"#, r#"{"k":"[redacted]"}"#),
            ("<p>a&amp;b=c</p>", "<p>[redacted]</p>"),
            ("bytes [97 38 98 61 99]", "bytes [[redacted]]"),
            ("ab in a table, or YWI=", "[redacted] in a table, or [redacted]"),
            ("the password pw123", "the password [redacted]"),
        ] {
            assert_eq!(secrets.redact(text), expected);
        }
    }

    #[test]
    fn hides_a_value_with_any_escapes_of_one_kind() {
        for (secret, escaped) in [
            ("a\0b\x07c\x08d\x1be\x0cf\x0bg", r"a\0b\ac\bd\ee\ff\vg"),
            ("ab''c\td", r"ab''c\td"),
            (r"ab'c\td", r"ab''c\td"),
            ("ab+c d+e", "ab+c%20d+e"),
        ] {
            assert_eq!(knowing(&[secret]).redact(&format!("<{escaped}>")), "<[redacted]>");
        }
    }

    #[test]
    fn hides_a_value_at_any_offset_of_an_encoding() {
        let encodings: [fn(&str) -> String; 6] = [
            |text| STANDARD.encode(text),
            |text| URL_SAFE_NO_PAD.encode(text),
            |text| STANDARD.encode(STANDARD.encode(text)),
            |text| STANDARD.encode(serde_json::to_string(text).unwrap()),
            |text| hex::encode(text),
            |text| hex::encode_upper(text),
        ];
        for (secret, other) in
            [("plum?>~\"tree~~~?gate", "WORDS{}|\"ELSE|||^HERE"), ("p?~>", "W^|{")]
        {
            let (redactor, other) = (knowing(&[secret]), &other[..secret.len()]);
            for (encode, offset) in encodings.iter().flat_map(|it| (0..9).map(move |n| (it, n))) {
                let within = |value: &str| {
                    format!("x{}", encode(&format!("{}{value}!!!", "-".repeat(offset))))
                };
                // Whatever is left is also there for another value, so it tells nothing.
                let redacted = redactor.redact(&within(secret));
                let (before, after) = redacted.split_once("[redacted]").expect(&redacted);
                assert!(within(other).starts_with(before), "{redacted}");
                assert!(within(other).ends_with(after), "{redacted}");
            }
        }
    }

    #[test]
    fn hides_a_value_in_three_encodings_within_a_long_text() {
        let secret = "plum&tree gate<9>, and a few more words";
        let escaped = |text: &str| text.bytes().map(|byte| format!("\\u{byte:04x}")).collect();
        let encodings: [fn(&str) -> String; 5] = [
            escaped,
            |text| text.bytes().map(|byte| format!("&#{byte};")).collect(),
            |text| STANDARD.encode(text),
            // One escape, far from the value's ends.
            |text| {
                let (before, after) = text.split_at(text.len() / 2);
                format!("{before}%{:02x}{}", after.as_bytes()[0], &after[1..])
            },
            |text| hex::encode(text),
        ];
        let (redactor, filler) = (Redactor::default(), "~".repeat(2000));
        redactor.add_text(secret);
        for choice in 0..encodings.len().pow(3) {
            let encode =
                |text: String, place: usize| encodings[choice / place % encodings.len()](&text);
            let encoded = [1, 5, 25].into_iter().fold(secret.to_owned(), encode);
            let redacted = redactor.redact(&format!("{filler}{encoded}{filler}"));
            let shown = redacted.trim_matches('~').replace("[redacted]", "");
            // Only padding may be left.
            assert!(shown.len() <= encoded.len() / 10, "{choice}: {shown}");
        }
    }

    #[test]
    fn hides_the_password_of_any_url() {
        for (text, expected) in [
            ("postgres://web:plum@db:port/a", "postgres://web:[redacted]@db:port/a"),
            ("redis://:p@ss@cache", "redis://:[redacted]@cache"),
            ("https://ci:ab/cd@example.com", "https://ci:[redacted]@example.com"),
            ("https://0123456789abcdef@example.com", "https://[redacted]@example.com"),
            ("ssh://git@example.com", "ssh://git@example.com"),
            ("oci://example.com:5000/web@sha256:1", "oci://example.com:5000/web@sha256:1"),
        ] {
            assert_eq!(Redactor::default().redact(text), expected);
        }
    }
}
