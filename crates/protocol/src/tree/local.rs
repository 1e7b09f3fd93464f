//! A tree for a command on the user's machine, which keeps small files and reads in the caller's thread.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::{Directory, NodeId, Tree};
use crate::{Failure, lock};

const MAX_KEPT_FILE: usize = 256 << 10;
const MAX_KEPT_TOTAL: usize = 64 << 20;

/// A diff reads each file up to three times: to find Applications, to compare it, and to render it.
pub(crate) struct LocalTree<T> {
    inner: T,
    /// With their total size.
    kept: Mutex<(HashMap<NodeId, Bytes>, usize)>,
}

impl<T: Tree> LocalTree<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, kept: Mutex::default() }
    }
}

impl<T: Tree> Tree for LocalTree<T> {
    fn id(&self) -> u64 {
        self.inner.id()
    }

    fn directory(&self, id: NodeId) -> Result<Arc<Directory>, Failure> {
        self.inner.directory(id)
    }

    fn content(&self, id: NodeId) -> Result<Bytes, Failure> {
        if let Some(content) = lock(&self.kept).0.get(&id) {
            return Ok(content.clone());
        }
        let content = self.inner.content(id)?;
        let (files, total) = &mut *lock(&self.kept);
        if content.len() <= MAX_KEPT_FILE && *total < MAX_KEPT_TOTAL {
            *total += content.len();
            files.insert(id, content.clone());
        }
        Ok(content)
    }

    /// It does, but each thread has one call, so no other is held up.
    fn does_io(&self) -> bool {
        false
    }
}
