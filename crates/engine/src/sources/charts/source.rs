//! Where a chart comes from, and what it takes to get it from there.

use std::cell::RefCell;
use std::fmt;
use std::path::PathBuf;

use super::facts::ChartFacts;
use crate::deadline::Deadline;
use crate::diagnostics::{Messages, Result, refuse};
use crate::repository::{Found, Workspace};
use crate::tools::{Program, Tools};

/// The range that Helm's `--devel` stands for.
pub(crate) const WITH_PRERELEASES: &str = ">0.0.0-0";

/// The operator's settings for charts. See [`Config`](crate::pipeline::Config).
#[derive(Default)]
pub(crate) struct ChartConfig {
    pub allowed_repositories: Vec<String>,
    pub credentials: Vec<PathBuf>,
    pub cache: PathBuf,
    pub cache_bytes: u64,
    /// Uses only what is in the cache, however old.
    pub is_offline: bool,
}

/// The charts that one render can reach.
#[derive(Clone, Copy)]
pub(crate) struct Charts<'a> {
    pub config: &'a ChartConfig,
    pub workspace: &'a Workspace<'a>,
    pub tools: &'a Tools<'a>,
    /// The Helm that downloads.
    pub helm: Program<'a>,
    pub messages: &'a Messages,
    /// The Argo CD project, which decides what credentials apply.
    pub project: &'a str,
    pub deadline: Deadline,
    /// Gathered only for a preview.
    pub facts: Option<&'a RefCell<ChartFacts>>,
    pub needs_charts_in_dry_run: bool,
}

pub(crate) enum ChartSource {
    /// A directory or a `.tgz` in the repository.
    Local(Found),
    Remote {
        repo: String,
        name: String,
        version: String,
    },
}

impl ChartSource {
    pub fn remote(repo: &str, name: &str, version: &str) -> Self {
        Self::Remote { repo: repo.into(), name: name.into(), version: version.into() }
    }
}

impl fmt::Display for ChartSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Local(found) if found.path.is_empty() => ".",
            Self::Local(found) => &found.path,
            Self::Remote { name, .. } => name,
        })
    }
}

/// Helm checks the rest; this keeps the name from being read as a flag.
pub(crate) fn check_release_name(name: &str) -> Result<()> {
    if !name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        refuse!(Setting, "the release name '{name}' must start with a letter or a digit");
    }
    Ok(())
}
