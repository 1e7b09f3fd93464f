//! Downloaded charts and indexes, shared by every worker. A file appears whole or not at all and is
//! read whole, so eviction never harms a render. A cache that cannot be used only costs time.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use sha2::{Digest, Sha256};

use super::source::ChartConfig;
use crate::deadline::Deadline;
use crate::diagnostics::{Diagnostic, Result};
use crate::encoding::hex;

/// How long an index, or the answer for a range of versions, is reused.
const LIFETIME: Duration = Duration::from_secs(60);
/// How long a render waits for another's download before it starts its own.
const MAX_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Download {
    /// One version of a chart, which never changes.
    Version,
    /// The chart that a range stood for.
    Range,
    Index,
}

/// What `open` makes of the kept download that `key` names. It is removed only after an error that
/// `is_its_fault`; any other is returned.
pub(super) fn get<T>(
    config: &ChartConfig,
    (kind, key): (Download, &str),
    open: impl Fn(&[u8]) -> Result<T>,
    is_its_fault: impl Fn(&Diagnostic) -> bool,
) -> Option<Result<T>> {
    let path = path_of(config, kind, key)?;
    match open(&read(&path, kind == Download::Version)?) {
        Err(error) if is_its_fault(&error) => {
            _ = fs::remove_file(&path);
            None
        }
        result => Some(result),
    }
}

/// What `open` makes of a new download, or of one that another render makes meanwhile. A download
/// is kept only if `open` succeeds.
pub(super) fn fetch_once<T>(
    config: &ChartConfig,
    (kind, key): (Download, &str),
    deadline: Deadline,
    fetch: impl FnOnce() -> Result<Vec<u8>>,
    open: impl Fn(&[u8]) -> Result<T>,
) -> Result<T> {
    let Some(path) = path_of(config, kind, key) else { return open(&fetch()?) };
    // One commit refreshes many apps at once, and one download serves them all.
    let lock = Lock::acquire(path.with_extension("lock"), deadline);
    if let Some(content) = read(&path, kind == Download::Version) {
        // Opening an index downloads a chart, which the others need not wait for.
        drop(lock);
        if let Ok(opened) = open(&content) {
            return Ok(opened);
        }
    }
    let content = fetch()?;
    let opened = open(&content)?;
    _ = store(&config.cache, &path, &content);
    _ = evict(&config.cache, config.cache_bytes);
    Ok(opened)
}

/// None if the cache cannot be used.
fn path_of(config: &ChartConfig, kind: Download, key: &str) -> Option<PathBuf> {
    let extension = if kind == Download::Index { "index" } else { "tgz" };
    let path = config.cache.join(format!("{}.{extension}", hex(Sha256::digest(key))));
    (config.cache_bytes > 0 && is_private(&config.cache)).then_some(path)
}

/// Makes the directory, and checks that no other user can put a chart in it.
fn is_private(directory: &Path) -> bool {
    _ = DirBuilder::new().recursive(true).mode(0o700).create(directory);
    // A mounted volume belongs to root, whatever its mode.
    let owners = [0, rustix::process::geteuid().as_raw()];
    fs::symlink_metadata(directory).is_ok_and(|found| owners.contains(&found.uid()))
}

fn read(path: &Path, is_fixed: bool) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    if is_fixed {
        _ = file.set_modified(SystemTime::now());
    } else if file.metadata().ok()?.modified().ok()?.elapsed().ok()? > LIFETIME {
        return None;
    }
    let mut chart = Vec::new();
    file.read_to_end(&mut chart).ok()?;
    Some(chart)
}

/// Each download has its own, so that one that hangs delays no other. The file is removed on drop,
/// which at worst lets two renders fetch the same.
struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    fn acquire(path: PathBuf, deadline: Deadline) -> Option<Self> {
        let file = File::create(&path).ok()?;
        let until = Instant::now() + deadline.left().min(MAX_WAIT);
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < until {
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(Self { path, _file: file })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

fn store(directory: &Path, path: &Path, chart: &[u8]) -> io::Result<()> {
    let mut file =
        tempfile::Builder::new().prefix("partial-").suffix(".tgz").tempfile_in(directory)?;
    file.write_all(chart)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// Removes the least recently used of our files, and nothing else that the directory may hold.
fn evict(directory: &Path, capacity: u64) -> io::Result<()> {
    let is_ours = |name: &str| {
        let stem = name.strip_suffix(".tgz").or(name.strip_suffix(".index")).unwrap_or_default();
        stem.starts_with("partial-")
            || stem.len() == 64 && stem.bytes().all(|it| it.is_ascii_hexdigit())
    };
    let mut charts = Vec::new();
    for entry in fs::read_dir(directory)?.flatten() {
        if entry.file_name().to_str().is_some_and(is_ours)
            && let Ok(found) = entry.metadata()
        {
            charts.push((found.modified()?, found.len(), entry.path()));
        }
    }
    charts.sort();
    let mut kept = 0;
    for (_, size, path) in charts.iter().rev() {
        kept += size;
        if kept > capacity {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn concurrent_renders_share_one_download_and_the_size_is_bounded() {
        let temporary = tempfile::tempdir().unwrap();
        let config =
            ChartConfig { cache: temporary.path().into(), cache_bytes: 250, ..Default::default() };
        let downloads = AtomicUsize::new(0);
        let get = |key: u8| {
            let fetch = || {
                downloads.fetch_add(1, Ordering::SeqCst);
                Ok(vec![key; 100])
            };
            let (name, open) = (key.to_string(), |it: &[u8]| Ok(it.to_vec()));
            let got =
                fetch_once(&config, (Download::Version, &name), Deadline::default(), fetch, open);
            assert_eq!(got.unwrap(), [key; 100]);
        };
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| get(0))));
        assert_eq!(downloads.load(Ordering::SeqCst), 1);

        (1..10).for_each(get);
        let sizes =
            fs::read_dir(&config.cache).unwrap().map(|it| it.unwrap().metadata().unwrap().len());
        assert_eq!(sizes.sum::<u64>(), 200);
    }
}
