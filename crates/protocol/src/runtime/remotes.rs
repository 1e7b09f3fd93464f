//! Bounds how many renders wait for one remote server, such as a chart repository or Vault.
//!
//! A waiting render holds a worker process, and often a Helm. So each server has a few slots. A
//! render that gets none is *deferred*: it ends, queues without a process, and starts again.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit, watch};
use ytt_cmp_engine::diagnostics::{Diagnostic, Result};

use crate::runtime::keyed_semaphore::KeyedSemaphore;
use crate::runtime::limits::Limits;
use crate::runtime::live_count::{CountGuard, LiveCount};
use crate::runtime::metrics::Metrics;

/// A server that takes longer than this is slow, and waiting for it must not hold up others.
const SLOW_AFTER: Duration = Duration::from_millis(50);

pub(crate) struct Remotes {
    /// By the server's name.
    slots: KeyedSemaphore,
    /// Locked for a server while deferred renders queue for it.
    queues: KeyedSemaphore,
    /// One for each render that no longer counts against `--workers`, whatever its server.
    extra_workers: Semaphore,
    waiting: LiveCount,
}

/// One call's use of remote servers.
pub(crate) struct RemoteAccess<'a> {
    remotes: &'a Remotes,
    state: Mutex<State>,
    /// Whether the render is waiting for a server now.
    holds_slot: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    /// Servers that cannot defer this call again. Otherwise one that needs several might never end.
    admitted: Vec<String>,
    /// The slot that the call queued for, until it is used.
    turn: Option<(String, OwnedSemaphorePermit)>,
    deferred_by: Option<String>,
}

/// Frees the server's slot on drop.
pub(crate) struct RemoteSlot<'a> {
    remote_access: &'a RemoteAccess<'a>,
    _permit: Option<OwnedSemaphorePermit>,
    _counted: CountGuard,
}

impl Remotes {
    pub fn new(limits: &Limits, metrics: &Metrics) -> Self {
        Self {
            slots: KeyedSemaphore::new((limits.workers / 2).max(2)),
            queues: KeyedSemaphore::new(1),
            extra_workers: Semaphore::new(
                limits.workers.saturating_mul(4).clamp(16, Semaphore::MAX_PERMITS),
            ),
            waiting: LiveCount::reported_by(&metrics.waiting_for_servers),
        }
    }
}

impl<'a> RemoteAccess<'a> {
    pub fn new(remotes: &'a Remotes) -> Self {
        Self { remotes, state: Mutex::default(), holds_slot: watch::Sender::new(false) }
    }

    /// None if the render is deferred. Its result must then be discarded.
    pub async fn acquire_slot(&'a self, server: &str) -> Option<RemoteSlot<'a>> {
        let slots = self.remotes.slots.get(server);
        let (turn, is_admitted) = {
            let mut state = self.state.lock();
            if state.deferred_by.is_some() {
                return None;
            }
            // Release a slot of another server, since this one may never answer.
            let turn = state.turn.take().filter(|(name, _)| name == server);
            (turn.map(|(_, permit)| permit), state.admitted.iter().any(|name| name == server))
        };
        let mut permit = turn.or_else(|| Arc::clone(&slots).try_acquire_owned().ok());
        if !is_admitted {
            if permit.is_none() && self.remotes.queues.get(server).available_permits() > 0 {
                permit = tokio::time::timeout(SLOW_AFTER, slots.acquire_owned())
                    .await
                    .ok()
                    .and_then(Result::ok);
            }
            let mut state = self.state.lock();
            if permit.is_none() {
                state.deferred_by = Some(server.to_owned());
                return None;
            }
            state.admitted.push(server.to_owned());
        }
        self.holds_slot.send_replace(true);
        Some(RemoteSlot {
            remote_access: self,
            _permit: permit,
            _counted: self.remotes.waiting.add_one(),
        })
    }

    /// Waits until the render has held a slot for [`SLOW_AFTER`], then lets another worker start.
    pub async fn acquire_extra_worker(&self) -> Option<SemaphorePermit<'a>> {
        let mut holds_slot = self.holds_slot.subscribe();
        while holds_slot.wait_for(|is_held| *is_held).await.is_ok()
            && tokio::time::timeout(SLOW_AFTER, holds_slot.changed()).await.is_ok()
        {}
        self.remotes.extra_workers.acquire().await.ok()
    }

    /// The server that had no slot for the render, if any.
    pub fn deferred_by(&self) -> Option<String> {
        self.state.lock().deferred_by.clone()
    }

    /// Waits until the render may start again.
    pub async fn wait_for_turn(&self, server: String) -> Result<()> {
        let _counted = self.remotes.waiting.add_one();
        let (queue, slots) = (self.remotes.queues.get(&server), self.remotes.slots.get(&server));
        let _first = queue.acquire().await.map_err(Diagnostic::internal)?;
        let permit = slots.acquire_owned().await.map_err(Diagnostic::internal)?;
        let mut state = self.state.lock();
        state.admitted.push(server.clone());
        (state.turn, state.deferred_by) = (Some((server, permit)), None);
        Ok(())
    }
}

impl Drop for RemoteSlot<'_> {
    fn drop(&mut self) {
        self.remote_access.holds_slot.send_replace(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn many_slow_servers_free_only_so_many_workers() {
        let limits = Limits { workers: 1, ..Limits::for_this_container() };
        let remotes = Remotes::new(&limits, &Metrics::new());
        let calls: Vec<_> = (0..17).map(|_| RemoteAccess::new(&remotes)).collect();
        let (mut slots, mut permits) = (Vec::new(), Vec::new());
        for (number, remote_access) in calls.iter().enumerate() {
            slots.push(remote_access.acquire_slot(&format!("server {number}")).await.unwrap());
        }
        for remote_access in &calls[..16] {
            permits.push(remote_access.acquire_extra_worker().await);
        }
        let mut last = std::pin::pin!(calls[16].acquire_extra_worker());
        assert!(tokio::time::timeout(SLOW_AFTER * 4, &mut last).await.is_err());
        permits.pop();
        assert!(last.await.is_some());
    }
}
