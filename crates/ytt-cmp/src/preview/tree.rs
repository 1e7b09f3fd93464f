//! One state of one repository, as the engine reads it.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use ytt_cmp_engine::pipeline::{Entry, Repository};
use ytt_cmp_protocol::{Snapshot, worker};

pub(crate) struct Tree {
    pub snapshot: Snapshot,
}

impl Tree {
    pub fn new(snapshot: Snapshot) -> Arc<Self> {
        Arc::new(Self { snapshot })
    }
}

impl Repository for Tree {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        Ok(self.snapshot.entry(path)?.map(|entry| match entry {
            worker::Entry::File => Entry::File,
            worker::Entry::Directory => Entry::Directory,
            worker::Entry::Link(target) => Entry::Link(target),
        }))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        self.snapshot.list(path)
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        self.snapshot.read(path)
    }
}
