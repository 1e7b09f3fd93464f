//! The Prometheus metrics.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    pub renders: Family<Labels<1>, Counter>,
    pub errors: Family<Labels<3>, Counter>,
    pub render_seconds: Family<Labels<1>, Histogram>,
    pub step_seconds: Family<Labels<1>, Histogram>,
    pub running: Gauge,
    pub queued: Gauge,
    pub queue_seconds: Histogram,
    pub waiting_for_memory: Gauge,
    pub waiting_for_servers: Gauge,
    restarts: Family<Labels<1>, Counter>,
    pub memory_limit: Gauge,
    pub memory_used: Gauge,
    pub archive_hits: Counter,
    pub archive_misses: Counter,
    pub archive_memory: Gauge,
    pub archive_bytes: Histogram,
    pub tool_hits: Counter,
    pub tool_misses: Counter,
    pub tool_cache_bytes: Gauge,
    git_fetches: Family<Labels<1>, Counter>,
    git_fetch_seconds: Histogram,
    pub git_cache_bytes: Gauge,
    pub git_copies_dropped: Family<Labels<1>, Counter>,
    pub workers: Gauge,
    pub worker_restarts: Family<Labels<1>, Counter>,
    pub definition_errors: Gauge,
    registry: Registry,
}

/// Registers a metric, and returns a handle to it.
fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// As [`add`], for a counter or a gauge.
fn zero<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    add(registry, name, help, M::default())
}

impl Metrics {
    pub fn new() -> Self {
        let seconds = || Histogram::new(exponential_buckets(0.001, 4.0, 10));
        let by_label = || Family::new_with_constructor(seconds as fn() -> Histogram);
        let bytes = Histogram::new(exponential_buckets(16384.0, 4.0, 9));
        let mut registry = Registry::with_prefix("ytt_cmp");
        let to = &mut registry;
        Self {
            renders: zero(to, "renders", "Renders that ended, failed ones too"),
            errors: zero(to, "errors", "Requests that failed"),
            render_seconds: add(
                to,
                "render_duration_seconds",
                "Time from call to reply",
                by_label(),
            ),
            step_seconds: add(to, "step_duration_seconds", "Time in a step or command", by_label()),
            running: zero(to, "renders_running", "Renders in progress"),
            queued: zero(to, "queue_length", "Renders that wait for a worker"),
            queue_seconds: add(
                to,
                "queue_wait_seconds",
                "Time spent waiting for a worker",
                seconds(),
            ),
            waiting_for_memory: zero(to, "waiting_for_memory", "Calls that wait for memory"),
            waiting_for_servers: zero(
                to,
                "waiting_for_servers",
                "Renders that wait for a remote server",
            ),
            restarts: zero(to, "render_restarts", "Renders that gave way"),
            memory_limit: zero(to, "memory_limit_bytes", "The memory budget"),
            memory_used: zero(to, "memory_used_bytes", "Measured or reserved"),
            archive_hits: zero(to, "archive_cache_hits", "Uploads already unpacked"),
            archive_misses: zero(to, "archive_cache_misses", "Uploads to unpack"),
            archive_memory: zero(to, "archive_memory_bytes", "Unpacked archives held"),
            archive_bytes: add(to, "archive_size_bytes", "Size of an upload, packed", bytes),
            tool_hits: zero(to, "tool_cache_hits", "Outputs reused"),
            tool_misses: zero(to, "tool_cache_misses", "Outputs not kept"),
            tool_cache_bytes: zero(to, "tool_cache_bytes", "Outputs held"),
            git_fetches: zero(to, "git_fetches", "Fetches that ended"),
            git_fetch_seconds: add(to, "git_fetch_duration_seconds", "Time in a fetch", seconds()),
            git_cache_bytes: zero(to, "git_cache_bytes", "Copies on disk"),
            git_copies_dropped: zero(to, "git_copies_dropped", "Copies removed"),
            workers: zero(to, "workers", "Worker processes"),
            worker_restarts: zero(to, "worker_restarts", "Workers lost or ended"),
            definition_errors: zero(to, "definition_errors", "Errors in definitions"),
            registry,
        }
    }

    pub fn step_took(&self, step: &str, seconds: f64) {
        self.step_seconds.get_or_create(&[("step", step.to_owned())]).observe(seconds);
    }

    pub fn restarted(&self, reason: &str) {
        self.restarts.get_or_create(&[("reason", reason.to_owned())]).inc();
    }

    pub fn git_fetch_ended(&self, is_ok: bool, elapsed: std::time::Duration) {
        let result = if is_ok { "ok" } else { "failed" };
        self.git_fetches.get_or_create(&[("result", result.to_owned())]).inc();
        self.git_fetch_seconds.observe(elapsed.as_secs_f64());
    }

    /// The metrics in the OpenMetrics text format.
    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
