//! What Argo CD and the sidecar would do with a repository, worked out on this machine.
//!
//! A [`Preview`] is one run of a command. A [`RepoState`] is one state of the repository, of which
//! `diff` has two. Renders run in the workers that the command's [`Host`] provides.

mod checkouts;
mod kept;
mod native;
mod outcome;
mod paths;
mod plan;
mod planner;
mod plugins;
mod renders;
mod search;
mod state;
mod watched;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::GlobSet;
use indexmap::IndexSet;
use parking_lot::Mutex;

use self::checkouts::Checkouts;
use self::kept::KeptRenders;
pub use self::outcome::Outcome;
pub use self::paths::no_applications;
pub use self::plan::{Located, Plan, Plans};
pub use self::renders::{Host, LocatedJob, Renders, Runner, Worker};
pub use self::search::Found;
pub use self::state::{RepoState, StateOptions};
use super::definition::PluginSelection;
use super::fleet::Application;
use super::settings::{DiffSettings, LabelSelector};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::Config;
use crate::repository::tree::TreeLimits;

/// The arguments that the commands for fleets share.
pub struct PreviewSettings {
    pub root: PathBuf,
    /// Checkouts of other repositories, each after its URL.
    pub repositories: Vec<(String, PathBuf)>,
    /// The branch that the root stands for.
    pub branch: Option<String>,
    pub clusters: Vec<PathBuf>,
    pub generator_parameters: Vec<PathBuf>,
    pub argocd_namespace: Option<String>,
    /// Patterns of the names of the Applications to take. With none, all are taken.
    pub select: Vec<GlobSet>,
    pub selector: Option<LabelSelector>,
    pub plugins: PluginSelection,
    pub argocd_cm: Option<PathBuf>,
    /// The paths that the fleet file gave, each with its path from the root.
    pub from_fleet_file: BTreeMap<PathBuf, String>,
    pub diff: DiffSettings,
    /// The same as the workers have.
    pub config: Config,
    /// The variables that no manifest holds: `KUBE_*` and `ARGOCD_APP_REVISION`.
    pub known: BTreeMap<String, String>,
    pub tree_limits: TreeLimits,
    /// For the repositories and files that are fetched.
    pub git_cache_bytes: u64,
    pub allows_out_of_bounds_links: bool,
}

impl PreviewSettings {
    pub fn cache_dir(&self) -> &Path {
        self.config.cache_dir.as_deref().unwrap_or(&self.config.chart_cache)
    }
}

pub struct Preview {
    /// The warnings that were shown, for a report to repeat.
    reported: Mutex<IndexSet<Diagnostic>>,
    /// Both sides of a diff are searched at once, but take turns to render: each fills the cores.
    search_turn: Mutex<()>,
    pub settings: PreviewSettings,
    pub checkouts: Checkouts,
    pub renders: Renders,
}

impl Preview {
    pub fn new(settings: PreviewSettings, host: Box<dyn Host>) -> Result<Self> {
        let kept = KeptRenders::new(settings.cache_dir().join("renders"), settings.config.clone());
        Ok(Self {
            reported: Mutex::default(),
            search_turn: Mutex::default(),
            checkouts: Checkouts::new(&settings)?,
            renders: Renders::new(host, kept),
            settings,
        })
    }

    /// Makes `url` stand for the root, as `--repo URL=.` does.
    pub(super) fn add_root_url(&mut self, url: String) -> Result<()> {
        self.settings.repositories.push((url, self.settings.root.clone()));
        self.checkouts = Checkouts::new(&self.settings)?;
        Ok(())
    }

    /// Shows a warning or a note at once, unless it has been shown.
    pub fn report(&self, diagnostic: Diagnostic) {
        if self.reported.lock().insert(diagnostic.clone()) {
            self.renders.host.report(&diagnostic);
        }
    }

    /// All that [`Self::report`] was given.
    pub fn reported(&self) -> Vec<Diagnostic> {
        self.reported.lock().iter().cloned().collect()
    }

    /// Whether `--select` and `--selector` let it through.
    pub fn is_selected(&self, application: &Application) -> bool {
        let PreviewSettings { select, selector, .. } = &self.settings;
        let labels = &application.manifest()["metadata"]["labels"];
        (select.is_empty() || select.iter().any(|glob| glob.is_match(application.name())))
            && selector.as_ref().is_none_or(|selector| selector.matches(labels))
    }

    /// Those of `applications` that are selected, which must be some if a selection is given.
    pub fn select<'a>(&self, applications: &'a [Application]) -> Result<Vec<&'a Application>> {
        let selected: Vec<_> = applications.iter().filter(|app| self.is_selected(app)).collect();
        self.check_selection(selected.len())?;
        Ok(selected)
    }

    pub fn check_selection(&self, count: usize) -> Result<()> {
        match (count, !self.settings.select.is_empty(), self.settings.selector.is_some()) {
            (0, true, true) => refuse!(Setting, "no Application matches --select and --selector"),
            (0, true, false) => refuse!(Setting, "--select matches no Application"),
            (0, false, true) => refuse!(Setting, "--selector matches no Application"),
            _ => Ok(()),
        }
    }
}

/// `path` with its links resolved.
pub fn existing(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| {
        Diagnostic::public(Code::Path, format!("cannot find {}: {error}", path.display()))
    })
}
