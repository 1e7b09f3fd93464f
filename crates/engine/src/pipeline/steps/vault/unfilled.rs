//! Text that was probably meant as a placeholder, and that argocd-vault-plugin leaves in silence.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::encoded::has_encoded_path;

/// A `<KEY>` that stands as a value: alone, or after what assigns or quotes one.
static BARE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?-u)(?:^|[=:"'] ?)<([[:alpha:]][\w.-]{2,}) *(?:\|[^<>\n]*)?>"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// Why what looks like a placeholder in `text`, which had none to fill, stays as it is.
pub(super) fn reason(text: &[u8], is_key: bool, is_in_secret: bool) -> Option<String> {
    if memmem::find(text, b"<path:").is_some() {
        return Some(match is_key {
            true => "a placeholder in a key is not filled".into(),
            false => "a `<path:` is not filled, since it is not <path:PATH#KEY>".into(),
        });
    }
    if has_encoded_path(text) {
        return Some(
            "a placeholder was encoded, and is not filled; name the values file in `files`, \
             to fill it before it is encoded"
                .into(),
        );
    }
    if is_key || is_binary(text) || memmem::find(text, b"</").is_some() {
        return None;
    }
    let found = BARE.captures(text).filter(|it| is_in_secret || it[0].len() == text.len())?;
    let key = String::from_utf8_lossy(&found[1]);
    Some(format!(
        "<{key}> is not filled, since the object has no avp.kubernetes.io/path annotation"
    ))
}

/// A keystore has `<` and `>` by chance. Text in another encoding than UTF-8 is still text.
pub(super) fn is_binary(text: &[u8]) -> bool {
    text.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
        && str::from_utf8(text).is_err()
}
