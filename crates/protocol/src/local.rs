//! The sidecar without its sockets, for commands that render on the user's own machine.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crate::api::EnvEntry;
use crate::app::App;
use crate::caller::Caller;
use crate::definition::{Definition, Generator};
use crate::failure::{LimitFlag, again_if_interrupted};
use crate::inspect::Verdict;
use crate::memory::{Account, Budget};
use crate::metrics::Metrics;
use crate::process::{Commands, Printed, refuse_empty};
use crate::remotes::Remotes;
use crate::server::WorkerCommand;
use crate::worker::{JobRequest, Pool, Task};
use crate::{Failure, Limits, Snapshot, discovery, lock};

/// A worker gets this long after its deadline to report where it was, before it is killed.
const GRACE: Duration = Duration::from_secs(1);

/// Answers as a served plugin would, one call at a time and within the same limits.
///
/// All that have the same memory limits share one budget. Its worker ends with it, or with the thread that first rendered through it.
pub struct LocalSidecar {
    pool: Pool,
    commands: Commands,
    budget: Arc<Budget>,
    /// Never turns a render away, since there is one at a time.
    remotes: Remotes,
    limits: Arc<Limits>,
    /// Last, so that it is still there when the worker is dropped.
    runtime: tokio::runtime::Runtime,
}

impl LocalSidecar {
    /// The arguments are those of a server's [`Config`](crate::server::Config).
    pub fn new(
        limits: Limits,
        worker: WorkerCommand,
        work_dir: PathBuf,
        programs: Vec<(String, PathBuf)>,
    ) -> io::Result<Self> {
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

    /// Whether the plugin's discovery rule matches the app at `path`.
    pub fn claims(
        &self,
        plugin: &Definition,
        repository: &Snapshot,
        path: &str,
        env: &[(String, String)],
    ) -> Result<Verdict, Failure> {
        let caller @ Caller { account, .. } = &self.caller("running discovery");
        self.call(caller, || async {
            discovery::decide(plugin, &app(repository, path, env)?, &self.commands, account).await
        })
    }

    /// What the worker's [`Renderer`](crate::worker::Renderer) returns for the app at `path`.
    pub fn generate(
        &self,
        plugin: &Definition,
        repository: &Snapshot,
        path: &str,
        env: &[(String, String)],
    ) -> Result<Vec<String>, Failure> {
        let caller @ Caller { stage, account, .. } = &self.caller("starting the render");
        self.call(caller, || async {
            let app = app(repository, path, env)?;
            let request = match &plugin.generator {
                Generator::Steps(steps) => JobRequest {
                    task: Task::Generate.into(),
                    tree: app.tree.id(),
                    app_path: app.path.clone(),
                    env: app.env.clone(),
                    steps: steps.clone(),
                    steps_file: plugin.file.clone(),
                    declared_parameters: plugin.declared_parameters(),
                    deadline: JobRequest::encode_deadline(Instant::now() + self.limits.render_time),
                    ..JobRequest::default()
                },
                Generator::Commands { init, generate } => {
                    stage.set("running the plugin's commands");
                    let mut checkout =
                        self.commands.check_out(&app, account, plugin.preserve_file_mode).await?;
                    if let Some(init) = init {
                        checkout.run("init", init).await?;
                    }
                    let Printed { output, errors } = checkout.run("generate", generate).await?;
                    let request =
                        JobRequest { task: Task::Split.into(), output, ..JobRequest::default() };
                    let manifests = self.pool.run(request, &app, caller).await?.manifests;
                    return refuse_empty(&manifests, &errors, &app).map(|()| manifests);
                }
            };
            Ok(self.pool.run(request, &app, caller).await?.manifests)
        })
    }

    fn caller(&self, stage: &'static str) -> Caller<'_> {
        Caller::new(stage, Arc::new(Account::open(&self.budget)), &self.remotes)
    }

    /// Runs `work` once there is memory for it, and again if it is displaced or interrupted.
    fn call<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        Caller { stage, account, .. }: &Caller<'_>,
        work: impl Fn() -> F,
    ) -> Result<T, Failure> {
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
            Err(Failure::limit(what, LimitFlag::RenderTime).during(stage))
        })
    }
}

fn shared_budget(limits: &Arc<Limits>, metrics: &Arc<Metrics>) -> io::Result<Arc<Budget>> {
    static LAST: Mutex<Weak<Budget>> = Mutex::new(Weak::new());
    let mut last = lock(&LAST);
    if let Some(budget) = last.upgrade().filter(|budget| budget.has_limits_of(limits)) {
        return Ok(budget);
    }
    Budget::new(limits.clone(), metrics.clone()).inspect(|budget| *last = Arc::downgrade(budget))
}

fn app(repository: &Snapshot, path: &str, env: &[(String, String)]) -> Result<App, Failure> {
    let env = env.iter().cloned().map(|(name, value)| EnvEntry { name, value });
    App::new(repository.tree.clone(), path.to_owned(), env.collect())
}
