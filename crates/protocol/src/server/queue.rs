//! Decides when a render may start.
//!
//! Quick renders run one for each core, which keeps workers few and their caches warm. One that
//! takes longer gives up its turn, so that it delays nobody until all the workers are taken.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use crate::failure::setting;
use crate::metrics::{Counted, Metrics};
use crate::{Failure, Limits, lock};

const TURN: Duration = Duration::from_millis(250);

pub(super) struct Queue {
    workers: Semaphore,
    turns: Semaphore,
    /// A repository whose apps all hang still leaves a quarter of the workers to the others.
    shares: Mutex<HashMap<String, Weak<Semaphore>>>,
    share: usize,
    capacity: usize,
    metrics: Arc<Metrics>,
}

impl Queue {
    pub fn new(limits: &Limits, metrics: Arc<Metrics>) -> Self {
        let workers = limits.workers.clamp(1, Semaphore::MAX_PERMITS);
        Self {
            workers: Semaphore::new(workers),
            turns: Semaphore::new(limits.cores),
            shares: Mutex::default(),
            share: workers - workers / 4,
            capacity: limits.queue,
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
        if must_wait && self.metrics.queued.get() as usize >= self.capacity {
            let (capacity, workers, queue) =
                (self.capacity, setting("workers"), setting("max-queue"));
            let message = format!(
                "the sidecar is busy, and its queue of {capacity} is full; add repo-server \
                 replicas, or raise {workers} or {queue}"
            );
            return Err(Failure::public("queue", message));
        }
        let (queued, since) = (Counted::new(&self.metrics.queued), Instant::now());
        let _share = share.acquire().await.map_err(Failure::internal)?;
        let _worker = self.workers.acquire().await.map_err(Failure::internal)?;
        let turn = self.turns.acquire().await.map_err(Failure::internal)?;
        drop(queued);
        self.metrics.queue_seconds.observe(since.elapsed().as_secs_f64());

        let _running = Counted::new(&self.metrics.running);
        let mut work = Box::pin(work);
        if let Ok(result) = tokio::time::timeout(TURN, &mut work).await {
            return result;
        }
        drop(turn);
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
