//! From a gzipped tar to an [`Archive`], refusing whatever is damaged, too large or leads outside.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use flate2::bufread::GzDecoder;
use tar::EntryType;

use super::{Archive, Lookup, Node, NodeId, ROOT, parts};
use crate::failure::{Cause, LimitFlag, size};
use crate::{Failure, Limits};

const TAR_BLOCK: usize = 512;
const MAX_PATH_BYTES: usize = 4096;
const MAX_DEPTH: usize = 200;
/// An entry's memory overhead, without its name and content.
const NODE_BYTES: usize = 160;

/// Which files to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    Everything,
    /// History is often most of a repository, and only a command can make use of it.
    WithoutGitObjects,
}

/// The most that [`read`] will unpack: what the gzip trailer states, within the limit.
pub(super) fn unpacked_bound(packed: &[u8], limits: &Limits) -> usize {
    let stated = packed.last_chunk().map_or(0, |trailer| u32::from_le_bytes(*trailer));
    limits.unpacked_size.min(stated as usize)
}

pub(crate) fn read(
    packed: &[u8],
    contents: Contents,
    limits: &Limits,
    deadline: Instant,
) -> Result<Archive, Failure> {
    if !packed.starts_with(&[0x1f, 0x8b]) {
        return Err(Failure::upload("the repository's archive is not in gzip format"));
    }
    let bound = unpacked_bound(packed, limits);
    let mut builder = Builder::new(contents, limits, bound, deadline);
    // One extra byte detects an overrun, and lets the decoder reach and check its trailer.
    let unpacked = GzDecoder::new(packed).take(bound as u64 + 1);
    let mut tar = tar::Archive::new(BufReader::with_capacity(bound.clamp(1, 256 << 10), unpacked));
    let result = builder.add_all(&mut tar);
    let mut rest = tar.into_inner();
    let result = result.and_then(|()| check_end(&mut rest));
    if rest.get_ref().limit() == 0 {
        return Err(builder.too_large());
    }
    result?;
    if !rest.get_ref().get_ref().get_ref().is_empty() {
        return Err(damaged("there is data after the end of the gzip stream"));
    }
    builder.finish()
}

/// The tar reader stops at one block of zeros or at the end of its input. A whole tar has two.
fn check_end(rest: &mut impl BufRead) -> Result<(), Failure> {
    let mut zeros = 0;
    loop {
        let bytes = rest.fill_buf().map_err(damaged)?;
        match bytes.len() {
            0 if zeros < TAR_BLOCK => return Err(damaged("the tar stream is cut short")),
            0 => return Ok(()),
            _ if bytes.iter().any(|byte| *byte != 0) => {
                return Err(damaged("there is data after the end of the tar stream"));
            }
            length => {
                zeros += length;
                rest.consume(length);
            }
        }
    }
}

struct Builder<'a> {
    archive: Archive,
    /// Each link's directory and path, to be followed once the tree is whole.
    links: Vec<(NodeId, Vec<u8>, NodeId)>,
    contents: Contents,
    limits: &'a Limits,
    bound: usize,
    deadline: Instant,
}

impl<'a> Builder<'a> {
    fn new(contents: Contents, limits: &'a Limits, bound: usize, deadline: Instant) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let root = Node::Directory { parent: None, children: BTreeMap::new(), mode: 0o755 };
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let archive = Archive { id, nodes: vec![root], size: NODE_BYTES, reservation: None };
        Self { archive, links: Vec::new(), contents, limits, bound, deadline }
    }

    fn add_all(&mut self, tar: &mut tar::Archive<impl Read>) -> Result<(), Failure> {
        for entry in tar.entries().map_err(damaged)? {
            self.check_time()?;
            self.add(entry.map_err(damaged)?)?;
        }
        Ok(())
    }

    fn add(&mut self, mut entry: tar::Entry<'_, impl Read>) -> Result<(), Failure> {
        let end = entry.raw_file_position().saturating_add(entry.size());
        if end > self.limits.unpacked_size as u64 {
            return Err(self.over_limit());
        } else if end > self.bound as u64 {
            return Err(self.too_large());
        }
        let kind = entry.header().entry_type();
        if kind == EntryType::XGlobalHeader {
            return Ok(());
        }
        let path = entry.path_bytes().into_owned();
        let names = checked_names(&path)?;
        let Some((name, parents)) = names.split_last() else {
            return if kind.is_dir() { Ok(()) } else { Err(refused(&path, "has no name")) };
        };
        if self.contents == Contents::WithoutGitObjects
            && matches!(parents, [b".git", b"objects", ..])
        {
            return Ok(());
        }
        let mode = entry.header().mode().map_err(damaged)? & 0o777;
        let parent =
            parents.iter().try_fold(ROOT, |at, name| self.directory(at, name, 0o755, &path))?;
        match kind {
            EntryType::Directory => self.directory(parent, name, mode, &path).map(drop),
            EntryType::Regular => {
                let mut content = vec![0; entry.size() as usize];
                entry.read_exact(&mut content).map_err(damaged)?;
                self.archive.size += content.len();
                self.insert(parent, name, Node::File { content: content.into(), mode }, &path)
                    .map(drop)
            }
            EntryType::Symlink => {
                let target = entry.link_name_bytes().unwrap_or_default();
                if target.is_empty() || target.len() > MAX_PATH_BYTES || target.contains(&0) {
                    return Err(refused(&path, "is a link without a valid target"));
                }
                self.archive.size += target.len();
                let target = OsStr::from_bytes(&target).to_owned();
                let link = self.insert(parent, name, Node::Link { target }, &path)?;
                self.links.push((parent, path, link));
                Ok(())
            }
            EntryType::Link => Err(refused(&path, "is a hard link, which Git cannot hold")),
            _ => Err(refused(&path, "is not a file, a directory or a symbolic link")),
        }
    }

