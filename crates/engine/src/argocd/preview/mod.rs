//! What Argo CD and the sidecar would do with a repository, worked out on this machine.
//!
//! A [`Preview`] is one run of a command. A [`RepoState`] is one state of the repository, of which
//! `diff` has two. Renders run in the workers that the command's [`Host`] provides.

mod checkouts;
mod git;
mod outcome;
mod paths;
mod plan;
mod renders;
mod search;
mod state;
mod urls;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::GlobSet;

use self::checkouts::Checkouts;
pub use self::outcome::Outcome;
pub use self::plan::{Located, Plan, Plans};
pub use self::renders::{Host, LocatedJob, Renders, Runner, Worker};
pub use self::search::Found;
pub use self::state::{RepoState, StateOptions};
use super::definition::PluginSelection;
use super::fleet::Application;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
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
    pub plugins: PluginSelection,
    /// The variables that no manifest holds: `KUBE_*` and `ARGOCD_APP_REVISION`.
    pub known: BTreeMap<String, String>,
    pub tree_limits: TreeLimits,
}

pub struct Preview {
    pub settings: PreviewSettings,
    pub checkouts: Checkouts,
    pub renders: Renders,
}

impl Preview {
    pub fn new(settings: PreviewSettings, host: Box<dyn Host>) -> Result<Self> {
        Ok(Self { checkouts: Checkouts::new(&settings)?, renders: Renders::new(host), settings })
    }

    /// Shows a warning or a note at once.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.renders.host.report(&diagnostic);
    }

    /// Whether `--select` lets this name through.
    pub fn is_selected(&self, name: &str) -> bool {
        let patterns = &self.settings.select;
        patterns.is_empty() || patterns.iter().any(|glob| glob.is_match(name))
    }

    /// Those of `applications` that `--select` names, which must be some if it is given.
    pub fn select<'a>(&self, applications: &'a [Application]) -> Result<Vec<&'a Application>> {
        let selected: Vec<_> =
            applications.iter().filter(|app| self.is_selected(app.name())).collect();
        self.check_selection(selected.len())?;
        Ok(selected)
    }

    pub fn check_selection(&self, count: usize) -> Result<()> {
        if count == 0 && !self.settings.select.is_empty() {
            refuse!(Setting, "--select matches no Application");
        }
        Ok(())
    }
}

/// `path` with its links resolved.
pub fn existing(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| {
        Diagnostic::public(Code::Path, format!("cannot find {}: {error}", path.display()))
    })
}
