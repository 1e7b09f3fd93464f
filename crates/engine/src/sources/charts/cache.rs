//! Downloaded charts and indexes, shared by every worker. A file appears whole or not at all and is
//! read whole, so eviction never harms a render. A cache that cannot be used only costs time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use super::source::ChartConfig;
use crate::deadline::Deadline;
use crate::diagnostics::{Diagnostic, Result};
use crate::encoding::hex;
use crate::tools::cache_dir::{self, DownloadLock};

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
    match open(&read(&path, kind == Download::Version, config.is_offline)?) {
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
    let lock = DownloadLock::acquire(path.with_extension("lock"), deadline.left().min(MAX_WAIT));
    if let Some(content) = read(&path, kind == Download::Version, false) {
        // Opening an index downloads a chart, which the others need not wait for.
        drop(lock);
        if let Ok(opened) = open(&content) {
            return Ok(opened);
        }
    }
    let content = fetch()?;
    let opened = open(&content)?;
    _ = store(&path, &content);
    _ = cache_dir::evict(&config.cache, &["tgz", "index"], config.cache_bytes);
    Ok(opened)
}

/// None if the cache cannot be used.
fn path_of(config: &ChartConfig, kind: Download, key: &str) -> Option<PathBuf> {
    let extension = if kind == Download::Index { "index" } else { "tgz" };
    let path = config.cache.join(format!("{}.{extension}", hex(Sha256::digest(key))));
    (config.cache_bytes > 0 && cache_dir::is_private(&config.cache)).then_some(path)
}

fn read(path: &Path, is_fixed: bool, may_be_old: bool) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    if is_fixed {
        _ = file.set_modified(SystemTime::now());
    } else if !may_be_old && file.metadata().ok()?.modified().ok()?.elapsed().ok()? > LIFETIME {
        return None;
    }
    let mut chart = Vec::new();
    file.read_to_end(&mut chart).ok()?;
    Some(chart)
}

fn store(path: &Path, content: &[u8]) -> io::Result<()> {
    let file = cache_dir::draft(path, content)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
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
            let (name, open) = (key.to_string(), |bytes: &[u8]| Ok(bytes.to_vec()));
            let got =
                fetch_once(&config, (Download::Version, &name), Deadline::default(), fetch, open);
            assert_eq!(got.unwrap(), [key; 100]);
        };
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| get(0))));
        assert_eq!(downloads.load(Ordering::SeqCst), 1);

        (1..10).for_each(get);
        let sizes = fs::read_dir(&config.cache)
            .unwrap()
            .map(|entry| entry.unwrap().metadata().unwrap().len());
        assert_eq!(sizes.sum::<u64>(), 200);
    }
}
