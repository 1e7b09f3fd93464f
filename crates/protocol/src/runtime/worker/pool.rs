//! The workers: a few kept ready, more on demand, and any that misbehaves replaced.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result};

use super::outputs::OutputStore;
use super::process::{Process, Reply, Served, WorkerCommand};
use super::wire::{self, JobRequest};
use crate::runtime::app::App;
use crate::runtime::caller::Caller;
use crate::runtime::limits::Limits;
use crate::runtime::live_count::{CountGuard, LiveCount};
use crate::runtime::memory::{self, Budget};
use crate::runtime::metrics::Metrics;

/// How long a worker may be idle, unless it is one of those that are kept ready.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const READY_WORKERS: usize = 2;
/// Replacing a worker that holds less frees too little.
const FRESH_WORKER_BYTES: usize = 6 << 20;
const REMEMBERED_APPS: usize = 64;

/// The queue, not the pool, bounds how many workers are busy.
pub(crate) struct Pool {
    command: WorkerCommand,
    /// The most recently used comes last.
    idle: Mutex<Vec<Worker>>,
    alive: LiveCount,
    lost: Notify,
    outputs: Mutex<OutputStore>,
    limits: Arc<Limits>,
    metrics: Arc<Metrics>,
}

struct Worker {
    process: Process,
    /// The app directories whose templates it has probably compiled.
    apps: VecDeque<u64>,
    idle_since: Instant,
    _counted: CountGuard,
}

/// Records the loss of a busy worker on drop, since a cancelled call runs only destructors.
struct LossGuard<'a> {
    pool: &'a Pool,
    reason: Option<LossReason>,
}

/// Why a worker had to be replaced.
#[derive(Clone, Copy)]
enum LossReason {
    Died,
    Memory,
    /// By a deadline or a cancellation.
    Interrupted,
}

impl Pool {
    pub fn new(
        command: WorkerCommand,
        limits: Arc<Limits>,
        budget: &Arc<Budget>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let alive = LiveCount::reported_by(&metrics.workers);
        let outputs = Mutex::new(OutputStore::new(&limits, budget, metrics.clone()));
        let (idle, lost) = Default::default();
        Self { command, alive, outputs, idle, lost, limits, metrics }
    }

    /// Has a worker carry out `request`. Dropping the future kills that worker.
    pub async fn run(&self, request: JobRequest, app: &App, caller: &Caller<'_>) -> Result<Reply> {
        let Caller { stage, account, remote_access } = caller;
        let key = BuildHasherDefault::<DefaultHasher>::default()
            .hash_one((app.repository_url(), &app.path));
        let frame = wire::framed(&request).map_err(Diagnostic::internal)?;
        drop(request);
        let mut worker = self.hand_over(&frame, key).await?;
        drop(frame);
        let (pid, started) = (worker.process.pid(), Instant::now());
        let mut loss = LossGuard { pool: self, reason: Some(LossReason::Interrupted) };
        let watch = account.watch(pid, self.limits.render_memory);
        // A worker that is stopped has been killed, so this ends too.
        let served = worker.process.serve_job(&app.trees(), &self.outputs, caller).await;
        let served = match watch.end() {
            Some(stopped) => Err(Ok(stopped)),
            None => served.map_err(|error| error.downcast::<Diagnostic>()),
        };
        let Served { details: done, manifests, unreadable } = match served {
            Ok(served) => served,
            Err(Ok(out_of_memory)) => {
                loss.reason = Some(LossReason::Memory);
                return Err(out_of_memory.during(stage));
            }
            Err(Err(_)) => {
                loss.reason = Some(LossReason::Died);
                return Err(worker.process.cause_of_death(stage, &self.limits).await);
            }
        };
        if started.elapsed() > memory::INTERVAL && self.holds_too_much(&worker) {
            loss.reason = Some(LossReason::Memory);
        } else {
            loss.reason = None;
            self.put_back(worker, key);
        }
        if let Some(server) = remote_access.deferred_by() {
            return Err(Diagnostic::public(
                Code::Queue,
                format!("too many renders wait for {server}"),
            ));
        }
        done.steps.iter().for_each(|(kind, seconds)| self.metrics.step_took(kind, *seconds));
        for text in &done.warnings {
            let name = crate::runtime::app::variable(&app.env, "ARGOCD_APP_NAME");
            tracing::warn!(app = name, path = app.path, text, "a render warned");
        }
        for text in &done.printed {
            tracing::debug!(path = app.path, text, "a render printed");
        }
        if let Some(failure) = unreadable {
            return Err(failure);
        }
        match done.error {
            // The engine has tried again already.
            Some(error) => Err(error.interrupted_if(false)),
            None => Ok(Reply { manifests, parameters: done.parameters, rendered: done.rendered }),
        }
    }

