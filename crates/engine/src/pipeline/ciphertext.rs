//! Keeps a SOPS-encrypted value from reaching the cluster as if it were the value.

use super::context::Context;
use super::stream::Stream;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::secrets::sops::{KEEP_ENCRYPTED, has_ciphertext, may_have_ciphertext, stays_encrypted};
use crate::yaml::Value;

/// `json` has the text of each document.
pub(super) fn refuse(stream: &Stream, json: &[String], context: &Context<'_>) -> Result<()> {
    for (document, text) in stream.documents.iter().zip(json) {
        let object = &document.value;
        if !may_have_ciphertext(text.as_bytes()) || stays_encrypted(object) {
            continue;
        }
        let Some(keys) = find(object) else { continue };
        let name = object.get("metadata").and_then(|metadata| metadata.get("name"));
        let names = [object.get("kind"), name].into_iter().flatten().filter_map(Value::as_str);
        let names: Vec<_> = names.filter(|name| !has_ciphertext(name.as_bytes())).collect();
        let subject = if names.is_empty() { "the object".into() } else { names.join(" ") };
        let origin = stream.origin(document.pos);
        let message = format!("{origin}: {subject}: {} is encrypted with SOPS", keys.join("."));
        let error = Diagnostic::new(Code::Output, message);
        let error = match context.secrets.sops.first_failure() {
            Some(failure) => error.followed_by(failure),
            None if context.workspace.decrypts_any() => error.hint(
                "the sops step must come before the step that reads the file, its `files` must \
                 include it, and the file must be whole, with its `sops` metadata",
            ),
            None => error.hint("add the step `sops` before the step that reads the file"),
        };
        let error = error.hint(format_args!(
            "if the cluster decrypts it, give it the annotation {KEEP_ENCRYPTED}: \"true\""
        ));
        return Err(context.secrets.redactor.redact_error(error));
    }
    Ok(())
}

/// The keys that lead to the first encrypted value. The metadata's own is the last resort.
fn find(value: &Value) -> Option<Vec<String>> {
    if value.as_bytes().is_some_and(has_ciphertext) {
        return Some(Vec::new());
    }
    let mut items: Vec<_> = value.items().iter().enumerate().collect();
    items.sort_by_key(|(_, item)| item.key.as_str() == Some("sops"));
    items.into_iter().find_map(|(index, item)| {
        let key = item.key.as_str().map_or_else(|| index.to_string(), str::to_owned);
        Some([vec![key], find(&item.value)?].concat())
    })
}
