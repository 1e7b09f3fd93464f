//! Tells encrypted values in a result, and the objects that are meant to have them.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::bytes::Regex;

use super::file::MARKER;
use crate::encoding::decode_base64;
use crate::secrets::is_true;
use crate::yaml::Value;

/// The annotation of an object that something in the cluster decrypts.
pub(crate) const KEEP_ENCRYPTED: &str = "ytt-cmp/keep-encrypted";

pub(super) const PATTERN: &str = r"ENC\[AES256_GCM,data:(?<data>[[:alnum:]+/=]*),iv:[[:alnum:]+/=]+,tag:[[:alnum:]+/=]+,type:(?<type>[a-z]+)\]";

/// A quick look at a whole manifest: whether it has the marker, as it is or in base64 at any offset.
pub(crate) fn may_have_ciphertext(text: &[u8]) -> bool {
    static SPELLINGS: LazyLock<[Finder<'static>; 4]> = LazyLock::new(|| {
        [MARKER, "RU5DW0FFUzI1Nl9HQ00s", "VOQ1tBRVMyNTZfR0NNL", "FTkNbQUVTMjU2X0dDTS"]
            .map(Finder::new)
    });
    SPELLINGS.iter().any(|spelling| spelling.find(text).is_some())
}

/// Whether a string holds an encrypted value, also within base64.
pub(crate) fn has_ciphertext(text: &[u8]) -> bool {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(PATTERN).expect("a valid pattern"));
    let is_encoded = |word: &[u8]| decode_base64(word).is_some_and(|it| has_ciphertext(&it));
    let is_apart = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+/=".contains(byte);
    may_have_ciphertext(text)
        && (VALUE.is_match(text) || is_encoded(text) || text.split(is_apart).any(is_encoded))
}

/// Whether an object is meant to reach the cluster encrypted, as a `SopsSecret` is.
pub(crate) fn stays_encrypted(object: &Value) -> bool {
    let text = |key| object.get(key).and_then(Value::as_str).filter(|it| !it.starts_with(MARKER));
    let says_so =
        |name: &str| ["sops", "encrypted"].iter().any(|it| name.to_lowercase().contains(it));
    let annotation = || object.get("metadata")?.get("annotations")?.get(KEEP_ENCRYPTED)?.as_str();
    let names = text("apiVersion").zip(text("kind"));
    names
        .is_some_and(|(version, kind)| version.contains('/') && (says_so(version) || says_so(kind)))
        || annotation().is_some_and(is_true)
}
