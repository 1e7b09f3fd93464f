//! One state of one repository, as the engine reads it.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use ytt_cmp_engine::pipeline::{Entry, Repository};
use ytt_cmp_protocol::{Snapshot, worker};

/// Files up to this size are kept once read: every app compares the library that all of them share.
const MAX_KEPT_FILE: usize = 256 << 10;
const MAX_KEPT_TOTAL: usize = 64 << 20;

pub(crate) struct Tree {
    pub snapshot: Snapshot,
    /// With their total size.
    kept: Mutex<(HashMap<String, Bytes>, usize)>,
}

impl Tree {
    pub fn new(snapshot: Snapshot) -> Arc<Self> {
        Arc::new(Self { snapshot, kept: Mutex::default() })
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
        if let Some(content) = super::lock(&self.kept).0.get(path) {
            return Ok(content.clone());
        }
        let content = self.snapshot.read(path)?;
        let (files, total) = &mut *super::lock(&self.kept);
        if content.len() <= MAX_KEPT_FILE && *total < MAX_KEPT_TOTAL {
            *total += content.len();
            files.insert(path.to_owned(), content.clone());
        }
        Ok(content)
    }
}
