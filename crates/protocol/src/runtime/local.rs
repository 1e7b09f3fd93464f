//! The sidecar without its sockets, for commands that render on the user's own machine.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use ytt_cmp_engine::argocd::definition::{Definition, Verdict};
use ytt_cmp_engine::argocd::job::{Rendered, Trees, Wants};
use ytt_cmp_engine::argocd::preview::{LocatedJob, Worker};
use ytt_cmp_engine::diagnostics::{Diagnostic, LimitFlag};
use ytt_cmp_engine::repository::tree::Tree;

use crate::runtime::app::App;
use crate::runtime::caller::Caller;
use crate::runtime::discovery::{self, OnFailure};
use crate::runtime::job::JobRunner;
use crate::runtime::limits::Limits;
use crate::runtime::memory::{Account, Budget};
use crate::runtime::messages::EnvEntry;
use crate::runtime::metrics::Metrics;
use crate::runtime::process::Commands;
use crate::runtime::remotes::Remotes;
use crate::runtime::retry::again_if_interrupted;
use crate::runtime::worker::{Pool, Task, WorkerCommand};

/// A worker gets this long after its deadline to report where it was, before it is killed.
const GRACE: Duration = Duration::from_secs(1);

/// Answers as a served plugin would, one call at a time and within the same limits.
///
/// All instances share one memory budget. The worker process ends when this is dropped.
pub struct LocalSidecar {
    pool: Pool,
    commands: Commands,
    budget: Arc<Budget>,
    /// Never defers a render, since there is one at a time.
    remotes: Remotes,
    limits: Arc<Limits>,
    /// Last, so that it is still there when the worker is dropped.
    runtime: tokio::runtime::Runtime,
}

impl LocalSidecar {
    /// The arguments are those of a `ServerConfig`.
    pub fn new(
        limits: Limits,
        worker: WorkerCommand,
        work_dir: PathBuf,
        programs: Vec<(String, PathBuf)>,
    ) -> io::Result<Self> {
        allow_enough_open_files();
        let (limits, metrics) = (Arc::new(limits), Arc::new(Metrics::new()));
        let budget = shared_budget(&limits, &metrics)?;
        Ok(Self {
            pool: Pool::new(worker, limits.clone(), &budget, metrics.clone()),
            remotes: Remotes::new(&limits, &metrics),
            budget,
            commands: Commands::new(work_dir, programs, limits.clone(), metrics),
            limits,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        })
    }

    fn caller(&self, stage: &'static str) -> Caller<'_> {
        Caller::new(stage, Arc::new(Account::open(&self.budget)), &self.remotes)
    }

    /// Runs `work` once there is memory for it, and again if it is displaced or interrupted.
    fn call<T, F: Future<Output = Result<T, Diagnostic>>>(
        &self,
        Caller { stage, account, .. }: &Caller<'_>,
        work: impl Fn() -> F,
    ) -> Result<T, Diagnostic> {
        let work = async {
            tokio::select! {
                result = account.with_claim(|| again_if_interrupted(&work)) => result,
                never = self.budget.reclaim(|_| 0, || {}) => match never {},
            }
        };
        let time = self.limits.render_time;
        let result =
            self.runtime.block_on(async { tokio::time::timeout(time + GRACE, work).await });
        result.unwrap_or_else(|_| {
            let what = format!("it took more than {} s", time.as_secs());
            Err(Diagnostic::limit(what, LimitFlag::RenderTime).during(stage))
        })
    }
}

impl Drop for LocalSidecar {
    fn drop(&mut self) {
        self.runtime.block_on(self.pool.close());
    }
}

impl Worker for LocalSidecar {
    fn claims(&self, plugin: &Definition, job: &LocatedJob) -> Result<Verdict, Diagnostic> {
        let caller @ Caller { account, .. } = &self.caller("running discovery");
        self.call(caller, || async {
            discovery::decide(plugin, &app(job)?, &self.commands, account, OnFailure::NoMatch).await
        })
    }

    fn render(&self, located: &LocatedJob, wants: Wants) -> Result<Rendered, Diagnostic> {
        let caller = &self.caller("starting the render");
        let runner = JobRunner { pool: &self.pool, commands: &self.commands, caller };
        let reply = self.call(caller, || async {
            let deadline = Instant::now() + self.limits.render_time;
            runner
                .run(Task::Preview, &located.job.source, wants.clone(), &app(located)?, deadline)
                .await
        })?;
        Ok(Rendered { json: reply.manifests, ..reply.rendered.unwrap_or_default() })
    }
}

/// A shell on macOS allows 256, which a worker and Git's pipes for each CPU can use up.
fn allow_enough_open_files() {
    const ENOUGH: u64 = 1024;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < ENOUGH) {
        let current = Some(maximum.unwrap_or(ENOUGH).min(ENOUGH));
        // If this fails, the error comes with the file that cannot be opened.
        _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}

fn shared_budget(limits: &Arc<Limits>, metrics: &Arc<Metrics>) -> io::Result<Arc<Budget>> {
    static LAST: Mutex<Weak<Budget>> = Mutex::new(Weak::new());
    let mut last = LAST.lock();
    if let Some(budget) = last.upgrade() {
        return Ok(budget);
    }
    Budget::new(limits.clone(), metrics.clone()).inspect(|budget| *last = Arc::downgrade(budget))
}

fn app(LocatedJob { job, trees }: &LocatedJob) -> Result<App, Diagnostic> {
    let env = job.env.iter().cloned().map(|(name, value)| EnvEntry { name, value });
    let Trees { own, named } = trees.map(|snapshot| snapshot.tree.clone() as Arc<dyn Tree>);
    Ok(App { named_trees: named, ..App::new(own, job.path.clone(), env.collect())? })
}
