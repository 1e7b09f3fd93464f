//! A work tree as `git add --all` would commit it: without ignored files and empty directories,
//! and with what a sparse checkout or an uninitialised submodule leaves off the disk.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::clone::{exists, is_absence};
use super::{CommitPath, LocalClone, failure, git, output};
use crate::diagnostics::Diagnostic;
use crate::repository::tree::{DiskPath, Listed, MakeRoom, Storage, TreeLimits, unknown_node};

pub enum WorkTreePath {
    /// `committed` is the same directory at `HEAD`, if something below it is not checked out.
    Directory { path: PathBuf, index: Arc<Index>, committed: Option<CommitPath> },
    /// A file, or a directory in which everything counts.
    OnDisk(DiskPath),
    /// Not checked out, and so as it is at `HEAD`.
    Committed(CommitPath),
    /// A work tree of its own.
    Submodule(PathBuf),
}

pub struct Index {
    on_disk: Paths,
    not_checked_out: Paths,
}

struct Paths {
    /// Files, links and submodules.
    leaves: HashSet<PathBuf>,
    directories: HashSet<PathBuf>,
}

impl Paths {
    fn new(leaves: HashSet<PathBuf>) -> Self {
        let above = leaves.iter().flat_map(|leaf| leaf.ancestors().skip(1));
        Self { directories: above.map(Path::to_owned).collect(), leaves }
    }
}

impl WorkTreePath {
    /// Reads the index, and does not change it.
    pub fn root(root: &Path) -> Result<Self, Diagnostic> {
        let (mut on_disk, mut not_checked_out) = (HashSet::new(), HashSet::new());
        let everything = ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"];
        for record in records(root, &everything)? {
            let (details, name) = split_record(&record)?;
            let path = root.join(OsStr::from_bytes(name));
            let is_left_out = match details {
                [b'S', ..] if !exists(&path).map_err(unreadable(&path))? => true,
                [_, b' ', b'1', b'6', ..] => is_empty(&path).map_err(unreadable(&path))?,
                _ => false,
            };
            if is_left_out { &mut not_checked_out } else { &mut on_disk }.insert(path);
        }
        for name in records(root, &["ls-files", "-z", "--deleted"])? {
            // Git also lists a file that it is not allowed to look at.
            let path = root.join(OsStr::from_bytes(&name));
            if !exists(&path).map_err(unreadable(&path))? {
                on_disk.remove(&path);
            }
        }
        let committed =
            (!not_checked_out.is_empty()).then(|| head(root, &not_checked_out)).transpose()?;
        let index =
            Index { on_disk: Paths::new(on_disk), not_checked_out: Paths::new(not_checked_out) };
        Ok(Self::Directory { path: root.to_owned(), index: Arc::new(index), committed })
    }

    fn list_directory(
        directory: &Path,
        index: &Arc<Index>,
        committed: Option<&CommitPath>,
    ) -> Result<Vec<(OsString, Listed<Self>)>, Diagnostic> {
        let subdirectory = |path, committed| {
            Listed::Directory(Self::Directory { path, index: Arc::clone(index), committed })
        };
        let is_on_disk = committed.is_none() || exists(directory).map_err(unreadable(directory))?;
        let on_disk = if is_on_disk { DiskPath(directory.to_owned()).list()? } else { Vec::new() };
        let mut entries = BTreeMap::new();
        for (name, listed) in on_disk {
            let path = directory.join(&name);
            let (is_leaf, dot_git) = (index.on_disk.leaves.contains(&path), path.join(".git"));
            let listed = match listed {
                Listed::Directory(_) if index.on_disk.directories.contains(&path) => {
                    subdirectory(path, None)
                }
                _ if !is_leaf => continue,
                Listed::Directory(_) if exists(&dot_git).map_err(unreadable(&dot_git))? => {
                    Listed::Directory(Self::Submodule(path))
                }
                listed => listed.map(Self::OnDisk),
            };
            entries.insert(name, listed);
        }
        for (name, listed) in committed.map(Storage::list).transpose()?.unwrap_or_default() {
            let path = directory.join(&name);
            if index.not_checked_out.leaves.contains(&path) {
                entries.insert(name, listed.map(Self::Committed));
            } else if index.not_checked_out.directories.contains(&path)
                && let Listed::Directory(committed) = listed
            {
                entries.insert(name, subdirectory(path, Some(committed)));
            }
        }
        Ok(entries.into_iter().collect())
    }
}

