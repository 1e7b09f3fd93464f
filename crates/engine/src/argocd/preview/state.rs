//! One state of the repository: which files and which plugins its Applications get.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::plan::Plans;
use super::{Preview, Runner};
use crate::argocd::definition::{Definition, of_flag};
use crate::argocd::fleet::{Application, Source, SourceKind};
use crate::argocd::settings::ArgoCdSettings;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::sources::download::AS_FILE;
use crate::sources::git::{Snapshot, failure};
use crate::sources::url::redact;

/// How a command departs from what Argo CD would do.
#[derive(Clone, Default)]
pub struct StateOptions {
    /// Also take the Applications and ApplicationSets that renders give.
    pub expands_children: bool,
    /// Render the apps in the user's files from the work tree even if the sidecar would not, with a
    /// warning. That is what `render --app FILE` promises.
    pub is_lenient: bool,
    /// The base, if this is the head of a diff.
    pub base: Option<Arc<Snapshot>>,
    /// The head, on both sides of a diff. No command is run that only it has.
    pub head: Option<Arc<Snapshot>>,
    /// `--plugin`, which replaces every app's own.
    pub plugin: Option<String>,
    /// `APP_DIR`, which replaces every app's own.
    pub app_path: Option<String>,
    /// The plugins, if the command has read them itself.
    pub served: Option<Vec<Definition>>,
}

impl StateOptions {
    /// Whether the state is one side of a diff. Settings in the repository are then read from it.
    pub(super) fn is_compared(&self) -> bool {
        self.head.is_some()
    }
}

pub struct RepoState<'a> {
    pub(super) preview: &'a Preview,
    pub(super) options: StateOptions,
    /// The root, for the apps that follow its default branch.
    pub tip: Arc<Snapshot>,
    /// The commit that a work tree is at.
    pub(super) commit: Option<String>,
    pub argocd: ArgoCdSettings,
    pub(super) plugins: Vec<Definition>,
    pub(super) forced: Vec<Definition>,
    /// By the Application's address, which its clone keeps in use.
    plans: Mutex<HashMap<usize, (Application, Arc<Plans>)>>,
}

impl<'a> RepoState<'a> {
    /// The root as it is on disk.
    pub fn of_work_tree(preview: &'a Preview, options: StateOptions) -> Result<Self> {
        let root = &preview.checkouts.root;
        let tip = match options.is_lenient {
            true => Arc::new(Snapshot::of_directory(&root.directory, preview.settings.tree_limits)),
            false => root.work_tree().map_err(failure)?,
        };
        let commit =
            if options.is_lenient || options.is_compared() { None } else { root.head_commit() };
        Ok(Self { commit, ..Self::of_tree(preview, tip, options)? })
    }

    pub fn of_tree(
        preview: &'a Preview,
        tip: Arc<Snapshot>,
        options: StateOptions,
    ) -> Result<Self> {
        let (argocd, plugins, forced, plans) = Default::default();
        let mut state =
            Self { preview, options, tip, commit: None, argocd, plugins, forced, plans };
        state.argocd = state.argocd_settings()?;
        let served = state.options.served.take().map_or_else(|| state.served_plugins(), Ok)?;
        if let Some(flag) = &state.options.plugin {
            state.forced = of_flag(flag, &served, &|warning| preview.report(warning))?;
        }
        state.plugins = served;
        Ok(state)
    }

    pub fn plans(&self, application: &Application, runner: &Runner<'_>) -> Arc<Plans> {
        let key = application.address();
        let known = self.plans.lock().get(&key).map(|(_, plans)| plans.clone());
        known.unwrap_or_else(|| {
            let plans = Arc::new(self.make_plans(application, runner));
            self.plans.lock().entry(key).or_insert((application.clone(), plans)).1.clone()
        })
    }

    /// Leniency is for what the user's files say, not for what their renders make.
    pub fn is_lenient(&self, application: &Application) -> bool {
        self.options.is_lenient && !application.is_child()
    }

