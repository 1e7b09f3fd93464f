//! Bounds how many renders wait for one remote server, such as a chart repository or Vault.
//!
//! A waiting render holds a worker process, and often a Helm. So once a server has its share of
//! them, further renders are *turned away*: they end, wait their turn with no process, and start again.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit, watch};
use ytt_cmp_engine::diagnostics::Diagnostic;

use crate::runtime::limits::Limits;
use crate::runtime::live_count::{CountGuard, LiveCount};
use crate::runtime::metrics::Metrics;
use crate::runtime::shares::Shares;

/// A server that takes longer than this is slow, and waiting for it must not hold up others.
const PROMPT: Duration = Duration::from_millis(50);

pub(crate) struct Remotes {
    /// By the server's name.
    shares: Shares,
    /// Has no free permit for a server while renders that it turned away wait for it.
    lines: Shares,
    /// One for each render that no longer counts against `--workers`, whatever its server.
    extra_workers: Semaphore,
    waiting: LiveCount,
}

/// One call's dealings with remote servers.
pub(crate) struct Visitor<'a> {
    remotes: &'a Remotes,
    state: Mutex<State>,
    /// Whether the render is waiting for a server now.
    is_visiting: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    /// A server turns a call away at most once, or one that needs several might never end.
    admitted: Vec<String>,
    /// The turn that the call has waited for, until it is used.
    turn: Option<(String, OwnedSemaphorePermit)>,
    turned_away: Option<String>,
}

/// Counts against its server's share until it is dropped.
pub(crate) struct Visit<'a> {
    visitor: &'a Visitor<'a>,
    _permit: Option<OwnedSemaphorePermit>,
    _counted: CountGuard,
}

impl Remotes {
    pub fn new(limits: &Limits, metrics: &Metrics) -> Self {
        Self {
            shares: Shares::of((limits.workers / 2).max(2)),
            lines: Shares::of(1),
            extra_workers: Semaphore::new(
                limits.workers.saturating_mul(4).clamp(16, Semaphore::MAX_PERMITS),
            ),
            waiting: LiveCount::reported_by(&metrics.waiting_for_servers),
        }
    }
}

impl<'a> Visitor<'a> {
    pub fn new(remotes: &'a Remotes) -> Self {
        Self { remotes, state: Mutex::default(), is_visiting: watch::Sender::new(false) }
    }

    /// None if the render is turned away, so that its result must not be used.
    pub async fn visit(&'a self, server: &str) -> Option<Visit<'a>> {
        let share = self.remotes.shares.get(server);
        let (turn, is_admitted) = {
            let mut state = self.state.lock();
            if state.turned_away.is_some() {
                return None;
            }
            // A turn for another server is given up, since this one may never answer.
            let turn = state.turn.take().filter(|(name, _)| name == server);
            (turn.map(|(_, permit)| permit), state.admitted.iter().any(|name| name == server))
        };
        let mut permit = turn.or_else(|| Arc::clone(&share).try_acquire_owned().ok());
        if !is_admitted {
            if permit.is_none() && self.remotes.lines.get(server).available_permits() > 0 {
                permit = promptly(share).await;
            }
            let mut state = self.state.lock();
            if permit.is_none() {
                state.turned_away = Some(server.to_owned());
                return None;
            }
            state.admitted.push(server.to_owned());
        }
        self.is_visiting.send_replace(true);
        Some(Visit { visitor: self, _permit: permit, _counted: self.remotes.waiting.add_one() })
    }

    /// Returns when a server has not answered the render promptly, and another worker may start.
    pub async fn kept_waiting(&self) -> Option<SemaphorePermit<'a>> {
        let mut is_visiting = self.is_visiting.subscribe();
        while is_visiting.wait_for(|it| *it).await.is_ok()
            && tokio::time::timeout(PROMPT, is_visiting.changed()).await.is_ok()
        {}
        self.remotes.extra_workers.acquire().await.ok()
    }

    /// The server that turned the render away, if one did.
    pub fn turned_away_by(&self) -> Option<String> {
        self.state.lock().turned_away.clone()
    }

    /// Waits until the render may start again.
    pub async fn wait_for_turn(&self, server: String) -> Result<(), Diagnostic> {
        let _counted = self.remotes.waiting.add_one();
        let (line, share) = (self.remotes.lines.get(&server), self.remotes.shares.get(&server));
        let _first = line.acquire().await.map_err(Diagnostic::internal)?;
        let permit = share.acquire_owned().await.map_err(Diagnostic::internal)?;
        let mut state = self.state.lock();
        state.admitted.push(server.clone());
        (state.turn, state.turned_away) = (Some((server, permit)), None);
        Ok(())
    }
}

async fn promptly(share: Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    tokio::time::timeout(PROMPT, share.acquire_owned()).await.ok()?.ok()
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.visitor.is_visiting.send_replace(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn many_slow_servers_free_only_so_many_workers() {
        let limits = Limits { workers: 1, ..Limits::for_this_container() };
        let remotes = Remotes::new(&limits, &Metrics::new());
        let visitors: Vec<_> = (0..17).map(|_| Visitor::new(&remotes)).collect();
        let (mut visits, mut permits) = (Vec::new(), Vec::new());
        for (number, visitor) in visitors.iter().enumerate() {
            visits.push(visitor.visit(&format!("server {number}")).await.unwrap());
        }
        for visitor in &visitors[..16] {
            permits.push(visitor.kept_waiting().await);
        }
        let mut last = std::pin::pin!(visitors[16].kept_waiting());
        assert!(tokio::time::timeout(PROMPT * 4, &mut last).await.is_err());
        permits.pop();
        assert!(last.await.is_some());
    }
}
