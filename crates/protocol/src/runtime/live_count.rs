//! A count of things that exist now, such as workers or waiting renders.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use prometheus_client::metrics::gauge::Gauge;

/// The count that decisions are made on. Its gauge only reports it.
#[derive(Clone)]
pub(crate) struct LiveCount {
    count: Arc<AtomicUsize>,
    gauge: Gauge,
}

/// Counts as one until it is dropped.
pub(crate) struct CountGuard(LiveCount);

impl LiveCount {
    pub fn reported_by(gauge: &Gauge) -> Self {
        Self { count: Arc::default(), gauge: gauge.clone() }
    }

    pub fn get(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    pub fn add_one(&self) -> CountGuard {
        self.count.fetch_add(1, Ordering::Relaxed);
        self.gauge.inc();
        CountGuard(self.clone())
    }
}

impl Drop for CountGuard {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, Ordering::Relaxed);
        self.0.gauge.dec();
    }
}
