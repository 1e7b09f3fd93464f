//! Which directory stands for which repository URL, and which files for which revision.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use ytt_cmp_protocol::Snapshot;

use super::git::{self, Facts, USUAL_BRANCHES};
use super::{Tree, lock, urls};
use crate::app_dir::existing;
use crate::output;

/// A revision's files, or why they are not to be had.
type Opened = Result<Arc<Tree>, String>;

pub(crate) struct Checkouts {
    pub root: Checkout,
    others: Vec<Checkout>,
    /// The root has no remote, and no `--repo` says what it is.
    is_root_every_url: bool,
}

pub(crate) struct Checkout {
    pub directory: PathBuf,
    urls: Vec<String>,
    facts: Facts,
    /// What may be the default branch, if the clone does not say which is.
    likely_defaults: Vec<String>,
    /// Each revision that has been opened. The work tree is under `None`.
    opened: Mutex<HashMap<Option<String>, Opened>>,
}

impl Checkouts {
    /// `branch` is `--branch`.
    pub fn new(root: &Path, others: &[(String, PathBuf)], branch: Option<&str>) -> Result<Self> {
        let mut root = Checkout::new(root.to_owned());
        if let Some(branch) = branch {
            root.facts.default_branch = Some(branch.to_owned());
        }
        let is_root_every_url = root.facts.remote_urls.is_empty() && others.is_empty();
        let mut checkouts = Self { root, others: Vec::new(), is_root_every_url };
        for (url, directory) in others {
            let (url, directory) = (urls::normalize(url), existing(directory).context("--repo")?);
            ensure!(directory.is_dir(), "--repo: {} is not a directory", directory.display());
            if directory == checkouts.root.directory {
                checkouts.root.urls.push(url);
            } else {
                checkouts.others.push(Checkout { urls: vec![url], ..Checkout::new(directory) });
            }
        }
        Ok(checkouts)
    }

    /// The checkout of `url`, and whether it is the root.
    pub fn find(&self, url: &str) -> Result<(&Checkout, bool), String> {
        let normal = urls::normalize(url);
        if let Some(other) = self.others.iter().find(|it| it.urls.contains(&normal)) {
            Ok((other, false))
        } else if self.is_root_every_url || self.root.urls.contains(&normal) {
            Ok((&self.root, true))
        } else {
            Err(format!("there is no checkout of {url}; give one with --repo URL=DIR"))
        }
    }
}

impl Checkout {
    fn new(directory: PathBuf) -> Self {
        let facts = Facts::of(&directory);
        let own = directory.to_string_lossy().into_owned();
        let urls = facts.remote_urls.iter().chain([&own]).map(|url| urls::normalize(url)).collect();
        let likely_defaults = USUAL_BRANCHES.map(str::to_owned).into();
        Self { directory, urls, facts, likely_defaults, opened: Mutex::default() }
    }

    /// Whether an app at `revision` follows the default branch. Without Git, every app does.
    pub fn is_default(&self, revision: &str) -> bool {
        let defaults = self
            .facts
            .default_branch
            .as_ref()
            .map_or(&self.likely_defaults[..], std::slice::from_ref);
        !self.facts.is_repository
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
        self.commit("HEAD").ok()?.snapshot.commit().map(str::to_owned)
    }

    /// What is on disk, without what Git ignores.
    pub fn work_tree(&self) -> Result<Arc<Tree>, String> {
        if self.facts.is_bare {
            return self.commit("HEAD");
        }
        self.open(None, || match self.facts.is_repository {
            true => Snapshot::of_work_tree(&self.directory).map_err(|error| error.to_string()),
            false => {
                if self.directory.join(".git").exists() {
                    let shown = self.directory.display();
                    output::say(format_args!("warning: git is missing or cannot read {shown}, so it stands for every revision"));
                }
                Ok(Snapshot::of_directory(&self.directory))
            }
        })
    }

    /// A revision as Git or Argo CD names it. A branch may exist only as `origin`'s.
    pub fn commit(&self, revision: &str) -> Result<Arc<Tree>, String> {
        self.open(Some(revision), || {
            let shown = self.directory.display();
            if !self.facts.is_repository {
                return Err(format!(
                    "{shown} is not the root of a Git repository, or git cannot read it"
                ));
            }
            let of_origin = format!("refs/remotes/origin/{}", branch_name(revision));
            let open = |name: &str| Snapshot::of_commit(&self.directory, name);
            let snapshot = open(revision).or_else(|_| open(&of_origin));
            snapshot.map_err(|_| format!("the checkout has no revision {revision}; fetch it first"))
        })
    }

    /// Where `head` branched off from `base`.
    pub fn merge_base(&self, base: &str, head: &str) -> Result<String, String> {
        let id = |name| {
            Ok::<_, String>(self.commit(name)?.snapshot.commit().unwrap_or_default().to_owned())
        };
        git::merge_base(&self.directory, &id(base)?, &id(head)?)
            .ok_or(format!("{base} and {head} have no common ancestor; is the clone shallow?"))
    }

    fn open(
        &self,
        revision: Option<&str>,
        open: impl FnOnce() -> Result<Snapshot, String>,
    ) -> Result<Arc<Tree>, String> {
        lock(&self.opened)
            .entry(revision.map(str::to_owned))
            .or_insert_with(|| open().map(Tree::new))
            .clone()
    }
}

fn branch_name(revision: &str) -> &str {
    revision.strip_prefix("refs/heads/").unwrap_or(revision)
}