    fn directory(
        &mut self,
        parent: NodeId,
        name: &[u8],
        mode: u32,
        path: &[u8],
    ) -> Result<NodeId, Failure> {
        match self.children_mut(parent).get(OsStr::from_bytes(name)).copied() {
            Some(existing) if self.archive.is_directory(existing) => Ok(existing),
            Some(_) => Err(refused(path, "uses a file or a link as a directory")),
            None => {
                let node =
                    Node::Directory { parent: Some(parent), children: BTreeMap::new(), mode };
                self.insert(parent, name, node, path)
            }
        }
    }

    fn insert(
        &mut self,
        parent: NodeId,
        name: &[u8],
        node: Node,
        path: &[u8],
    ) -> Result<NodeId, Failure> {
        let limit = self.limits.archive_entries;
        let id = NodeId::try_from(self.archive.nodes.len()).ok().filter(|id| *id as usize <= limit);
        let Some(id) = id else {
            let what = format!("the repository has more than {limit} files and directories");
            return Err(Failure::limit(what, LimitFlag::ArchiveEntries));
        };
        if self.children_mut(parent).insert(OsStr::from_bytes(name).to_owned(), id).is_some() {
            return Err(refused(path, "appears twice"));
        }
        self.archive.nodes.push(node);
        self.archive.size += NODE_BYTES + name.len();
        Ok(id)
    }

    fn children_mut(&mut self, directory: NodeId) -> &mut BTreeMap<std::ffi::OsString, NodeId> {
        match &mut self.archive.nodes[directory as usize] {
            Node::Directory { children, .. } => children,
            _ => unreachable!("parents come from `directory`"),
        }
    }

    fn finish(self) -> Result<Archive, Failure> {
        for (parent, path, link) in &self.links {
            self.check_time()?;
            if let Node::Link { target } = self.archive.node(*link)
                && self.archive.resolve(*parent, target.as_bytes()) == Lookup::Outside
            {
                let target = shown(target.as_bytes());
                return Err(refused(
                    path,
                    &format!("is a link to {target}, outside the repository"),
                ));
            }
        }
        Ok(self.archive)
    }

    /// A blocking task cannot be cancelled, so it checks the deadline itself.
    fn check_time(&self) -> Result<(), Failure> {
        if Instant::now() > self.deadline {
            return Err(Failure::public(
                Cause::Deadline,
                "time ran out while unpacking the repository",
            ));
        }
        Ok(())
    }

    fn too_large(&self) -> Failure {
        if self.bound == self.limits.unpacked_size {
            return self.over_limit();
        }
        damaged("it is longer than its gzip trailer says, so it is cut short or 4 GiB or more")
    }

    fn over_limit(&self) -> Failure {
        let limit = size(self.limits.unpacked_size);
        Failure::limit(
            format!("the repository unpacks to more than {limit}"),
            LimitFlag::UnpackedSize,
        )
    }
}

fn checked_names(path: &[u8]) -> Result<Vec<&[u8]>, Failure> {
    if path.len() > MAX_PATH_BYTES || path.contains(&0) {
        return Err(refused(path, "is not a valid path"));
    }
    let names: Vec<_> = parts(path).collect();
    if path.starts_with(b"/") || names.contains(&&b".."[..]) {
        return Err(refused(path, "leads outside the repository"));
    }
    if names.len() > MAX_DEPTH {
        return Err(refused(path, &format!("is more than {MAX_DEPTH} directories deep")));
    }
    Ok(names)
}

fn shown(path: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&path[..path.len().min(256)]))
}

fn refused(path: &[u8], why: &str) -> Failure {
    Failure::upload(format!("the repository's entry {} {why}", shown(path)))
}

fn damaged(why: impl std::fmt::Display) -> Failure {
    // The tar reader quotes the bytes that it could not read, which may be a file's.
    Failure::private(Cause::Upload, format!("the repository's archive is damaged: {why}"))
}
