//! Which parts of a decrypted file are secret.

use foldhash::HashSet;

use super::file::{EncryptedFile, Format, documents_of};
use crate::encoding::decode_base64;
use crate::secrets::Redactor;
use crate::yaml::Value;

/// Adds each value of `plain` that the encrypted file does not show.
pub(super) fn add_secrets(file: &EncryptedFile, plain: &[u8], redactor: &Redactor) {
    // Even a file of nothing but short numbers is not to be quoted.
    redactor.add_stored(&Value::Null);
    let has_lines = !matches!(file.format, Format::Yaml | Format::Json);
    let documents =
        documents_of(plain).filter(|_| !matches!(file.format, Format::Dotenv | Format::Ini));
    if let Some(documents) = &documents {
        let mut public = HashSet::default();
        let items =
            file.documents.iter().flat_map(Value::items).filter(|it| it.key != "sops".into());
        items
            .for_each(|item| each_leaf(&item.value, &mut |leaf| _ = public.insert(identity(leaf))));
        for document in documents {
            add_document(document, &public, redactor);
        }
    }
    if file.format == Format::Binary || documents.is_none() && !has_lines {
        redactor.add_stored(&Value::from_bytes(plain));
    }
    if has_lines {
        let shown: HashSet<&str> = file.body.lines().collect();
        for line in String::from_utf8_lossy(plain).lines().filter(|line| !shown.contains(line)) {
            let value = line.split_once('=').map_or("", |(_, value)| value.trim());
            let unquoted = value.trim_matches(['"', '\'']).replace(r"\n", "\n");
            // Unless it stands for a whole value, a short piece of a binary file is there by chance.
            if file.format != Format::Binary || unquoted.len() >= 4 {
                redactor.add_stored(&unquoted.into());
            }
        }
    }
}

fn add_document(document: &Value, public: &HashSet<String>, redactor: &Redactor) {
    let mut add = |leaf: &Value| {
        if !public.contains(&identity(leaf)) {
            redactor.add_stored(leaf);
        }
    };
    let kind = document.get("apiVersion").and(document.get("kind")).and_then(Value::as_str);
    if kind.is_none() {
        return each_leaf(document, &mut add);
    }
    // What names an object is no secret even if it was encrypted, and errors and diffs need it.
    for item in document.items() {
        match item.key.as_str() {
            Some("apiVersion" | "kind" | "type") => {}
            Some("metadata") => {
                let others = item
                    .value
                    .items()
                    .iter()
                    .filter(|it| !matches!(it.key.as_str(), Some("name" | "namespace")));
                others.for_each(|it| each_leaf(&it.value, &mut add));
            }
            Some("data") if kind == Some("Secret") => each_leaf(&item.value, &mut |leaf| {
                add(leaf);
                let decoded = leaf.as_bytes().and_then(decode_base64);
                decoded.iter().for_each(|bytes| add(&Value::from_bytes(bytes)));
            }),
            _ => each_leaf(&item.value, &mut add),
        }
    }
}

fn identity(leaf: &Value) -> String {
    format!("{leaf:?}")
}

fn each_leaf(value: &Value, visit: &mut dyn FnMut(&Value)) {
    match value.is_collection() {
        true => value.items().iter().for_each(|item| each_leaf(&item.value, visit)),
        false => visit(value),
    }
}