impl Storage for WorkTreePath {
    fn list(&self) -> Result<Vec<(OsString, Listed<Self>)>, Diagnostic> {
        match self {
            Self::Directory { path, index, committed } => {
                Self::list_directory(path, index, committed.as_ref())
            }
            Self::OnDisk(disk) => list_as(disk, Self::OnDisk),
            Self::Committed(committed) => list_as(committed, Self::Committed),
            Self::Submodule(root) => Self::root(root)?.list(),
        }
    }

    fn is_submodule(&self) -> bool {
        match self {
            Self::Committed(committed) => committed.is_submodule(),
            other => matches!(other, Self::Submodule(_)),
        }
    }

    fn read(&self, limits: &TreeLimits, make_room: MakeRoom<'_>) -> Result<Bytes, Diagnostic> {
        match self {
            Self::OnDisk(disk) => disk.read(limits, make_room),
            Self::Committed(committed) => committed.read(limits, make_room),
            Self::Directory { .. } | Self::Submodule(_) => Err(unknown_node()),
        }
    }
}

fn list_as<S: Storage>(
    source: &S,
    wrap: fn(S) -> WorkTreePath,
) -> Result<Vec<(OsString, Listed<WorkTreePath>)>, Diagnostic> {
    Ok(source.list()?.into_iter().map(|(name, listed)| (name, listed.map(wrap))).collect())
}

/// The root at `HEAD`, which must have each of `paths` as the index does.
fn head(root: &Path, paths: &HashSet<PathBuf>) -> Result<CommitPath, Diagnostic> {
    let staged =
        ["diff-index", "-z", "--cached", "--name-only", "--ignore-submodules=none", "HEAD", "--"];
    for name in records(root, &staged)? {
        let name = Path::new(OsStr::from_bytes(&name));
        if paths.contains(&root.join(name)) {
            return Err(failure(format!(
                "{} has a staged change, but is outside the sparse checkout or is a submodule that \
                 is not checked out; commit the change, or check it out",
                name.display()
            )));
        }
    }
    let commit = LocalClone::open(root)?.commit("HEAD")?;
    Ok(CommitPath::root(Arc::new(commit.ok_or_else(|| failure("HEAD is not a commit"))?)))
}

pub(super) fn records(root: &Path, arguments: &[&str]) -> Result<Vec<Vec<u8>>, Diagnostic> {
    let text = output(git().arg("-C").arg(root).args(arguments))?;
    let records = text.split(|byte| *byte == 0).filter(|record| !record.is_empty());
    Ok(records.map(<[u8]>::to_vec).collect())
}

/// A record is `? NAME` for an untracked file, or else `TAG MODE ID STAGE`, a tab and the name.
/// The tag `S` means skip-worktree, and a submodule's mode is 160000.
fn split_record(record: &[u8]) -> Result<(&[u8], &[u8]), Diagnostic> {
    let separator = if record.starts_with(b"?") { b' ' } else { b'\t' };
    let end = record.iter().position(|byte| *byte == separator);
    let end = end.ok_or_else(|| failure("git ls-files printed an entry without a name"))?;
    Ok((&record[..end], &record[end + 1..]))
}

pub(super) fn is_empty(directory: &Path) -> io::Result<bool> {
    match std::fs::read_dir(directory) {
        Err(error) if is_absence(&error) => Ok(false),
        entries => Ok(entries?.next().is_none()),
    }
}

pub(super) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Diagnostic {
    move |error| failure(format!("cannot read {}: {error}", path.display()))
}
