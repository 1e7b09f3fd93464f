//! The bare copies on disk: one for each URL, together within `--git-cache-size`.
//!
//! A copy is never repaired or pruned, but replaced by a new one. Nothing that a server says or
//! fails to say is a reason to drop it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use ytt_cmp_engine::diagnostics::Diagnostic;
use ytt_cmp_engine::sources::git::Remote;
use ytt_cmp_engine::sources::url;

use super::bare_copy::BareCopy;
use super::{FetchConfig, attempts};
use crate::runtime::keyed_semaphore::KeyedSemaphore;
use crate::runtime::limits::Limits;
use crate::runtime::memory::Budget;
use crate::runtime::metrics::Metrics;
use crate::runtime::process::WorkDir;

/// So many servers can be slow before they hold up the others.
const MAX_BUSY_SERVERS: usize = 8;

pub(super) struct Copies {
    by_url: Mutex<HashMap<String, Arc<BareCopy>>>,
    /// Git allows one fetch into a repository at a time.
    fetch_locks: KeyedSemaphore,
    /// Bounds the processes that wait for one server.
    servers: KeyedSemaphore,
    /// And those for all servers together.
    fetches: Semaphore,
    pub budget: Arc<Budget>,
    pub capacity: u64,
    pub fetch_timeout: Duration,
    metrics: Arc<Metrics>,
    pub directory: WorkDir,
}

#[derive(Clone, Copy)]
pub(super) enum DropReason {
    Size,
    Damaged,
    Renewed,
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
        let per_server = limits.workers.clamp(4, 64);
        Ok(Self {
            by_url: Mutex::default(),
            fetch_locks: KeyedSemaphore::new(1),
            servers: KeyedSemaphore::new(per_server),
            fetches: Semaphore::new(per_server * MAX_BUSY_SERVERS),
            budget,
            capacity: config.cache_size,
            fetch_timeout: limits.render_time,
            metrics,
            directory,
        })
    }

    /// The copy into which the credentials of `remote` have already fetched `commit`.
    pub fn at_hand(&self, remote: &Remote, commit: &str) -> Option<Arc<BareCopy>> {
        self.current(remote).filter(|copy| copy.has_fetched(commit, remote))
    }

    /// A copy that has `commit`, fetched with the credentials of `remote`.
    pub async fn with_commit(
        &self,
        remote: &Remote,
        commit: &str,
    ) -> Result<Arc<BareCopy>, Diagnostic> {
        let _fetching = self.fetch_locks.get(&remote.url).acquire_owned().await;
        if let Some(copy) = self.at_hand(remote, commit) {
            return Ok(copy);
        }
        let _at_server = self.servers.get(&url::origin(&remote.url)).acquire_owned().await;
        let _among_all = self.fetches.acquire().await;
        let started = Instant::now();
        let result = attempts::fetch(self, remote, commit).await;
        self.metrics.git_fetch_ended(result.is_ok(), started.elapsed());
        let (repository, duration_ms) =
            (url::redact(&remote.url, &remote.url), started.elapsed().as_millis() as u64);
        let copy = result.inspect_err(
            |error| tracing::warn!(repository, commit, duration_ms, %error, "fetch failed"),
        )?;
        tracing::info!(repository, commit, duration_ms, "fetch");
        copy.add_fetched(commit, remote);
        if let Some(old) = self.current(remote).filter(|old| !Arc::ptr_eq(old, &copy)) {
            self.drop_copy(&old, DropReason::Renewed);
        }
        self.keep(remote, &copy);
        self.shrink();
        Ok(copy)
    }

    pub fn drop_copy(&self, copy: &Arc<BareCopy>, reason: DropReason) {
        if !copy.mark_dropped() {
            return;
        }
        self.by_url.lock().retain(|_, other| !Arc::ptr_eq(other, copy));
        let reason = match reason {
            DropReason::Size => "size",
            DropReason::Damaged => "damaged",
            DropReason::Renewed => "renewed",
        };
        self.metrics.git_copies_dropped.get_or_create(&[("reason", reason.to_owned())]).inc();
        self.metrics.git_cache_bytes.set(self.total_bytes() as i64);
    }

    pub fn current(&self, remote: &Remote) -> Option<Arc<BareCopy>> {
        self.by_url.lock().get(&remote.url).cloned()
    }

    /// Checks under the lock, or a copy that is dropped meanwhile would stay for ever.
    fn keep(&self, remote: &Remote, copy: &Arc<BareCopy>) {
        let mut by_url = self.by_url.lock();
        if !copy.is_dropped() {
            by_url.insert(remote.url.clone(), Arc::clone(copy));
        }
    }

    /// Drops the least recently used copies until the rest fit.
    fn shrink(&self) {
        while self.total_bytes() > self.capacity {
            let oldest = self.by_url.lock().values().min_by_key(|copy| copy.last_used()).cloned();
            oldest.inspect(|copy| self.drop_copy(copy, DropReason::Size));
        }
        self.metrics.git_cache_bytes.set(self.total_bytes() as i64);
    }

    fn total_bytes(&self) -> u64 {
        self.by_url.lock().values().map(|copy| copy.bytes()).sum()
    }
}
