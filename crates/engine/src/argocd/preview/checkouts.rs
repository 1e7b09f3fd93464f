//! Which directory stands for which repository URL, and which files for which revision.
//!
//! Callers take a revision that is not to be had for a reason to skip an app. So each failure of Git
//! is also remembered, and a command calls [`Checkouts::check`] before it prints a result.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{PreviewSettings, existing};
use crate::diagnostics::{Result, refuse};
use crate::repository::Repository;
use crate::repository::tree::TreeLimits;
use crate::sources::download::{DownloadSettings, Downloads};
use crate::sources::git::{self, Facts, Refs, Snapshot, USUAL_BRANCHES, tag_range};
use crate::sources::packages::Artifacts;
use crate::sources::url::{identity, redact};

/// A revision's files, or why they are not to be had.
type Opened = Result<Arc<Snapshot>, String>;

pub struct Checkouts {
    pub root: Checkout,
    others: Vec<Checkout>,
    /// For what no checkout has.
    pub(super) downloads: Downloads,
    pub(super) artifacts: Artifacts,
    /// The root has no remote, and no `--repo` says what it is.
    is_root_every_url: bool,
}

pub struct Checkout {
    pub directory: PathBuf,
    urls: Vec<String>,
    limits: TreeLimits,
    pub(in crate::argocd) facts: Facts,
    /// Why Git did not tell the facts. A render of the files on disk can do without them.
    unknown_facts: Option<String>,
    /// The first failure of Git that a caller was given.
    fault: OnceLock<String>,
    /// What may be the default branch, if the clone does not say which is.
    likely_defaults: Vec<String>,
    tags: OnceLock<Result<Option<Refs>, String>>,
    /// Each revision that has been opened. The work tree is under `None`.
    opened: Mutex<HashMap<Option<String>, Opened>>,
}

impl Checkouts {
    pub fn new(settings: &PreviewSettings) -> Result<Self> {
        let PreviewSettings { root, repositories: others, branch, tree_limits: limits, .. } =
            settings;
        let mut root = Checkout::new(root.clone(), *limits);
        if let Some(branch) = branch {
            root.facts.default_branch = Some(branch.to_owned());
        }
        let is_root_every_url = root.facts.remote_urls.is_empty() && others.is_empty();
        let downloads = Downloads::new(DownloadSettings {
            cache_dir: settings.cache_dir().join("git"),
            cache_bytes: settings.git_cache_bytes,
            credentials: settings.config.git_credentials.clone(),
            is_offline: settings.config.offline,
            tree_limits: *limits,
        });
        let config = &settings.config;
        let artifacts = Artifacts::new(config.for_packages(), config.helm_repositories.clone());
        let mut checkouts =
            Self { root, others: Vec::new(), downloads, artifacts, is_root_every_url };
        for (url, directory) in others {
            let (url, directory) =
                (identity(url), existing(directory).map_err(|error| error.context("--repo"))?);
            if !directory.is_dir() {
                refuse!(Setting, "--repo: {} is not a directory", directory.display());
            }
            if directory == checkouts.root.directory {
                checkouts.root.urls.push(url);
            } else {
                checkouts
                    .others
                    .push(Checkout { urls: vec![url], ..Checkout::new(directory, *limits) });
            }
        }
        Ok(checkouts)
    }

    /// The checkout of `url`, and whether it is the root.
    pub fn find(&self, url: &str) -> Result<(&Checkout, bool), String> {
        let normal = identity(url);
        if let Some(other) = self.others.iter().find(|other| other.urls.contains(&normal)) {
            Ok((other, false))
        } else if self.is_root_every_url || self.root.urls.contains(&normal) {
            Ok((&self.root, true))
        } else {
            Err(format!("there is no checkout of {}", redact(url, url)))
        }
    }

    /// Whether `url` is taken for the root only because the root has no remote.
    pub(in crate::argocd) fn is_assumed_root(&self, url: &str) -> bool {
        self.is_root_every_url && !self.root.urls.contains(&identity(url))
    }

    /// Whether Git has failed to tell what a checkout has. Fetching is no remedy for that.
    pub(super) fn has_failed(&self) -> bool {
        self.others.iter().chain([&self.root]).any(|checkout| checkout.fault.get().is_some())
    }

    /// As [`Self::find`], for a caller that needs the right repository and revision.
    pub fn find_known(&self, url: &str) -> Result<(&Checkout, bool), String> {
        let found = self.find(url);
        found.as_ref().map_or(&self.root, |(checkout, _)| checkout).require_facts()?;
        found
    }

    /// Fails if Git or the disk has failed so far, whatever was made of that failure.
    pub fn check(&self) -> Result<()> {
        for checkout in self.others.iter().chain([&self.root]) {
            if let Some(fault) = checkout.fault.get() {
                refuse!(Git, "{fault}");
            }
            for (revision, opened) in &*checkout.opened.lock() {
                if let Ok(tree) = opened
                    && let Some(fault) = tree.fault()
                {
                    let revision = revision.as_deref().unwrap_or("the working tree");
                    refuse!(Git, "in {revision} of {}: {fault}", checkout.directory.display());
                }
            }
        }
        self.downloads.fault().map_or(Ok(()), Err)
    }
}

impl Checkout {
    fn new(directory: PathBuf, limits: TreeLimits) -> Self {
        let (facts, unknown_facts) = match Facts::of(&directory) {
            Ok(facts) => (facts, None),
            Err(error) => (Facts::default(), Some(format!("{error:#}"))),
        };
        let own = directory.to_string_lossy().into_owned();
        let urls = facts.remote_urls.iter().chain([&own]).map(|url| identity(url)).collect();
        let likely_defaults = USUAL_BRANCHES.map(str::to_owned).into();
        let (fault, tags, opened) = Default::default();
        Self { directory, urls, facts, unknown_facts, fault, likely_defaults, tags, opened, limits }
    }

