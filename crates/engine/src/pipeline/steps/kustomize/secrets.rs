//! Finds the Secrets' values in Kustomize's input, since its errors quote whole objects and patches.

use bytes::Bytes;

use crate::pipeline::config::Config;
use crate::pipeline::stream::Stream;
use crate::secrets::Redactor;
use crate::yaml::Value;

/// The keys whose values say what a patch is for, which an error needs.
const ADDRESS_KEYS: [&str; 7] = ["apiVersion", "kind", "name", "namespace", "op", "path", "from"];

pub(super) fn add_file(name: &str, content: Bytes, config: &Config, redactor: &Redactor) {
    let text = String::from_utf8_lossy(&content).into_owned();
    match Stream::parse_resolved(name, content, config) {
        Ok(stream) if stream.check_size(config).is_ok() => {
            for object in stream.values() {
                redactor.add_object(object);
                add_patches(object, redactor);
            }
        }
        _ if mentions_secret(&text) => add_lines(&text, redactor),
        _ => {}
    }
}

/// Adds the inline patches of a kustomization or a plugin that may be a Secret's.
fn add_patches(value: &Value, redactor: &Redactor) {
    let target = value.get("target").and_then(|target| target.get("kind"));
    let targets_secret = target.and_then(Value::as_str).is_some_and(mentions_secret);
    for item in value.items() {
        match item.value.as_str() {
            Some(text) if text.contains(':') && (targets_secret || mentions_secret(text)) => {
                add_lines(text, redactor);
            }
            _ => add_patches(&item.value, redactor),
        }
    }
}

fn mentions_secret(text: &str) -> bool {
    ["Secret", "stringData", "/data"].iter().any(|word| text.contains(word))
}

/// Adds the values in text that may not be valid: whatever follows a `:` or `=`, or has neither.
pub(super) fn add_lines(text: &str, redactor: &Redactor) {
    let trim = |part: &'_ str| part.trim_matches([' ', '\t', '"', '\'', '-']).to_owned();
    for part in text.split(['\n', '\r', ',', '{', '}', '[', ']']) {
        let (key, value) = part.split_once([':', '=']).unwrap_or(("", part));
        if !ADDRESS_KEYS.contains(&trim(key).as_str()) {
            redactor.add_text(&trim(value));
        }
    }
}
