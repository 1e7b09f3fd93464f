//! An uploaded repository in memory: a tree in which no name or link leads outside.

mod read;
mod store;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use bytes::Bytes;
use ytt_cmp_engine::diagnostics::Result;
use ytt_cmp_engine::repository::tree::{Directory, NodeId, Tree, unknown_node};

use crate::runtime::memory::Kept;

pub(crate) use read::{Contents, read};
pub(crate) use store::Store;

pub(crate) struct Archive {
    id: u64,
    /// Directories and files are numbered separately.
    directories: Vec<Arc<Directory>>,
    files: Vec<Bytes>,
    /// About how much memory this holds.
    size: usize,
    memory: Option<Kept>,
}

impl Tree for Archive {
    fn id(&self) -> u64 {
        self.id
    }

    fn directory(&self, id: NodeId) -> Result<Arc<Directory>> {
        self.directories.get(id as usize).cloned().ok_or_else(unknown_node)
    }

    fn content(&self, id: NodeId) -> Result<Bytes> {
        self.files.get(id as usize).cloned().ok_or_else(unknown_node)
    }

    fn does_io(&self) -> bool {
        false
    }
}
