//! One call that uploads an app: its deadline, what it is doing, and its line in the log.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tonic::Request;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, LimitFlag, Result};

use super::Shared;
use crate::runtime::app::variable;
use crate::runtime::caller::Caller;
use crate::runtime::memory::Account;
use crate::runtime::messages::ManifestRequestMetadata;
use crate::runtime::status::truncated;

/// The time reserved before the caller's deadline for the reply to reach it.
const MAX_MARGIN: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Render,
    Discovery,
    Parameters,
}

/// Logs and counts itself on drop, so that a cancelled call is not missed.
pub(super) struct Call<'a> {
    shared: &'a Shared,
    pub method: Method,
    plugin: String,
    started: Instant,
    allowed: Duration,
    is_callers_deadline: bool,
    pub caller: Caller<'a>,
    subject: OnceLock<Subject>,
    outcome: OnceLock<Result<Outcome>>,
}

#[derive(Default)]
struct Subject {
    app: String,
    project: String,
    revision: String,
    path: String,
    archive_bytes: i64,
}

/// What the log says of a call that succeeded.
#[derive(Default)]
pub(super) struct Outcome {
    pub manifests: Option<usize>,
    pub matched: Option<bool>,
    pub reason: Option<String>,
}

impl<'a> Call<'a> {
    pub fn new<T>(
        shared: &'a Shared,
        method: Method,
        plugin: String,
        request: &Request<T>,
    ) -> Self {
        let account = request.extensions().get::<Arc<Account>>();
        let account = Arc::clone(account.expect("the service is only served inside `Metered`"));
        let headers = request.metadata();
        let timeout =
            headers.get("grpc-timeout").and_then(|value| parse_timeout(value.to_str().ok()?));
        let timeout = timeout.filter(|timeout| *timeout <= shared.limits.render_time);
        Self {
            shared,
            method,
            plugin,
            started: Instant::now(),
            allowed: timeout.unwrap_or(shared.limits.render_time),
            is_callers_deadline: timeout.is_some(),
            caller: Caller::new("receiving the repository", account, &shared.remotes),
            subject: OnceLock::new(),
            outcome: OnceLock::new(),
        }
    }

    /// When the call is ended by force.
    pub fn deadline(&self) -> Instant {
        self.started + self.allowed - self.margin()
    }

    /// When a worker should stop by itself, since only it can name the file and line.
    pub fn worker_deadline(&self) -> Instant {
        self.deadline() - self.margin() * 3 / 2
    }

    pub fn describe(&self, metadata: &ManifestRequestMetadata) {
        let get = |name| variable(&metadata.env, name).to_owned();
        self.subject.get_or_init(|| Subject {
            app: get("ARGOCD_APP_NAME"),
            project: get("ARGOCD_APP_PROJECT_NAME"),
            revision: get("ARGOCD_APP_REVISION"),
            path: metadata.app_rel_path.clone(),
            archive_bytes: metadata.size,
        });
    }

    /// Runs `work` until the deadline. Dropping it then ends whatever process it waits for.
    pub async fn run<T>(&self, work: impl Future<Output = Result<(T, Outcome)>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        let result = tokio::select! {
            biased;
            result = &mut work => result,
            // `work` is still there, so the error can say what it was waiting for.
            () = tokio::time::sleep_until(self.deadline().into()) => Err(self.out_of_time()),
            failure = self.caller.account.evicted() => Err(failure.during(&self.caller.stage)),
        };
        let (result, outcome) = match result {
            Ok((reply, outcome)) => (Ok(reply), Ok(outcome)),
            Err(mut failure) => {
                if failure.code == Code::Deadline && !self.is_callers_deadline {
                    failure = failure
                        .followed_by(format!("note: this deadline is {}", LimitFlag::RenderTime));
                }
                if failure.code == Code::Deadline
                    && let Some(note) = self.caller.account.shortage_note()
                {
                    failure = failure.followed_by(format!("note: {note}"));
                }
                (Err(failure.clone()), Err(failure))
            }
        };
        self.outcome.get_or_init(|| outcome);
        result
    }

    fn margin(&self) -> Duration {
        MAX_MARGIN.min(self.allowed / 10)
    }

    fn out_of_time(&self) -> Diagnostic {
        let (seconds, stage) = (self.allowed.as_secs_f64(), &self.caller.stage);
        let mut message = format!("the deadline of {seconds:.0} s came while {stage}");
        if self.is_callers_deadline {
            message += "; to allow more, raise the controller's --repo-server-timeout-seconds";
        }
        Diagnostic::public(Code::Deadline, message)
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let (metrics, elapsed) = (&self.shared.metrics, self.started.elapsed());
        let method = match self.method {
            Method::Render => "render",
            Method::Discovery => "discovery",
            Method::Parameters => "parameters",
        };
        let plugin = ("plugin", self.plugin.clone());
        if self.method == Method::Render {
            let labels = [plugin.clone()];
            metrics.renders.get_or_create(&labels).inc();
            metrics.render_seconds.get_or_create(&labels).observe(elapsed.as_secs_f64());
        }
        let Subject { app, project, revision, path, archive_bytes } =
            self.subject.take().unwrap_or_default();
        let duration_ms = elapsed.as_micros() as f64 / 1000.0;
        macro_rules! log {
            ($level:ident, $($fields:tt)*) => {
                tracing::$level!(
                    plugin = self.plugin, app, project, revision, path, archive_bytes, duration_ms, $($fields)*
                )
            };
        }
        let cancelled = || {
            Err(Diagnostic::public(Code::Cancelled, "the caller gave up")
                .during(&self.caller.stage))
        };
        match self.outcome.take().unwrap_or_else(cancelled) {
            Ok(Outcome { manifests: Some(0), .. }) => {
                log!(
                    warn,
                    manifests = 0,
                    "render returned no manifests, so a sync would prune the app"
                );
            }
            Ok(Outcome { manifests, matched, reason }) => {
                log!(info, manifests, matched, reason, "{method}")
            }
            Err(error) => {
                let shown = error.is_public || tracing::enabled!(tracing::Level::DEBUG);
                let cause = error.code.as_str().to_owned();
                log!(warn, cause, error = shown.then(|| truncated(&error)), "{method} failed");
                metrics
                    .errors
                    .get_or_create(&[plugin, ("call", method.into()), ("cause", cause)])
                    .inc();
            }
        }
    }
}

/// gRPC's form: at most eight digits and a unit.
fn parse_timeout(text: &str) -> Option<Duration> {
    let (digits, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let count: u32 = digits.parse().ok()?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count)
}
