//! A directory as it is on disk, except that a submodule that is not checked out is an error.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::clone::exists;
use super::submodules::sections;
use super::work_tree::{is_empty, unreadable};
use super::{failure, git, kept_elsewhere, output};
use crate::diagnostics::Diagnostic;
use crate::repository::tree::{DiskPath, Listed, MakeRoom, Storage, TreeLimits};

pub struct DirectoryPath {
    root: Arc<Path>,
    disk: DiskPath,
}

impl DirectoryPath {
    pub fn root(root: &Path) -> Self {
        Self { root: root.into(), disk: DiskPath(root.to_owned()) }
    }
}

impl Storage for DirectoryPath {
    fn list(&self) -> Result<Vec<(OsString, Listed<Self>)>, Diagnostic> {
        let entries = self.disk.list()?;
        if entries.is_empty()
            && let Ok(directory) = self.disk.0.strip_prefix(&self.root)
        {
            refuse_absent_submodule(&self.root, directory)?;
        }
        let below = |disk| Self { root: Arc::clone(&self.root), disk };
        Ok(entries.into_iter().map(|(name, listed)| (name, listed.map(below))).collect())
    }

    fn is_submodule(&self) -> bool {
        self.disk.0 != *self.root && self.disk.0.join(".git").exists()
    }

    fn read(&self, limits: &TreeLimits, make_room: MakeRoom<'_>) -> Result<Bytes, Diagnostic> {
        self.disk.read(limits, make_room)
    }
}

/// Fails if `directory`, which is relative to `root`, is a submodule that is not checked out. It is
/// empty here, but has files for Argo CD.
pub fn refuse_absent_submodule(root: &Path, directory: &Path) -> Result<(), Diagnostic> {
    let on_disk = root.join(directory);
    for checkout in directory.ancestors().skip(1) {
        let file = root.join(checkout).join(".gitmodules");
        if exists(&file).map_err(unreadable(&file))?
            && is_empty(&on_disk).map_err(unreadable(&on_disk))?
            && submodules(&file)?.iter().any(|path| checkout.join(path) == directory)
        {
            return Err(kept_elsewhere(format!(
                "the submodule {} is not checked out; run `git submodule update --init --recursive`",
                directory.display()
            )));
        }
    }
    Ok(())
}

/// The paths in a `.gitmodules` that `git submodule update --init` would check out.
fn submodules(file: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let config =
        output(git().args(["config", "-z", "--list", "--no-includes", "--file"]).arg(file))
            .map_err(|error| failure(format!("{}: {error}", file.display())))?;
    let config = String::from_utf8_lossy(&config);
    let updated =
        sections(&config).into_values().filter(|keys| keys.get("update") != Some(&"none"));
    Ok(updated.filter_map(|keys| keys.get("path").map(PathBuf::from)).collect())
}
