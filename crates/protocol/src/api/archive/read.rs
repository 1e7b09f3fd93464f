//! From a gzipped tar to an [`Archive`], refusing whatever is damaged, too large or leads outside.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Instant;

use flate2::bufread::GzDecoder;
use tar::EntryType;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result};
use ytt_cmp_engine::repository::tree::{self, Directory, Node, NodeId, ROOT, Tree, refused};
use ytt_cmp_engine::sources::archive::{Extensions, MAX_PATH_BYTES, entry_names};

use super::Archive;
use crate::runtime::limits::Limits;

const TAR_BLOCK: usize = 512;
/// An entry's memory overhead, without its name and content.
const NODE_BYTES: usize = 160;

/// Which files to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    Everything,
    /// Leaves out Git's history, which is often most of a repository. Only commands read it.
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
) -> Result<Archive> {
    if !packed.starts_with(&[0x1f, 0x8b]) {
        return Err(Diagnostic::upload("the repository's archive is not in gzip format"));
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
fn check_end(rest: &mut impl BufRead) -> Result<()> {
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
    /// Each link's directory, path and target, to be followed once the tree is whole.
    links: Vec<(NodeId, Vec<u8>, Vec<u8>)>,
    entries: usize,
    extensions: Extensions,
    contents: Contents,
    limits: &'a Limits,
    bound: usize,
    deadline: Instant,
}

impl<'a> Builder<'a> {
    fn new(contents: Contents, limits: &'a Limits, bound: usize, deadline: Instant) -> Self {
        let archive = Archive {
            id: tree::new_id(),
            directories: vec![Arc::default()],
            files: Vec::new(),
            size: NODE_BYTES,
            memory: None,
        };
        Self {
            archive,
            links: Vec::new(),
            entries: 0,
            extensions: Extensions::default(),
            contents,
            limits,
            bound,
            deadline,
        }
    }

    fn add_all(&mut self, tar: &mut tar::Archive<impl Read>) -> Result<()> {
        for entry in tar.entries().map_err(damaged)?.raw(true) {
            self.check_time()?;
            self.add(entry.map_err(damaged)?)?;
        }
        Ok(())
    }

    fn add(&mut self, mut entry: tar::Entry<'_, impl Read>) -> Result<()> {
        let end = entry.raw_file_position().saturating_add(entry.size());
        if end > self.limits.unpacked_size as u64 {
            return Err(tree::too_large(&self.limits.of_tree()));
        } else if end > self.bound as u64 {
            return Err(self.too_large());
        }
        let kind = entry.header().entry_type();
        if kind == EntryType::XGlobalHeader {
            return Ok(());
        } else if Extensions::is_header(kind) {
            let mut data = Vec::new();
            entry.read_to_end(&mut data).map_err(damaged)?;
            let added = self.extensions.add(kind, &data);
            return added.ok_or_else(|| damaged("an extended header is malformed"));
        }
        let Extensions { path, link_target, size } = std::mem::take(&mut self.extensions);
        if size.is_some_and(|size| size != entry.size()) {
            return Err(damaged("an entry has two sizes, so it is 8 GiB or more"));
        }
        let path = path.unwrap_or_else(|| entry.path_bytes().into_owned());
        let names = entry_names(&path, "repository").map_err(|why| refused(&path, &why))?;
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
                let (id, size) = (self.archive.files.len() as NodeId, Some(content.len() as u64));
                self.archive.files.push(content.into());
                self.insert(parent, name, Node::File { id, mode, size }, &path)
            }
            EntryType::Symlink => {
                let target =
                    link_target.map(Into::into).or(entry.link_name_bytes()).unwrap_or_default();
                if target.is_empty() || target.len() > MAX_PATH_BYTES || target.contains(&0) {
                    return Err(refused(&path, "is a link without a valid target"));
                }
                self.archive.size += target.len();
                let link = Node::Link { target: OsStr::from_bytes(&target).to_owned() };
                self.insert(parent, name, link, &path)?;
                self.links.push((parent, path, target.into_owned()));
                Ok(())
            }
            EntryType::Link => Err(refused(&path, "is a hard link, which Git cannot hold")),
            _ => Err(refused(&path, "is not a file, a directory or a symbolic link")),
        }
    }

    fn directory(&mut self, parent: NodeId, name: &[u8], mode: u32, path: &[u8]) -> Result<NodeId> {
        match self.archive.directories[parent as usize].children.get(OsStr::from_bytes(name)) {
            Some(Node::Directory { id, .. }) => Ok(*id),
            Some(_) => Err(refused(path, "uses a file or a link as a directory")),
            None => {
                let id = self.archive.directories.len() as NodeId;
                let directory = Directory { parent: Some(parent), ..Directory::default() };
                self.archive.directories.push(Arc::new(directory));
                self.insert(parent, name, Node::Directory { id, mode }, path).map(|()| id)
            }
        }
    }

    fn insert(&mut self, parent: NodeId, name: &[u8], node: Node, path: &[u8]) -> Result<()> {
        self.entries += 1;
        if self.entries > self.limits.archive_entries {
            return Err(tree::too_many_entries(&self.limits.of_tree()));
        }
        let directory = Arc::make_mut(&mut self.archive.directories[parent as usize]);
        if directory.children.insert(OsStr::from_bytes(name).to_owned(), node).is_some() {
            return Err(refused(path, "appears twice"));
        }
        self.archive.size += NODE_BYTES + name.len();
        Ok(())
    }

    fn finish(self) -> Result<Archive> {
        for (parent, path, target) in &self.links {
            self.check_time()?;
            (&self.archive as &dyn Tree).check_link(*parent, path, target)?;
        }
        Ok(self.archive)
    }

    /// A blocking task cannot be cancelled, so it checks the deadline itself.
    fn check_time(&self) -> Result<()> {
        if Instant::now() > self.deadline {
            return Err(Diagnostic::public(
                Code::Deadline,
                "time ran out while unpacking the repository",
            ));
        }
        Ok(())
    }

    fn too_large(&self) -> Diagnostic {
        if self.bound == self.limits.unpacked_size {
            return tree::too_large(&self.limits.of_tree());
        }
        damaged("it is longer than its gzip trailer says, so it is cut short or 4 GiB or more")
    }
}

fn damaged(why: impl std::fmt::Display) -> Diagnostic {
    // The tar reader quotes the bytes that it could not read, which may be a file's.
    Diagnostic::new(Code::Upload, format!("the repository's archive is damaged: {why}"))
}
