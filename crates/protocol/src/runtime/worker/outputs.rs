//! The outputs of tools, kept in the server's memory for all workers. Their keys are opaque here.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use lru::LruCache;

use crate::runtime::limits::Limits;
use crate::runtime::memory::{Budget, Kept};
use crate::runtime::metrics::Metrics;

/// An entry's memory overhead, without its output.
const ENTRY_BYTES: usize = 160;

pub(super) struct OutputStore {
    /// Each output with the time when it was made.
    outputs: LruCache<Vec<u8>, (Bytes, Instant)>,
    bytes: usize,
    memory: Kept,
    capacity: usize,
    max_age: Duration,
    metrics: Arc<Metrics>,
}

impl OutputStore {
    pub fn new(limits: &Limits, budget: &Arc<Budget>, metrics: Arc<Metrics>) -> Self {
        let (capacity, max_age) = (limits.tool_cache_size, limits.tool_cache_age);
        let memory = budget.keep(0, metrics.tool_cache_bytes.clone());
        Self { outputs: LruCache::unbounded(), bytes: 0, memory, capacity, max_age, metrics }
    }

    pub fn get(&mut self, key: &[u8], now: Instant) -> Option<Bytes> {
        let fresh = self.outputs.get(key).filter(|(_, made)| now - *made < self.max_age);
        let counter =
            if fresh.is_some() { &self.metrics.tool_hits } else { &self.metrics.tool_misses };
        counter.inc();
        fresh.map(|(output, _)| output.clone())
    }

    /// Evicts the least recently used outputs to make room.
    pub fn put(&mut self, key: Vec<u8>, output: Bytes, now: Instant) {
        if cost(&output) > self.capacity {
            return;
        }
        self.bytes += cost(&output);
        self.bytes -= self.outputs.put(key, (output, now)).map_or(0, |(old, _)| cost(&old));
        self.evict(self.bytes.saturating_sub(self.capacity));
    }

    /// Drops about `bytes` of the least recently used outputs, and says how many it dropped.
    pub fn evict(&mut self, bytes: usize) -> usize {
        let mut freed = 0;
        while freed < bytes
            && let Some((_, (oldest, _))) = self.outputs.pop_lru()
        {
            freed += cost(&oldest);
        }
        self.bytes -= freed;
        self.memory.resize(self.bytes);
        freed
    }

    pub fn drop_expired(&mut self, now: Instant) {
        let expired = self.outputs.iter().filter(|(_, (_, made))| now - *made >= self.max_age);
        for key in expired.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.bytes -= self.outputs.pop(&key).map_or(0, |(output, _)| cost(&output));
        }
        self.memory.resize(self.bytes);
    }
}

fn cost(output: &Bytes) -> usize {
    ENTRY_BYTES + output.len()
}

#[test]
fn outputs_stay_within_their_size_and_age() {
    let mut limits = Limits::sized(1, None);
    (limits.tool_cache_size, limits.tool_cache_age) = (2500, Duration::from_secs(60));
    let (limits, metrics) = (Arc::new(limits), Arc::new(Metrics::new()));
    let budget = Budget::new(limits.clone(), metrics.clone()).unwrap();
    let (mut store, now) = (OutputStore::new(&limits, &budget, metrics), Instant::now());
    let output = |length| Bytes::from(vec![0; length]);
    store.put(b"a".into(), output(1000), now);
    store.put(b"b".into(), output(1000), now);
    store.put(b"too large".into(), output(2500), now);
    assert!(store.get(b"a", now).is_some());
    store.put(b"c".into(), output(1000), now);
    let kept = [&b"a"[..], b"b", b"c", b"too large"].map(|key| store.get(key, now).is_some());
    assert_eq!(kept, [true, false, true, false]);

    // Use does not extend an output's life.
    assert!(store.get(b"a", now + Duration::from_secs(59)).is_some());
    assert!(store.get(b"a", now + Duration::from_secs(60)).is_none());
    store.drop_expired(now + Duration::from_secs(60));
    assert_eq!((store.bytes, store.outputs.len()), (0, 0));
}
