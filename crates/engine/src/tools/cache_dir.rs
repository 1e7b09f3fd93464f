//! A directory of kept files, which several processes may share. Each file is named by a hash, and
//! appears whole or not at all.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

const PARTIAL: &str = "partial-";

/// Lets one process download what several want. Each download has its own, so that one that hangs
/// delays no other. The file is removed on drop, which at worst lets two renders fetch the same.
pub(crate) struct DownloadLock {
    path: PathBuf,
    _file: File,
}

impl DownloadLock {
    /// After `max_wait`, it goes on beside the holder.
    pub fn acquire(path: PathBuf, max_wait: Duration) -> Option<Self> {
        let (file, started) = (File::create(&path).ok()?, Instant::now());
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock))
            && started.elapsed() < max_wait
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(Self { path, _file: file })
    }
}

impl Drop for DownloadLock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

/// Makes the directory, and checks that it is not another user's.
pub(crate) fn is_private(directory: &Path) -> bool {
    _ = DirBuilder::new().recursive(true).mode(0o700).create(directory);
    // A mounted volume belongs to root, whatever its mode.
    let owners = [0, rustix::process::geteuid().as_raw()];
    fs::symlink_metadata(directory).is_ok_and(|found| owners.contains(&found.uid()))
}

/// A file with `content`, to be persisted as `path`.
pub(crate) fn draft(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let suffix = format!(".{}", path.extension().unwrap_or_default().display());
    let directory = path.parent().ok_or(io::ErrorKind::NotFound)?;
    let mut file =
        tempfile::Builder::new().prefix(PARTIAL).suffix(&suffix).tempfile_in(directory)?;
    file.write_all(content)?;
    Ok(file)
}

/// Removes the least recently used of our files, and nothing else that the directory may hold.
pub(crate) fn evict(directory: &Path, extensions: &[&str], capacity: u64) -> io::Result<()> {
    let is_ours = |(stem, extension): (&str, &str)| {
        let is_hash = stem.len() == 64 && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
        extensions.contains(&extension) && (is_hash || stem.starts_with(PARTIAL))
    };
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)?.flatten() {
        if entry.file_name().to_str().and_then(|name| name.rsplit_once('.')).is_some_and(is_ours)
            && let Ok(found) = entry.metadata()
        {
            files.push((found.modified()?, found.len(), entry.path()));
        }
    }
    files.sort();
    let mut kept = 0;
    for (_, size, path) in files.iter().rev() {
        kept += size;
        if kept > capacity {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}
