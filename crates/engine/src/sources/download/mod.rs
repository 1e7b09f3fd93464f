//! Git repositories and files that the command line or a `fetch` step names. A stranger may have
//! chosen them, so only the logins of `--git-credentials` are used, and nothing on this machine is read.
//!
//! Each question is asked once in a run, so both sides of a diff get the same answer.

mod cache;
mod file;
mod hosts;
mod memo;
mod repository;
mod transfer;
mod web;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use self::cache::Cache;
pub(super) use self::hosts::ExchangeError;
use self::hosts::Hosts;
pub(super) use self::memo::Memo;
use self::repository::Listing;
use self::transfer::too_large;
use super::allowed::PlaceCheck;
use super::git::{Credentials, Remote, Snapshot};
use super::url;
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::tree::TreeLimits;
use crate::tools::cache_dir::DownloadLock;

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
    /// For a package. With it, Git follows no redirect by itself.
    places: Option<Arc<PlaceCheck>>,
    /// Trusted besides those that the environment names.
    authorities: Vec<PathBuf>,
    deadline: Deadline,
    hosts: Hosts,
    /// By URL and project.
    credentials: Memo<[String; 2], Result<Vec<Credentials>>>,
    refs: Memo<Remote, Result<Arc<Listing>>>,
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
        let (places, authorities, deadline) = Default::default();
        Self {
            settings,
            places,
            authorities,
            deadline,
            hosts,
            credentials,
            refs,
            git_dirs,
            commits,
            files,
            cache,
        }
    }

    pub(super) fn of_package(
        settings: DownloadSettings,
        places: Arc<PlaceCheck>,
        authorities: Vec<PathBuf>,
    ) -> Self {
        Self { places: Some(places), authorities, ..Self::new(settings) }
    }

    pub(super) fn until(self, deadline: Deadline) -> Self {
        Self { deadline, ..self }
    }

    /// The files at a branch, a tag, a commit or a range of tags, with their submodules.
    pub fn repository(&self, url: &str, revision: &str, project: &str) -> Result<Arc<Snapshot>> {
        let choices = self.credentials.get([url.into(), project.into()], || {
            Credentials::choices(&self.settings.credentials, url, project)
        });
        with_first_accepted(&choices?, |credentials| {
            self.snapshot(&remote(url, credentials), revision)
        })
        .map_err(|error| cannot_fetch(url, error))
    }

    /// As [`Self::repository`], for reading all that is at `path`: only the submodules there are
    /// fetched, and each must be. For a range, it also gives the tag.
    pub(super) fn part(
        &self,
        url: &str,
        choices: &[Credentials],
        revision: &str,
        path: &str,
    ) -> Result<(Snapshot, Option<String>)> {
        with_first_accepted(choices, |credentials| {
            self.partial_snapshot(&remote(url, credentials), revision, Path::new(path))
        })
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

    /// Runs an exchange with the server of `url`, unless that is known to be of no use.
    pub(super) fn contact<T>(
        &self,
        url: &str,
        exchange: impl FnOnce() -> Result<T, ExchangeError>,
    ) -> Result<T> {
        if self.settings.is_offline { Err(not_kept()) } else { self.hosts.contact(url, exchange) }
    }

    pub(super) fn is_down(&self, url: &str) -> bool {
        self.hosts.is_down(url)
    }

    pub(super) fn read(&self, key: &str) -> Option<Vec<u8>> {
        self.cache().ok()?.read(key)
    }

    pub(super) fn write(&self, key: &str, content: &[u8]) -> Result<()> {
        if content.len() as u64 > self.cache()?.room() {
            return Err(too_large(self.size_flag()));
        }
        self.cache()?.write(key, content).map_err(disk_failure)
    }

    /// Waits until no other process is downloading what `key` names.
    pub(super) fn lock(&self, key: &str) -> Result<Option<DownloadLock>> {
        let lock = self.cache()?.lock_download(key, self.deadline.left());
        self.deadline.check().map(|()| lock)
    }

    fn visit(&self, url: &str) -> Result<()> {
        self.places.as_ref().map_or(Ok(()), |places| places.visit(url))
    }

    fn size_flag(&self) -> &'static str {
        if self.places.is_some() { "--package-cache-size" } else { "--git-cache-size" }
    }

    fn cache(&self) -> Result<&Cache> {
        let open = || Cache::open(&self.settings.cache_dir, self.settings.cache_bytes);
        self.cache.get_or_init(|| open().map_err(disk_failure)).as_ref().map_err(Clone::clone)
    }
}

/// The result with the first of `choices` that the server lets in, or else the first refusal.
fn with_first_accepted<T>(
    choices: &[Credentials],
    attempt: impl Fn(&Credentials) -> Result<T>,
) -> Result<T> {
    let mut first_refusal = None;
    for credentials in choices {
        match attempt(credentials) {
            Err(error) if error.code == Code::NotAtHand => first_refusal.get_or_insert(error),
            result => return result,
        };
    }
    Err(first_refusal.unwrap_or_else(not_kept))
}

fn remote(url: &str, credentials: &Credentials) -> Remote {
    Remote { url: url.into(), credentials: credentials.clone().into(), may_be_local: false }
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
