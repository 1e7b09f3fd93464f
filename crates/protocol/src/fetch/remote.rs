//! Runs the commands of a Git session under tokio, and within the memory budget.

use std::process::ExitStatus;

use tokio::process::Command;
use ytt_cmp_engine::diagnostics::Diagnostic;
use ytt_cmp_engine::sources::git::{ALL_REFS, FETCH, Fault, INIT, Remote, Session};

use super::bare_copy::{BareCopy, Depth};
use crate::runtime::memory::Account;
use crate::runtime::process::{ProcessGroup, tail};

/// Git's exit status after `fatal:`.
const FATAL: i32 = 128;
/// The commit that was last fetched by its id. It tells the server what we have, so that it sends only the changes.
const LATEST: &str = "refs/ytt-cmp/latest";

pub(super) enum FetchError {
    /// With Git's words.
    Failed(Fault, String),
    /// Git was ended for the memory that it took.
    Stopped(Diagnostic),
}

impl FetchError {
    pub fn new(message: impl ToString) -> Self {
        let message = message.to_string();
        Self::Failed(Fault::of(&message), message)
    }
}

/// Fetches `commit` into `copy`, which is initialised if it `is_new`. Dropping the future kills Git.
pub(super) async fn fetch(
    remote: &Remote,
    copy: &BareCopy,
    is_new: bool,
    commit: &str,
    account: &Account,
) -> Result<(), FetchError> {
    let session = &remote.session(copy.path()).map_err(FetchError::new)?;
    if is_new {
        run(session, INIT, account).await?;
    }
    let (url, by_id) = (remote.url.as_str(), &format!("+{commit}:{LATEST}"));
    if copy.depth == Depth::Commit {
        return run(session, &[FETCH, &["--depth=1", "--", url, by_id]].concat(), account).await;
    }
    // As the repo-server does: the branches and tags, and then the commit if they lack it.
    run(session, &[FETCH, &["--", url], ALL_REFS].concat(), account).await?;
    match run(session, &["rev-list", "--quiet", "--objects", "--no-walk", commit, "--"], account)
        .await
    {
        Err(FetchError::Failed(..)) => {
            run(session, &[FETCH, &["--", url, by_id]].concat(), account).await
        }
        result => result,
    }
}

/// Whether Git, asking no server, finds that `copy` is no repository or lacks what its refs need.
pub(super) async fn finds_damage(remote: &Remote, copy: &BareCopy, account: &Account) -> bool {
    let Ok(session) = remote.session(copy.path()) else { return false };
    let ended =
        status(&session, &["rev-list", "--quiet", "--objects", "--no-walk", "--all"], account)
            .await;
    matches!(ended, Ok((status, _)) if status.code() == Some(FATAL))
}

async fn run(session: &Session, args: &[&str], account: &Account) -> Result<(), FetchError> {
    match status(session, args, account).await? {
        (status, _) if status.success() => Ok(()),
        (status, errors) if errors.is_empty() => {
            Err(FetchError::new(format!("git ended with {status}")))
        }
        (_, errors) => Err(FetchError::new(errors)),
    }
}

/// How Git ended, and what it printed on standard error.
async fn status(
    session: &Session,
    args: &[&str],
    account: &Account,
) -> Result<(ExitStatus, String), FetchError> {
    let child = Command::from(session.command(args)).spawn();
    let mut child = child.map_err(|error| FetchError::new(format!("cannot start git: {error}")))?;
    let group = ProcessGroup::of(&child);
    let _watch = account.watch(child.id(), usize::MAX);
    let errors = tail(child.stderr.take());
    // If Git is killed, its helpers would keep the pipe open.
    let status = async { (child.wait().await, drop(group)).0 };
    let (status, errors) = tokio::select! {
        biased;
        failure = account.stopped() => return Err(FetchError::Stopped(failure)),
        ended = async { tokio::join!(status, errors) } => ended,
    };
    Ok((status.map_err(FetchError::new)?, errors))
}
