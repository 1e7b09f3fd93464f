//! A tree that lists each directory when it is first asked for, and reads files on demand.

use std::ffi::OsString;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::{
    Directory, MAX_DEPTH, MakeRoom, Node, NodeId, Tree, new_id, too_many_entries, unknown_node,
};
use crate::diagnostics::{Diagnostic, Result};
use crate::repository::tree::TreeLimits;

/// Where one file or directory is stored.
pub trait Storage: Sized + Send + Sync {
    fn list(&self) -> Result<Vec<(OsString, Listed<Self>)>>;

    /// Refuses a file of more than `limits.bytes`.
    fn read(&self, limits: &TreeLimits, make_room: MakeRoom<'_>) -> Result<Bytes>;

    fn is_submodule(&self) -> bool {
        false
    }
}

/// An entry of [`Storage::list`].
pub enum Listed<S> {
    Directory(S),
    File { source: S, is_executable: bool },
    Link(OsString),
}

impl<S> Listed<S> {
    pub fn map<T>(self, convert: impl FnOnce(S) -> T) -> Listed<T> {
        match self {
            Self::Directory(source) => Listed::Directory(convert(source)),
            Self::File { source, is_executable } => {
                Listed::File { source: convert(source), is_executable }
            }
            Self::Link(target) => Listed::Link(target),
        }
    }
}

pub struct LazyTree<S> {
    id: u64,
    /// Indexed by [`NodeId`].
    slots: Mutex<Vec<Slot<S>>>,
    limits: TreeLimits,
}

struct Slot<S> {
    source: Arc<S>,
    parent: Option<NodeId>,
    depth: usize,
    listing: Option<Arc<Directory>>,
}

impl<S: Storage> LazyTree<S> {
    pub fn new(root: S, limits: TreeLimits) -> Self {
        let root = Slot { source: Arc::new(root), parent: None, depth: 0, listing: None };
        Self { id: new_id(), slots: Mutex::new(vec![root]), limits }
    }

    fn add_listing(
        &self,
        id: NodeId,
        entries: Vec<(OsString, Listed<S>)>,
    ) -> Result<Arc<Directory>> {
        let mut slots = self.slots.lock();
        let Slot { parent, depth, ref listing, .. } = slots[id as usize];
        // Another thread may have listed it meanwhile, and its ids are in use.
        if let Some(listing) = listing {
            return Ok(Arc::clone(listing));
        } else if depth >= MAX_DEPTH {
            let message = format!("the repository is more than {MAX_DEPTH} directories deep");
            return Err(Diagnostic::upload(message));
        } else if slots.len() + entries.len() > self.limits.entries.min(1 << 31) + 1 {
            return Err(too_many_entries(&self.limits));
        }
        let mut add = |source| {
            let source = Arc::new(source);
            slots.push(Slot { source, parent: Some(id), depth: depth + 1, listing: None });
            slots.len() as NodeId - 1
        };
        let children = entries.into_iter().map(|(name, listed)| {
            let node = match listed {
                Listed::Directory(source) => Node::Directory { id: add(source), mode: 0o755 },
                Listed::File { source, is_executable } => {
                    let mode = if is_executable { 0o755 } else { 0o644 };
                    Node::File { id: add(source), mode, size: None }
                }
                Listed::Link(target) => Node::Link { target },
            };
            (name, node)
        });
        let directory = Arc::new(Directory { parent, children: children.collect() });
        slots[id as usize].listing = Some(Arc::clone(&directory));
        Ok(directory)
    }
}

impl<S: Storage> Tree for LazyTree<S> {
    fn id(&self) -> u64 {
        self.id
    }

    fn directory(&self, id: NodeId) -> Result<Arc<Directory>> {
        let source = match self.slots.lock().get(id as usize).ok_or_else(unknown_node)? {
            Slot { listing: Some(listing), .. } => return Ok(Arc::clone(listing)),
            Slot { source, .. } => Arc::clone(source),
        };
        self.add_listing(id, source.list()?)
    }

    fn content(&self, id: NodeId) -> Result<Bytes> {
        self.content_with_room(id, &|_| Ok(()))
    }

    fn content_with_room(&self, id: NodeId, make_room: MakeRoom<'_>) -> Result<Bytes> {
        let source = self.slots.lock().get(id as usize).map(|slot| Arc::clone(&slot.source));
        source.ok_or_else(unknown_node)?.read(&self.limits, make_room)
    }

    fn is_submodule(&self, id: NodeId) -> bool {
        self.slots.lock().get(id as usize).is_some_and(|slot| slot.source.is_submodule())
    }

    fn does_io(&self) -> bool {
        true
    }
}
