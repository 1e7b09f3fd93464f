//! One budget for all that the sidecar and its child processes hold.
//!
//! What the server allocates for a call is reserved first, and waits if it does not fit. What a
//! process will need is unknown, so it gets a *claim* and is measured. If the sum passes the limit,
//! a process that has outgrown its claim is *displaced*: killed, and started again with a larger one.

mod account;
mod grants;
mod ledger;
mod monitor;
mod resident;
mod shortage;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use ledger::{Id, Ledger};
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::Notify;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, LimitFlag, size};

use crate::runtime::limits::Limits;
use crate::runtime::metrics::Metrics;

pub(crate) use account::{Account, Claim};
pub(crate) use ledger::Part;
pub(crate) use monitor::INTERVAL;
pub(crate) use resident::of_process;

/// Lets freed memory be measured before more is dropped.
const RECLAIM_PAUSE: Duration = Duration::from_millis(25);

pub(crate) struct Budget {
    ledger: Mutex<Ledger>,
    limits: Arc<Limits>,
    metrics: Arc<Metrics>,
    /// Wakes [`Self::shortage`].
    is_short: Notify,
    monitor: OnceLock<Thread>,
}

/// The memory of something that calls share, or that outlives them. Given back on drop.
pub(crate) struct Kept {
    budget: Arc<Budget>,
    id: Id,
    gauge: Gauge,
}

impl Budget {
    /// Without a limit, it bounds only the uploads and each render.
    pub fn new(limits: Arc<Limits>, metrics: Arc<Metrics>) -> io::Result<Arc<Self>> {
        metrics.memory_limit.set(limits.memory.unwrap_or(0) as i64);
        let budget = Arc::new(Self {
            ledger: Mutex::new(Ledger::new(&limits)),
            is_short: Notify::new(),
            monitor: OnceLock::new(),
            limits,
            metrics,
        });
        let monitor = monitor::start(Arc::downgrade(&budget))?;
        budget.monitor.get_or_init(|| monitor);
        Ok(budget)
    }

    /// Counts `bytes` that exist already, even past the limit. `gauge` counts them too.
    pub fn keep(self: &Arc<Self>, bytes: usize, gauge: Gauge) -> Kept {
        gauge.inc_by(bytes as i64);
        Kept { id: self.ledger.lock().keep(bytes), budget: Arc::clone(self), gauge }
    }

    /// Frees memory whenever it is short: the allocator's, then caches, then that of calls.
    /// `drop_caches` drops about as many bytes as it is given, and says how many.
    pub async fn reclaim(
        &self,
        drop_caches: impl Fn(usize) -> usize,
        release_memory: fn(),
    ) -> Infallible {
        loop {
            if self.shortage().await > 0 {
                self.release(release_memory);
            }
            tokio::time::sleep(RECLAIM_PAUSE).await;
            if drop_caches(self.shortage().await) == 0 {
                self.update(|ledger| ledger.take_from_calls(Instant::now()));
            }
        }
    }

    /// Calls `release_memory`, which has the allocator give freed memory back to the system.
    pub fn release(&self, release_memory: fn()) {
        release_memory();
        self.update(|ledger| ledger.overhead -= std::mem::take(&mut ledger.retained));
    }

    async fn shortage(&self) -> usize {
        loop {
            let is_short = self.is_short.notified();
            if let Some(bytes) = self.ledger.lock().shortage() {
                return bytes;
            }
            is_short.await;
        }
    }

    /// Changes the ledger, then serves the calls that wait for memory.
    fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.ledger.lock();
        let result = change(&mut ledger);
        ledger.grant_waiting();
        self.metrics.waiting_for_memory.set(ledger.waiting.len() as i64);
        if !ledger.waiting.is_empty() {
            self.is_short.notify_waiters();
        }
        result
    }

    /// The limit and how to raise it, to end a message with.
    fn advice(&self) -> String {
        match self.limits.memory {
            Some(limit) => format!(
                "the memory limit is {}; to allow more, raise the container's limit, or {} if that \
                 is set",
                size(limit),
                LimitFlag::Memory
            ),
            None => format!("to allow more uploads at a time, raise {}", LimitFlag::UnpackedSize),
        }
    }

    fn refusal(&self, cause: Code, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::public(cause, format!("{what}: {}", self.advice()))
    }
}

impl Kept {
    pub fn resize(&self, bytes: usize) {
        let before = self.budget.update(|ledger| ledger.kept.insert(self.id, bytes));
        self.gauge.inc_by(bytes as i64 - before.unwrap_or(0) as i64);
    }

    /// Whether an open call uses it, so that dropping it from a cache would free nothing.
    pub fn is_in_use(&self) -> bool {
        self.budget.ledger.lock().calls.values().any(|call| call.uses == Some(self.id))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let bytes = self.budget.update(|ledger| {
            let bytes = ledger.kept.remove(&self.id).unwrap_or(0);
            ledger.freed(bytes);
            bytes
        });
        self.gauge.dec_by(bytes as i64);
    }
}

pub(crate) fn over_render_limit(limits: &Limits) -> Diagnostic {
    let what = format!("the render needs more than {} of memory", size(limits.render_memory));
    Diagnostic::limit(what, LimitFlag::RenderMemory)
}
