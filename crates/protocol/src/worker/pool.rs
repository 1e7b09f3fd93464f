//! The workers: a few kept ready, more on demand, and any that misbehaves replaced.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::process::Process;
use super::wire::{self, Done, Order};
use crate::app::App;
use crate::metrics::{Counted, Metrics};
use crate::process::memory;
use crate::server::{Stage, WorkerCommand};
use crate::{Failure, Limits, lock};

/// How long a worker beyond the ready ones may be idle.
const SPARE_FOR: Duration = Duration::from_secs(30);
const REMEMBERED_APPS: usize = 64;

/// The queue, not the pool, bounds how many workers are busy.
pub(crate) struct Pool {
    command: WorkerCommand,
    /// The most recently used comes last.
    idle: Mutex<Vec<Worker>>,
    lost: Notify,
    limits: Arc<Limits>,
    metrics: Arc<Metrics>,
}

struct Worker {
    process: Process,
    /// The app directories whose templates it has probably compiled.
    apps: VecDeque<u64>,
    idle_since: Instant,
    _counted: Counted,
}

/// Records the loss of a busy worker on drop, which is all that a cancelled call gets to run.
struct Loss<'a> {
    pool: &'a Pool,
    reason: Option<&'static str>,
}

impl Pool {
    pub fn new(command: WorkerCommand, limits: Arc<Limits>, metrics: Arc<Metrics>) -> Self {
        Self { command, idle: Mutex::default(), lost: Notify::new(), limits, metrics }
    }

    /// Has a worker carry out `order`. Dropping the future kills that worker.
    pub async fn run(&self, order: Order, app: &App, stage: &Stage) -> Result<Done, Failure> {
        let key = BuildHasherDefault::<DefaultHasher>::default()
            .hash_one((app.repository_url(), &app.path));
        let frame = wire::framed(&order).map_err(Failure::internal)?;
        drop(order);
        let mut worker = self.hand_over(&frame, key).await?;
        drop(frame);
        let (pid, started) = (worker.process.pid(), Instant::now());
        let mut loss = Loss { pool: self, reason: Some("interrupted") };
        let attended = tokio::select! {
            biased;
            attended = worker.process.attend(&app.archive, stage) => attended,
            failure = memory::exceeded(pid, &self.limits) => {
                loss.reason = Some("memory");
                return Err(failure.during(stage));
            }
        };
        let Ok(mut done) = attended else {
            loss.reason = Some("died");
            return Err(worker.process.cause_of_death(stage, &self.limits).await);
        };
        if started.elapsed() > memory::INTERVAL && self.is_bloated(&worker) {
            loss.reason = Some("memory");
        } else {
            loss.reason = None;
            self.put_back(worker, key);
        }
        done.steps.iter().for_each(|step| self.metrics.step_took(&step.kind, step.seconds));
        for text in &done.messages {
            tracing::debug!(path = app.path, text, "a render printed");
        }
        match done.failure.take() {
            Some(failed) => Err(Failure::new(&failed.cause, failed.message)),
            None => Ok(done),
        }
    }

    /// Replaces dead and bloated idle workers, ends spare ones, and starts the ready ones.
    pub fn tidy(&self) -> Result<(), Failure> {
        let ready = self.limits.workers.min(2) as i64;
        lock(&self.idle).retain_mut(|worker| {
            if !worker.process.is_alive() {
                self.count_loss("died");
                false
            } else if self.is_bloated(worker) {
                self.count_loss("memory");
                false
            } else {
                self.metrics.workers.get() <= ready || worker.idle_since.elapsed() < SPARE_FOR
            }
        });
        while self.metrics.workers.get() < ready {
            let worker = self.start()?;
            lock(&self.idle).insert(0, worker);
        }
        Ok(())
    }

    /// Returns when a worker has been lost, so that [`Self::tidy`] is due.
    pub async fn lost_one(&self) {
        self.lost.notified().await;
    }

    async fn hand_over(&self, frame: &[u8], key: u64) -> Result<Worker, Failure> {
        while let Some(mut worker) = self.take_idle(key) {
            match worker.process.send(frame).await {
                Ok(()) => return Ok(worker),
                Err(_) => self.count_loss("died"),
            }
        }
        let mut worker = self.start()?;
        // If this fails, so does waiting for the answer, which then finds out why.
        let _ = worker.process.send(frame).await;
        Ok(worker)
    }

    fn take_idle(&self, key: u64) -> Option<Worker> {
        let mut idle = lock(&self.idle);
        let warm = idle.iter().rposition(|worker| worker.apps.contains(&key));
        let position = warm.or(idle.len().checked_sub(1))?;
        Some(idle.remove(position))
    }

    fn put_back(&self, mut worker: Worker, key: u64) {
        worker.apps.retain(|other| *other != key);
        worker.apps.push_front(key);
        worker.apps.truncate(REMEMBERED_APPS);
        worker.idle_since = Instant::now();
        lock(&self.idle).push(worker);
    }

    fn start(&self) -> Result<Worker, Failure> {
        let process = Process::start(&self.command).map_err(|error| {
            Failure::public("worker", format!("cannot start a worker: {error}"))
        })?;
        let _counted = Counted::new(&self.metrics.workers);
        Ok(Worker { process, apps: VecDeque::new(), idle_since: Instant::now(), _counted })
    }

    fn is_bloated(&self, worker: &Worker) -> bool {
        worker.process.pid().map_or(0, memory::of_process) > self.limits.idle_worker_memory()
    }

    fn count_loss(&self, reason: &str) {
        self.metrics.worker_restarts.get_or_create(&[("reason", reason.to_owned())]).inc();
    }
}

impl Drop for Loss<'_> {
    fn drop(&mut self) {
        if let Some(reason) = self.reason {
            self.pool.count_loss(reason);
            self.pool.lost.notify_one();
        }
    }
}
