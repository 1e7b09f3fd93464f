//! A tree for a command on the user's machine, which keeps small files and reads in the caller's thread.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Directory, NodeId, Tree};
use crate::diagnostics::{Code, Diagnostic, Result};

const MAX_KEPT_FILE: usize = 256 << 10;
const MAX_KEPT_TOTAL: usize = 64 << 20;

/// A diff reads each file up to three times: to find Applications, to compare it, and to render it.
pub struct LocalTree {
    inner: Box<dyn Tree>,
    /// With their total size.
    kept: Mutex<(HashMap<NodeId, Bytes>, usize)>,
    /// The first failure of Git or the disk.
    fault: OnceLock<Diagnostic>,
}

/// Whether Git or the disk failed. Any other error follows from what the repository holds.
pub fn is_fault(failure: &Diagnostic) -> bool {
    matches!(failure.code, Code::Git | Code::Path)
}

impl LocalTree {
    pub fn new(inner: impl Tree + 'static) -> Self {
        Self { inner: Box::new(inner), kept: Mutex::default(), fault: OnceLock::new() }
    }

    pub fn fault(&self) -> Option<&Diagnostic> {
        self.fault.get()
    }

    fn record(&self, failure: &Diagnostic) {
        if is_fault(failure) {
            self.fault.get_or_init(|| failure.clone());
        }
    }
}

impl Tree for LocalTree {
    fn id(&self) -> u64 {
        self.inner.id()
    }

    fn directory(&self, id: NodeId) -> Result<Arc<Directory>> {
        self.inner.directory(id).inspect_err(|failure| self.record(failure))
    }

    fn content(&self, id: NodeId) -> Result<Bytes> {
        if let Some(content) = self.kept_content(id) {
            return Ok(content);
        }
        let content = self.inner.content(id).inspect_err(|failure| self.record(failure))?;
        let (files, total) = &mut *self.kept.lock();
        if content.len() <= MAX_KEPT_FILE && *total < MAX_KEPT_TOTAL {
            *total += content.len();
            files.insert(id, content.clone());
        }
        Ok(content)
    }

    fn kept_content(&self, id: NodeId) -> Option<Bytes> {
        self.kept.lock().0.get(&id).cloned()
    }

    fn is_submodule(&self, id: NodeId) -> bool {
        self.inner.is_submodule(id)
    }

    /// False, although it reads the disk: each thread has one call, so blocking delays no other.
    fn does_io(&self) -> bool {
        false
    }
}
