//! The submodules of a commit, and where a user's clone keeps them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::commit::{Commit, EntryKind, TreeEntry};
use super::{failure, git, git_in, output};
use crate::Failure;

/// Submodules within one another. Their commits cannot form a cycle, but a chain can be long.
pub(crate) const MAX_NESTING: usize = 10;

/// A submodule that `git submodule update --init` would check out.
pub(crate) struct Submodule {
    pub name: String,
    pub path: PathBuf,
    /// As written, so it may be relative.
    pub url: String,
    pub commit: String,
}

impl Commit {
    pub fn declared_submodules(&self) -> Result<Vec<Submodule>, Failure> {
        let Some(file) = self.find(Path::new(".gitmodules"))? else { return Ok(Vec::new()) };
        let mut config = git_in(&self.objects.git_dir);
        let config =
            output(config.args(["config", "-z", "--list", "--no-includes", "--blob", &file.id]))
                .map_err(|error| failure(format!(".gitmodules: {error}")))?;
        let config = String::from_utf8_lossy(&config);
        let mut submodules = Vec::new();
        for (name, keys) in sections(&config) {
            let path = PathBuf::from(keys.get("path").unwrap_or(&""));
            if keys.get("update") != Some(&"none")
                && let Some(TreeEntry { kind: EntryKind::Submodule, id, .. }) = self.find(&path)?
            {
                let url = keys.get("url").unwrap_or(&"").to_string();
                submodules.push(Submodule { name: name.to_owned(), path, url, commit: id });
            }
        }
        Ok(submodules)
    }

    fn find(&self, path: &Path) -> Result<Option<TreeEntry>, Failure> {
        let (mut tree, mut found) = (Some(self.root_tree.clone()), None);
        for name in path {
            let Some(id) = tree else { return Ok(None) };
            found = self.entries(&id)?.into_iter().find(|entry| entry.name == name);
            tree =
                found.as_ref().filter(|it| it.kind == EntryKind::Directory).map(|it| it.id.clone());
        }
        Ok(found)
    }
}

/// Each submodule's keys, from what `git config -z --list` prints.
pub(super) fn sections(config: &str) -> BTreeMap<&str, BTreeMap<&str, &str>> {
    let mut sections = BTreeMap::<&str, BTreeMap<&str, &str>>::new();
    for (key, value) in config.split('\0').filter_map(|entry| entry.split_once('\n')) {
        if let Some((name, key)) = key.strip_prefix("submodule.").and_then(|it| it.rsplit_once('.'))
        {
            sections.entry(name).or_default().insert(key, value);
        }
    }
    sections
}

/// Opens `revision` of the repository that holds `directory`, with the submodules that it has
/// fetched. Returns the commit's id too.
pub(crate) fn open_clone(directory: &Path, revision: &str) -> Result<(String, Commit), Failure> {
    let git_dir = path_from_git(directory, "--absolute-git-dir")?;
    let id = resolve(&git_dir, revision)?;
    let work_tree = path_from_git(directory, "--show-toplevel").ok();
    let commit = with_submodules(git_dir, work_tree, &id, MAX_NESTING)?;
    Ok((id, commit))
}

fn with_submodules(
    git_dir: PathBuf,
    work_tree: Option<PathBuf>,
    id: &str,
    nesting_left: usize,
) -> Result<Commit, Failure> {
    let mut commit = Commit::open(git_dir.clone(), id, &std::env::temp_dir())?;
    let common_dir = std::fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
    for Submodule { name, path, commit: id, .. } in commit.declared_submodules()? {
        let work_tree = work_tree.as_ref().map(|root| root.join(&path));
        let is_plain = Path::new(&name).components().all(|it| matches!(it, Component::Normal(_)));
        let absorbed = [git_dir.clone(), git_dir.join(common_dir.trim_end())]
            .map(|parent| is_plain.then(|| parent.join("modules").join(&name)));
        let mut candidates =
            absorbed.into_iter().chain([work_tree.as_ref().map(|it| it.join(".git"))]).flatten();
        let submodule = match candidates.find(|it| nesting_left > 0 && resolve(it, &id).is_ok()) {
            Some(git_dir) => with_submodules(git_dir, work_tree, &id, nesting_left - 1),
            None => Err(failure(format!(
                "this clone lacks the commit {id} of the submodule {}; run `git submodule update \
                 --init --recursive` and `git submodule foreach git fetch`",
                path.display()
            ))),
        };
        commit.submodules.insert(path, submodule.map(Arc::new));
    }
    Ok(commit)
}

fn resolve(git_dir: &Path, revision: &str) -> Result<String, Failure> {
    let mut command = git_in(git_dir);
    command.args(["rev-parse", "--verify", "--quiet", "--end-of-options"]);
    let id = output(command.arg(format!("{revision}^{{commit}}")))
        .map_err(|_| failure(format!("'{revision}' is not a commit of this repository")))?;
    Ok(String::from_utf8_lossy(&id).trim().to_owned())
}

fn path_from_git(directory: &Path, option: &str) -> Result<PathBuf, Failure> {
    let mut path = output(git().arg("-C").arg(directory).args(["rev-parse", option]))?;
    path.pop();
    Ok(OsString::from_vec(path).into())
}
