//! Renders in parallel, in workers, and never twice from the same inputs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use parking_lot::Mutex;

use crate::argocd::definition::{Definition, Verdict};
use crate::argocd::job::{Job, Rendered, Trees, Wants};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::sources::git::Snapshot;

/// What a preview needs of the command that runs it.
pub trait Host: Sync {
    /// How many renders may run at one time.
    fn workers(&self) -> usize;

    fn start_worker(&self) -> Result<Box<dyn Worker>>;

    /// Starts a progress counter. The result is called once for each of `total` items.
    fn progress(&self, activity: &'static str, total: usize) -> Box<dyn Fn() + Sync>;

    fn report(&self, diagnostic: &Diagnostic);
}

/// Runs one job at a time in another process, since a template can abort the one that runs it.
pub trait Worker {
    /// Applies the plugin's discovery rule to the job's app.
    fn claims(&self, plugin: &Definition, job: &LocatedJob) -> Result<Verdict>;

    fn render(&self, job: &LocatedJob, wants: Wants) -> Result<Rendered>;
}

/// A job with its files.
#[derive(Clone)]
pub struct LocatedJob {
    pub job: Job,
    pub trees: Trees<Arc<Snapshot>>,
}

pub struct Renders {
    pub(super) host: Box<dyn Host>,
    /// What every render is asked for.
    pub wants: Wants,
    /// Whether a render of one tree may stand for that of another with the same inputs.
    pub skips_unchanged: bool,
    finished: Mutex<HashMap<Job, Vec<Finished>>>,
}

type Finished = (Trees<Arc<Snapshot>>, Arc<Rendered>);

/// One thread's access to a worker.
pub struct Runner<'a> {
    renders: &'a Renders,
    pub worker: Box<dyn Worker>,
}

impl Renders {
    pub(super) fn new(host: Box<dyn Host>) -> Self {
        Self { host, wants: Wants::default(), skips_unchanged: true, finished: Mutex::default() }
    }

    /// The result of `work` for each item, in order. `activity` labels the progress counter.
    pub fn each<T: Sync, R: Send>(
        &self,
        activity: &'static str,
        items: &[T],
        work: impl Fn(&T, &Runner<'_>) -> R + Sync,
    ) -> Result<Vec<R>> {
        let (next, advance) = (AtomicUsize::new(0), self.host.progress(activity, items.len()));
        let run_thread = || {
            let runner = Runner { renders: self, worker: self.host.start_worker()? };
            let mut results = Vec::new();
            loop {
                let at = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(at) else { return Ok(results) };
                results.push((at, work(item, &runner)));
                advance();
            }
        };
        let by_thread: Result<Vec<Vec<_>>> = thread::scope(|scope| {
            let count = self.host.workers().min(items.len());
            let threads: Vec<_> = (0..count).map(|_| scope.spawn(run_thread)).collect();
            threads.into_iter().map(join).collect()
        });
        let mut results: Vec<_> = by_thread?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

pub(super) fn join<T>(thread: thread::ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| Diagnostic::internal("a thread panicked"))?
}

impl Runner<'_> {
    pub fn render(&self, job: &LocatedJob) -> Arc<Rendered> {
        self.find_or_run(job, false)
    }

    /// As [`Self::render`], but unfinished if that would run a tool. Two jobs get the very same
    /// value only if they would render alike.
    pub fn dry_run(&self, job: &LocatedJob) -> Arc<Rendered> {
        self.find_or_run(job, true)
    }

    fn find_or_run(&self, located: &LocatedJob, is_dry_run: bool) -> Arc<Rendered> {
        let Renders { finished, skips_unchanged, wants, .. } = self.renders;
        let LocatedJob { job, trees } = located;
        let is_same = |other: &Trees<Arc<Snapshot>>| {
            other.iter().zip(trees.iter()).all(|(a, b)| Arc::ptr_eq(a, b))
        };
        let mut earlier = finished.lock().get(job).cloned().unwrap_or_default();
        // A render of these very trees needs no comparing.
        earlier.sort_by_key(|(other, _)| !is_same(other));
        let fits = |(other, rendered): &Finished| {
            let are_alike = || {
                rendered.inputs.as_ref().is_some_and(|inputs| {
                    let mut pairs = inputs.iter().zip(other.iter().zip(trees.iter()));
                    pairs.all(|(inputs, (a, b))| inputs.are_alike(&**a, &**b))
                })
            };
            (is_dry_run || !rendered.is_unfinished)
                && other.named.keys().eq(trees.named.keys())
                && (is_same(other) || *skips_unchanged && are_alike())
        };
        if let Some((_, rendered)) = earlier.into_iter().find(fits) {
            return rendered;
        }
        let result = self.worker.render(located, Wants { is_dry_run, ..*wants });
        let rendered = Arc::new(result.unwrap_or_else(failed));
        finished.lock().entry(job.clone()).or_default().push((trees.clone(), rendered.clone()));
        rendered
    }
}

/// A render that ended without saying what it read.
fn failed(error: Diagnostic) -> Rendered {
    use Code::{Command, Deadline, Limit, Output, Path};
    Rendered {
        is_inconclusive: !matches!(error.code, Path | Command | Limit | Deadline | Output),
        // A directory that does not exist makes nothing.
        may_make_applications: error.code != Path,
        error: Some(error),
        ..Rendered::default()
    }
}
