//! The repositories that a source reads beside its own.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::diagnostics::{Result, refuse};
use crate::repository::Repository;

/// One revision of a Git repository, as a kustomization names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RemoteTree {
    pub url: String,
    pub revision: String,
}

impl RemoteTree {
    /// Its name among a job's trees. No `ref` has a `?`.
    pub fn name(&self) -> String {
        format!("{}?ref={}", self.url, self.revision)
    }
}

/// A worker fetches no repository. It notes those that it lacks, and is asked again with them.
pub struct OtherTrees<'a> {
    present: &'a BTreeMap<String, &'a dyn Repository>,
    /// Why each of those is not to be had.
    missing: &'a BTreeMap<String, String>,
    wanted: RefCell<BTreeSet<RemoteTree>>,
}

impl<'a> OtherTrees<'a> {
    pub fn new(
        present: &'a BTreeMap<String, &'a dyn Repository>,
        missing: &'a BTreeMap<String, String>,
    ) -> Self {
        Self { present, missing, wanted: RefCell::default() }
    }

    /// The tree of the source with this `ref`.
    pub fn named(&self, name: &str) -> Result<&'a dyn Repository> {
        match (self.present.get(name), self.missing.get(name)) {
            (Some(tree), _) => Ok(*tree),
            (None, Some(reason)) => refuse!(NotAtHand, "{reason}"),
            (None, None) => refuse!(NotAtHand, "a repository that it reads has not been fetched"),
        }
    }

    /// The tree of a remote base.
    pub fn remote(&self, url: &str, revision: &str) -> Result<&'a dyn Repository> {
        let tree = RemoteTree { url: url.to_owned(), revision: revision.to_owned() };
        let name = tree.name();
        if !self.present.contains_key(&name) && !self.missing.contains_key(&name) {
            self.wanted.borrow_mut().insert(tree);
        }
        self.named(&name)
    }

    /// Whether this tree was asked for, and nobody has tried to fetch it.
    pub fn is_wanted(&self, url: &str, revision: &str) -> bool {
        self.wanted.borrow().contains(&RemoteTree { url: url.into(), revision: revision.into() })
    }

    /// The trees that were asked for, and that nobody has tried to fetch.
    pub fn take_wanted(&self) -> BTreeSet<RemoteTree> {
        self.wanted.take()
    }
}
