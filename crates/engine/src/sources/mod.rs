//! Where files come from: Git repositories and Helm charts. Everything here blocks.

pub(crate) mod charts;
pub mod download;
pub mod git;
mod secret;
pub mod url;
pub(crate) mod version;
