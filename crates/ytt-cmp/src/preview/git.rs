//! Asks `git` about a checkout's remotes and branches. Files are read by the protocol crate.

use std::path::Path;
use std::process::{Command, Stdio};

pub(super) const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

/// What a checkout says of itself. A directory that is not the root of one says nothing.
#[derive(Default)]
pub(super) struct Facts {
    pub is_repository: bool,
    pub is_bare: bool,
    pub remote_urls: Vec<String>,
    pub current_branch: Option<String>,
    /// None if the clone does not tell, as is common in CI.
    pub default_branch: Option<String>,
}

impl Facts {
    pub fn of(directory: &Path) -> Self {
        let is_bare = directory.join("objects").is_dir() && directory.join("HEAD").is_file();
        if !is_bare && !directory.join(".git").exists() {
            return Self::default();
        }
        let format = "--format=%(HEAD) %(refname) %(symref)";
        let Some(refs) = ask(directory, &["for-each-ref", format, "refs/heads", "refs/remotes"])
        else {
            return Self::default();
        };
        let remotes = ask(directory, &["config", "--get-regexp", r"^remote\..*\.(push)?url$"]);
        let urls = remotes.iter().flat_map(|text| text.lines()).filter_map(|it| it.split_once(' '));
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
        let remote_urls = urls.map(|(_, url)| url.to_owned()).collect();
        Self { is_repository: true, is_bare, remote_urls, current_branch, default_branch }
    }
}

/// The newest commit that both revisions descend from.
pub(super) fn merge_base(directory: &Path, a: &str, b: &str) -> Option<String> {
    ask(directory, &["merge-base", "--end-of-options", a, b]).map(|id| id.trim().to_owned())
}

fn ask(directory: &Path, arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    // In a Git hook, these would point at the hook's own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").stdin(Stdio::null());
    let output = git.arg("-C").arg(directory).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
