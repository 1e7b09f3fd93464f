//! A repository's files, wherever they come from: an upload, a Git commit or a directory.

mod disk;
mod lazy;
mod local;
mod write;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;

use crate::diagnostics::{Diagnostic, LimitFlag, Result, size};

pub use disk::DiskPath;
pub use lazy::{LazyTree, Listed, Storage};
pub use local::{LocalTree, is_fault};

/// Above Linux's limit of 40, so a chain of links that we stop following fails on disk too.
const MAX_LINK_HOPS: usize = 64;
pub const MAX_DEPTH: usize = 200;

/// Names a file or a directory within one tree.
pub type NodeId = u32;
pub const ROOT: NodeId = 0;

/// Reserves memory for a file of this size before it is read, and may wait or refuse. Each
/// reservation replaces the previous one.
pub type MakeRoom<'a> = &'a dyn Fn(usize) -> Result<()>;

/// Files that never change. An id may come from a worker, so an unknown one is an error.
pub trait Tree: Send + Sync {
    /// From [`new_id`]. It is the key of the workers' file caches.
    fn id(&self) -> u64;

    fn directory(&self, id: NodeId) -> Result<Arc<Directory>>;

    fn content(&self, id: NodeId) -> Result<Bytes>;

    /// As [`Self::content`], for a server. A tree that is in memory already needs no room.
    fn content_with_room(&self, id: NodeId, _: MakeRoom<'_>) -> Result<Bytes> {
        self.content(id)
    }

    /// A file's content, if an earlier read left it in memory.
    fn kept_content(&self, _: NodeId) -> Option<Bytes> {
        None
    }

    /// Whether this directory is a Git submodule. False where that is not known.
    fn is_submodule(&self, _: NodeId) -> bool {
        false
    }

    /// Whether the methods may hold up other calls. If so, they are called on another thread.
    fn does_io(&self) -> bool;
}

#[derive(Clone, Default)]
pub struct Directory {
    pub parent: Option<NodeId>,
    pub children: BTreeMap<OsString, Node>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Directory {
        id: NodeId,
        mode: u32,
    },
    /// Only a file in memory has a known size.
    File {
        id: NodeId,
        mode: u32,
        size: Option<u64>,
    },
    Link {
        target: OsString,
    },
}

/// Where a path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Directory(NodeId),
    File(NodeId),
    Missing,
    Outside,
}

/// An id that no other tree of this process has.
pub fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// What one repository may hold.
#[derive(Clone, Copy, Debug)]
pub struct TreeLimits {
    pub bytes: usize,
    pub entries: usize,
}

impl dyn Tree + '_ {
    /// Follows `path` from the directory `from` as a kernel would, through every link.
    pub fn resolve(&self, from: NodeId, path: &[u8]) -> Result<Lookup> {
        let mut pending = Vec::new();
        if !push_parts(&mut pending, path) {
            return Ok(Lookup::Outside);
        }
        // A command could create what is missing, so the rest of such a path is still followed.
        let (mut levels_missing, mut is_missing) = (0, false);
        let (mut at, mut hops) = (Lookup::Directory(from), 0);
        while let Some(part) = pending.pop() {
            let Lookup::Directory(id) = at else { return Ok(Lookup::Missing) };
            let directory = self.directory(id)?;
            match (part.as_bytes(), directory.children.get(&part)) {
                (b"..", _) if levels_missing > 0 => levels_missing -= 1,
                (b"..", _) => match directory.parent {
                    Some(parent) => at = Lookup::Directory(parent),
                    None => return Ok(Lookup::Outside),
                },
                (_, Some(child)) if levels_missing == 0 => match child {
                    Node::Link { .. } if hops == MAX_LINK_HOPS => return Ok(Lookup::Missing),
                    Node::Link { target } => {
                        hops += 1;
                        if !push_parts(&mut pending, target.as_bytes()) {
                            return Ok(Lookup::Outside);
                        }
                    }
                    Node::Directory { id, .. } => at = Lookup::Directory(*id),
                    Node::File { id, .. } => at = Lookup::File(*id),
                },
                _ => (levels_missing, is_missing) = (levels_missing + 1, true),
            }
        }
        Ok(if is_missing { Lookup::Missing } else { at })
    }

    /// Refuses the link at `path`, in the directory `parent`, if it leads out of the tree.
    pub fn check_link(&self, parent: NodeId, path: &[u8], target: &[u8]) -> Result<()> {
        if self.resolve(parent, target)? == Lookup::Outside {
            let why = format!("is a link to {}, outside the repository", shown(target));
            return Err(refused(path, &why));
        }
        Ok(())
    }
}

pub fn parts(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|part| !matches!(*part, b"" | b"."))
}

/// Puts a relative path on top of a stack of parts, or returns false for an absolute one.
fn push_parts(stack: &mut Vec<OsString>, path: &[u8]) -> bool {
    stack.extend(parts(path).rev().map(|part| OsStr::from_bytes(part).to_owned()));
    !path.starts_with(b"/")
}

/// A path from a repository, quoted for a message.
pub fn shown(path: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&path[..path.len().min(256)]))
}

pub fn refused(path: &[u8], why: &str) -> Diagnostic {
    Diagnostic::upload(format!("the repository's entry {} {why}", shown(path)))
}

pub fn too_many_entries(limits: &TreeLimits) -> Diagnostic {
    let limit = limits.entries;
    let what = format!("the repository has more than {limit} files and directories");
    Diagnostic::limit(what, LimitFlag::ArchiveEntries)
}

pub fn too_large(limits: &TreeLimits) -> Diagnostic {
    let limit = size(limits.bytes);
    Diagnostic::limit(
        format!("the repository unpacks to more than {limit}"),
        LimitFlag::UnpackedSize,
    )
}

pub fn unknown_node() -> Diagnostic {
    Diagnostic::internal("a worker asked for a file that is not in its repository")
}
