//! A SOPS file's plain text for a render without keys.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use regex::{Captures, Regex};

use super::ciphertext::PATTERN;
use super::file::{EncryptedFile, Format, with_document_start};
use crate::encoding::decode_base64;
use crate::secrets::stand_in;
use crate::yaml::Value;

/// An encrypted value with its quotes, and with its dash if it is an item of a YAML list.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r#"(?<dash>- )?["']?(?<whole>{PATTERN})["']?"#)).expect("a valid pattern")
});

/// Puts a stand-in of the same type in place of each encrypted value.
pub(super) fn plain_text(file: &EncryptedFile) -> Vec<u8> {
    if file.format == Format::Binary {
        let data = file.documents.first().and_then(|it| it.get("data")?.as_bytes());
        return stand_in::text(data.unwrap_or_default()).into();
    }
    let mut fixed = HashMap::default();
    file.documents.iter().for_each(|document| fix_object(document, &mut fixed));
    let is_tree = matches!(file.format, Format::Yaml | Format::Json);
    let body = VALUE.replace_all(&file.body, |found: &Captures<'_>| {
        let (whole, dash) = (&found["whole"], found.name("dash").map_or("", |it| it.as_str()));
        let number = stand_in::number(whole.as_bytes());
        let value = match &found["type"] {
            "comment" => return String::new(),
            // Ciphertext is as long as its plain text, so anyone can tell these two apart.
            "bool" => (length(whole) == Some("true".len())).to_string(),
            "float" if file.format == Format::Yaml => format!("{number}.5"),
            // sops calls every number of a JSON file a float.
            "int" | "float" => number.to_string(),
            "time" => format!("\"2000-01-01T00:00:00.{number}Z\""),
            _ => {
                let text =
                    fixed.get(whole).cloned().unwrap_or_else(|| stand_in::text(whole.as_bytes()));
                if is_tree { format!("\"{text}\"") } else { text }
            }
        };
        format!("{dash}{value}")
    });
    match file.format {
        Format::Json => format!("{{{body}\n}}\n").into(),
        Format::Yaml => with_document_start(body.as_bytes()),
        _ => body.into_owned().into(),
    }
}

/// Chooses the stand-ins that keep a Secret or a ConfigMap valid, by their ciphertext.
fn fix_object<'v>(object: &'v Value, fixed: &mut HashMap<&'v str, String>) {
    let text = |key| object.get(key).and_then(Value::as_str).unwrap_or_default();
    let is = |key, plain: &str| text(key) == plain || length(text(key)) == Some(plain.len());
    let has_data = ["data", "stringData", "binaryData"].iter().any(|key| object.get(key).is_some());
    let kind = ["Secret", "ConfigMap"].into_iter().find(|kind| is("kind", kind));
    let Some(kind) = kind.filter(|_| has_data && is("apiVersion", "v1")) else { return };
    fixed.extend([(text("apiVersion"), "v1".into()), (text("kind"), kind.into())]);
    let encoded = object.get(if kind == "Secret" { "data" } else { "binaryData" });
    for value in encoded.map_or(&[][..], Value::items).iter().filter_map(|it| it.value.as_str()) {
        fixed.insert(value, STANDARD.encode(stand_in::text(value.as_bytes())));
    }
}

/// Of an encrypted value's plain text.
fn length(value: &str) -> Option<usize> {
    decode_base64(VALUE.captures(value)?["data"].as_bytes()).map(|bytes| bytes.len())
}
