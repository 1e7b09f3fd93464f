//! A repository on this machine, as Argo CD would check it out.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use crate::diagnostics::Diagnostic;
use crate::repository::tree::{
    Directory, LazyTree, Listed, LocalTree, MakeRoom, Node, NodeId, ROOT, Storage, Tree,
    TreeLimits, is_fault, parts,
};
use crate::repository::{Entry, FileTree, Repository};
use crate::sources::git::{Commit, CommitPath, DirectoryPath, LocalClone, WorkTreePath};

/// The files of a commit or of a directory, read on demand. It has no `.git`.
///
/// Paths are relative to the root, which is `""`, and have no `.` or `..`. No link is followed.
/// An error is [`io::ErrorKind::Unsupported`] if nothing failed, but the content is not to be had:
/// it is in Git LFS, in a submodule that the clone lacks, or past a limit.
#[derive(Clone)]
pub struct Snapshot {
    pub tree: Arc<LocalTree>,
    commit: Option<String>,
    /// None unless the files are read from Git's objects.
    pub(super) source: Option<Arc<Commit>>,
    stray_link: Arc<OnceLock<Option<String>>>,
}

impl LocalClone {
    /// The files at `revision`, or none if Git says that there is no such revision.
    ///
    /// `.gitattributes` apply. Reading a manifest in Git LFS, or a submodule whose commit the clone
    /// lacks, is an error.
    pub fn snapshot(
        &self,
        revision: &str,
        limits: TreeLimits,
    ) -> Result<Option<Snapshot>, Diagnostic> {
        Ok(self.commit(revision)?.map(|commit| Snapshot::of_commit(commit, limits)))
    }
}

impl Snapshot {
    /// No files: the tree of a source that is not in Git.
    pub fn empty() -> Self {
        Self::of_files(FileTree::Directory(Arc::default()), None)
    }

    pub(crate) fn of_file(name: &str, content: Bytes) -> Self {
        let children = [(name.to_owned(), FileTree::File(content))];
        Self::of_files(FileTree::Directory(Arc::new(children.into())), None)
    }

    /// Files that are in memory, and so within their limits already.
    pub(crate) fn of_files(files: FileTree, commit: Option<String>) -> Self {
        Self { commit, ..Self::new(files, TreeLimits { bytes: usize::MAX, entries: usize::MAX }) }
    }

    pub(crate) fn of_commit(commit: Commit, limits: TreeLimits) -> Self {
        let (id, source) = (commit.id.clone(), Arc::new(commit));
        let root = CommitPath::root(source.clone());
        Self { commit: Some(id), source: Some(source), ..Self::new(root, limits) }
    }

    /// What is on disk below `root`.
    pub fn of_directory(root: &Path, limits: TreeLimits) -> Self {
        Self::new(DirectoryPath::root(root), limits)
    }

    /// What `git add --all` would commit of the work tree at `root`. Needs `git`.
    pub fn of_work_tree(root: &Path, limits: TreeLimits) -> Result<Self, Diagnostic> {
        WorkTreePath::root(root).map(|root| Self::new(root, limits))
    }

    fn new(root: impl Storage + 'static, limits: TreeLimits) -> Self {
        let tree = Arc::new(LocalTree::new(LazyTree::new(root, limits)));
        Self { tree, commit: None, source: None, stray_link: Arc::default() }
    }

    /// The first read in which Git or the disk failed, whatever its caller made of the error.
    pub fn fault(&self) -> Option<&Diagnostic> {
        self.tree.fault()
    }

    /// The commit's full id, unless this is a directory.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    /// Speeds up a walk of every directory that reads the files whose names are `wanted`.
    pub(crate) fn read_ahead(&self, wanted: impl Fn(&str) -> bool) {
        self.source.as_ref().inspect(|commit| commit.read_ahead(wanted));
    }

    /// The path of a link whose target is absolute or climbs above the root, if there is one.
    pub fn link_out_of_bounds(&self) -> Option<&str> {
        self.stray_link.get_or_init(|| self.stray_link_below(ROOT, 0)).as_deref()
    }

    /// What cannot be listed is passed over, and a failure is kept as the [`Self::fault`].
    fn stray_link_below(&self, directory: NodeId, depth: usize) -> Option<String> {
        let step = |depth: usize, part: &[u8]| match part {
            b".." => depth.checked_sub(1),
            _ => Some(depth + 1),
        };
        let strays = |target: &[u8]| {
            target.starts_with(b"/") || parts(target).try_fold(depth, step).is_none()
        };
        self.tree.directory(directory).ok()?.children.iter().find_map(|(name, node)| match node {
            Node::Link { target } if strays(target.as_encoded_bytes()) => {
                Some(name.display().to_string())
            }
            Node::Directory { id, .. } => {
                Some(format!("{}/{}", name.display(), self.stray_link_below(*id, depth + 1)?))
            }
            _ => None,
        })
    }

    fn node(&self, path: &str) -> io::Result<Option<Node>> {
        let mut node = Some(Node::Directory { id: ROOT, mode: 0o755 });
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let Some(directory) = self.directory(node)? else { return Ok(None) };
            let children = &directory.children;
            // `list` replaces the bytes of a name that are not UTF-8.
            let lossy = || {
                children
                    .iter()
                    .find(|(child, _)| child.to_string_lossy() == name)
                    .map(|(_, node)| node)
            };
            let exact = children.get(OsStr::new(name));
            node = exact.or_else(|| name.contains('\u{fffd}').then(lossy)?).cloned();
        }
        Ok(node)
    }

    fn directory(&self, node: Option<Node>) -> io::Result<Option<Arc<Directory>>> {
        let Some(Node::Directory { id, .. }) = node else { return Ok(None) };
        self.tree.directory(id).map(Some).map_err(io_error)
    }
}

impl Repository for Snapshot {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        Ok(self.node(path)?.map(|node| match node {
            Node::Directory { .. } => Entry::Directory,
            Node::File { .. } => Entry::File,
            Node::Link { target } => Entry::Link(target.to_string_lossy().into_owned()),
        }))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let directory = self.directory(self.node(path)?)?.ok_or(io::ErrorKind::NotFound)?;
        Ok(directory.children.keys().map(|name| name.to_string_lossy().into_owned()).collect())
    }

    fn is_submodule(&self, path: &str) -> bool {
        matches!(self.node(path), Ok(Some(Node::Directory { id, .. })) if self.tree.is_submodule(id))
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        match self.node(path)? {
            Some(Node::File { id, .. }) => self.tree.content(id).map_err(io_error),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl Storage for FileTree {
    fn list(&self) -> Result<Vec<(OsString, Listed<Self>)>, Diagnostic> {
        let Self::Directory(children) = self else { return Ok(Vec::new()) };
        let listed = |child: &Self| match child {
            Self::File(_) => Listed::File { source: child.clone(), is_executable: false },
            Self::Directory(_) => Listed::Directory(child.clone()),
        };
        Ok(children.iter().map(|(name, child)| (name.into(), listed(child))).collect())
    }

    fn read(&self, _: &TreeLimits, _: MakeRoom<'_>) -> Result<Bytes, Diagnostic> {
        Ok(if let Self::File(content) = self { content.clone() } else { Bytes::new() })
    }
}

fn io_error(failure: Diagnostic) -> io::Error {
    let kind = if is_fault(&failure) { io::ErrorKind::Other } else { io::ErrorKind::Unsupported };
    io::Error::new(kind, failure)
}
