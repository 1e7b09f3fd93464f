//! `serve --fetch-repositories`: gets a commit from its Git server, instead of from an upload.

mod askpass;
mod attempts;
mod bare_copy;
mod copies;
mod remote;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bare_copy::BareCopy;
use copies::{Copies, DropReason};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::watch;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic};
use ytt_cmp_engine::repository::tree::{LazyTree, Tree};
use ytt_cmp_engine::sources::git::{
    self, Commit, CommitPath, Credentials, Login, MAX_SUBMODULES, ObjectStore, Remote,
};

use crate::runtime::app::variable;
use crate::runtime::limits::Limits;
use crate::runtime::memory::Budget;
use crate::runtime::messages::EnvEntry;
use crate::runtime::metrics::Metrics;

pub(crate) use askpass::is_credential_variable;

/// For a commit's listings, and for an idle `git`. The apps of one commit are rendered in a burst.
const KEEP_OPEN_FOR: Duration = Duration::from_secs(120);
const MAX_OPEN_COMMITS: NonZero<usize> = NonZero::new(64).unwrap();
/// Guesses at what each holds.
const OPEN_COMMIT_BYTES: usize = 1 << 20;
const IDLE_PROCESS_BYTES: usize = 1 << 20;
const MAX_REMEMBERED_APPS: NonZero<usize> = NonZero::new(20_000).unwrap();

/// How the sidecar fetches repositories itself.
#[derive(Clone, Debug)]
pub struct FetchConfig {
    /// Mounted Argo CD repository and repo-creds Secrets, or directories of them.
    pub credentials: Vec<PathBuf>,
    /// The copies go below it, and last as long as the server.
    pub cache_dir: PathBuf,
    /// In bytes.
    pub cache_size: u64,
    /// Without, a submodule is an empty directory.
    pub submodules: bool,
}

pub(crate) struct Fetcher {
    config: FetchConfig,
    limits: Arc<Limits>,
    /// Calls for one that is still being fetched wait for the same result.
    commits: Mutex<LruCache<CommitKey, (Pending, Instant)>>,
    /// By URL and app name: the project and the repo-server's login in the app's last render.
    /// Argo CD sends neither when it asks for an app's parameters.
    last_renders: Mutex<LruCache<(String, String), (String, Login)>>,
    copies: Copies,
}

/// A commit's id, and its repository with each set of credentials to try.
type CommitKey = (String, Vec<Remote>);
type Pending = watch::Receiver<Option<Result<Arc<FetchedCommit>, Diagnostic>>>;

/// A commit with its submodules. Their copies stay on disk while this lives.
pub(crate) struct FetchedCommit {
    pub tree: Arc<dyn Tree>,
    parts: Vec<Part>,
}

struct Part {
    commit: Arc<Commit>,
    copy: Arc<BareCopy>,
}

impl Fetcher {
    pub fn new(
        config: FetchConfig,
        limits: Arc<Limits>,
        budget: Arc<Budget>,
        metrics: Arc<Metrics>,
    ) -> std::io::Result<Self> {
        Ok(Self {
            copies: Copies::new(&config, &limits, budget, metrics)?,
            commits: Mutex::new(LruCache::new(MAX_OPEN_COMMITS)),
            last_renders: Mutex::new(LruCache::sparse(MAX_REMEMBERED_APPS)),
            config,
            limits,
        })
    }

    /// The commit `id` of the repository that the call's `env` names.
    pub async fn commit(
        self: &Arc<Self>,
        id: &str,
        env: &[EnvEntry],
        is_render: bool,
    ) -> Result<Arc<FetchedCommit>, Diagnostic> {
        let (remotes, askpass_problem) = self.remotes(env, is_render).await?;
        let mut pending = self.pending((id.to_owned(), remotes));
        let result = pending.wait_for(Option::is_some).await.map_err(Diagnostic::internal)?.clone();
        let fetched = result.unwrap_or_else(|| Err(Diagnostic::internal("a fetch has no result")));
        let fetched = fetched.map_err(|failure| match askpass_problem {
            Some(problem) => {
                Diagnostic::public(failure.code, format!("{failure}\n  note: {problem}"))
            }
            None => failure,
        })?;
        fetched.parts.iter().for_each(|part| part.copy.touch());
        Ok(fetched)
    }

