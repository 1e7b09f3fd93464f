//! What was fetched, on disk. An entry appears whole or not at all, and has a checksum.
//!
//! Each run that uses the cache holds a lock on a file of its own. An entry that was used since the
//! oldest such run began is never evicted, so runs may share one cache.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use flate2::CrcWriter;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::encoding::hex;
use crate::sources::git::close_processes_below;
use crate::tools::cache_dir::{self, DownloadLock};
use crate::tools::cleanup::{GuardedDir, remove_tree};

const CHECKSUM_FILE: &str = "checksum";
const ENTRY_PREFIX: &str = "entry-";
const LOCK_PREFIX: &str = "lock-";
const PARTIAL_PREFIX: &str = "partial-";
const RUN_PREFIX: &str = "run-";

pub(super) struct Cache {
    directory: PathBuf,
    capacity: u64,
    /// The bytes that this run has added.
    added: AtomicU64,
    run: Option<NamedTempFile>,
    /// Stands in for a directory that cannot be used, which only costs time.
    temporary: Option<GuardedDir>,
}

impl Cache {
    pub fn open(directory: &Path, capacity: u64) -> io::Result<Self> {
        Self::open_in(directory, capacity).or_else(|_| {
            let temporary = GuardedDir::create(&std::env::temp_dir(), "downloads-")?;
            let mut cache = Self::open_in(temporary.path(), capacity)?;
            cache.temporary = Some(temporary);
            Ok(cache)
        })
    }

    fn open_in(directory: &Path, capacity: u64) -> io::Result<Self> {
        // Another user could put anything there.
        if !cache_dir::is_private(directory) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let (directory, added) = (std::path::absolute(directory)?, AtomicU64::new(0));
        let mut cache = Self { directory, capacity, added, run: None, temporary: None };
        let _locked = cache.lock()?;
        let run = NamedTempFile::with_prefix_in(RUN_PREFIX, &cache.directory)?;
        run.as_file().lock()?;
        cache.run = Some(run);
        Ok(cache)
    }

    /// How much more this run may add.
    pub fn room(&self) -> u64 {
        self.capacity.saturating_sub(self.added.load(Ordering::Relaxed))
    }

    /// The directory that is kept under `key`. One that is damaged is removed.
    pub fn directory(&self, key: &str) -> Option<PathBuf> {
        let path = self.used(key).ok()?;
        if is_sound(&path) {
            return Some(path);
        }
        let _locked = self.lock().ok()?;
        // Another run may have rebuilt it meanwhile.
        is_sound(&path).then(|| path.clone()).or_else(|| remove(&path).ok().and(None))
    }

    /// An empty directory to fill, and then to [`keep`](Self::keep).
    pub fn partial(&self) -> io::Result<GuardedDir> {
        GuardedDir::create(&self.directory, PARTIAL_PREFIX)
    }

    pub fn keep(&self, key: &str, partial: GuardedDir) -> io::Result<PathBuf> {
        fs::write(partial.path().join(CHECKSUM_FILE), checksum_below(partial.path())?)?;
        self.added.fetch_add(bytes_below(partial.path()), Ordering::Relaxed);
        let (_locked, path) = (self.lock()?, self.path_of(key));
        match fs::rename(partial.path(), &path) {
            // A sound one is from a run that was quicker, and may be reading it.
            Err(_) if !is_sound(&path) => {
                remove(&path)?;
                fs::rename(partial.path(), &path).map(|()| path)
            }
            _ => File::open(&path)?.set_modified(SystemTime::now()).map(|()| path),
        }
    }

