//! A worker's view of a repository. It asks the server for what it lacks, and keeps it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::num::NonZero;
use std::rc::Rc;

use bytes::Bytes;
use lru::LruCache;
use ytt_cmp_engine::repository::path::split;
use ytt_cmp_engine::repository::tree::{NodeId, ROOT};
use ytt_cmp_engine::repository::{Entry, Repository};

use super::wire::{Channel, Child, ListRequest, Listing, ReadRequest, WorkerMessage};

const MAX_TREES: NonZero<usize> = NonZero::new(16).unwrap();
/// A directory's files are usually read together, and a round trip costs as much as copying this.
const READ_AHEAD_BYTES: u64 = 128 << 10;
/// A directory entry's memory overhead, without its name.
const CHILD_BYTES: usize = 128;

/// The files of a job's repository.
pub(super) struct Files<'a> {
    channel: &'a Channel,
    cached: Rc<CachedTree>,
    /// A directory that came with the job.
    pub sent_ahead: RefCell<Option<Listing>>,
}

/// What has been fetched of one tree.
#[derive(Default)]
struct CachedTree {
    tree: u64,
    directories: RefCell<HashMap<String, Rc<Directory>>>,
    contents: RefCell<HashMap<NodeId, Bytes>>,
    size: Cell<usize>,
}

type Directory = BTreeMap<String, Child>;

/// The trees that were used last.
pub(super) struct Cache {
    trees: LruCache<u64, Rc<CachedTree>>,
    capacity: usize,
}

impl Repository for Files<'_> {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        if path.is_empty() {
            return Ok(Some(Entry::Directory));
        }
        let (parent, name) = split(path);
        let Some(directory) = self.directory(parent)? else { return Ok(None) };
        Ok(directory.get(name).map(|child| match (&child.target, child.is_file) {
            (Some(target), _) => Entry::Link(target.clone()),
            (None, true) => Entry::File,
            (None, false) => Entry::Directory,
        }))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        Ok(self.directory(path)?.ok_or(io::ErrorKind::NotFound)?.keys().cloned().collect())
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        let (parent, name) = split(path);
        let directory = self.directory(parent)?.ok_or(io::ErrorKind::NotFound)?;
        let file =
            directory.get(name).filter(|child| child.is_file).ok_or(io::ErrorKind::NotFound)?;
        let mut contents = self.cached.contents.borrow_mut();
        if !contents.contains_key(&file.id) {
            let mut room = READ_AHEAD_BYTES;
            let later = directory.range(name.to_owned()..).skip(1).take(64).map(|(_, child)| child);
            let ahead = later.filter(|child| !contents.contains_key(&child.id)).filter(|child| {
                child
                    .size
                    .and_then(|size| room.checked_sub(size))
                    .inspect(|left| room = *left)
                    .is_some()
            });
            let wanted: Vec<_> = [file].into_iter().chain(ahead).collect();
            self.channel.send(WorkerMessage::Read(ReadRequest {
                tree: self.cached.tree,
                files: wanted.iter().map(|file| file.id).collect(),
            }))?;
            for file in wanted {
                let Some(content) = self.channel.receive_blob()? else { continue };
                self.cached.size.update(|size| size + content.len());
                contents.insert(file.id, content);
            }
        }
        contents.get(&file.id).cloned().ok_or_else(unreadable)
    }
}

impl Files<'_> {
    fn directory(&self, path: &str) -> io::Result<Option<Rc<Directory>>> {
        if let Some(directory) = self.cached.directories.borrow().get(path) {
            return Ok(Some(Rc::clone(directory)));
        }
        let id = if path.is_empty() {
            ROOT
        } else {
            let (parent, name) = split(path);
            match self.directory(parent)?.as_ref().and_then(|parent| parent.get(name)) {
                Some(Child { id, is_file: false, target: None, .. }) => *id,
                _ => return Ok(None),
            }
        };
        let mut directory = Directory::new();
        for mut child in self.listing(id)?.children {
            if let Some(content) = child.content.take() {
                self.cached.size.update(|size| size + content.len());
                self.cached.contents.borrow_mut().insert(child.id, content);
            }
            self.cached.size.update(|size| size + CHILD_BYTES + child.name.len());
            // Names that are not UTF-8 arrive with their odd bytes replaced.
            if directory.insert(std::mem::take(&mut child.name), child).is_some() {
                return Err(io::Error::other("two names differ only in bytes that are not UTF-8"));
            }
        }
        let directory = Rc::new(directory);
        self.cached.directories.borrow_mut().insert(path.to_owned(), Rc::clone(&directory));
        Ok(Some(directory))
    }

    fn listing(&self, id: NodeId) -> io::Result<Listing> {
        if let Some(listing) = self.sent_ahead.borrow_mut().take_if(|sent| sent.directory == id) {
            return Ok(listing);
        }
        self.channel
            .send(WorkerMessage::List(ListRequest { tree: self.cached.tree, directory: id }))?;
        let listing: Listing = self.channel.receive()?.ok_or(io::ErrorKind::UnexpectedEof)?;
        if listing.is_unreadable { Err(unreadable()) } else { Ok(listing) }
    }
}

/// The server records the cause, and fails the job with it.
fn unreadable() -> io::Error {
    io::Error::other("the sidecar cannot read it")
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self { trees: LruCache::new(MAX_TREES), capacity }
    }

    pub fn open<'a>(&mut self, tree: u64, channel: &'a Channel) -> Files<'a> {
        let empty = || Rc::new(CachedTree { tree, ..CachedTree::default() });
        let cached = Rc::clone(self.trees.get_or_insert(tree, empty));
        Files { channel, cached, sent_ahead: RefCell::default() }
    }

    pub fn shrink(&mut self) {
        while self.trees.iter().map(|(_, cached)| cached.size.get()).sum::<usize>() > self.capacity
        {
            self.trees.pop_lru();
        }
    }
}
