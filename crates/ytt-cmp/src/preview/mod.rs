//! What Argo CD and the sidecar would do with a repository, worked out on this machine.
//!
//! It joins the engine's `fleet` to the protocol's Git reader and workers, for `apps`, `render`,
//! `diff` and `check`. A [`Preview`] is one run of a command. A [`RepoState`] is one state of the
//! repository, of which `diff` has two.

mod args;
mod checkouts;
mod git;
mod paths;
mod plan;
mod progress;
mod renders;
mod search;
mod state;
mod tree;
mod urls;
pub(crate) mod worker;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use ytt_cmp_engine::fleet::{Application, Notice, Severity};

pub(crate) use self::args::{FleetArgs, RenderingArgs};
use self::checkouts::Checkouts;
pub(crate) use self::plan::{Job, Located, Plan, Plans, Plugin};
pub(crate) use self::renders::{Renders, Runner, WORKER_COMMAND};
pub(crate) use self::search::Found;
pub(crate) use self::state::{Options, RepoState};
pub(crate) use self::tree::Tree;
use crate::output;

pub(crate) struct Preview<'a> {
    args: &'a FleetArgs,
    pub checkouts: Checkouts,
    pub renders: Renders,
    /// The variables that no manifest holds: `KUBE_*` and `ARGOCD_APP_REVISION`.
    pub known: BTreeMap<String, String>,
}

impl<'a> Preview<'a> {
    pub fn new(args: &'a FleetArgs, root: &Path) -> Result<Self> {
        let is_known_only_here =
            |name: &str| name.starts_with("KUBE_") || name == "ARGOCD_APP_REVISION";
        let known = crate::app_dir::variables()?.into_iter().filter(|it| is_known_only_here(&it.0));
        Ok(Self {
            args,
            checkouts: Checkouts::new(root, &args.repo, args.branch.as_deref())?,
            renders: Renders::new(&args.rendering)?,
            known: known.collect(),
        })
    }

    /// Whether `--select` lets this name through.
    pub fn is_selected(&self, name: &str) -> bool {
        self.args.select.is_empty() || self.args.select.iter().any(|glob| glob.is_match(name))
    }

    /// Those of `applications` that `--select` names, which must be some if it is given.
    pub fn select<'b>(&self, applications: &'b [Application]) -> Result<Vec<&'b Application>> {
        let selected: Vec<_> =
            applications.iter().filter(|it| self.is_selected(it.name())).collect();
        self.check_selection(selected.len())?;
        Ok(selected)
    }

    pub fn check_selection(&self, count: usize) -> Result<()> {
        ensure!(count > 0 || self.args.select.is_empty(), "--select matches no Application");
        Ok(())
    }
}

/// Prints `notices` on standard error, and says whether any is a failure.
pub(crate) fn report(notices: &[Notice]) -> bool {
    for notice in notices {
        let level = match notice.severity {
            Severity::Failed => "error",
            Severity::Skipped => "skipped",
            _ => "warning",
        };
        output::say(format_args!("{level}: {notice}"));
    }
    notices.iter().any(|notice| notice.severity == Severity::Failed)
}

/// A panic in another thread ends the command anyway.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
