//! Kubernetes' rules for names and labels.

/// Argo CD's `normalize`, which makes any text a valid name.
pub(super) fn normalize(text: &str) -> String {
    let is_invalid = |char: char| !char.is_ascii_alphanumeric() && char != '.';
    let lower: String = text.chars().filter_map(|char| char.to_lowercase().next()).collect();
    let name = lower.replace(is_invalid, "-");
    name[..name.len().min(253)].trim_matches(['-', '.']).to_owned()
}

/// Whether `text` can name an object: a lower-case DNS name.
pub(super) fn is_object_name(text: &str) -> bool {
    let is_part = |part| is_word(part, "-") && !part.contains(char::is_uppercase);
    text.len() <= 253 && text.split('.').all(is_part)
}

/// Whether `text` can be the key of a label or an annotation.
pub(super) fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("any", text));
    is_object_name(prefix) && !name.is_empty() && is_label_value(name)
}

pub(super) fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= 63 && is_word(text, "-_.")
}

/// Letters and digits, with the characters of `inner` allowed between them.
fn is_word(text: &str, inner: &str) -> bool {
    let is_alphanumeric = |char: char| char.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|char| is_alphanumeric(char) || inner.contains(char))
}
