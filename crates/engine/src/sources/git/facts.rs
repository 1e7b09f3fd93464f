//! Asks `git` about a checkout's remotes and branches.

use std::path::Path;

use super::{LocalClone, failure, git, output, processes};
use crate::diagnostics::Result;
use crate::parallel::both;

pub(crate) const USUAL_BRANCHES: [&str; 2] = ["main", "master"];
const FLEET_FILE_KEY: &str = "ytt-cmp.fleet-file";

/// What a checkout says of itself. A directory that is not the root of one says nothing.
#[derive(Default)]
pub(crate) struct Facts {
    pub repository: Option<LocalClone>,
    pub is_bare: bool,
    pub remote_urls: Vec<String>,
    pub current_branch: Option<String>,
    /// None if the clone does not tell, as is common in CI.
    pub default_branch: Option<String>,
    /// What [`record_fleet_file`] was given.
    pub recorded_fleet_file: Option<String>,
}

impl Facts {
    pub fn of(directory: &Path) -> Result<Self> {
        let is_bare = directory.join("objects").is_dir() && directory.join("HEAD").is_file();
        if !is_bare && !has_repository(directory).map_err(failure)? {
            return Ok(Self::default());
        }
        let format = "--format=%(HEAD) %(refname) %(symref)";
        let ((repository, refs), config) = both(
            || {
                let refs = ["for-each-ref", format, "refs/heads", "refs/remotes"];
                both(|| LocalClone::open(directory), || ask(directory, &refs))
            },
            || ask(directory, &["config", "-z", "--list"]),
        );
        let (repository, refs, config) = (Some(repository?), refs?, config?);
        let is_url = |key: &str| {
            key.starts_with("remote.") && (key.ends_with(".url") || key.ends_with(".pushurl"))
        };
        let settings = config.split('\0').filter_map(|setting| setting.split_once('\n'));
        let recorded = settings.clone().rfind(|(key, _)| *key == FLEET_FILE_KEY);
        let recorded_fleet_file = recorded.map(|(_, digest)| digest.to_owned());
        let remote_urls =
            settings.filter(|(key, _)| is_url(key)).map(|(_, url)| url.to_owned()).collect();
        let current = refs.lines().find_map(|line| line.strip_prefix("* refs/heads/"));
        let current_branch = current.map(|name| name.trim().to_owned());

        let of_origin =
            refs.lines().find_map(|line| line.split_once("/origin/HEAD refs/remotes/origin/"));
        let exists = |name: &&str| {
            ["heads", "remotes/origin"]
                .iter()
                .any(|place| refs.contains(&format!("refs/{place}/{name} ")))
        };
        let usual =
            || current_branch.as_deref().filter(|name| USUAL_BRANCHES.contains(name)).into_iter();
        let default_branch =
            of_origin.map(|(_, name)| name).or_else(|| usual().chain(USUAL_BRANCHES).find(exists));
        let default_branch = default_branch.map(str::to_owned);
        Ok(Self {
            repository,
            is_bare,
            remote_urls,
            current_branch,
            default_branch,
            recorded_fleet_file,
        })
    }
}

/// Keeps a fleet file's digest in the clone's own settings, which no commit can change.
pub(crate) fn record_fleet_file(directory: &Path, digest: &str) -> Result<()> {
    ask(directory, &["config", "--local", FLEET_FILE_KEY, digest]).map(drop)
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
pub(crate) fn merge_base(directory: &Path, a: &str, b: &str) -> Result<Option<String>> {
    let arguments = ["merge-base", "--end-of-options", a, b];
    let answer = processes::finish(git().arg("-C").arg(directory).args(arguments))?;
    if answer.status.code() == Some(1) && answer.stderr.is_empty() {
        return Ok(None);
    }
    Ok(Some(String::from_utf8_lossy(&processes::checked(answer)?.stdout).trim().to_owned()))
}

fn ask(directory: &Path, arguments: &[&str]) -> Result<String> {
    let printed = output(git().arg("-C").arg(directory).args(arguments))?;
    Ok(String::from_utf8_lossy(&printed).into_owned())
}
