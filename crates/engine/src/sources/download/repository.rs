//! Resolves a revision at a Git server, and keeps each commit in a bare repository of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::hosts::{ANSWER_TIMEOUT, ExchangeError};
use super::transfer::Transfer;
use super::{Downloads, cannot_fetch, disk_failure, not_at_hand, not_kept};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::sources::git::{
    ALL_REFS, Commit, FETCH, INIT, MAX_NESTING, MAX_SUBMODULES, ObjectStore, Refs, Remote,
    Snapshot, Submodule, failure, tag_range,
};
use crate::sources::url::{Url, without_query};

/// A server may take a while to start on a large pack.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
const FULL_ID_LENGTH: usize = 40;
const MIN_ID_LENGTH: usize = 7;
/// What Git says of a redirect that it may not follow.
const REDIRECTED: &str = "returned error: 30";
const MAX_LISTING_BYTES: u64 = 64 << 20;

pub(super) struct Listing {
    refs: Refs,
    /// The repository that answered, which is another after a redirect.
    remote: Remote,
}

/// How much of a commit is opened.
#[derive(Clone, Copy)]
struct Scope<'a> {
    /// The only path that will be read, if that is known.
    part: Option<&'a Path>,
    /// How many more submodules may be within one another.
    nesting: usize,
}

impl Downloads {
    pub(super) fn snapshot(&self, remote: &Remote, revision: &str) -> Result<Arc<Snapshot>> {
        let id = self.resolve(remote, revision)?;
        self.commits.get((remote.clone(), id.clone()), || {
            self.open_snapshot(remote, &id, None).map(Arc::new)
        })
    }

    pub(super) fn partial_snapshot(
        &self,
        remote: &Remote,
        revision: &str,
        path: &Path,
    ) -> Result<(Snapshot, Option<String>)> {
        let snapshot = self.open_snapshot(remote, &self.resolve(remote, revision)?, Some(path))?;
        let listing = tag_range(revision).map(|_| self.listing(remote)).transpose()?;
        let tag = listing.as_ref().and_then(|listing| listing.refs.highest_named_tag(revision));
        Ok((snapshot, tag.map(|(name, _)| name.to_owned())))
    }

    fn open_snapshot(&self, remote: &Remote, id: &str, part: Option<&Path>) -> Result<Snapshot> {
        let scope = Scope { part, nesting: MAX_NESTING };
        let commit = self.open(remote, id, scope, &mut { MAX_SUBMODULES })?;
        Ok(Snapshot::of_commit(commit, self.settings.tree_limits))
    }

    /// A commit's id, which is short only if `revision` is.
    fn resolve(&self, remote: &Remote, revision: &str) -> Result<String> {
        let is_id = revision.bytes().all(|letter| letter.is_ascii_hexdigit());
        if is_id && revision.len() == FULL_ID_LENGTH {
            return Ok(revision.to_lowercase());
        }
        match self.listing(remote)?.refs.resolve(revision) {
            Some(id) => Ok(id.to_owned()),
            None if is_id && revision.len() >= MIN_ID_LENGTH => Ok(revision.to_lowercase()),
            None if self.settings.is_offline => Err(not_kept()),
            None => refuse!(Setting, "it has no revision {revision}"),
        }
    }

    fn open(
        &self,
        remote: &Remote,
        id: &str,
        scope: Scope<'_>,
        left: &mut usize,
    ) -> Result<Commit> {
        let git_dir =
            self.git_dirs.get((remote.clone(), id.into()), || self.git_dir(remote, id))?;
        let Some(mut commit) = find(&git_dir, id)? else {
            return Err(failure(format!("the commit {id} is gone from the cache")));
        };
        for submodule in commit.declared_submodules()? {
            let opened = self.open_submodule(remote, &submodule, scope, left)?;
            commit.submodules.insert(submodule.path, opened.map(Arc::new));
        }
        Ok(if scope.part.is_some() { commit.without_lfs_pointers() } else { commit })
    }

    /// The inner error is only for what reads the submodule.
    fn open_submodule(
        &self,
        parent: &Remote,
        Submodule { path, url, commit, .. }: &Submodule,
        Scope { part, nesting }: Scope<'_>,
        left: &mut usize,
    ) -> Result<Result<Commit>> {
        let name = format!("the submodule {}", path.display());
        if part.is_some_and(|part| !part.starts_with(path) && !path.starts_with(part)) {
            let message = format!("{name} is outside the path that is fetched");
            return Ok(Err(Diagnostic::public(Code::KeptElsewhere, message)));
        } else if nesting == 0 || *left == 0 {
            refuse!(
                Limit,
                "it has more than {MAX_SUBMODULES} submodules, or more than {MAX_NESTING} within one another"
            );
        }
        *left -= 1;
        let inner = parent.leading_to(url, &self.settings.credentials)?;
        let part = part.map(|part| part.strip_prefix(path).unwrap_or(Path::new("")));
        let opened = self.open(&inner, commit, Scope { part, nesting: nesting - 1 }, left);
        match opened.map_err(|error| cannot_fetch(&inner.url, error).context(name)) {
            Err(error) if error.code == Code::NotAtHand && part.is_none() => {
                Ok(Err(error.because(Code::KeptElsewhere)))
            }
            opened => opened.map(Ok),
        }
    }

