//! Where files come from: Git repositories, registries, archives and Helm charts. Everything here blocks.

pub mod allowed;
pub mod archive;
pub(crate) mod charts;
pub mod download;
pub mod git;
pub mod oci;
pub(crate) mod packages;
mod secret;
pub mod url;
pub(crate) mod version;