    /// Drops each copy in which an object of `fetched` could not be read, and says if there was one.
    pub fn drop_damaged(&self, fetched: &FetchedCommit) -> bool {
        let mut damaged = fetched.parts.iter().filter(|part| part.commit.is_damaged()).peekable();
        let is_damaged = damaged.peek().is_some();
        damaged.for_each(|part| self.copies.drop_copy(&part.copy, DropReason::Damaged));
        is_damaged
    }

    /// Closes the commits that are idle, or whose copies were dropped.
    pub fn maintain(&self) {
        let mut commits = self.commits.lock();
        let stale = commits.iter().filter(|(_, (pending, last_used))| {
            !is_usable(pending)
                || (pending.borrow().is_some() && last_used.elapsed() > KEEP_OPEN_FOR)
        });
        for key in stale.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            commits.pop(&key);
        }
        git::close_processes_idle_for(KEEP_OPEN_FOR);
    }

    /// Closes the idle processes and about `bytes` of the commits that no call reads. Says how many
    /// bytes that frees.
    pub fn close_idle_commits(&self, bytes: usize) -> usize {
        let mut commits = self.commits.lock();
        let is_idle = |pending: &Pending| matches!(&*pending.borrow(), Some(Ok(fetched)) if Arc::strong_count(fetched) == 1);
        let idle = commits.iter().rev().filter(|(_, (pending, _))| is_idle(pending));
        let keys: Vec<_> =
            idle.take(bytes.div_ceil(OPEN_COMMIT_BYTES)).map(|it| it.0.clone()).collect();
        keys.iter().filter_map(|key| commits.pop(key)).count() * OPEN_COMMIT_BYTES
            + git::close_processes_idle_for(Duration::ZERO) * IDLE_PROCESS_BYTES
    }

    /// The repository with each set of credentials to try, and why askpass gave none.
    async fn remotes(
        &self,
        env: &[EnvEntry],
        is_render: bool,
    ) -> Result<(Vec<Remote>, Option<String>), Diagnostic> {
        let url = variable(env, "ARGOCD_APP_SOURCE_REPO_URL").to_owned();
        let app = (url.clone(), variable(env, "ARGOCD_APP_NAME").to_owned());
        let (mut project, mut login) =
            (variable(env, "ARGOCD_APP_PROJECT_NAME").to_owned(), Login::default());
        let names_project = env.iter().any(|entry| entry.name == "ARGOCD_APP_PROJECT_NAME");
        if !is_render
            && let Some(last) = self.last_renders.lock().get(&app)
            && (!names_project || last.0 == project)
        {
            (project, login) = last.clone();
        }
        let mut choices = Credentials::choices(&self.config.credentials, &url, &project)?;
        let mut askpass_problem = None;
        if is_render && choices.iter().any(Credentials::needs_askpass) {
            (login, askpass_problem) = askpass::login(env).await;
        }
        for credentials in &mut choices {
            if credentials.needs_askpass() && login != Login::default() {
                credentials.login = login.clone();
            }
            credentials.is_insecure |= variable(env, "GIT_SSL_NO_VERIFY") == "true";
        }
        choices.dedup();
        if is_render && !app.1.is_empty() {
            self.last_renders.lock().put(app, (project, login));
        }
        let remote = |credentials| Remote {
            url: url.clone(),
            credentials: Arc::new(credentials),
            may_be_local: true,
        };
        Ok((choices.into_iter().map(remote).collect(), askpass_problem))
    }

    fn pending(self: &Arc<Self>, key: CommitKey) -> Pending {
        let mut commits = self.commits.lock();
        if let Some((pending, last_used)) = commits.get_mut(&key).filter(|it| is_usable(&it.0)) {
            *last_used = Instant::now();
            return pending.clone();
        }
        let (sender, pending) = watch::channel(None);
        commits.put(key.clone(), (pending.clone(), Instant::now()));
        // It outlives the call, so that a first fetch longer than the deadline serves the retry.
        let fetcher = Arc::clone(self);
        tokio::spawn(async move {
            let (id, remotes) = key;
            let mut parts = Vec::new();
            let root = fetcher.open(&remotes, &id, git::MAX_NESTING, &mut parts).await;
            sender.send_replace(Some(root.map(|root| {
                let tree = LazyTree::new(CommitPath::root(root), fetcher.limits.of_tree());
                Arc::new(FetchedCommit { tree: Arc::new(tree), parts })
            })));
            fetcher.maintain();
        });
        pending
    }

    /// Fetches and opens a commit and its submodules, and adds them all to `parts`.
    async fn open(
        &self,
        remotes: &[Remote],
        id: &str,
        nesting_left: usize,
        parts: &mut Vec<Part>,
    ) -> Result<Arc<Commit>, Diagnostic> {
        let mut is_retry = false;
        let (remote, copy, (mut commit, submodules)) = loop {
            let (remote, copy) = self.copy_with(remotes, id).await?;
            let objects = Arc::new(ObjectStore::new(copy.path().to_owned()));
            let (source, scratch, id, wants_submodules) = (
                Arc::clone(&objects),
                copy.path().to_owned(),
                id.to_owned(),
                self.config.submodules,
            );
            let opening = tokio::task::spawn_blocking(move || {
                let commit = Commit::open(source, &id, &scratch)?;
                let submodules =
                    if wants_submodules { commit.declared_submodules()? } else { Vec::new() };
                Ok((commit, submodules))
            });
            match opening.await.map_err(Diagnostic::internal)? {
                Ok(opened) => break (remote, copy, opened),
                Err(failure) if is_retry || !objects.is_damaged() => return Err(failure),
                Err(_) => self.copies.drop_copy(&copy, DropReason::Damaged),
            }
            is_retry = true;
        };
        for submodule in submodules {
            if nesting_left == 0 || parts.len() >= MAX_SUBMODULES {
                let nesting = git::MAX_NESTING;
                return Err(git::failure(format!(
                    "the repository has more than {MAX_SUBMODULES} submodules, or more than {nesting} within one another"
                )));
            }
            let remotes = [remote.leading_to(&submodule.url, &self.config.credentials)?];
            let opened =
                Box::pin(self.open(&remotes, &submodule.commit, nesting_left - 1, parts)).await;
            let stage = format!("fetching the submodule {}", submodule.path.display());
            commit.submodules.insert(submodule.path, Ok(opened.map_err(|it| it.during(stage))?));
        }
        let commit = Arc::new(commit);
        parts.push(Part { commit: Arc::clone(&commit), copy });
        Ok(commit)
    }

    /// A copy that has the commit, and the first of `remotes` that the server lets fetch it.
    async fn copy_with<'a>(
        &self,
        remotes: &'a [Remote],
        id: &str,
    ) -> Result<(&'a Remote, Arc<BareCopy>), Diagnostic> {
        let at_hand =
            remotes.iter().find_map(|remote| Some((remote, self.copies.at_hand(remote, id)?)));
        if let Some(found) = at_hand {
            return Ok(found);
        }
        let mut first_failure = None;
        for remote in remotes {
            match self.copies.with_commit(remote, id).await {
                Ok(copy) => return Ok((remote, copy)),
                Err(failure) if failure.code == Code::Git => {
                    _ = first_failure.get_or_insert(failure)
                }
                Err(limit) => return Err(limit),
            }
        }
        Err(first_failure.unwrap_or_else(|| Diagnostic::internal("a repository has no remote")))
    }
}

/// A failure is given to the calls that waited for it, and the next call tries again.
fn is_usable(pending: &Pending) -> bool {
    match &*pending.borrow() {
        None => pending.has_changed().is_ok(),
        Some(Ok(fetched)) => !fetched.parts.iter().any(|part| part.copy.is_dropped()),
        Some(Err(_)) => false,
    }
}
