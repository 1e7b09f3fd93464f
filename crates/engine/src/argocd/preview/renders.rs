//! Renders in parallel, in workers, and never twice from the same inputs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::kept::KeptRenders;
use crate::argocd::definition::{Definition, Verdict};
use crate::argocd::job::{Job, JobSource, Rendered, Trees, Wants};
use crate::diagnostics::{Code, Diagnostic, Result, Severity};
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
pub trait Worker: Send {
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
    /// A job's own lock is held while it runs, so that two apps with the same inputs share a render.
    finished: Mutex<HashMap<Job, Arc<Mutex<Vec<Finished>>>>>,
    /// They keep the files and the templates that they have read.
    idle_workers: Mutex<Vec<Box<dyn Worker>>>,
    kept: KeptRenders,
    unreachable_hosts: Mutex<BTreeSet<String>>,
}

struct Finished {
    trees: Trees<Arc<Snapshot>>,
    pass: Pass,
    rendered: Arc<Rendered>,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Dry,
    First,
    Second,
}

/// One thread's access to a worker.
pub struct Runner<'a> {
    renders: &'a Renders,
    pub worker: Box<dyn Worker>,
}

impl Renders {
    pub(super) fn new(host: Box<dyn Host>, kept: KeptRenders) -> Self {
        let (wants, finished, idle_workers, unreachable_hosts) = Default::default();
        Self { host, wants, skips_unchanged: true, finished, idle_workers, kept, unreachable_hosts }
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
            let idle = self.idle_workers.lock().pop();
            let worker = idle.map_or_else(|| self.host.start_worker(), Ok)?;
            let runner = Runner { renders: self, worker };
            let mut results = Vec::new();
            loop {
                let at = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(at) else { break };
                results.push((at, work(item, &runner)));
                advance();
            }
            self.idle_workers.lock().push(runner.worker);
            Ok(results)
        };
        let by_thread: Result<Vec<Vec<_>>> = thread::scope(|scope| {
            let count = self.host.workers().min(items.len());
            let threads: Vec<_> = (0..count).map(|_| scope.spawn(run_thread)).collect();
            threads.into_iter().map(join).collect()
        });
        self.kept.trim();
        let mut results: Vec<_> = by_thread?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Ends the workers, and leaks the results.
    pub(in crate::argocd) fn finish(&self) {
        std::mem::forget(std::mem::take(&mut *self.finished.lock()));
        let workers = std::mem::take(&mut *self.idle_workers.lock());
        // Each waits for its process to end.
        thread::scope(|scope| {
            workers.into_iter().for_each(|worker| _ = scope.spawn(|| drop(worker)))
        });
    }
}

fn join<T>(thread: thread::ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| Diagnostic::internal("a thread panicked"))?
}

