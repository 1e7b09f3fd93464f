//! The bare copies on disk: one for each URL, together within `--git-cache-size`.
//!
//! A copy is never repaired or pruned. It is dropped, and the next fetch starts a new one.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::remote::{FetchError, Remote};
use super::{FetchConfig, url};
use crate::failure::{LimitFlag, size};
use crate::memory::{Account, Budget};
use crate::metrics::Metrics;
use crate::process::{TempDir, WorkDir};
use crate::shares::Shares;
use crate::{Failure, Limits, git, lock};

/// Each fetch adds a pack, and many packs slow every read.
const MAX_FETCHES: usize = 250;
const SIZE_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A fetch that writes nothing for this long is stopped.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Copies {
    by_url: Mutex<HashMap<String, Arc<BareCopy>>>,
    /// Git allows one fetch into a repository at a time.
    fetch_locks: Shares,
    /// Bounds the processes that wait for one server.
    servers: Shares,
    budget: Arc<Budget>,
    capacity: u64,
    fetch_timeout: Duration,
    metrics: Arc<Metrics>,
    directory: WorkDir,
}

/// Removed from disk once it is dropped from [`Copies`] and no call reads it.
pub(super) struct BareCopy {
    directory: TempDir,
    /// Each commit with the credentials that fetched it. Others must fetch it themselves, which
    /// transfers no files but shows that the server lets them.
    fetched: Mutex<HashSet<(String, Remote)>>,
    bytes: AtomicU64,
    last_used: Mutex<Instant>,
    is_dropped: AtomicBool,
}

#[derive(Clone, Copy)]
pub(super) enum DropReason {
    Size,
    Damaged,
    Renewed,
}

enum Interruption {
    Failed(FetchError),
    TooLarge,
    Stalled,
    TimedOut,
}

impl Copies {
    pub fn new(
        config: &FetchConfig,
        limits: &Limits,
        budget: Arc<Budget>,
        metrics: Arc<Metrics>,
    ) -> std::io::Result<Self> {
        WorkDir::remove_leftovers(&config.cache_dir);
        let directory = WorkDir::create(&std::path::absolute(&config.cache_dir)?, &[])?;
        Ok(Self {
            by_url: Mutex::default(),
            fetch_locks: Shares::of(1),
            servers: Shares::of(limits.workers.max(4)),
            budget,
            capacity: config.cache_size,
            fetch_timeout: limits.render_time,
            metrics,
            directory,
        })
    }

    /// A copy that has `commit`, fetched with the credentials of `remote`.
    pub async fn with_commit(
        &self,
        remote: &Remote,
        commit: &str,
    ) -> Result<Arc<BareCopy>, Failure> {
        let key = (commit.to_owned(), remote.clone());
        let current = || lock(&self.by_url).get(&remote.url).cloned();
        let ready = || current().filter(|copy| lock(&copy.fetched).contains(&key));
        if let Some(copy) = ready() {
            return Ok(copy);
        }
        let _fetching = self.fetch_locks.get(&remote.url).acquire_owned().await;
        if let Some(copy) = ready() {
            return Ok(copy);
        }
        let _at_server = self.servers.get(&url::origin(&remote.url)).acquire_owned().await;
        let (started, account) = (Instant::now(), Account::open(&self.budget));
        let result = account.with_claim(|| self.fetch(current(), remote, commit, &account)).await;
        self.metrics.git_fetch_ended(result.is_ok(), started.elapsed());
        let (repository, duration_ms) =
            (url::redact(&remote.url, &remote.url), started.elapsed().as_millis() as u64);
        let copy = result.inspect_err(
            |error| tracing::warn!(repository, commit, duration_ms, %error, "fetch failed"),
        )?;
        tracing::info!(repository, commit, duration_ms, "fetch");
        lock(&copy.fetched).insert(key);
        copy.touch();
        if !copy.is_dropped() {
            lock(&self.by_url).insert(remote.url.clone(), Arc::clone(&copy));
        }
        self.shrink();
        Ok(copy)
    }

    pub fn drop_copy(&self, copy: &Arc<BareCopy>, reason: DropReason) {
        if copy.is_dropped.swap(true, Ordering::Relaxed) {
            return;
        }
        lock(&self.by_url).retain(|_, other| !Arc::ptr_eq(other, copy));
        let reason = match reason {
            DropReason::Size => "size",
            DropReason::Damaged => "damaged",
            DropReason::Renewed => "renewed",
        };
        self.metrics.git_copies_dropped.get_or_create(&[("reason", reason.to_owned())]).inc();
        self.metrics.git_cache_bytes.set(self.total_bytes() as i64);
    }

