//! One commit as the source of a tree.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::attributes::{self, Attributes};
use super::failure;
use super::objects::{Object, ObjectStore};
use crate::diagnostics::{Code, Diagnostic};
use crate::repository::tree::{Listed, MakeRoom, Storage, TreeLimits, refused, shown, too_large};

/// A pointer in place of such a file would hide objects, if Argo CD does fetch from Git LFS.
const PARSED_EXTENSIONS: [&str; 10] =
    ["yaml", "yml", "json", "jsonnet", "libsonnet", "star", "tpl", "txt", "env", "tgz"];

pub struct Commit {
    pub id: String,
    pub(super) objects: Arc<ObjectStore>,
    pub(super) root_tree: String,
    /// By path. One that is absent is an empty directory, as in a checkout. An error is reported
    /// only if the submodule is read.
    pub submodules: BTreeMap<PathBuf, Result<Arc<Commit>, Diagnostic>>,
    attributes: Mutex<Attributes>,
    /// Whether a file in Git LFS reads as its pointer, as in a repository without `enableLfs`.
    gives_lfs_pointers: bool,
}

/// A file or a directory of a commit.
pub struct CommitPath {
    commit: Arc<Commit>,
    /// Relative to the root of `commit`, which may be a submodule's.
    path: PathBuf,
    /// None for a submodule.
    object: Option<String>,
    /// Whether a `.gitattributes` above it has a rule that converts files.
    may_be_converted: bool,
}

/// An entry of a tree object.
#[derive(PartialEq)]
pub(super) struct TreeEntry {
    pub name: OsString,
    pub kind: EntryKind,
    pub id: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EntryKind {
    Directory,
    File { is_executable: bool },
    Link,
    Submodule,
}

impl Commit {
    /// `id` is the full id of a commit or an annotated tag that was fetched. Temporary files go
    /// below `scratch`.
    pub fn open(objects: Arc<ObjectStore>, id: &str, scratch: &Path) -> Result<Self, Diagnostic> {
        let object = objects.metadata(&format!("{id}^{{}}"))?;
        Self::new(objects, object, scratch)
    }

    /// As [`Self::open`], for any revision and for a preview. None if Git does not find it.
    pub(crate) fn find(
        objects: Arc<ObjectStore>,
        revision: &str,
        scratch: &Path,
    ) -> Result<Option<Self>, Diagnostic> {
        let object = objects.find(&format!("{revision}^{{commit}}"))?;
        let commit = object.map(|object| Self::new(objects, object, scratch)).transpose()?;
        Ok(commit.map(|commit| Self { gives_lfs_pointers: true, ..commit }))
    }

    fn new(objects: Arc<ObjectStore>, object: Object, scratch: &Path) -> Result<Self, Diagnostic> {
        let Object { id, is_commit, data } = object;
        let first_line = data.split(|byte| *byte == b'\n').next().filter(|_| is_commit);
        let Some(tree) = first_line.and_then(|line| line.strip_prefix(b"tree ")) else {
            return Err(failure(format!("the Git object {id} is not a commit")));
        };
        Ok(Self {
            id,
            root_tree: String::from_utf8_lossy(tree).into_owned(),
            submodules: BTreeMap::new(),
            gives_lfs_pointers: false,
            attributes: Mutex::new(Attributes::new(Arc::clone(&objects), scratch)),
            objects,
        })
    }

    /// Any file in Git LFS is then an error, whatever its name.
    pub(crate) fn without_lfs_pointers(self) -> Self {
        Self { gives_lfs_pointers: false, ..self }
    }

    /// Whether an object of this commit, submodules aside, could not be read.
    pub fn is_damaged(&self) -> bool {
        self.objects.is_damaged()
    }

    /// Speeds up a walk of every directory that reads the files whose names are `wanted`.
    pub(super) fn read_ahead(&self, wanted: impl Fn(&str) -> bool) {
        let (mut trees, mut files) = (vec![self.root_tree.clone()], Vec::new());
        let mut seen = HashSet::new();
        while !trees.is_empty() && self.objects.read_ahead(&trees) {
            let entries = trees.drain(..).flat_map(|tree| self.entries(&tree).unwrap_or_default());
            let mut below = Vec::new();
            for TreeEntry { name, kind, id } in entries {
                let list = match kind {
                    EntryKind::Directory => &mut below,
                    EntryKind::File { .. } if name.to_str().is_some_and(&wanted) => &mut files,
                    _ => continue,
                };
                list.extend(seen.insert(id.clone()).then_some(id));
            }
            trees = below;
        }
        self.objects.read_ahead(&files);
    }

    pub(super) fn entries(&self, tree: &str) -> Result<Vec<TreeEntry>, Diagnostic> {
        let Object { id, data, .. } = self.objects.metadata(tree)?;
        parse_tree(&data, id.len() / 2).ok_or_else(|| self.objects.damaged(tree))
    }
}

impl CommitPath {
    pub fn root(commit: Arc<Commit>) -> Self {
        let object = Some(commit.root_tree.clone());
        Self { commit, path: PathBuf::new(), object, may_be_converted: false }
    }