    /// Replaces idle workers that died or hold too much memory, and keeps two ready.
    pub fn maintain(&self) -> Result<()> {
        self.outputs.lock().drop_expired(Instant::now());
        let ready = self.limits.workers.min(READY_WORKERS);
        self.idle.lock().retain_mut(|worker| {
            if !worker.process.is_alive() {
                self.count_loss(LossReason::Died);
                false
            } else if self.holds_too_much(worker) {
                self.count_loss(LossReason::Memory);
                false
            } else {
                self.alive.get() <= ready || worker.idle_since.elapsed() < IDLE_TIMEOUT
            }
        });
        while self.alive.get() < ready {
            let worker = self.start()?;
            self.idle.lock().insert(0, worker);
        }
        Ok(())
    }

    /// Ends idle workers that hold about `bytes`, and says how many they held.
    pub fn end_idle_workers(&self, bytes: usize) -> usize {
        let mut freed = 0;
        self.idle.lock().retain(|worker| {
            if freed >= bytes {
                return true;
            }
            let held = worker.process.pid().map_or(0, memory::of_process);
            let stays = held < FRESH_WORKER_BYTES && self.alive.get() <= READY_WORKERS;
            if !stays {
                freed += held;
                self.count_loss(LossReason::Memory);
            }
            stays
        });
        freed
    }

    /// Ends the idle workers, and waits for them, so that none is left as a zombie.
    pub async fn close(&self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        for worker in idle {
            worker.process.end().await;
        }
    }

    /// Drops about `bytes` of tools' outputs, and says how many it dropped.
    pub fn evict_outputs(&self, bytes: usize) -> usize {
        self.outputs.lock().evict(bytes)
    }

    /// Returns when a worker has been lost, so that [`Self::maintain`] is due.
    pub async fn worker_lost(&self) {
        self.lost.notified().await;
    }

    async fn hand_over(&self, frame: &[u8], key: u64) -> Result<Worker> {
        while let Some(mut worker) = self.take_idle(key) {
            match worker.process.send(frame).await {
                Ok(()) => return Ok(worker),
                Err(_) => self.count_loss(LossReason::Died),
            }
        }
        let mut worker = self.start()?;
        // If this fails, so does waiting for the answer, which then finds out why.
        let _ = worker.process.send(frame).await;
        Ok(worker)
    }

    fn take_idle(&self, key: u64) -> Option<Worker> {
        let mut idle = self.idle.lock();
        let warm = idle.iter().rposition(|worker| worker.apps.contains(&key));
        let position = warm.or(idle.len().checked_sub(1))?;
        Some(idle.remove(position))
    }

    fn put_back(&self, mut worker: Worker, key: u64) {
        worker.apps.retain(|other| *other != key);
        worker.apps.push_front(key);
        worker.apps.truncate(REMEMBERED_APPS);
        worker.idle_since = Instant::now();
        self.idle.lock().push(worker);
    }

    fn start(&self) -> Result<Worker> {
        let process = Process::start(&self.command).map_err(|error| {
            Diagnostic::public(Code::Worker, format!("cannot start a worker: {error}"))
        })?;
        let _counted = self.alive.add_one();
        Ok(Worker { process, apps: VecDeque::new(), idle_since: Instant::now(), _counted })
    }

    fn holds_too_much(&self, worker: &Worker) -> bool {
        worker.process.pid().map_or(0, memory::of_process) > self.limits.idle_worker_memory()
    }

    fn count_loss(&self, reason: LossReason) {
        let reason = match reason {
            LossReason::Died => "died",
            LossReason::Memory => "memory",
            LossReason::Interrupted => "interrupted",
        };
        self.metrics.worker_restarts.get_or_create(&[("reason", reason.to_owned())]).inc();
    }
}

impl Drop for LossGuard<'_> {
    fn drop(&mut self) {
        if let Some(reason) = self.reason {
            self.pool.count_loss(reason);
            self.pool.lost.notify_one();
        }
    }
}
