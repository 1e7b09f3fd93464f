//! What takes a secret's place in a render without secrets. Each depends only on public text.

use sha2::{Digest, Sha256};

use crate::encoding::hex;

const PREFIX: &str = "standin";
const DIGITS: usize = 13;

/// Valid as base64, and as a name in Kubernetes.
pub(crate) fn text(origin: &[u8]) -> String {
    format!("{PREFIX}{}", &hex(Sha256::digest(origin))[..DIGITS])
}

pub(crate) fn is_text(text: &[u8]) -> bool {
    text.len() == PREFIX.len() + DIGITS && text.starts_with(PREFIX.as_bytes())
}

/// Valid as a port.
pub(super) fn number(origin: &[u8]) -> u16 {
    let hash = Sha256::digest(origin);
    1024 + u16::from_be_bytes([hash[0], hash[1]]) % (u16::MAX - 1024)
}
