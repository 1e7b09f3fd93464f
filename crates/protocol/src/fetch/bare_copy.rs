//! One bare copy of a repository: its files on disk, and who has fetched what into it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use sha1::{Digest, Sha1};
use ytt_cmp_engine::sources::git::{self, Remote, SESSION_FILE_PREFIX};

use crate::runtime::process::TempDir;

const CHECKSUM_BYTES: u64 = 20;

/// Removed from disk once it is dropped from the copies and no call reads it.
pub(super) struct BareCopy {
    pub depth: Depth,
    directory: TempDir,
    /// Each commit with the credentials that fetched it. Others must fetch it themselves, which
    /// transfers no files but shows that the server lets them.
    fetched: Mutex<HashSet<(String, Remote)>>,
    /// As of the last fetch that has ended.
    bytes: AtomicU64,
    last_used: Mutex<Instant>,
    is_dropped: AtomicBool,
}

/// What a fetch into a copy asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Commit,
    /// Every branch and tag, for a server that does not send a commit alone.
    History,
}

impl BareCopy {
    pub fn create(parent: &Path, depth: Depth) -> io::Result<Self> {
        // Someone may have emptied the cache directory.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
        let (fetched, bytes, is_dropped) = Default::default();
        let (directory, last_used) = (TempDir::create(parent, "git-")?, Mutex::new(Instant::now()));
        Ok(Self { depth, directory, fetched, bytes, last_used, is_dropped })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn has_fetched(&self, commit: &str, remote: &Remote) -> bool {
        self.fetched.lock().contains(&(commit.to_owned(), remote.clone()))
    }

    pub fn add_fetched(&self, commit: &str, remote: &Remote) {
        self.fetched.lock().insert((commit.to_owned(), remote.clone()));
        self.touch();
    }

    pub fn fetches(&self) -> usize {
        self.fetched.lock().len()
    }

    pub fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub fn last_used(&self) -> Instant {
        *self.last_used.lock()
    }

    /// Says whether this is the first time.
    pub fn mark_dropped(&self) -> bool {
        !self.is_dropped.swap(true, Ordering::Relaxed)
    }

    pub fn is_dropped(&self) -> bool {
        self.is_dropped.load(Ordering::Relaxed)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    /// Its size now, with what a running fetch has written.
    pub async fn measure(&self) -> io::Result<u64> {
        self.on_disk(|root| size(root, &|_| false)).await
    }

    /// Removes the locks and partial packs of a Git that was killed, and returns the size of the
    /// rest. No fetch may be running.
    pub async fn clean_up(&self) -> io::Result<u64> {
        let bytes = self.on_disk(|root| {
            let (objects, refs) = (root.join("objects"), root.join("refs"));
            size(root, &|path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if path.starts_with(&objects) {
                    name.starts_with("tmp_") || name.ends_with(".temp")
                } else {
                    name.ends_with(".lock")
                        && (path.starts_with(&refs) || path.parent() == Some(root))
                }
            })
        });
        bytes.await.inspect(|bytes| self.bytes.store(*bytes, Ordering::Relaxed))
    }

    /// Whether its packs are gone or fail their checksums. A failure to read them shows neither.
    pub async fn has_damaged_files(&self) -> bool {
        let are_sound = self.on_disk(|root| {
            for entry in fs::read_dir(root.join("objects/pack"))? {
                let path = entry?.path();
                let is_pack = path.extension().is_some_and(|kind| kind == "pack" || kind == "idx");
                if is_pack && !matches_checksum(&path)? {
                    return Ok(false);
                }
            }
            Ok(true)
        });
        are_sound.await.map_or_else(|error| git::is_absence(&error), |are_sound| !are_sound)
    }

    async fn on_disk<T: Send + 'static>(&self, work: fn(&Path) -> io::Result<T>) -> io::Result<T> {
        let root = self.path().to_owned();
        tokio::task::spawn_blocking(move || work(&root)).await?
    }
}

impl Drop for BareCopy {
    fn drop(&mut self) {
        git::close_processes_below(self.path());
    }
}

/// The bytes below `path`, after removing each file that `is_leftover`.
fn size(path: &Path, is_leftover: &dyn Fn(&Path) -> bool) -> io::Result<u64> {
    let sum = || {
        let metadata = path.symlink_metadata()?;
        let mut bytes = metadata.len();
        if metadata.is_dir() {
            for entry in fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()? {
                if !entry.file_name().to_string_lossy().starts_with(SESSION_FILE_PREFIX) {
                    bytes += size(&entry.path(), is_leftover)?;
                }
            }
        } else if is_leftover(path) {
            return fs::remove_file(path).map(|()| 0);
        }
        Ok(bytes)
    };
    // Git renames files as it goes.
    sum().or_else(|error| if git::is_absence(&error) { Ok(0) } else { Err(error) })
}

/// A pack and its index each end with the SHA-1 of all that comes before.
fn matches_checksum(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let length = file.metadata()?.len().saturating_sub(CHECKSUM_BYTES);
    let (mut content, mut hasher) = (BufReader::new(file).take(length), Sha1::new());
    while let chunk @ [_, ..] = content.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        content.consume(length);
    }
    let mut checksum = Vec::new();
    content.into_inner().read_to_end(&mut checksum)?;
    Ok(checksum == hasher.finalize()[..])
}
