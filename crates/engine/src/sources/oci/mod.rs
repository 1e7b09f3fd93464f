//! Pulls the files of OCI artifacts, images and imgpkg bundles. Each manifest and blob is checked
//! against its digest before it is read.

mod argocd_source;
mod bundle;
mod images_lock;
mod layers;
mod login;
mod manifest;
mod reference;
mod registry;

use sha2::{Digest, Sha256};

pub(crate) use self::images_lock::ImagesLock;
pub use self::login::RegistryLogin;
pub use self::reference::ImageReference;
pub use self::registry::Registry;
use crate::diagnostics::{Code, Diagnostic};
use crate::encoding::hex;

fn digest_of(content: &[u8]) -> String {
    format!("sha256:{}", hex(Sha256::digest(content)))
}

/// The registry has what was asked for, but it cannot be used.
fn unusable(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(Code::Tool, why)
}
