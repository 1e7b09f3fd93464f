//! Drops caches when memory is short.

use std::sync::Arc;
use std::time::Duration;

use super::Shared;

/// Lets the freed memory be measured before more is dropped.
const PAUSE: Duration = Duration::from_millis(25);

pub(super) async fn run(shared: Arc<Shared>, release_memory: fn()) {
    // What is cheapest to get back goes first. Each drops up to the bytes given, and says how many.
    let caches: [&(dyn Fn(usize) -> usize + Sync); 4] = [
        &|bytes| shared.pool.end_idle_workers(bytes),
        &|bytes| shared.store.evict(bytes),
        &|bytes| shared.pool.evict_outputs(bytes),
        &|bytes| shared.fetcher.as_ref().map_or(0, |fetcher| fetcher.close_idle_commits(bytes)),
    ];
    loop {
        if shared.budget.shortage().await > 0 {
            release_memory();
        }
        tokio::time::sleep(PAUSE).await;
        let lacking = shared.budget.shortage().await;
        let freed =
            caches.iter().fold(0, |freed, drop| freed + drop(lacking.saturating_sub(freed)));
        if freed == 0 {
            shared.budget.caches_are_empty();
        }
    }
}
