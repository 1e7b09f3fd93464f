//! Decides when a render may start.
//!
//! At most one render per core starts at a time, which keeps workers few and their caches warm. A
//! render that outlasts its time slice releases its CPU permit, so that slow renders delay others
//! only when all workers are busy.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use crate::failure::{Cause, LimitFlag};
use crate::live_count::LiveCount;
use crate::metrics::Metrics;
use crate::{Failure, Limits, lock};

const TIME_SLICE: Duration = Duration::from_millis(250);

pub(super) struct Queue {
    workers: Semaphore,
    cpus: Semaphore,
    /// A quota for each repository, so that one whose apps all hang leaves workers for the others.
    shares: Mutex<HashMap<String, Weak<Semaphore>>>,
    share: usize,
    capacity: usize,
    waiting: LiveCount,
    pub running: LiveCount,
    metrics: Arc<Metrics>,
}

impl Queue {
    pub fn new(limits: &Limits, metrics: Arc<Metrics>) -> Self {
        let workers = limits.workers.clamp(1, Semaphore::MAX_PERMITS);
        Self {
            workers: Semaphore::new(workers),
            cpus: Semaphore::new(limits.cores),
            shares: Mutex::default(),
            share: workers - workers / 4,
            capacity: limits.queue,
            waiting: LiveCount::reported_by(&metrics.queued),
            running: LiveCount::reported_by(&metrics.running),
            metrics,
        }
    }

    /// Runs `work` for an app of `repository` once there is room.
    pub async fn run<T>(
        &self,
        repository: &str,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let share = self.share_of(repository);
        let must_wait = share.available_permits() == 0 || self.workers.available_permits() == 0;
        if must_wait && self.waiting.get() >= self.capacity {
            let (capacity, workers, queue) = (self.capacity, LimitFlag::Workers, LimitFlag::Queue);
            let message = format!(
                "the sidecar is busy, and its queue of {capacity} is full; add repo-server \
                 replicas, or raise {workers} or {queue}"
            );
            return Err(Failure::public(Cause::Queue, message));
        }
        let (queued, since) = (self.waiting.add_one(), Instant::now());
        let _share = share.acquire().await.map_err(Failure::internal)?;
        let _worker = self.workers.acquire().await.map_err(Failure::internal)?;
        let cpu = self.cpus.acquire().await.map_err(Failure::internal)?;
        drop(queued);
        self.metrics.queue_seconds.observe(since.elapsed().as_secs_f64());

        let _running = self.running.add_one();
        let mut work = Box::pin(work);
        if let Ok(result) = tokio::time::timeout(TIME_SLICE, &mut work).await {
            return result;
        }
        drop(cpu);
        work.await
    }

    fn share_of(&self, repository: &str) -> Arc<Semaphore> {
        let mut shares = lock(&self.shares);
        if let Some(share) = shares.get(repository).and_then(Weak::upgrade) {
            return share;
        }
        shares.retain(|_, share| share.strong_count() > 0);
        let share = Arc::new(Semaphore::new(self.share));
        shares.insert(repository.to_owned(), Arc::downgrade(&share));
        share
    }
}