    /// The files that Argo CD would read, from a checkout or else fetched. An error with
    /// [`Code::NotAtHand`] says why we do not have them.
    pub(super) fn tree(&self, url: &str, revision: &str, project: &str) -> Result<Arc<Snapshot>> {
        let checkouts = &self.preview.checkouts;
        let lack = match self.checked_out(url, revision) {
            Ok(tree) => return Ok(tree),
            Err(lack) if checkouts.has_failed() => refuse!(NotAtHand, "{lack}"),
            Err(lack) => lack,
        };
        let has_checkout = checkouts.find(url).is_ok();
        let tree =
            checkouts.downloads.repository(url, revision, project).map_err(
                |error| match error.code {
                    Code::NotAtHand if has_checkout => error.context(lack),
                    Code::NotAtHand => error.hint("--repo URL=DIR gives a checkout of it"),
                    _ => error,
                },
            )?;
        // Both sides would get the same files, though the change may be on its way there.
        if self.options.is_compared()
            && !has_checkout
            && checkouts.root.is_default(revision)
            && checkouts.root.may_be_fork_of(url, &tree, &self.tip)
        {
            let message =
                format!("this checkout seems to be a fork or a mirror of {}", redact(url, url));
            return Err(Diagnostic::public(Code::NotAtHand, message)
                .hint("if the change goes there, add --repo URL=.; if not, give a checkout with --repo URL=DIR"));
        }
        Ok(tree)
    }

    /// As [`Self::tree`], for what a kustomization names: a remote base, or a file.
    pub(super) fn remote_tree(
        &self,
        url: &str,
        revision: &str,
        project: &str,
    ) -> Result<Arc<Snapshot>> {
        let checkouts = &self.preview.checkouts;
        match revision {
            AS_FILE => checkouts.downloads.file(url),
            _ if checkouts.is_assumed_root(url) => {
                checkouts.downloads.repository(url, revision, project)
            }
            _ => self.tree(url, revision, project),
        }
    }

    /// As [`Self::tree`], for a source. The repo-server refuses every source of a repository in
    /// which any link leads out.
    pub(super) fn source_tree(&self, source: &Source, project: &str) -> Result<Arc<Snapshot>> {
        let tree = self.tree(&source.repo_url, &source.target_revision, project)?;
        if !self.preview.settings.allows_out_of_bounds_links
            && let Some(link) = tree.link_out_of_bounds()
        {
            let message =
                "this link leads out of the repository, so Argo CD renders no app from it";
            return Err(Diagnostic::public(Code::Setting, message)
                .at(link, None)
                .hint("if the repo-server has --allow-oob-symlinks, give that flag here too"));
        }
        Ok(tree)
    }

    fn checked_out(&self, url: &str, revision: &str) -> Result<Arc<Snapshot>, String> {
        let (checkout, is_root) = self.preview.checkouts.find_known(url)?;
        let is_at_hand = !self.options.is_compared() && checkout.is_checked_out(revision);
        match checkout.is_default(revision) || is_at_hand {
            true if is_root => Ok(self.tip.clone()),
            true => checkout.work_tree(),
            false => checkout.target(revision),
        }
    }

    /// The root's work tree, unless the source is plainly elsewhere.
    pub(super) fn tree_leniently(
        &self,
        source: &Source,
        project: &str,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Arc<Snapshot>> {
        let mut warn = |text| warnings.push(Diagnostic::warning(Code::Setting, text));
        let Source { repo_url, target_revision: revision, path, .. } = source;
        match self.preview.checkouts.find(repo_url) {
            Ok((_, false)) => return self.source_tree(source, project),
            Ok((root, true)) if root.is_default(revision) || root.is_checked_out(revision) => {}
            Ok(_) => warn(format!(
                "the sidecar would read the revision {revision}, and this is the work tree"
            )),
            Err(_) => {
                // Every repository has a root, so that says nothing of which one is meant.
                let is_telling = !matches!(path.trim_matches('/'), "" | ".")
                    || matches!(source.kind(), Ok(SourceKind::Plugin(_)));
                let is_here = self.options.app_path.is_some()
                    || is_telling && self.preview.checkouts.root.directory.join(path).is_dir();
                if !is_here || !self.preview.settings.repositories.is_empty() {
                    return self.source_tree(source, project);
                }
                let url = redact(repo_url, repo_url);
                warn(format!(
                    "the sidecar would read {url}, which is not a remote of this checkout"
                ));
            }
        }
        Ok(self.tip.clone())
    }
}
