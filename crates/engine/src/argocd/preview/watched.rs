//! Notes the files that git generators read.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::repository::{Entry, Repository};
use crate::sources::git::Snapshot;

pub(super) struct WatchedTree {
    pub tree: Arc<Snapshot>,
    pub read: Arc<Mutex<BTreeSet<String>>>,
}

impl Repository for WatchedTree {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        self.tree.entry(path)
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        self.tree.list(path)
    }

    fn is_submodule(&self, path: &str) -> bool {
        self.tree.is_submodule(path)
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        self.read.lock().insert(path.to_owned());
        self.tree.read(path)
    }
}