    /// What was last [written](Self::write) under `key`, unless it is damaged.
    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        let mut content = fs::read(self.used(key).ok()?).ok()?;
        let (digest, rest) = content.split_at_checked(Sha256::output_size())?;
        let is_sound = Sha256::digest(rest)[..] == *digest;
        content.drain(..Sha256::output_size());
        is_sound.then_some(content)
    }

    pub fn write(&self, key: &str, content: &[u8]) -> io::Result<()> {
        let mut file = NamedTempFile::with_prefix_in(PARTIAL_PREFIX, &self.directory)?;
        file.write_all(&Sha256::digest(content))?;
        file.write_all(content)?;
        self.added.fetch_add(content.len() as u64, Ordering::Relaxed);
        let path = self.path_of(key);
        if path.is_dir() {
            remove(&path)?;
        }
        Ok(file.persist(path).map(drop)?)
    }

    /// Waits for any other process that is downloading what `key` names.
    pub fn lock_download(&self, key: &str, max_wait: Duration) -> Option<DownloadLock> {
        let name = format!("{LOCK_PREFIX}{}", hex(Sha256::digest(key)));
        DownloadLock::acquire(self.directory.join(name), max_wait)
    }

    fn path_of(&self, key: &str) -> PathBuf {
        self.directory.join(format!("{ENTRY_PREFIX}{}", hex(Sha256::digest(key))))
    }

    /// The entry's path. It stays for the rest of this run.
    fn used(&self, key: &str) -> io::Result<PathBuf> {
        let (_locked, path) = (self.lock()?, self.path_of(key));
        File::open(&path)?.set_modified(SystemTime::now()).map(|()| path)
    }

    /// Keeps an eviction apart from what it must see. Never held while a server is waited for.
    fn lock(&self) -> io::Result<File> {
        let directory = File::open(&self.directory)?;
        directory.lock().map(|()| directory)
    }

    /// Removes what killed runs left, and the least recently used entries until the rest fit.
    fn evict(&self) -> io::Result<()> {
        let _locked = self.lock()?;
        let (mut entries, mut oldest_run) = (Vec::new(), None);
        for entry in fs::read_dir(&self.directory)?.flatten() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let Ok(time) = entry.metadata().and_then(|found| found.modified()) else { continue };
            if name.starts_with(RUN_PREFIX) {
                match File::open(&path).map(|file| file.try_lock()) {
                    Ok(Err(TryLockError::WouldBlock)) => {
                        oldest_run = Some(oldest_run.unwrap_or(time).min(time));
                    }
                    _ => _ = remove(&path),
                }
            } else if name.starts_with(ENTRY_PREFIX) || name.starts_with(PARTIAL_PREFIX) {
                entries.push((time, name.starts_with(PARTIAL_PREFIX), path));
            }
        }
        entries.sort();
        let mut kept = 0;
        for (time, is_partial, path) in entries.iter().rev() {
            let total = kept + bytes_below(path);
            let is_in_use = oldest_run.is_some_and(|start| *time >= start);
            if is_in_use || !is_partial && total <= self.capacity || remove(path).is_err() {
                kept = total;
            }
        }
        Ok(())
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        close_processes_below(&self.directory);
        self.run = None;
        if self.room() < self.capacity {
            // A later run will try again.
            _ = self.evict();
        }
    }
}

/// Git renames files as it goes, so those that vanish do not count.
pub(super) fn bytes_below(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_below(&entry.path())).sum(),
        Err(_) => path.symlink_metadata().map_or(0, |found| found.len()),
    }
}

fn is_sound(directory: &Path) -> bool {
    let recorded = fs::read_to_string(directory.join(CHECKSUM_FILE));
    matches!((recorded, checksum_below(directory)), (Ok(recorded), Ok(actual)) if recorded == actual)
}

/// Of the files' names and content. It finds accidents, and Git's ids vouch for each object.
fn checksum_below(directory: &Path) -> io::Result<String> {
    let mut sum = CrcWriter::new(io::sink());
    for entry in walkdir::WalkDir::new(directory).sort_by_file_name() {
        let entry = entry.map_err(io::Error::other)?;
        if entry.file_type().is_file() && entry.path() != directory.join(CHECKSUM_FILE) {
            sum.write_all(entry.file_name().as_encoded_bytes())?;
            io::copy(&mut File::open(entry.path())?, &mut sum)?;
        }
    }
    Ok(sum.crc().sum().to_string())
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|_| remove_tree(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(cache: &Cache, key: &str) -> PathBuf {
        let partial = cache.partial().unwrap();
        fs::write(partial.path().join("pack"), [0; 100]).unwrap();
        cache.keep(key, partial).unwrap()
    }

    #[test]
    fn the_size_is_bounded_but_what_a_run_uses_stays() {
        let directory = tempfile::tempdir().unwrap();
        let open = || Cache::open(directory.path(), 250).unwrap();
        fs::write(directory.path().join("theirs"), [0; 1000]).unwrap();
        let reader = open();
        let in_use = add(&reader, "in use");
        assert_eq!(add(&open(), "in use"), in_use);
        ["a", "b", "c"].into_iter().for_each(|key| _ = add(&open(), key));
        assert!(is_sound(&in_use));
        drop(reader);
        assert!(!in_use.exists());
        assert!((1200..=1250).contains(&bytes_below(directory.path())));
    }
}