    /// Whether an app at `revision` follows the default branch. Without Git, every app does.
    pub fn is_default(&self, revision: &str) -> bool {
        let defaults = self
            .facts
            .default_branch
            .as_ref()
            .map_or(&self.likely_defaults[..], std::slice::from_ref);
        self.facts.repository.is_none()
            || matches!(revision, "" | "HEAD")
            || defaults.iter().any(|name| name == branch_name(revision))
    }

    /// If the clone does not say which branch is the default, a diff's base probably is.
    pub fn suggest_default(&mut self, branch: &str) {
        self.likely_defaults.push(branch.to_owned());
    }

    pub fn is_checked_out(&self, revision: &str) -> bool {
        self.facts.current_branch.as_deref() == Some(branch_name(revision))
    }

    /// The commit that is checked out, if there is one.
    pub fn head_commit(&self) -> Option<String> {
        self.commit("HEAD").ok()?.commit().map(str::to_owned)
    }

    /// What is on disk, without what Git ignores.
    pub fn work_tree(&self) -> Result<Arc<Snapshot>, String> {
        if self.facts.is_bare {
            return self.commit("HEAD");
        }
        self.open(None, || match self.facts.repository {
            Some(_) => Snapshot::of_work_tree(&self.directory, self.limits)
                .map_err(|error| self.failed("the working tree", error)),
            None => Ok(Snapshot::of_directory(&self.directory, self.limits)),
        })
    }

    /// A revision as Git or Argo CD names it. A branch may exist only as `origin`'s.
    pub fn commit(&self, revision: &str) -> Result<Arc<Snapshot>, String> {
        self.open(Some(revision), || {
            let Some(repository) = &self.facts.repository else {
                return Err(format!(
                    "{} is not the root of a Git repository",
                    self.directory.display()
                ));
            };
            for name in [revision, &format!("refs/remotes/origin/{}", branch_name(revision))] {
                let snapshot = repository.snapshot(name, self.limits);
                let failed = |error| self.failed(&format!("the revision {revision}"), error);
                if let Some(snapshot) = snapshot.map_err(failed)? {
                    return Ok(snapshot);
                }
            }
            Err(format!("the checkout has no revision {revision}; fetch it first"))
        })
    }

    /// As [`Self::commit`], for a `targetRevision`, which may be a range of tags.
    pub(super) fn target(&self, revision: &str) -> Result<Arc<Snapshot>, String> {
        let Some(repository) =
            self.facts.repository.as_ref().filter(|_| tag_range(revision).is_some())
        else {
            return self.commit(revision);
        };
        let tags = self
            .tags
            .get_or_init(|| repository.tags().map_err(|error| self.failed("the tags", error)));
        let Some(tags) = tags.as_ref()? else {
            return Err(format!(
                "the checkout is shallow, so it may lack the highest tag in {revision}"
            ));
        };
        self.commit(tags.highest_tag(revision).map_or(revision, String::as_str))
    }

    /// Whether the clone has the commit of `theirs`, or else has the name of `url` and mostly the
    /// same entries at the root of its `own` files.
    pub(super) fn may_be_fork_of(&self, url: &str, theirs: &Snapshot, own: &Snapshot) -> bool {
        let is_alike = || {
            let [theirs, own] =
                [theirs, own].map(|tree| BTreeSet::from_iter(tree.list("").unwrap_or_default()));
            theirs.intersection(&own).count() * 2 > theirs.union(&own).count()
        };
        self.has_name_of(url) && is_alike()
            || theirs.commit().is_some_and(|id| self.commit(id).is_ok())
    }

    /// Whether the directory or a remote ends in the same name as `url`.
    pub(in crate::argocd) fn has_name_of(&self, url: &str) -> bool {
        let url = identity(url);
        self.urls.iter().any(|own| own.rsplit('/').next() == url.rsplit('/').next())
    }

    /// Where `head` branched off from `base`.
    pub fn merge_base(&self, base: &str, head: &str) -> Result<String, String> {
        let id = |name| Ok::<_, String>(self.commit(name)?.commit().unwrap_or_default().to_owned());
        git::merge_base(&self.directory, &id(base)?, &id(head)?)
            .map_err(|error| self.failed("the history", format!("{error:#}")))?
            .ok_or(format!("{base} and {head} have no common ancestor; is the clone shallow?"))
    }

    fn open(
        &self,
        revision: Option<&str>,
        open: impl FnOnce() -> Result<Snapshot, String>,
    ) -> Result<Arc<Snapshot>, String> {
        self.require_facts()?;
        self.opened
            .lock()
            .entry(revision.map(str::to_owned))
            .or_insert_with(|| open().map(Arc::new))
            .clone()
    }

    fn require_facts(&self) -> Result<(), String> {
        let Some(error) = &self.unknown_facts else { return Ok(()) };
        let remedy = "this command needs git, and a repository that git can read";
        Err(self.failed("the branches and remotes", format!("{error}\n  note: {remedy}")))
    }

    /// Remembers the failure, and returns its message.
    fn failed(&self, what: &str, error: impl std::fmt::Display) -> String {
        let message = format!("cannot read {what} of {}: {error}", self.directory.display());
        self.fault.get_or_init(|| message.clone());
        message
    }
}

fn branch_name(revision: &str) -> &str {
    revision.strip_prefix("refs/heads/").unwrap_or(revision)
}
