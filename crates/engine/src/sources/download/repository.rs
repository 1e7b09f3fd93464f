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
    Snapshot, failure,
};
use crate::sources::url::Url;

/// A server may take a while to start on a large pack.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
const FULL_ID_LENGTH: usize = 40;
const MIN_ID_LENGTH: usize = 7;

impl Downloads {
    pub(super) fn snapshot(&self, remote: &Remote, revision: &str) -> Result<Arc<Snapshot>> {
        let id = self.resolve(remote, revision)?;
        self.commits.get((remote.clone(), id.clone()), || {
            let commit = self.open(remote, &id, MAX_NESTING, &mut { MAX_SUBMODULES })?;
            Ok(Arc::new(Snapshot::of_commit(commit, self.settings.tree_limits)))
        })
    }

    /// A commit's id, which is short only if `revision` is.
    fn resolve(&self, remote: &Remote, revision: &str) -> Result<String> {
        let is_id = revision.bytes().all(|letter| letter.is_ascii_hexdigit());
        if is_id && revision.len() == FULL_ID_LENGTH {
            return Ok(revision.to_lowercase());
        }
        match self.refs(remote)?.resolve(revision) {
            Some(id) => Ok(id.to_owned()),
            None if is_id && revision.len() >= MIN_ID_LENGTH => Ok(revision.to_lowercase()),
            None if self.settings.is_offline => Err(not_kept()),
            None => refuse!(Setting, "it has no revision {revision}"),
        }
    }

    /// A submodule that is not to be had is an error only for what reads it.
    fn open(&self, remote: &Remote, id: &str, nesting: usize, left: &mut usize) -> Result<Commit> {
        let git_dir =
            self.git_dirs.get((remote.clone(), id.into()), || self.git_dir(remote, id))?;
        let Some(mut commit) = find(&git_dir, id)? else {
            return Err(failure(format!("the commit {id} is gone from the cache")));
        };
        for submodule in commit.declared_submodules()? {
            if nesting == 0 || *left == 0 {
                refuse!(
                    Limit,
                    "it has more than {MAX_SUBMODULES} submodules, or more than {MAX_NESTING} within one another"
                );
            }
            *left -= 1;
            let inner = remote.of_submodule(&submodule.url, &self.settings.credentials)?;
            let opened = self.open(&inner, &submodule.commit, nesting - 1, left).map_err(|error| {
                let place = format!("the submodule {}", submodule.path.display());
                cannot_fetch(&inner.url, error).context(place)
            });
            let opened = match opened {
                Err(error) if error.code == Code::NotAtHand => {
                    Err(error.because(Code::KeptElsewhere))
                }
                opened => Ok(Arc::new(opened?)),
            };
            commit.submodules.insert(submodule.path, opened);
        }
        Ok(commit)
    }

    fn refs(&self, remote: &Remote) -> Result<Arc<Refs>> {
        self.refs.get(remote.clone(), || {
            check_reach(remote)?;
            let (cache, key) = (self.cache()?, key(remote, "refs"));
            if self.settings.is_offline {
                return Ok(Arc::new(Refs::parse(&cache.read(&key).ok_or_else(not_kept)?)));
            }
            let partial = cache.partial().map_err(disk_failure)?;
            let listing = self.transfer(remote, partial.path(), ANSWER_TIMEOUT, |git| {
                Ok(git.run(&["ls-remote", "--", &remote.url])?.map_err(not_at_hand)?)
            })?;
            cache.write(&key, &listing).map_err(disk_failure)?;
            Ok(Arc::new(Refs::parse(&listing)))
        })
    }

    fn git_dir(&self, remote: &Remote, id: &str) -> Result<PathBuf> {
        check_reach(remote)?;
        let (cache, key) = (self.cache()?, key(remote, id));
        if let Some(kept) = cache.directory(&key) {
            return Ok(kept);
        } else if self.settings.is_offline {
            return Err(not_kept());
        }
        // This finds out sooner than a fetch whether the host is down.
        self.refs(remote)?;
        let partial = cache.partial().map_err(disk_failure)?;
        self.transfer(remote, partial.path(), STALL_TIMEOUT, |git| fetch(git, &remote.url, id))?;
        cache.keep(&key, partial).map_err(disk_failure)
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
            let session = &remote.isolated_session(directory).map_err(disk_failure)?;
            exchange(&Transfer { session, directory, max_bytes, max_silence })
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
    Err(Diagnostic::new(Code::Setting, format!("the server does not send the commit {id}")).into())
}

fn find(git_dir: &Path, id: &str) -> Result<Option<Commit>> {
    Commit::find(Arc::new(ObjectStore::new(git_dir.to_owned())), id, &std::env::temp_dir())
}

/// What took a credential is kept for that credential alone.
fn key(remote: &Remote, what: &str) -> String {
    json!([remote.url, *remote.credentials, what]).to_string()
}

fn check_reach(remote: &Remote) -> Result<()> {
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
