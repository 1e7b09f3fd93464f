//! Renders in parallel, in workers, and never twice from the same inputs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result, anyhow};
use ytt_cmp_protocol::server::WorkerCommand;
use ytt_cmp_protocol::{Failure, Limits, LocalSidecar};

use super::progress::Progress;
use super::worker::{Rendered, WANTS_VARIABLE, Wants};
use super::{Job, RenderingArgs, Tree, lock};
use crate::plugins;

/// The hidden command that a worker is started with.
pub(crate) const WORKER_COMMAND: &str = "preview-worker";

pub(crate) struct Renders {
    limits: Limits,
    program: PathBuf,
    programs: Vec<(String, PathBuf)>,
    /// What every render is asked for.
    pub wants: Wants,
    /// Whether a render of one tree may stand for that of another with the same inputs.
    pub skips_unchanged: bool,
    finished: Mutex<HashMap<Settings, Vec<Finished>>>,
}

/// All of a job but its files: the plugin's fingerprint, the path and the variables.
type Settings = (Arc<str>, String, Vec<(String, String)>);
type Finished = (Arc<Tree>, Arc<Rendered>);

/// One thread's access to a worker.
pub(crate) struct Runner<'a> {
    renders: &'a Renders,
    sidecar: LocalSidecar,
}

impl Renders {
    pub fn new(args: &RenderingArgs) -> Result<Self> {
        let mut limits = args.limits();
        limits.output_size = args.config()?.max_output_bytes;
        Ok(Self {
            limits,
            program: std::env::current_exe().context("cannot find this program's own path")?,
            programs: plugins::provided_programs()?,
            wants: Wants::default(),
            skips_unchanged: true,
            finished: Mutex::default(),
        })
    }

    /// The result of `work` for each item, in order. `activity` labels the progress counter.
    pub fn each<T: Sync, R: Send>(
        &self,
        activity: &'static str,
        items: &[T],
        work: impl Fn(&T, &Runner<'_>) -> R + Sync,
    ) -> Result<Vec<R>> {
        let (next, progress) = (AtomicUsize::new(0), Progress::new(activity, items.len()));
        let run_thread = || {
            let (runner, mut results) = (self.runner()?, Vec::new());
            loop {
                let at = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(at) else { return Ok(results) };
                results.push((at, work(item, &runner)));
                progress.advance();
            }
        };
        let runners: Result<Vec<Vec<_>>> = thread::scope(|scope| {
            let threads: Vec<_> = (0..self.limits.workers.min(items.len()))
                .map(|_| scope.spawn(run_thread))
                .collect();
            threads
                .into_iter()
                .map(|it| it.join().map_err(|_| anyhow!("a thread panicked"))?)
                .collect()
        });
        let mut results: Vec<_> = runners?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    fn runner(&self) -> Result<Runner<'_>> {
        let work_dir = plugins::work_dir();
        let worker = WorkerCommand {
            program: self.program.clone(),
            args: [WORKER_COMMAND.into(), "--".into()]
                .into_iter()
                .chain(std::env::args_os())
                .collect(),
            env: vec![("TMPDIR".into(), work_dir.clone().into())],
        };
        let sidecar =
            LocalSidecar::new(self.limits.clone(), worker, work_dir, self.programs.clone())?;
        Ok(Runner { renders: self, sidecar })
    }
}

impl Runner<'_> {
    /// Whether the job's plugin claims its app, and why.
    pub fn claims(&self, job: &Job) -> Result<(bool, String), String> {
        let verdict =
            self.sidecar.claims(&job.plugin.definition, &job.tree.snapshot, &job.path, &job.env);
        verdict.map(|it| (it.matches, it.reason)).map_err(|error| error.to_string())
    }

    pub fn render(&self, job: &Job) -> Arc<Rendered> {
        self.find_or_run(job, false)
    }

    /// As [`Self::render`], but unfinished if that would run a tool. Two jobs get the very same
    /// value only if they would render alike.
    pub fn dry_run(&self, job: &Job) -> Arc<Rendered> {
        self.find_or_run(job, true)
    }

    fn find_or_run(&self, job: &Job, is_dry_run: bool) -> Arc<Rendered> {
        let Renders { finished, skips_unchanged, wants, .. } = self.renders;
        let settings = (job.plugin.fingerprint.clone(), job.path.clone(), job.env.clone());
        let mut earlier = lock(finished).get(&settings).cloned().unwrap_or_default();
        // A render of this very tree needs no comparing.
        earlier.sort_by_key(|(tree, _)| !Arc::ptr_eq(tree, &job.tree));
        let fits = |(tree, rendered): &Finished| {
            let are_alike =
                || rendered.inputs.as_ref().is_some_and(|it| it.are_alike(&**tree, &*job.tree));
            (is_dry_run || !rendered.is_unfinished)
                && (Arc::ptr_eq(tree, &job.tree) || *skips_unchanged && are_alike())
        };
        if let Some((_, rendered)) = earlier.into_iter().find(fits) {
            return rendered;
        }
        let rendered =
            Arc::new(self.run(job, Wants { is_dry_run, ..*wants }).unwrap_or_else(failed));
        lock(finished).entry(settings).or_default().push((job.tree.clone(), rendered.clone()));
        rendered
    }

    fn run(&self, job: &Job, wants: Wants) -> Result<Rendered> {
        let (definition, snapshot) = (&job.plugin.definition, &job.tree.snapshot);
        if definition.steps().is_none() {
            let json = self.sidecar.generate(definition, snapshot, &job.path, &job.env)?;
            return Ok(Rendered { json, ..Rendered::default() });
        }
        let mut env = job.env.clone();
        env.push((WANTS_VARIABLE.into(), serde_json::to_string(&wants)?));
        let mut json = self.sidecar.generate(definition, snapshot, &job.path, &env)?;
        let rest = serde_json::from_str(&json.pop().unwrap_or_default())?;
        Ok(Rendered { json, ..rest })
    }
}

/// A render that ended without saying what it read.
fn failed(error: anyhow::Error) -> Rendered {
    let cause = error.downcast_ref::<Failure>().map(Failure::label);
    Rendered {
        error: Some(error.to_string()),
        is_inconclusive: !matches!(
            cause,
            Some("path" | "command" | "limit" | "deadline" | "output")
        ),
        // A directory that does not exist makes nothing.
        may_make_applications: cause != Some("path"),
        ..Rendered::default()
    }
}
