//! Asks `git` about a checkout's remotes and branches.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::diagnostics::Result;
use crate::sources::git::{GitRepository, failure};

pub(super) const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

/// What a checkout says of itself. A directory that is not the root of one says nothing.
#[derive(Default)]
pub(super) struct Facts {
    pub repository: Option<GitRepository>,
    pub is_bare: bool,
    pub remote_urls: Vec<String>,
    pub current_branch: Option<String>,
    /// None if the clone does not tell, as is common in CI.
    pub default_branch: Option<String>,
}

impl Facts {
    pub fn of(directory: &Path) -> Result<Self> {
        let is_bare = directory.join("objects").is_dir() && directory.join("HEAD").is_file();
        if !is_bare && !has_repository(directory).map_err(failure)? {
            return Ok(Self::default());
        }
        let repository = Some(GitRepository::open(directory)?);
        let format = "--format=%(HEAD) %(refname) %(symref)";
        let refs =
            printed(run(directory, &["for-each-ref", format, "refs/heads", "refs/remotes"])?)?;
        let config = printed(run(directory, &["config", "-z", "--list"])?)?;
        let is_url = |key: &str| {
            key.starts_with("remote.") && (key.ends_with(".url") || key.ends_with(".pushurl"))
        };
        let settings = config.split('\0').filter_map(|setting| setting.split_once('\n'));
        let remote_urls =
            settings.filter(|(key, _)| is_url(key)).map(|(_, url)| url.to_owned()).collect();
        let current = refs.lines().find_map(|line| line.strip_prefix("* refs/heads/"));
        let current_branch = current.map(|name| name.trim().to_owned());

        let of_origin =
            refs.lines().find_map(|line| line.split_once("/origin/HEAD refs/remotes/origin/"));
        let exists = |name: &&str| {
            ["heads", "remotes/origin"]
                .iter()
                .any(|it| refs.contains(&format!("refs/{it}/{name} ")))
        };
        let usual = || {
            [current_branch.as_deref().unwrap_or_default()]
                .into_iter()
                .filter(|it| USUAL_BRANCHES.contains(it))
        };
        let default_branch =
            of_origin.map(|it| it.1).or_else(|| usual().chain(USUAL_BRANCHES).find(exists));
        let default_branch = default_branch.map(str::to_owned);
        Ok(Self { repository, is_bare, remote_urls, current_branch, default_branch })
    }
}

/// A `.git` directory with neither objects nor refs only marks the root.
fn has_repository(directory: &Path) -> std::io::Result<bool> {
    let dot_git = directory.join(".git");
    Ok(dot_git.try_exists()?
        && (!dot_git.is_dir()
            || dot_git.join("objects").try_exists()?
            || dot_git.join("refs").try_exists()?))
}

/// The newest commit that both revisions descend from, if there is one.
pub(super) fn merge_base(directory: &Path, a: &str, b: &str) -> Result<Option<String>> {
    let output = run(directory, &["merge-base", "--end-of-options", a, b])?;
    if output.status.code() == Some(1) && output.stderr.is_empty() {
        return Ok(None);
    }
    Ok(Some(printed(output)?.trim().to_owned()))
}

fn run(directory: &Path, arguments: &[&str]) -> Result<Output> {
    let mut git = Command::new("git");
    // In a Git hook, these would point at the hook's own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").stdin(Stdio::null());
    git.arg("-C")
        .arg(directory)
        .args(arguments)
        .output()
        .map_err(|error| failure(error).context("cannot start git"))
}

fn printed(Output { status, stdout, stderr }: Output) -> Result<String> {
    if !status.success() {
        let said = String::from_utf8_lossy(&stderr);
        return Err(failure(format!("git ended with {status}: {}", said.trim())));
    }
    Ok(String::from_utf8_lossy(&stdout).into_owned())
}