    fn listing(&self, remote: &Remote) -> Result<Arc<Listing>> {
        self.refs.get(remote.clone(), || {
            let listing = match self.list(remote) {
                Err(error) if self.places.is_some() && error.message.contains(REDIRECTED) => {
                    self.list(&self.redirected(remote)?)
                }
                listing => listing,
            };
            listing.map(Arc::new)
        })
    }

    fn list(&self, remote: &Remote) -> Result<Listing> {
        self.check_reach(remote)?;
        let (cache, key) = (self.cache()?, key(remote, "refs"));
        let printed = if self.settings.is_offline {
            cache.read(&key).ok_or_else(not_kept)?
        } else {
            let partial = cache.partial().map_err(disk_failure)?;
            let printed = self.transfer(remote, partial.path(), ANSWER_TIMEOUT, |git| {
                Ok(git.run(&["ls-remote", "--", &remote.url])?.map_err(not_at_hand)?)
            })?;
            cache.write(&key, &printed).map_err(disk_failure)?;
            printed
        };
        Ok(Listing { refs: Refs::parse(&printed), remote: remote.clone() })
    }

    /// Makes Git's first request ourselves, since Git cannot be told which redirects are allowed.
    fn redirected(&self, remote: &Remote) -> Result<Remote> {
        let url = format!("{}/info/refs?service=git-upload-pack", remote.url.trim_end_matches('/'));
        let reply =
            self.contact(&url, || self.get(&url, &remote.credentials, MAX_LISTING_BYTES))?;
        match without_query(&reply.url).strip_suffix("/info/refs") {
            Some(target) => remote.leading_to(target, &self.settings.credentials),
            None => Err(not_at_hand("it is redirected to something that is not a Git repository")),
        }
    }

    fn git_dir(&self, remote: &Remote, id: &str) -> Result<PathBuf> {
        self.check_reach(remote)?;
        let cache = self.cache()?;
        if let Some(kept) = cache.directory(&key(remote, id)) {
            return Ok(kept);
        } else if self.settings.is_offline {
            return Err(not_kept());
        }
        // This finds out sooner than a fetch whether the host is down.
        let remote = &self.listing(remote)?.remote;
        let key = key(remote, id);
        if let Some(kept) = cache.directory(&key) {
            return Ok(kept);
        }
        let partial = cache.partial().map_err(disk_failure)?;
        self.transfer(remote, partial.path(), STALL_TIMEOUT, |git| fetch(git, &remote.url, id))?;
        cache.keep(&key, partial).map_err(disk_failure)
    }

    fn check_reach(&self, remote: &Remote) -> Result<()> {
        self.visit(&remote.url)?;
        check_protocol(remote)
    }

    fn transfer<T>(
        &self,
        remote: &Remote,
        directory: &Path,
        max_silence: Duration,
        exchange: impl FnOnce(&Transfer<'_>) -> Result<T, ExchangeError>,
    ) -> Result<T> {
        let max_bytes = self.cache()?.room();
        self.hosts.contact(&remote.url, || {
            let mut session = remote.isolated_session(directory).map_err(disk_failure)?;
            if self.places.is_some() {
                session.refuse_redirects();
            }
            let (session, size_flag, deadline) = (&session, self.size_flag(), self.deadline);
            exchange(&Transfer { session, directory, max_bytes, size_flag, max_silence, deadline })
        })
    }
}

/// The commit alone if the server allows that. Else, as the repo-server does, the branches and
/// tags, and then the commit if they lack it.
fn fetch(git: &Transfer<'_>, url: &str, id: &str) -> Result<(), ExchangeError> {
    git.run(INIT)?.map_err(failure)?;
    let (is_full, by_id) = (id.len() >= FULL_ID_LENGTH, &format!("+{id}:refs/ytt-cmp/wanted"));
    if is_full && git.run(&[FETCH, &["--depth=1", "--", url, by_id]].concat())?.is_ok() {
        return Ok(());
    }
    git.run(&[FETCH, &["--", url], ALL_REFS].concat())?.map_err(not_at_hand)?;
    if find(git.directory, id)?.is_some()
        || is_full && git.run(&[FETCH, &["--", url, by_id]].concat())?.is_ok()
    {
        return Ok(());
    }
    let message = format!("the server does not send the commit {id}");
    let hint = "if a branch or a tag was rewritten, pin its new commit";
    Err(Diagnostic::new(Code::Setting, message).hint(hint).into())
}

fn find(git_dir: &Path, id: &str) -> Result<Option<Commit>> {
    Commit::find(Arc::new(ObjectStore::new(git_dir.to_owned())), id, &std::env::temp_dir())
}

/// What took a credential is kept for that credential alone.
fn key(remote: &Remote, what: &str) -> String {
    json!([remote.url, *remote.credentials, what]).to_string()
}

fn check_protocol(remote: &Remote) -> Result<()> {
    let Url { scheme, login, host, .. } = Url::parse(&remote.url);
    let is_ssh = scheme == Some("ssh") || scheme.is_none() && login.is_some();
    let is_plain = !host.is_empty() && !remote.url.contains(char::is_control);
    if !is_plain || !is_ssh && !matches!(scheme, Some("https" | "http" | "git")) {
        Err(not_at_hand("only https, http, ssh and git URLs are fetched"))
    } else if is_ssh && remote.credentials.ssh_key.is_empty() {
        Err(not_at_hand("SSH needs a key, and --git-credentials has none for it"))
    } else {
        Ok(())
    }
}
