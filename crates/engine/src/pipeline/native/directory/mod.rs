//! A directory source.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{BuildEnvironment, OtherTrees};
use crate::diagnostics::{Result, refuse};
use crate::pipeline::context::Context;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DirectorySource;

impl DirectorySource {
    pub fn new(_: &Json, _: &BuildEnvironment<'_>) -> Result<Self> {
        Ok(Self)
    }

    pub(super) fn render(&self, _: &mut Context<'_>, _: &OtherTrees<'_>) -> Result<Vec<String>> {
        refuse!(NotAtHand, "Argo CD renders it itself, as a directory source")
    }
}
