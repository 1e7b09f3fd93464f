//! A bound on the memory that all requests together hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Notify;

/// Unlike a semaphore, lets small requests pass one that waits for a large amount.
pub(super) struct Budget {
    total: usize,
    used: AtomicUsize,
    changed: Notify,
}

/// Bytes of a [`Budget`], given back on drop.
pub(super) struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    pub fn new(total: usize) -> Arc<Self> {
        Arc::new(Self { total, used: AtomicUsize::new(0), changed: Notify::new() })
    }

    /// Waits until `bytes` are free. `release` evicts something, or returns false if it cannot.
    pub async fn reserve(
        self: &Arc<Self>,
        bytes: usize,
        release: impl Fn() -> bool,
    ) -> Reservation {
        loop {
            let changed = self.changed.notified();
            let take = |used: usize| used.checked_add(bytes).filter(|sum| *sum <= self.total);
            if self.used.fetch_update(Ordering::SeqCst, Ordering::SeqCst, take).is_ok() {
                return Reservation { budget: Arc::clone(self), bytes };
            }
            if !release() {
                changed.await;
            }
        }
    }

    /// Makes waiting reservations retry, because memory was freed or can now be evicted.
    pub fn wake(&self) {
        self.changed.notify_waiters();
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::SeqCst)
    }
}

impl Reservation {
    /// Corrects an estimate, even past the total.
    pub fn resize(&mut self, bytes: usize) {
        self.budget.used.fetch_add(bytes, Ordering::SeqCst);
        self.budget.used.fetch_sub(std::mem::replace(&mut self.bytes, bytes), Ordering::SeqCst);
        self.budget.wake();
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}
