//! Decides when a render may start, and restarts it if it is displaced or deferred.
//!
//! At most one render per core starts at a time, which keeps workers few and their caches warm. A
//! render that outlasts its time slice releases its CPU permit, so that slow renders delay others
//! only when all workers are busy. One that waits for a remote server releases every permit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, LimitFlag, Result};

use crate::runtime::caller::Caller;
use crate::runtime::keyed_semaphore::KeyedSemaphore;
use crate::runtime::limits::Limits;
use crate::runtime::live_count::LiveCount;
use crate::runtime::memory::Claim;
use crate::runtime::metrics::Metrics;

const TIME_SLICE: Duration = Duration::from_millis(250);

pub(super) struct Queue {
    workers: Semaphore,
    cpus: Semaphore,
    /// A quota for each repository, so that one whose apps all hang leaves workers for the others.
    shares: KeyedSemaphore,
    capacity: usize,
    waiting: LiveCount,
    pub running: LiveCount,
    metrics: Arc<Metrics>,
}

struct Permits<'a> {
    _share: OwnedSemaphorePermit,
    _worker: SemaphorePermit<'a>,
    cpu: Option<SemaphorePermit<'a>>,
}

impl Queue {
    pub fn new(limits: &Limits, metrics: Arc<Metrics>) -> Self {
        let workers = limits.workers.clamp(1, Semaphore::MAX_PERMITS);
        Self {
            workers: Semaphore::new(workers),
            cpus: Semaphore::new(limits.cores),
            shares: KeyedSemaphore::new(workers - workers / 4),
            capacity: limits.queue,
            waiting: LiveCount::reported_by(&metrics.queued),
            running: LiveCount::reported_by(&metrics.running),
            metrics,
        }
    }

    /// Runs `work` for an app of `repository` once there is room, and again if it is displaced or
    /// deferred. `deadline` is when a worker stops by itself.
    pub async fn run<T, F: Future<Output = Result<T>>>(
        &self,
        repository: &str,
        caller: &Caller<'_>,
        deadline: Instant,
        work: impl Fn() -> F,
    ) -> Result<T> {
        let share = self.shares.get(repository);
        let must_wait = share.available_permits() == 0 || self.workers.available_permits() == 0;
        if must_wait && self.waiting.get() >= self.capacity {
            let (capacity, workers, queue) = (self.capacity, LimitFlag::Workers, LimitFlag::Queue);
            let message = format!(
                "the sidecar is busy, and its queue of {capacity} is full; add repo-server \
                 replicas, or raise {workers} or {queue}"
            );
            return Err(Diagnostic::public(Code::Queue, message));
        }
        loop {
            let (permits, claim) = self.admit(&share, caller).await?;
            let running = self.running.add_one();
            let result = tokio::select! {
                biased;
                result = Box::pin(work()) => result,
                never = permits.release_early(caller) => match never {},
            };
            drop(running);
            let was_displaced = claim.was_displaced();
            if let Some(server) = caller.remote_access.deferred_by() {
                self.metrics.restarted("server");
                caller.stage.set(format!("waiting behind other renders for {server}"));
                let _blocked = caller.account.blocked();
                caller.remote_access.wait_for_turn(server).await?;
                if Instant::now() + TIME_SLICE > deadline {
                    // Let the call's own deadline fire: unlike a worker's error, it names the
                    // server.
                    std::future::pending::<()>().await;
                }
            } else if !was_displaced || result.is_ok() {
                return result;
            }
        }
    }

    async fn admit<'a>(
        &'a self,
        share: &Arc<Semaphore>,
        caller: &'a Caller<'_>,
    ) -> Result<(Permits<'a>, Claim<'a>)> {
        let (_queued, since) = (self.waiting.add_one(), Instant::now());
        let mut claim = None;
        loop {
            caller.stage.set("waiting for a free worker");
            let permits = Permits {
                _share: Arc::clone(share).acquire_owned().await.map_err(Diagnostic::internal)?,
                _worker: self.workers.acquire().await.map_err(Diagnostic::internal)?,
                cpu: Some(self.cpus.acquire().await.map_err(Diagnostic::internal)?),
            };
            if let Some(claim) = claim.or_else(|| caller.account.try_claim()) {
                self.metrics.queue_seconds.observe(since.elapsed().as_secs_f64());
                return Ok((permits, claim));
            }
            // Smaller renders may fit meanwhile.
            drop(permits);
            caller.stage.set("waiting for memory");
            claim = Some(caller.account.claim().await?);
        }
    }
}

impl Permits<'_> {
    async fn release_early(mut self, caller: &Caller<'_>) -> std::convert::Infallible {
        let time_slice = async {
            tokio::time::sleep(TIME_SLICE).await;
            self.cpu.take();
            std::future::pending().await
        };
        let _extra_worker = tokio::select! {
            () = time_slice => None,
            permit = caller.remote_access.acquire_extra_worker() => permit,
        };
        drop(self);
        std::future::pending().await
    }
}
