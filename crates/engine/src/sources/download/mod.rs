//! Git repositories and files that the command line fetches. A stranger's pull request may name
//! them, so only the logins of `--git-credentials` are used, and nothing on this machine is read.
//!
//! Each question is asked once in a run, so both sides of a diff get the same answer.

mod cache;
mod file;
mod hosts;
mod memo;
mod repository;
mod transfer;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use self::cache::Cache;
use self::hosts::Hosts;
use self::memo::Memo;
use super::git::{Credentials, Refs, Remote, Snapshot};
use super::url;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::tree::TreeLimits;

/// In place of a revision, it asks for the file at a URL. No ref has a colon.
pub const AS_FILE: &str = ":file";
/// The name of that file in its tree.
pub const FILE_NAME: &str = "content";

pub struct DownloadSettings {
    /// It need not exist.
    pub cache_dir: PathBuf,
    pub cache_bytes: u64,
    /// Argo CD's repository Secrets, or directories of them.
    pub credentials: Vec<PathBuf>,
    pub is_offline: bool,
    pub tree_limits: TreeLimits,
}

/// An error is [`Code::NotAtHand`] if Argo CD may well be able to get what we cannot.
pub struct Downloads {
    settings: DownloadSettings,
    hosts: Hosts,
    /// By URL and project.
    credentials: Memo<[String; 2], Result<Vec<Credentials>>>,
    refs: Memo<Remote, Result<Arc<Refs>>>,
    /// By commit id, like the next.
    git_dirs: Memo<(Remote, String), Result<PathBuf>>,
    commits: Memo<(Remote, String), Result<Arc<Snapshot>>>,
    files: Memo<String, Result<Arc<Snapshot>>>,
    /// Opened when it is first needed.
    cache: OnceLock<Result<Cache>>,
}

impl Downloads {
    pub fn new(settings: DownloadSettings) -> Self {
        let (hosts, credentials, refs, git_dirs, commits, files, cache) = Default::default();
        Self { settings, hosts, credentials, refs, git_dirs, commits, files, cache }
    }

    /// The files at a branch, a tag, a commit or a range of tags, with their submodules.
    pub fn repository(&self, url: &str, revision: &str, project: &str) -> Result<Arc<Snapshot>> {
        let choices = self.credentials.get([url.into(), project.into()], || {
            Credentials::choices(&self.settings.credentials, url, project)
        });
        let mut first_refusal = None;
        for credentials in choices? {
            let remote =
                Remote { url: url.into(), credentials: credentials.into(), may_be_local: false };
            match self.snapshot(&remote, revision) {
                Err(error) if error.code == Code::NotAtHand => first_refusal.get_or_insert(error),
                result => return result.map_err(|error| cannot_fetch(url, error)),
            };
        }
        Err(cannot_fetch(url, first_refusal.unwrap_or_else(not_kept)))
    }

    /// A tree with the file [`FILE_NAME`], or an empty one if the server has no such file.
    pub fn file(&self, url: &str) -> Result<Arc<Snapshot>> {
        self.files.get(url.into(), || {
            let content = self.file_content(url).map_err(|error| cannot_fetch(url, error))?;
            let of_file = |content: Vec<u8>| Snapshot::of_file(FILE_NAME, content.into());
            Ok(Arc::new(content.map_or_else(Snapshot::empty, of_file)))
        })
    }

    /// The first failure of Git or the disk in reading what was fetched.
    pub fn fault(&self) -> Option<Diagnostic> {
        self.commits.answers().into_iter().find_map(|tree| tree.ok()?.fault().cloned())
    }

    fn cache(&self) -> Result<&Cache> {
        let open = || Cache::open(&self.settings.cache_dir, self.settings.cache_bytes);
        self.cache.get_or_init(|| open().map_err(disk_failure)).as_ref().map_err(Clone::clone)
    }
}

fn cannot_fetch(url: &str, error: Diagnostic) -> Diagnostic {
    error.context(format_args!("cannot fetch {url}")).map_text(|text| url::redact(text, url))
}

fn not_at_hand(reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::public(Code::NotAtHand, reason)
}

fn not_kept() -> Diagnostic {
    not_at_hand("it is not in the cache, and --offline is given")
}

fn disk_failure(error: std::io::Error) -> Diagnostic {
    Diagnostic::public(Code::Git, format!("cannot use the cache: {error}"))
}
