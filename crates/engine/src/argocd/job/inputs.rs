//! Everything that a render asked of its repository, and what follows from that.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::argocd::fleet::{Application, Source, files};
use crate::repository::path::{confine, is_within};
use crate::repository::{Entry, Repository};

/// The paths that a render looked up, whether or not they exist, listed, and read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    looked_up: BTreeSet<String>,
    listed: BTreeSet<String>,
    /// Files, and links, whose target is their content.
    read: BTreeSet<String>,
}

impl Inputs {
    /// Whether both repositories give the same answer to every question. If so, a render of one is
    /// a render of the other.
    pub fn are_alike(&self, a: &dyn Repository, b: &dyn Repository) -> bool {
        fn same<T: PartialEq>(answers: [io::Result<T>; 2]) -> bool {
            matches!(answers, [Ok(a), Ok(b)] if a == b)
        }
        let names = |side: &dyn Repository, path| side.list(path).map(BTreeSet::from_iter);
        let mut files =
            self.read.iter().filter(|path| matches!(a.entry(path), Ok(Some(Entry::File)) | Err(_)));
        // In this order, so that neither is asked for a path below what it has as a file or a link.
        self.looked_up.iter().all(|path| same([a, b].map(|side| side.entry(path))))
            && self.listed.iter().all(|path| same([a, b].map(|side| names(side, path))))
            && files.all(|path| same([a, b].map(|side| side.read(path))))
    }

    /// Gives `add` each question, and the repository's answer to it.
    pub fn answers(
        &self,
        repository: &dyn Repository,
        add: &mut dyn FnMut(&[u8]),
    ) -> io::Result<()> {
        for path in &self.looked_up {
            let entry = repository.entry(path)?;
            add(format!("{path:?} {entry:?}").as_bytes());
            if entry == Some(Entry::File) && self.read.contains(path) {
                add(&repository.read(path)?);
            }
        }
        for path in self.read.difference(&self.looked_up) {
            add(path.as_bytes());
            add(&repository.read(path)?);
        }
        for path in &self.listed {
            let names = BTreeSet::from_iter(repository.list(path)?);
            add(format!("{path:?} {names:?}").as_bytes());
        }
        Ok(())
    }

    /// The files and links that were read.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.read.iter().map(String::as_str)
    }

    /// The files that `application`'s `manifest-generate-paths` misses, and a value that covers
    /// them too. None if it misses nothing, or is not set.
    pub fn missed_by_annotation(
        &self,
        application: &Application,
        source: &Source,
    ) -> Option<(Vec<&str>, String)> {
        let mut entries: Vec<_> =
            application.generate_paths().into_iter().map(str::to_owned).collect();
        let from_root = |entry: &String| match entry.strip_prefix('/') {
            Some(absolute) => confine("", absolute).ok(),
            None => confine(&source.path, entry).ok(),
        };
        let paths: Vec<_> = entries
            .iter()
            .filter_map(from_root)
            .map(|path| (files::go_pattern(&path), path))
            .collect();
        let is_covered = |file: &&str| {
            paths.iter().any(|(pattern, path)| {
                is_within(file, path)
                    || pattern.as_ref().is_some_and(|pattern| pattern.is_match(file))
            })
        };
        let missed: Vec<_> = self.files().filter(|file| !is_covered(file)).collect();
        if entries.is_empty() || missed.is_empty() {
            return None;
        }
        let app = confine("", &source.path).ok()?;
        let mut known: BTreeSet<_> = entries.iter().cloned().collect();
        for file in &missed {
            // A directory that was listed counts whole, since a new file in it would be read too.
            let parents = file.match_indices('/').map(|(end, _)| &file[..end]);
            let directory = [""].into_iter().chain(parents).find_map(|path| self.listed.get(path));
            let entry = if is_within(file, &app) {
                ".".into()
            } else {
                format!("/{}", directory.map_or(*file, String::as_str))
            };
            if known.insert(entry.clone()) {
                entries.push(entry);
            }
        }
        Some((missed, entries.join(";")))
    }
}

/// A view of a repository that notes every question.
pub(super) struct Recorder<'a> {
    repository: &'a dyn Repository,
    inputs: RefCell<Inputs>,
}

impl<'a> Recorder<'a> {
    pub fn new(repository: &'a dyn Repository) -> Self {
        Self { repository, inputs: RefCell::default() }
    }

    pub fn take_inputs(&self) -> Inputs {
        self.inputs.take()
    }
}

impl Repository for Recorder<'_> {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        let (entry, mut inputs) = (self.repository.entry(path), self.inputs.borrow_mut());
        inputs.looked_up.insert(path.to_owned());
        if let Ok(Some(Entry::Link(_))) = entry {
            inputs.read.insert(path.to_owned());
        }
        entry
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        self.inputs.borrow_mut().listed.insert(path.to_owned());
        self.repository.list(path)
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        self.inputs.borrow_mut().read.insert(path.to_owned());
        self.repository.read(path)
    }
}
