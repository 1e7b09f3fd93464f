//! A repository in memory: a tree in which no name or link leads outside.

mod budget;
mod read;
mod store;
#[cfg(test)]
mod tests;
mod write;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use bytes::Bytes;

pub(crate) use read::{Contents, read};
pub(crate) use store::Store;

/// Above Linux's limit of 40, so a chain of links that we stop following fails on disk too.
const MAX_LINK_HOPS: usize = 64;

pub(crate) type NodeId = u32;
pub(crate) const ROOT: NodeId = 0;

pub(crate) struct Archive {
    /// Unique in this process. It is the key of the workers' file caches.
    pub id: u64,
    nodes: Vec<Node>,
    /// About how much memory this holds.
    size: usize,
    reservation: Option<budget::Reservation>,
}

pub(crate) enum Node {
    Directory { parent: Option<NodeId>, children: BTreeMap<OsString, NodeId>, mode: u32 },
    File { content: Bytes, mode: u32 },
    Link { target: OsString },
}

/// Where a path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lookup {
    Found(NodeId),
    Missing,
    Outside,
}

impl Archive {
    /// `id` must have come from this archive.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// For an id that may be invalid, since a worker sent it.
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id as usize)
    }

    pub fn is_directory(&self, id: NodeId) -> bool {
        matches!(self.node(id), Node::Directory { .. })
    }

    /// A directory's entries, sorted by name. Empty for a file or a link.
    pub fn children(&self, id: NodeId) -> impl Iterator<Item = (&OsStr, NodeId)> {
        let children = match self.get(id) {
            Some(Node::Directory { children, .. }) => Some(children),
            _ => None,
        };
        children.into_iter().flatten().map(|(name, child)| (name.as_os_str(), *child))
    }

    /// Follows `path` from the directory `from` as a kernel would, through every link.
    pub fn resolve(&self, from: NodeId, path: &[u8]) -> Lookup {
        let mut pending = Vec::new();
        if !push_parts(&mut pending, path) {
            return Lookup::Outside;
        }
        // A command could create what is missing, so the rest of such a path is still followed.
        let (mut at, mut levels_missing, mut is_missing, mut hops) = (from, 0, false, 0);
        while let Some(part) = pending.pop() {
            let Node::Directory { parent, children, .. } = self.node(at) else {
                return Lookup::Missing;
            };
            match (part, children.get(OsStr::from_bytes(part))) {
                (b"..", _) if levels_missing > 0 => levels_missing -= 1,
                (b"..", _) => match parent {
                    Some(parent) => at = *parent,
                    None => return Lookup::Outside,
                },
                (_, Some(child)) if levels_missing == 0 => match self.node(*child) {
                    Node::Link { .. } if hops == MAX_LINK_HOPS => return Lookup::Missing,
                    Node::Link { target } => {
                        hops += 1;
                        if !push_parts(&mut pending, target.as_bytes()) {
                            return Lookup::Outside;
                        }
                    }
                    _ => at = *child,
                },
                _ => (levels_missing, is_missing) = (levels_missing + 1, true),
            }
        }
        if is_missing { Lookup::Missing } else { Lookup::Found(at) }
    }
}

fn parts(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|part| !matches!(*part, b"" | b"."))
}

/// Puts a relative path on top of a stack of parts, or returns false for an absolute one.
fn push_parts<'a>(stack: &mut Vec<&'a [u8]>, path: &'a [u8]) -> bool {
    stack.extend(parts(path).rev());
    !path.starts_with(b"/")
}
