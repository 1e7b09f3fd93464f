//! What one fetch tries, and in which order, until it has the commit or an error.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ytt_cmp_engine::diagnostics::{Diagnostic, LimitFlag, size};
use ytt_cmp_engine::sources::git::{self, Fault, Remote};
use ytt_cmp_engine::sources::url;

use super::bare_copy::{BareCopy, Depth};
use super::copies::{Copies, DropReason};
use super::remote::{self, FetchError};
use crate::runtime::memory::Account;

/// Each fetch adds a pack, and many packs slow every read.
const MAX_FETCHES: usize = 250;
const SIZE_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A fetch that writes nothing for this long is stopped.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);

/// The fetch of one commit, through its attempts.
#[derive(Clone, Copy)]
struct Fetch<'a> {
    copies: &'a Copies,
    remote: &'a Remote,
    commit: &'a str,
    account: &'a Account,
    deadline: Instant,
}

enum Interruption {
    Failed(FetchError),
    TooLarge(Depth),
    Stalled,
    TimedOut,
}

/// Fetches `commit` into the copy of `remote`, or into a new one.
pub(super) async fn fetch(
    copies: &Copies,
    remote: &Remote,
    commit: &str,
) -> Result<Arc<BareCopy>, Diagnostic> {
    let (account, deadline) =
        (Account::open(&copies.budget), Instant::now() + copies.fetch_timeout);
    let fetch = Fetch { copies, remote, commit, account: &account, deadline };
    let existing = || copies.current(remote).filter(|copy| copy.fetches() < MAX_FETCHES);
    let result = match fetch.with_memory(existing).await {
        // Git applies a change to a large file in memory, but streams the whole file to disk. A new
        // account forgets how much the first try needed.
        Err(Interruption::Failed(FetchError::Stopped(_))) if existing().is_some() => {
            let account = &Account::open(&copies.budget);
            Fetch { account, ..fetch }.with_memory(|| None).await
        }
        result => result,
    };
    result.map_err(|interruption| fetch.explain(interruption))
}

