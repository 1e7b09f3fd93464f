//! Measures the processes, on a thread of its own so that a busy event loop cannot delay it.
//!
//! An address-space limit would not do: the allocator, the evaluation stack and any Go program
//! reserve far more than they use. And the kernel's OOM killer ends the whole container.

use std::collections::HashMap;
use std::io;
use std::sync::Weak;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::Budget;
use super::ledger::{Call, Ledger, Process, SERVER_BYTES};
use super::resident::{Status, Survey, children};
use crate::runtime::limits::Limits;

/// The time between measurements of a running render. Most end before the first.
pub(crate) const INTERVAL: Duration = Duration::from_millis(20);
/// Bounds on the sampling interval, which is the time in which free memory could run out.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_millis(250);
const IDLE_INTERVAL: Duration = Duration::from_secs(2);
/// An upper bound on how fast one core can touch new pages.
const BYTES_PER_SECOND: f64 = 4e9;

/// What the processes held at one moment.
pub(super) struct Sample {
    pub taken: Instant,
    pub server: usize,
    pub code: usize,
    /// Each child of the server, with its descendants.
    pub children: HashMap<u32, usize>,
}

/// The thread ends with the budget. Unpark it when a call opens.
pub(super) fn start(budget: Weak<Budget>) -> io::Result<Thread> {
    let run = move || {
        let mut last_sample = Instant::now();
        thread::sleep(INTERVAL);
        while let Some(pause) = budget.upgrade().map(|budget| check(&budget, &mut last_sample)) {
            if pause.is_none() {
                thread::park_timeout(IDLE_INTERVAL);
            }
            thread::sleep(pause.unwrap_or(INTERVAL));
        }
    };
    Ok(thread::Builder::new().name("memory".into()).spawn(run)?.thread().clone())
}

/// Returns when to check again, or none while there are no calls.
fn check(budget: &Budget, last_sample: &mut Instant) -> Option<Duration> {
    let limits = &budget.limits;
    let is_due = last_sample.elapsed() >= sample_interval(&budget.ledger.lock(), limits);
    match limits.memory.filter(|_| is_due) {
        Some(limit) => {
            let sample = of_everything(limit);
            *last_sample = sample.taken;
            budget.ledger.lock().measured(&sample);
        }
        None => measure_long_renders(budget),
    }
    budget.update(|ledger| {
        ledger.stop_processes(Instant::now());
        if limits.memory.is_some() {
            budget.metrics.memory_used.set(ledger.totals().used as i64);
        } else {
            ledger.forget_measurements();
        }
        if ledger.shortage().is_some() {
            budget.is_short.notify_waiters();
        }
        let is_busy = std::mem::take(&mut ledger.has_new_calls) || !ledger.calls.is_empty();
        is_busy.then(|| sample_interval(ledger, limits).min(INTERVAL))
    })
}

fn sample_interval(ledger: &Ledger, limits: &Limits) -> Duration {
    let Some(limit) = limits.memory else { return LONGEST_INTERVAL };
    let is_running = |call: &&Call| call.claim.is_some() && call.blocked_since.is_none();
    let running = ledger.calls.values().filter(is_running).count().clamp(1, limits.cores);
    let free = limit.saturating_sub(ledger.totals().used);
    let until_full = Duration::from_secs_f64(free as f64 / (BYTES_PER_SECOND * running as f64));
    let longest = if ledger.waiting.is_empty() { LONGEST_INTERVAL } else { INTERVAL };
    until_full.clamp(SHORTEST_INTERVAL, longest)
}

fn of_everything(limit: usize) -> Sample {
    let (taken, pids) = (Instant::now(), children(std::process::id()));
    let server = Status::of(std::process::id());
    let mut survey = Survey::below(&server);
    let children = pids.into_iter().map(|pid| (pid, survey.tree(pid, Some(&server)))).collect();
    // The kernel can drop mapped files and read them again, so they only get a share.
    Sample { taken, server: server.anonymous, code: survey.code.min(limit / 4), children }
}

/// Measures running renders, to enforce their own limit. It skips blocked ones, since reading
/// `/proc` for them would slow other calls.
fn measure_long_renders(budget: &Budget) {
    let now = Instant::now();
    let is_due = |call: &Call, process: &Process| {
        let is_waiting = call.blocked_since.is_some() && budget.limits.memory.is_some();
        process.limit < usize::MAX && now - process.started >= INTERVAL / 2 && !is_waiting
    };
    let due = |call: &Call| {
        call.process.as_ref().filter(|process| is_due(call, process)).map(|process| process.pid)
    };
    let pids: Vec<_> = budget.ledger.lock().calls.values().filter_map(due).collect();
    for pid in pids {
        let resident = Survey::default().tree(pid, None);
        let mut ledger = budget.ledger.lock();
        let mut processes = ledger.calls.values_mut().flat_map(|call| &mut call.process);
        if let Some(process) =
            processes.find(|process| process.pid == pid && process.started <= now)
        {
            process.resident = resident;
        }
    }
}

impl Ledger {
    /// Without a limit there are no samples to correct these.
    fn forget_measurements(&mut self) {
        (self.overhead, self.retained) = (SERVER_BYTES, 0);
        self.killed.clear();
    }

    pub(super) fn measured(&mut self, sample: &Sample) {
        let mut others = sample.children.clone();
        self.killed.retain(|pid, held| others.remove(pid).inspect(|now| *held = *now).is_some());
        for process in self.calls.values_mut().flat_map(|call| &mut call.process) {
            // The sample is stale for a worker whose job started after it.
            if process.started <= sample.taken {
                process.resident = others.remove(&process.pid).unwrap_or(0);
            }
        }
        // Unused reservations must not offset what the allocator retains.
        self.retained = self.retained.min(sample.server);
        let unreserved = sample.server.saturating_sub(self.totals().reserved + self.retained);
        let server = unreserved.max(SERVER_BYTES) + self.retained;
        self.overhead = server + sample.code + others.values().sum::<usize>();
    }
}

/// Kills from this thread, since the process may grow while its call waits for the event loop.
pub(super) fn kill(leader: u32) {
    if let Some(leader) = leader.try_into().ok().and_then(Pid::from_raw) {
        // It fails only if the group is gone already.
        let _ = kill_process_group(leader, Signal::KILL);
    }
}
