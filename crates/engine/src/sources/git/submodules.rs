//! The submodules of a commit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::commit::{Commit, EntryKind, TreeEntry};
use super::{failure, git_in, output};
use crate::diagnostics::Diagnostic;

/// Submodules within one another. Their commits cannot form a cycle, but a chain can be long.
pub const MAX_NESTING: usize = 10;
/// In one fetched commit, nested ones included.
pub const MAX_SUBMODULES: usize = 200;

/// A submodule that `git submodule update --init` would check out.
pub struct Submodule {
    pub name: String,
    pub path: PathBuf,
    /// As written, so it may be relative.
    pub url: String,
    pub commit: String,
}

impl Commit {
    pub fn declared_submodules(&self) -> Result<Vec<Submodule>, Diagnostic> {
        let Some(file) = self.entry(Path::new(".gitmodules"))? else { return Ok(Vec::new()) };
        // This tells a damaged blob from one that `git config` cannot parse.
        self.objects.metadata(&file.id)?;
        let mut config = git_in(&self.objects.git_dir);
        let config =
            output(config.args(["config", "-z", "--list", "--no-includes", "--blob", &file.id]))
                .inspect_err(|_| self.objects.check_presence())
                .map_err(|error| failure(format!(".gitmodules: {error}")))?;
        let config = String::from_utf8_lossy(&config);
        let mut submodules = Vec::new();
        for (name, keys) in sections(&config) {
            let path = PathBuf::from(keys.get("path").unwrap_or(&""));
            if keys.get("update") != Some(&"none")
                && let Some(TreeEntry { kind: EntryKind::Submodule, id, .. }) = self.entry(&path)?
            {
                let url = keys.get("url").unwrap_or(&"").to_string();
                submodules.push(Submodule { name: name.to_owned(), path, url, commit: id });
            }
        }
        Ok(submodules)
    }

    fn entry(&self, path: &Path) -> Result<Option<TreeEntry>, Diagnostic> {
        let (mut tree, mut found) = (Some(self.root_tree.clone()), None);
        for name in path {
            let Some(id) = tree else { return Ok(None) };
            found = self.entries(&id)?.into_iter().find(|entry| entry.name == name);
            tree = found
                .as_ref()
                .filter(|entry| entry.kind == EntryKind::Directory)
                .map(|entry| entry.id.clone());
        }
        Ok(found)
    }
}

/// Each submodule's keys, from what `git config -z --list` prints.
pub(super) fn sections(config: &str) -> BTreeMap<&str, BTreeMap<&str, &str>> {
    let mut sections = BTreeMap::<&str, BTreeMap<&str, &str>>::new();
    for (key, value) in config.split('\0').filter_map(|entry| entry.split_once('\n')) {
        if let Some((name, key)) =
            key.strip_prefix("submodule.").and_then(|rest| rest.rsplit_once('.'))
        {
            sections.entry(name).or_default().insert(key, value);
        }
    }
    sections
}
