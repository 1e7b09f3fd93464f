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
use super::ledger::{Ledger, SERVER_BYTES};
use super::resident::{Survey, children};
use crate::lock;

/// The time between measurements while memory is plentiful. Most renders end before the first.
pub(crate) const INTERVAL: Duration = Duration::from_millis(20);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const IDLE_INTERVAL: Duration = Duration::from_secs(2);
/// More than one core can touch in new pages.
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
        thread::sleep(INTERVAL);
        while let Some(pause) = budget.upgrade().map(|budget| check(&budget)) {
            if pause.is_none() {
                thread::park_timeout(IDLE_INTERVAL);
            }
            thread::sleep(pause.unwrap_or(INTERVAL));
        }
    };
    Ok(thread::Builder::new().name("memory".into()).spawn(run)?.thread().clone())
}

/// Returns when to check again, or none while there are no calls.
fn check(budget: &Budget) -> Option<Duration> {
    let limits = &budget.limits;
    let sample = match limits.memory {
        Some(limit) => of_everything(limit),
        None => of_long_renders(budget),
    };
    budget.update(|ledger| {
        ledger.measured(&sample);
        ledger.stop_processes(Instant::now());
        let is_busy = std::mem::take(&mut ledger.has_new_calls) || !ledger.calls.is_empty();
        let Some(limit) = limits.memory else { return is_busy.then_some(INTERVAL) };
        let used = ledger.totals().used;
        budget.metrics.memory_used.set(used as i64);
        if ledger.shortage().is_some() {
            budget.is_short.notify_waiters();
        }
        let running = ledger.calls.values().filter(|call| call.claim.is_some()).count();
        let rate = BYTES_PER_SECOND * running.clamp(1, limits.cores) as f64;
        let until_full = Duration::from_secs_f64(limit.saturating_sub(used) as f64 / rate);
        is_busy.then_some(until_full.clamp(SHORTEST_INTERVAL, INTERVAL))
    })
}

fn of_everything(limit: usize) -> Sample {
    let (taken, mut survey, server) = (Instant::now(), Survey::default(), std::process::id());
    let children = children(server).into_iter().map(|pid| (pid, survey.tree(pid))).collect();
    let server = survey.process(server);
    // The kernel can drop mapped files and read them again, so they only get a share.
    Sample { taken, server, code: survey.code.min(limit / 4), children }
}

fn of_long_renders(budget: &Budget) -> Sample {
    let (taken, mut survey) = (Instant::now(), Survey::default());
    let pids: Vec<_> = {
        let ledger = lock(&budget.ledger);
        let processes = ledger.calls.values().flat_map(|call| &call.process);
        processes.filter(|it| taken - it.started >= INTERVAL / 2).map(|it| it.pid).collect()
    };
    let children = pids.into_iter().map(|pid| (pid, survey.tree(pid))).collect();
    Sample { taken, server: 0, code: 0, children }
}

impl Ledger {
    pub(super) fn measured(&mut self, sample: &Sample) {
        let mut others = sample.children.clone();
        self.killed.retain(|pid| others.remove(pid).is_some());
        for process in self.calls.values_mut().flat_map(|call| &mut call.process) {
            // A worker that was handed over since was measured for its last job.
            if process.started <= sample.taken {
                process.resident = others.remove(&process.pid).unwrap_or(0);
            }
        }
        let unreserved = sample.server.saturating_sub(self.totals().reserved);
        self.overhead = unreserved.max(SERVER_BYTES) + sample.code + others.values().sum::<usize>();
    }
}

/// At once, since the process may be growing while its call waits for the event loop.
pub(super) fn kill(leader: u32) {
    if let Some(leader) = leader.try_into().ok().and_then(Pid::from_raw) {
        // It fails only if the group is gone already.
        let _ = kill_process_group(leader, Signal::KILL);
    }
}
