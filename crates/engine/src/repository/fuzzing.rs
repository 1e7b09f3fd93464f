//! A repository in memory, for the fuzz targets.

use std::collections::BTreeMap;
use std::io;

use bytes::Bytes;

use super::path::{join, split};
use super::{Entry, Repository};

#[derive(Default)]
pub(crate) struct InMemory(BTreeMap<String, (Entry, Bytes)>);

impl InMemory {
    /// `name` is a file's path, or `link -> target`. One that Git could not hold is left out.
    pub fn add(&mut self, name: &str, content: &str) {
        let (path, entry) = match name.split_once(" -> ") {
            Some((path, target)) => (path, Entry::Link(target.into())),
            None => (name, Entry::File),
        };
        if path.contains('\0') || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return;
        }
        let mut parent = String::new();
        for part in split(path).0.split_terminator('/') {
            parent = join(&parent, part);
            self.0.insert(parent.clone(), (Entry::Directory, Bytes::new()));
        }
        if self.0.get(path).is_none_or(|(old, _)| *old != Entry::Directory) {
            self.0.insert(path.into(), (entry, content.to_owned().into()));
        }
    }
}

impl Repository for InMemory {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        assert!(!path.split('/').any(|part| part == ".."), "{path} was not resolved");
        Ok(self.0.get(path).map(|it| it.0.clone()).or(path.is_empty().then_some(Entry::Directory)))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let children = self.0.keys().map(|it| split(it)).filter(|(parent, _)| *parent == path);
        Ok(children.map(|(_, name)| name.to_owned()).collect())
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        Ok(self.0.get(path).ok_or(io::ErrorKind::NotFound)?.1.clone())
    }
}
