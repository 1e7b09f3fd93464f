//! Finds every Application of a state of the repository, following apps of apps.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::watched::WatchedTree;
use super::{Plan, RepoState, Runner};
use crate::argocd::fleet::{
    Application, Budget, Declarations, Fleet, GeneratorInputs, Surroundings,
};
use crate::diagnostics::{Diagnostic, Result};
use crate::parallel::both;
use crate::repository::Repository;

/// The result of a search.
#[derive(Default)]
pub struct Found {
    pub fleet: Fleet,
    /// The errors of the apps that might make Applications but do not render.
    pub failed_parents: Vec<Diagnostic>,
    /// The secrets of the apps that do make some, which may have been passed on.
    pub inherited_secrets: Vec<Vec<u8>>,
    /// The files of the root that git generators read.
    pub generator_files: BTreeSet<String>,
}

impl RepoState<'_> {
    /// Every Application that `paths` lead to.
    pub fn search(&self, paths: &[PathBuf]) -> Result<Found> {
        self.expand(self.declarations(paths, None)?)
    }

    /// The first half of [`Self::search`], for both sides of a diff at once.
    pub fn declarations_of_both(
        [base, head]: [&Self; 2],
        paths: &[PathBuf],
    ) -> Result<[Declarations; 2]> {
        let (old, new) =
            both(|| base.declarations(paths, Some(head)), || head.declarations(paths, Some(base)));
        Ok([old?, new?])
    }

    /// The second half.
    pub fn expand_both(
        [base, head]: [&Self; 2],
        [old, new]: [Declarations; 2],
    ) -> Result<[Found; 2]> {
        // In turn, so that their warnings keep one order.
        let inputs = [base.generator_inputs()?, head.generator_inputs()?];
        let (old, new) =
            both(|| base.expand_with(old, &inputs[0]), || head.expand_with(new, &inputs[1]));
        Ok([old?, new?])
    }

    pub(in crate::argocd) fn expand(&self, declarations: Declarations) -> Result<Found> {
        self.expand_with(declarations, &self.generator_inputs()?)
    }

    fn expand_with(&self, declarations: Declarations, inputs: &GeneratorInputs) -> Result<Found> {
        let search = Search {
            state: self,
            found: Mutex::default(),
            error: Mutex::default(),
            generator_files: Arc::default(),
        };
        let fleet = Fleet::expand(declarations, inputs, &search)?;
        let generator_files = std::mem::take(&mut *search.generator_files.lock());
        let found = Found { fleet, generator_files, ..std::mem::take(&mut *search.found.lock()) };
        search.error.lock().take().map_or(Ok(found), Err)
    }
}

struct Search<'a> {
    state: &'a RepoState<'a>,
    found: Mutex<Found>,
    generator_files: Arc<Mutex<BTreeSet<String>>>,
    /// Why no worker could be started.
    error: Mutex<Option<Diagnostic>>,
}

impl Search<'_> {
    /// Runs a tool only for an app whose inputs could spell an Application.
    fn children_of(
        &self,
        parent: &Application,
        runner: &Runner<'_>,
        budget: &Arc<Budget>,
    ) -> Declarations {
        let mut children = Declarations::within(budget);
        if budget.check().is_err() {
            return children;
        }
        for plan in &self.state.plans(parent, runner).sources {
            match plan {
                Plan::Render(job) => {
                    let rendered = runner.render_if_parent(job);
                    if children.extract(&rendered.json, &rendered.files) {
                        self.found
                            .lock()
                            .inherited_secrets
                            .extend_from_slice(&rendered.secret_values);
                    }
                    if let Some(error) =
                        rendered.error.as_ref().filter(|_| rendered.may_make_applications)
                    {
                        self.found.lock().failed_parents.push(error.clone().of_app(format_args!(
                            "Application {}, which may make others",
                            parent.name()
                        )));
                    }
                }
                Plan::Skipped(_) | Plan::Failed(_) => {}
            }
        }
        children
    }
}

impl Surroundings for Search<'_> {
    fn repository(&self, url: &str, revision: &str) -> Result<Arc<dyn Repository>, String> {
        let tree = self.state.tree(url, revision, "").map_err(|error| error.to_string())?;
        if !Arc::ptr_eq(&tree, &self.state.tip) {
            return Ok(tree);
        }
        Ok(Arc::new(WatchedTree { tree, read: self.generator_files.clone() }))
    }

    fn children(&self, parents: &[&Application], budget: &Arc<Budget>) -> Vec<Declarations> {
        let parents = if self.state.options.expands_children { parents } else { &[] };
        let _turn = self.state.preview.search_turn.lock();
        let children =
            self.state.preview.renders.each("reading apps", parents, |parent, runner| {
                self.children_of(parent, runner, budget)
            });
        children.map_err(|error| *self.error.lock() = Some(error)).unwrap_or_default()
    }
}
