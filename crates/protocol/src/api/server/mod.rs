//! The sidecar: one socket for each plugin, from start-up to the last render.

mod call;
mod config;
mod http;
mod neighbours;
mod origin;
mod queue;
mod received;
mod service;
mod sockets;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use neighbours::Neighbours;
use queue::Queue;
use sockets::Sockets;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::MissedTickBehavior;
use ytt_cmp_engine::argocd::definition::Catalog;

use crate::api::archive::Store;
use crate::fetch::Fetcher;
use crate::runtime::limits::Limits;
use crate::runtime::memory::Budget;
use crate::runtime::metrics::Metrics;
use crate::runtime::process::Commands;
use crate::runtime::remotes::Remotes;
use crate::runtime::worker::Pool;

pub use config::ServerConfig;

pub use crate::fetch::FetchConfig;
pub use crate::runtime::process::run_as_init;
pub use crate::runtime::worker::WorkerCommand;

/// How often definitions are read again, and unused archives and workers dropped.
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(2);

/// What all plugins share.
struct Shared {
    limits: Arc<Limits>,
    metrics: Arc<Metrics>,
    budget: Arc<Budget>,
    remotes: Remotes,
    store: Store,
    fetcher: Option<Arc<Fetcher>>,
    queue: Queue,
    pool: Pool,
    commands: Commands,
    /// Watched only if there is a `fetcher`.
    neighbours: Option<Neighbours>,
    is_listening: AtomicBool,
}

impl Shared {
    /// Scans for other sidecars on each probe, since one success lets a rollout continue.
    fn is_ready(&self) -> bool {
        self.is_listening.load(Ordering::Relaxed)
            && self.neighbours.as_ref().is_none_or(Neighbours::are_absent)
    }

    /// Drops about `bytes` of caches, the cheapest to rebuild first, and returns how many.
    fn drop_caches(&self, bytes: usize) -> usize {
        let caches: [&dyn Fn(usize) -> usize; 4] = [
            &|bytes| self.pool.end_idle_workers(bytes),
            &|bytes| self.store.evict(bytes),
            &|bytes| self.pool.evict_outputs(bytes),
            &|bytes| self.fetcher.as_ref().map_or(0, |fetcher| fetcher.close_idle_commits(bytes)),
        ];
        caches.iter().fold(0, |freed, drop| freed + drop(bytes.saturating_sub(freed)))
    }
}

/// Serves until SIGTERM, SIGINT or SIGHUP, then lets running renders finish.
/// Call [`ServerConfig::problems`] first, which explains more than the error from here does.
pub fn serve(config: ServerConfig) -> io::Result<()> {
    // One thread is enough to move bytes, and avoids a thread switch for each message.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(config.limits.workers.saturating_add(config.limits.cores).min(512))
        .build()?;
    runtime.block_on(run(config))
}

async fn run(config: ServerConfig) -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = (!ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose()?;
    let mut stop = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    };
    let ServerConfig {
        mut catalog,
        socket_dir,
        work_dir,
        http_addr,
        limits,
        worker,
        programs,
        drain_timeout,
        release_memory,
        fetch,
    } = config;
    let (limits, metrics) = (Arc::new(limits), Arc::new(Metrics::new()));
    let budget = Budget::new(limits.clone(), metrics.clone())?;
    let fetcher = fetch
        .map(|settings| Fetcher::new(settings, limits.clone(), budget.clone(), metrics.clone()))
        .transpose()?;
    let shared = Arc::new(Shared {
        neighbours: fetcher.is_some().then(|| Neighbours::new(socket_dir.clone())),
        fetcher: fetcher.map(Arc::new),
        store: Store::new(limits.clone(), budget.clone(), metrics.clone()),
        queue: Queue::new(&limits, metrics.clone()),
        pool: Pool::new(worker, limits.clone(), &budget, metrics.clone()),
        commands: Commands::new(work_dir, programs, limits.clone(), metrics.clone()),
        remotes: Remotes::new(&limits, &metrics),
        is_listening: AtomicBool::new(false),
        budget,
        limits,
        metrics,
    });
    let reclaiming = shared.clone();
    tokio::spawn(async move {
        reclaiming.budget.reclaim(|bytes| reclaiming.drop_caches(bytes), release_memory).await
    });
    shared.commands.remove_leftovers();
    shared.pool.maintain().map_err(io::Error::other)?;
    if let Some(address) = http_addr {
        http::start(address, shared.clone()).await?;
    }
    let mut sockets = Sockets::new(socket_dir, shared.clone())?;
    report_problems(&catalog, &shared);
    if let Some(error) = sockets.sync(&catalog).into_iter().next() {
        return Err(io::Error::other(error));
    }
    shared.is_listening.store(true, Ordering::Relaxed);
    let Limits { workers, memory, render_memory, unpacked_size, .. } = *shared.limits;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        workers,
        memory,
        render_memory,
        unpacked_size,
        "ready"
    );

    tokio::select! {
        () = stop() => {}
        () = maintain(&mut catalog, &mut sockets, &shared, release_memory) => {}
    }

    shared.is_listening.store(false, Ordering::Relaxed);
    tracing::info!(running = shared.queue.running.get(), "stopping");
    tokio::select! {
        () = sockets.close() => {}
        () = tokio::time::sleep(drain_timeout) => tracing::warn!("gave up waiting for open calls"),
        () = stop() => {}
    }
    Ok(())
}

/// Whether the process was started as by `nohup`, which a handler would undo.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}

async fn maintain(
    catalog: &mut Catalog,
    sockets: &mut Sockets,
    shared: &Shared,
    release_memory: fn(),
) {
    let mut ticks = tokio::time::interval(MAINTENANCE_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut reported = Vec::new();
    loop {
        let is_tick =
            tokio::select! { _ = ticks.tick() => true, () = shared.pool.worker_lost() => false };
        if let Err(error) = shared.pool.maintain() {
            tracing::error!("{error}");
        }
        if is_tick {
            shared.store.maintain();
            shared.fetcher.iter().for_each(|fetcher| fetcher.maintain());
            shared.budget.release(release_memory);
            if catalog.reload() {
                report_problems(catalog, shared);
            }
            let errors = sockets.sync(catalog);
            errors
                .iter()
                .filter(|error| !reported.contains(*error))
                .for_each(|error| tracing::error!("{error}"));
            reported = errors;
            // One plugin that cannot be served is no reason to take the repo-server out of service.
            shared.is_listening.store(!sockets.is_empty(), Ordering::Relaxed);
            // Scan here too, so that the reason is logged even without probes.
            shared.is_ready();
        }
    }
}

fn report_problems(catalog: &Catalog, shared: &Shared) {
    let (errors, warnings): (Vec<_>, Vec<_>) =
        catalog.problems().into_iter().partition(|problem| problem.is_error());
    warnings.iter().for_each(|problem| tracing::warn!("{problem}"));
    for problem in &errors {
        tracing::error!("{problem} (the last good definition, if any, is still served)");
    }
    shared.metrics.definition_errors.set(errors.len() as i64);
}
