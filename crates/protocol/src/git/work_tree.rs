//! A work tree as `git add --all` would commit it: without ignored files and empty directories.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::{git, output};
use crate::tree::{DiskPath, Listed, MakeRoom, Source};
use crate::{Failure, Limits};

pub(crate) struct WorkTreePath {
    disk: DiskPath,
    /// None within a submodule, where everything counts.
    known: Option<Arc<Known>>,
}

struct Known {
    /// Files, links and submodules.
    leaves: HashSet<PathBuf>,
    directories: HashSet<PathBuf>,
}

impl WorkTreePath {
    /// Reads the index, and does not change it.
    pub fn root(root: &Path) -> Result<Self, Failure> {
        let list = |options: &[&str]| -> Result<HashSet<PathBuf>, Failure> {
            let names = output(git().arg("-C").arg(root).args(["ls-files", "-z"]).args(options))?;
            let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
            Ok(names.map(|name| root.join(OsStr::from_bytes(name))).collect())
        };
        let leaves =
            &list(&["--cached", "--others", "--exclude-standard"])? - &list(&["--deleted"])?;
        let directories =
            leaves.iter().flat_map(|leaf| leaf.ancestors().skip(1)).map(Path::to_owned).collect();
        Ok(Self {
            disk: DiskPath(root.to_owned()),
            known: Some(Arc::new(Known { leaves, directories })),
        })
    }
}

impl Source for WorkTreePath {
    fn list(&self) -> Result<Vec<(OsString, Listed<Self>)>, Failure> {
        let keep = |(name, listed): (OsString, Listed<DiskPath>)| {
            let path = self.disk.0.join(&name);
            let known = self.known.clone().filter(|known| !known.leaves.contains(&path));
            let listed = match listed {
                Listed::Directory(disk)
                    if known.as_ref().is_none_or(|it| it.directories.contains(&path)) =>
                {
                    Listed::Directory(Self { disk, known })
                }
                Listed::File { source: disk, is_executable } if known.is_none() => {
                    Listed::File { source: Self { disk, known }, is_executable }
                }
                Listed::Link(target) if known.is_none() => Listed::Link(target),
                _ => return None,
            };
            Some((name, listed))
        };
        Ok(self.disk.list()?.into_iter().filter_map(keep).collect())
    }

    fn read(&self, limits: &Limits, make_room: MakeRoom<'_>) -> Result<Bytes, Failure> {
        self.disk.read(limits, make_room)
    }
}