impl Runner<'_> {
    pub fn render(&self, job: &LocatedJob) -> Arc<Rendered> {
        self.find_or_run(job, Pass::First)
    }

    /// As [`Self::render`], but unfinished if that would run a tool. Two jobs get the very same
    /// value only if they would render alike.
    pub fn dry_run(&self, job: &LocatedJob) -> Arc<Rendered> {
        self.find_or_run(job, Pass::Dry)
    }

    /// A dry run, unless the job may make Applications.
    pub fn render_if_parent(&self, job: &LocatedJob) -> Arc<Rendered> {
        let dry_run = self.dry_run(job);
        if dry_run.is_unfinished && dry_run.may_make_applications {
            self.render(job)
        } else {
            dry_run
        }
    }

    /// Another render of the same inputs. Whatever differs from the first, a chart makes anew each
    /// time. None if no chart has a function that could.
    pub fn second_render(&self, job: &LocatedJob) -> Option<Arc<Rendered>> {
        let first = self.render(job);
        if first.error.is_some() || !first.charts.may_use_random && !first.charts.may_use_clock {
            return None;
        }
        Some(self.find_or_run(job, Pass::Second)).filter(|second| second.error.is_none())
    }

    fn find_or_run(&self, located: &LocatedJob, pass: Pass) -> Arc<Rendered> {
        let known = self.renders.finished.lock().get(&located.job).cloned();
        let earlier = known.unwrap_or_else(|| {
            self.renders.finished.lock().entry(located.job.clone()).or_default().clone()
        });
        self.find_or_run_among(&mut earlier.lock(), located, pass)
    }

    fn find_or_run_among(
        &self,
        earlier: &mut Vec<Finished>,
        located: &LocatedJob,
        pass: Pass,
    ) -> Arc<Rendered> {
        if let Some(rendered) = self.find(earlier, located, pass) {
            return rendered;
        }
        let is_native = matches!(located.job.source, JobSource::Native { .. });
        // A plugin's dry run is not cheap enough to make only for finding a kept result.
        let dry_run = match pass {
            _ if pass == Pass::Dry || !self.renders.skips_unchanged => None,
            _ if is_native => Some(self.find_or_run_among(earlier, located, Pass::Dry)),
            _ => self.find(earlier, located, Pass::Dry),
        };
        let may_use_clock = earlier.iter().any(|other| other.rendered.charts.may_use_clock);
        let rendered = match dry_run {
            Some(rendered) if !rendered.is_unfinished && pass == Pass::First => rendered,
            dry_run => Arc::new(self.read_or_run(located, pass, dry_run.as_deref(), may_use_clock)),
        };
        earlier.push(Finished { trees: located.trees.clone(), pass, rendered: rendered.clone() });
        rendered
    }

    fn find(
        &self,
        earlier: &mut Vec<Finished>,
        LocatedJob { trees, .. }: &LocatedJob,
        pass: Pass,
    ) -> Option<Arc<Rendered>> {
        let candidates = || {
            earlier.iter().filter(|other| {
                let is_complete = other.pass == Pass::Dry && !other.rendered.is_unfinished;
                let serves = match pass {
                    Pass::Dry => other.pass != Pass::Second,
                    _ => other.pass == pass || pass == Pass::First && is_complete,
                };
                serves && other.trees.named.keys().eq(trees.named.keys())
            })
        };
        let is_same = |other: &&Finished| {
            other.trees.iter().zip(trees.iter()).all(|(theirs, own)| Arc::ptr_eq(theirs, own))
        };
        if let Some(same) = candidates().find(is_same) {
            return Some(same.rendered.clone());
        }
        let is_alike = |other: &&Finished| {
            other.rendered.inputs.as_ref().is_some_and(|inputs| {
                let mut pairs = inputs.iter().zip(other.trees.iter().zip(trees.iter()));
                pairs.all(|(inputs, (theirs, own))| inputs.are_alike(&**theirs, &**own))
            })
        };
        let alike = candidates().filter(|_| self.renders.skips_unchanged).find(is_alike)?;
        let (pass, rendered) = (alike.pass, alike.rendered.clone());
        // The trees need not be compared again.
        earlier.push(Finished { trees: trees.clone(), pass, rendered: rendered.clone() });
        Some(rendered)
    }

    fn read_or_run(
        &self,
        located: &LocatedJob,
        pass: Pass,
        dry_run: Option<&Rendered>,
        may_use_clock: bool,
    ) -> Rendered {
        let Renders { wants, kept, unreachable_hosts, .. } = self.renders;
        let wants = Wants {
            is_dry_run: pass == Pass::Dry,
            is_second_render: pass == Pass::Second,
            unreachable_hosts: unreachable_hosts.lock().clone(),
            ..*wants
        };
        let entry = dry_run.and_then(|dry_run| kept.entry(located, &wants, dry_run));
        if let Some(rendered) = entry.as_ref().and_then(|entry| entry.read()) {
            return rendered;
        }
        if pass == Pass::Second && may_use_clock {
            // Most charts print the time in whole seconds.
            thread::sleep(Duration::from_secs(1));
        }
        let mut rendered = self.worker.render(located, wants).unwrap_or_else(failed);
        unreachable_hosts.lock().append(&mut rendered.charts.unreachable_hosts);
        if let Some(error) = rendered.error.as_mut().filter(|error| error.code == Code::NotAtHand) {
            error.severity = Severity::Skipped;
        }
        kept.note_secrets_of(&rendered);
        entry.inspect(|entry| entry.write(&rendered));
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
