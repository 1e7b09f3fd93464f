//! The directories that a server writes to: for stock plugins' checkouts, and for Git copies.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ytt_cmp_engine::tools::cleanup::{self, Guarded};

const PREFIX: &str = "ytt-cmp.server-";

/// Removed on drop. It is locked while in use, so an unlocked one was left by a killed server.
pub(crate) struct WorkDir {
    pub path: PathBuf,
    _lock: File,
    _guarded: Guarded,
}

/// A directory within a [`WorkDir`]. It is removed on drop, without blocking the event loop.
pub(crate) struct TempDir(PathBuf);

impl TempDir {
    pub fn create(parent: &Path, prefix: &str) -> io::Result<Self> {
        Ok(Self(tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(move || remove(&path))),
            Err(_) => remove(&path),
        }
    }
}

impl WorkDir {
    /// Creates it in `parent`, with a link in `bin` for each of `programs`.
    pub fn create(parent: &Path, programs: &[(String, PathBuf)]) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        cleanup::start_guard()?;
        // It gets its real name only once it is locked.
        let mut builder = tempfile::Builder::new();
        let new = builder
            .prefix("ytt-cmp.new-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let _guarded_until_renamed = Guarded::directory(new.path());
        let lock = File::open(new.path())?;
        lock.lock()?;
        fs::create_dir(new.path().join("bin"))?;
        for (name, program) in programs {
            symlink(program, new.path().join("bin").join(name))?;
        }
        let name = new.path().file_name().unwrap_or_default().to_string_lossy();
        let path = new.path().with_file_name(name.replace("ytt-cmp.new-", PREFIX));
        let guarded = Guarded::directory(&path);
        fs::rename(new.path(), &path)?;
        Ok(Self { path, _lock: lock, _guarded: guarded })
    }

    /// Removes the directories in `parent` whose servers are gone.
    pub fn remove_leftovers(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && File::open(entry.path()).is_ok_and(|directory| directory.try_lock().is_ok())
            {
                remove(&entry.path());
            }
        }
    }
}

impl Drop for WorkDir {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn remove(root: &Path) {
    if let Err(error) = cleanup::remove_tree(root) {
        tracing::warn!(directory = %root.display(), %error, "cannot remove a work directory");
    }
}