    fn unreadable(&self, cause: Diagnostic) -> Diagnostic {
        if cause.code != Code::Git {
            return cause;
        }
        let path = shown(Path::new(".").join(&self.path).as_os_str().as_bytes());
        failure(format!("cannot read {path} of the commit {}: {cause}", self.commit.id))
    }

    /// Notes this directory's `.gitattributes`, and says whether files may be converted.
    fn load_attributes(&self, entries: &[TreeEntry]) -> Result<bool, Diagnostic> {
        let file = entries.iter().find(|entry| {
            entry.name == attributes::FILE_NAME && matches!(entry.kind, EntryKind::File { .. })
        });
        let Some(file) = file else { return Ok(self.may_be_converted) };
        let rules = self.commit.objects.metadata(&file.id)?.data;
        // Rules that convert nothing still count: `-text` here turns off an `eol` further down.
        self.commit.attributes.lock().add(&self.path, &file.id);
        Ok(self.may_be_converted || attributes::may_convert(&rules))
    }
}

impl Storage for CommitPath {
    fn list(&self) -> Result<Vec<(OsString, Listed<Self>)>, Diagnostic> {
        let Some(tree) = &self.object else {
            return match self.commit.submodules.get(&self.path) {
                Some(submodule) => Self::root(submodule.clone()?).list(),
                None => Ok(Vec::new()),
            };
        };
        let entries = self.commit.entries(tree).map_err(|failure| self.unreadable(failure))?;
        let mut names = HashSet::new();
        if let Some(entry) =
            entries.iter().find(|entry| !is_valid(&entry.name) || !names.insert(&entry.name))
        {
            let path = self.path.join(&entry.name);
            return Err(refused(
                path.as_os_str().as_bytes(),
                "has a name that Git cannot check out",
            ));
        }
        let may_be_converted = self.load_attributes(&entries)?;
        let listed = entries.into_iter().map(|TreeEntry { name, kind, id }| {
            let child = |object| Self {
                commit: Arc::clone(&self.commit),
                path: self.path.join(&name),
                object,
                may_be_converted,
            };
            let listed = match kind {
                EntryKind::Directory => Listed::Directory(child(Some(id))),
                EntryKind::Submodule => Listed::Directory(child(None)),
                EntryKind::File { is_executable } => {
                    Listed::File { source: child(Some(id)), is_executable }
                }
                EntryKind::Link => {
                    Listed::Link(OsString::from_vec(self.commit.objects.metadata(&id)?.data.into()))
                }
            };
            Ok((name, listed))
        });
        listed.collect()
    }

    fn is_submodule(&self) -> bool {
        self.object.is_none()
    }

    fn read(&self, limits: &TreeLimits, make_room: MakeRoom<'_>) -> Result<Bytes, Diagnostic> {
        let id = self.object.as_deref().ok_or_else(crate::repository::tree::unknown_node)?;
        let admit = |size| {
            if size > limits.bytes { Err(too_large(limits)) } else { make_room(size) }
        };
        let stored =
            self.commit.objects.content(id, admit).map_err(|failure| self.unreadable(failure))?;
        if !self.may_be_converted {
            return Ok(stored);
        }
        let is_parsed = |extension: &OsStr| PARSED_EXTENSIONS.iter().any(|one| extension == *one);
        let allows_pointer =
            self.commit.gives_lfs_pointers && !self.path.extension().is_some_and(is_parsed);
        self.commit.attributes.lock().convert(&self.path, id, stored, allows_pointer)
    }
}

fn is_valid(name: &OsStr) -> bool {
    !matches!(name.as_bytes(), b"" | b"." | b"..")
        && !name.eq_ignore_ascii_case(".git")
        && !name.as_bytes().contains(&b'/')
}

/// Each entry is an octal mode, a space, a name, a NUL and a binary id.
pub(super) fn parse_tree(mut data: &[u8], id_bytes: usize) -> Option<Vec<TreeEntry>> {
    let mut entries = Vec::new();
    while !data.is_empty() {
        let head = data.split_off(..data.iter().position(|byte| *byte == 0)?)?;
        let id = hex::encode(&data.split_off(..1 + id_bytes)?[1..]);
        let (mode, name) = head.split_at(head.iter().position(|byte| *byte == b' ')?);
        let mode = u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?;
        let kind = match mode & 0o170000 {
            0o040000 => EntryKind::Directory,
            0o100000 => EntryKind::File { is_executable: mode & 0o100 != 0 },
            0o120000 => EntryKind::Link,
            _ => EntryKind::Submodule,
        };
        entries.push(TreeEntry { name: OsStr::from_bytes(&name[1..]).to_owned(), kind, id });
    }
    Some(entries)
}
