//! What must hold of redaction on any input.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Redactor;
pub use super::sops::fuzzing::sops_files;
use crate::encoding::{hex, query_escape};

/// `lines` are a secret, and the text before and after it in a message. The message does not show
/// the secret, as it is or in any of the usual encodings.
pub fn redaction(lines: &str) {
    let mut lines = lines.splitn(3, '\n');
    let [secret, before, after] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let redactor = Redactor::default();
    redactor.add_stored(&secret.into());
    redactor.redact(after);
    // A short secret turns up by chance, also in what hides it.
    if secret.trim().len() < 8 || secret.contains(['[', ']']) || "redacted".contains(secret) {
        return;
    }
    let json = serde_json::Value::from(secret).to_string();
    for spelling in [
        secret.into(),
        STANDARD.encode(secret),
        STANDARD.encode(&json),
        hex(secret),
        query_escape(secret.as_bytes()),
        json,
    ] {
        let shown = redactor.redact(&format!("{before} {spelling} {after}"));
        assert!(!shown.contains(&spelling), "{shown}");
    }
}