    /// Tries the existing copy, and a new one if the fault may be that copy's.
    async fn fetch(
        &self,
        existing: Option<Arc<BareCopy>>,
        remote: &Remote,
        commit: &str,
        account: &Account,
    ) -> Result<Arc<BareCopy>, Failure> {
        if let Some(copy) = existing {
            let reason = if lock(&copy.fetched).len() >= MAX_FETCHES {
                DropReason::Renewed
            } else {
                match self.fetch_into(&copy, false, remote, commit, account).await {
                    Ok(()) => return Ok(copy),
                    Err(Interruption::TooLarge) => DropReason::Size,
                    Err(Interruption::Failed(FetchError::Local(_))) => DropReason::Damaged,
                    Err(other) => return Err(self.explain(other, remote, commit)),
                }
            };
            self.drop_copy(&copy, reason);
        }
        let attempt = async {
            let local =
                |error: std::io::Error| Interruption::Failed(FetchError::Local(error.to_string()));
            let copy = Arc::new(BareCopy::create(&self.directory.path).map_err(local)?);
            self.fetch_into(&copy, true, remote, commit, account).await.map(|()| copy)
        };
        attempt.await.map_err(|interruption| self.explain(interruption, remote, commit))
    }

    async fn fetch_into(
        &self,
        copy: &BareCopy,
        is_new: bool,
        remote: &Remote,
        commit: &str,
        account: &Account,
    ) -> Result<(), Interruption> {
        let watchdog = async {
            let (mut bytes, mut last_change) = (0, Instant::now());
            loop {
                // Less often for a server that has gone quiet.
                let pause = last_change.elapsed().clamp(SIZE_POLL_INTERVAL, 8 * SIZE_POLL_INTERVAL);
                tokio::time::sleep(pause).await;
                let before = std::mem::replace(&mut bytes, copy.measure().await);
                if bytes > self.capacity {
                    return Interruption::TooLarge;
                } else if bytes != before {
                    last_change = Instant::now();
                } else if last_change.elapsed() > STALL_TIMEOUT {
                    return Interruption::Stalled;
                }
            }
        };
        tokio::select! {
            result = remote.fetch(copy.path(), is_new, commit, account) => result.map_err(Interruption::Failed)?,
            interruption = watchdog => return Err(interruption),
            () = tokio::time::sleep(self.fetch_timeout) => return Err(Interruption::TimedOut),
        }
        if copy.measure().await > self.capacity { Err(Interruption::TooLarge) } else { Ok(()) }
    }

    fn explain(&self, interruption: Interruption, remote: &Remote, commit: &str) -> Failure {
        let what = format!(
            "cannot fetch the commit {commit} of {}",
            url::redact(&remote.url, &remote.url)
        );
        let message = match interruption {
            Interruption::TooLarge => {
                let what = format!("{what}: it takes more than {}", size(self.capacity as usize));
                return Failure::limit(what, LimitFlag::GitCacheSize);
            }
            Interruption::TimedOut => {
                let what = format!("{what}: it takes more than {} s", self.fetch_timeout.as_secs());
                return Failure::limit(what, LimitFlag::RenderTime);
            }
            Interruption::Stalled => {
                format!("the server sent nothing for {} s", STALL_TIMEOUT.as_secs())
            }
            Interruption::Failed(FetchError::Remote(message) | FetchError::Local(message)) => {
                message
            }
        };
        let says = |parts: &[&str]| parts.iter().any(|part| message.contains(part));
        let note = if says(&["No space left", "Out of diskspace", "quota exceeded"]) {
            "the volume of the sidecar's --git-cache-dir is full; enlarge it, or lower --git-cache-size"
        } else if says(&["not our ref"]) {
            "the server does not have this commit; after a force-push, refresh the app"
        } else if says(&["Host key verification"]) {
            "the sidecar needs this host's key in argocd-ssh-known-hosts-cm"
        } else if !remote.credentials.can_log_in()
            && says(&["could not read Username", "denied", "401", "403"])
        {
            "the sidecar has no credentials for this repository and the app's project; mount its Secret for --git-credentials"
        } else {
            return git::failure(format!("{what}: {message}"));
        };
        git::failure(format!("{what}: {message}\n  note: {note}"))
    }

    /// Drops the least recently used copies until the rest fit.
    fn shrink(&self) {
        while self.total_bytes() > self.capacity {
            let oldest = lock(&self.by_url).values().min_by_key(|it| *lock(&it.last_used)).cloned();
            oldest.inspect(|copy| self.drop_copy(copy, DropReason::Size));
        }
        self.metrics.git_cache_bytes.set(self.total_bytes() as i64);
    }

    fn total_bytes(&self) -> u64 {
        lock(&self.by_url).values().map(|copy| copy.bytes.load(Ordering::Relaxed)).sum()
    }
}

impl BareCopy {
    fn create(parent: &Path) -> std::io::Result<Self> {
        // Someone may have emptied the cache directory.
        std::fs::create_dir_all(parent)?;
        let (fetched, bytes, is_dropped) = Default::default();
        let directory = TempDir::create(parent, "git-")?;
        Ok(Self { directory, fetched, bytes, last_used: Mutex::new(Instant::now()), is_dropped })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn touch(&self) {
        *lock(&self.last_used) = Instant::now();
    }

    pub fn is_dropped(&self) -> bool {
        self.is_dropped.load(Ordering::Relaxed)
    }

    async fn measure(&self) -> u64 {
        let root = PathBuf::from(self.path());
        let sum = tokio::task::spawn_blocking(move || {
            let entries = walkdir::WalkDir::new(root).into_iter().flatten();
            entries.filter_map(|entry| Some(entry.metadata().ok()?.len())).sum()
        });
        let bytes = sum.await.unwrap_or_default();
        self.bytes.store(bytes, Ordering::Relaxed);
        bytes
    }
}