impl Fetch<'_> {
    /// Waits for memory, and starts again if it has to give way.
    async fn with_memory(
        &self,
        existing: impl Fn() -> Option<Arc<BareCopy>>,
    ) -> Result<Arc<BareCopy>, Interruption> {
        let result = self.account.with_claim(|| async {
            match self.with_fallbacks(existing()).await {
                Err(Interruption::Failed(FetchError::Stopped(failure))) => Err(failure),
                result => Ok(result),
            }
        });
        result.await.map_err(|failure| Interruption::Failed(FetchError::Stopped(failure)))?
    }

    async fn with_fallbacks(
        &self,
        mut existing: Option<Arc<BareCopy>>,
    ) -> Result<Arc<BareCopy>, Interruption> {
        let mut depth = existing.as_ref().map_or(Depth::Commit, |copy| copy.depth);
        let mut is_retry = false;
        loop {
            let interruption = match self.attempt(existing.clone(), depth).await {
                Ok(copy) => return Ok(copy),
                Err(interruption) => interruption,
            };
            let fault = match interruption {
                Interruption::Failed(FetchError::Failed(fault, _)) => fault,
                Interruption::TooLarge(_) => Fault::DiskFull,
                _ => return Err(interruption),
            };
            match (fault, &existing) {
                (Fault::DiskFull, Some(copy)) => {
                    self.copies.drop_copy(copy, DropReason::Size);
                    existing = None;
                }
                (Fault::Unknown, Some(copy)) if !is_retry && self.is_damaged(copy).await => {
                    self.copies.drop_copy(copy, DropReason::Damaged);
                    existing = None;
                }
                (Fault::Unknown, _) if !is_retry => is_retry = true,
                // Servers refuse in many ways, some by hanging up. History goes into a new copy, so
                // that the old one still serves if this fails too.
                (Fault::Refusal | Fault::Unknown, _) if depth == Depth::Commit => {
                    (existing, depth) = (None, Depth::History);
                }
                _ => return Err(interruption),
            }
        }
    }

    async fn is_damaged(&self, copy: &BareCopy) -> bool {
        copy.has_damaged_files().await
            || remote::finds_damage(self.remote, copy, self.account).await
    }

    /// Into `existing`, or else into a new copy.
    async fn attempt(
        &self,
        existing: Option<Arc<BareCopy>>,
        depth: Depth,
    ) -> Result<Arc<BareCopy>, Interruption> {
        let local = |error| Interruption::Failed(FetchError::new(error));
        let is_new = existing.is_none();
        let create = || BareCopy::create(&self.copies.directory.path, depth).map(Arc::new);
        let copy = existing.map_or_else(create, Ok).map_err(local)?;
        let result = tokio::select! {
            result = remote::fetch(self.remote, &copy, is_new, self.commit, self.account) => result.map_err(Interruption::Failed),
            interruption = self.watch(&copy) => Err(interruption),
            () = tokio::time::sleep_until(self.deadline.into()) => Err(Interruption::TimedOut),
        };
        let bytes = copy.clean_up().await;
        if matches!(copy.path().try_exists(), Ok(false)) {
            let gone = "the copy was removed from --git-cache-dir during the fetch";
            return Err(Interruption::Failed(FetchError::Failed(Fault::Unknown, gone.into())));
        }
        result?;
        if bytes.map_err(local)? > self.copies.capacity {
            return Err(Interruption::TooLarge(depth));
        }
        Ok(copy)
    }

    /// Returns once `copy` is too large, or has stopped growing.
    async fn watch(&self, copy: &BareCopy) -> Interruption {
        let (mut bytes, mut last_change) = (0, Instant::now());
        loop {
            // Less often for a server that has gone quiet.
            let pause = last_change.elapsed().clamp(SIZE_POLL_INTERVAL, 8 * SIZE_POLL_INTERVAL);
            tokio::time::sleep(pause).await;
            let before = bytes;
            bytes = match copy.measure().await {
                Ok(bytes) => bytes,
                Err(error) => return Interruption::Failed(FetchError::new(error)),
            };
            if bytes > self.copies.capacity {
                return Interruption::TooLarge(copy.depth);
            } else if bytes != before {
                last_change = Instant::now();
            } else if last_change.elapsed() > STALL_TIMEOUT {
                return Interruption::Stalled;
            }
        }
    }

    fn explain(&self, interruption: Interruption) -> Diagnostic {
        let Self { copies, remote, commit, .. } = self;
        let redact = |text: &str| url::redact(text, &remote.url);
        let what = redact(&format!("cannot fetch the commit {commit} of {}", remote.url));
        let (fault, message) = match interruption {
            Interruption::TooLarge(depth) => {
                let subject = match depth {
                    Depth::Commit => "it",
                    Depth::History => "the server did not send it alone, and the history",
                };
                let what =
                    format!("{what}: {subject} takes more than {}", size(copies.capacity as usize));
                return Diagnostic::limit(what, LimitFlag::GitCacheSize);
            }
            Interruption::TimedOut => {
                let what =
                    format!("{what}: it takes more than {} s", copies.fetch_timeout.as_secs());
                return Diagnostic::limit(what, LimitFlag::RenderTime);
            }
            Interruption::Stalled => (
                Fault::Unknown,
                format!("the server sent nothing for {} s", STALL_TIMEOUT.as_secs()),
            ),
            Interruption::Failed(FetchError::Stopped(failure)) => {
                return Diagnostic::public(failure.code, format!("{what}: {failure}"));
            }
            Interruption::Failed(FetchError::Failed(fault, message)) => (fault, redact(&message)),
        };
        let says = |parts: &[&str]| parts.iter().any(|part| message.contains(part));
        let note = if fault == Fault::DiskFull {
            "the volume of the sidecar's --git-cache-dir is full; enlarge it, or lower --git-cache-size"
        } else if says(&["not our ref", "unadvertised object", &format!("{commit} not valid")]) {
            "the server does not have this commit; after a force-push, refresh the app"
        } else if says(&["returned error: 30"]) {
            "the sidecar sends a bearerToken or forceHttpBasicAuth through no redirect; use the URL to which the server redirects, which often ends in .git"
        } else if says(&["Host key verification"]) {
            "the sidecar needs this host's key in argocd-ssh-known-hosts-cm"
        } else if !remote.credentials.can_log_in()
            && says(&["could not read Username", "denied", "error: 401", "error: 403"])
        {
            "the sidecar has no credentials for this repository and the app's project; mount its Secret for --git-credentials"
        } else {
            return git::failure(format!("{what}: {message}"));
        };
        git::failure(format!("{what}: {message}\n  note: {note}"))
    }
}
