//! Walking a repository, and reading its files.

use bytes::Bytes;

use crate::diagnostics::{Code, Diagnostic, Result};
pub(in crate::argocd) use crate::repository::glob::{git_pattern, go_pattern};
use crate::repository::path::join;
use crate::repository::{Entry, Repository, Workspace};

/// Calls `visit` with each path below `directory`, in order, and what it is. Enters a directory
/// only if `visit` returns true. Follows no link, and leaves out `.git`.
pub(in crate::argocd) fn walk(
    repository: &dyn Repository,
    directory: &str,
    visit: &mut dyn FnMut(&str, &Entry) -> Result<bool>,
) -> Result<()> {
    let unreadable =
        |error| Diagnostic::new(Code::Path, format!("cannot read {directory}/: {error}"));
    let mut names = repository.list(directory).map_err(unreadable)?;
    names.sort_unstable();
    for path in names.iter().filter(|name| *name != ".git").map(|name| join(directory, name)) {
        let Some(entry) = entry(repository, &path)? else { continue };
        if visit(&path, &entry)? && entry == Entry::Directory {
            walk(repository, &path, visit)?;
        }
    }
    Ok(())
}

/// What is at `path`, whose parents must be directories.
pub(super) fn entry(repository: &dyn Repository, path: &str) -> Result<Option<Entry>> {
    let unreadable = |error| Diagnostic::new(Code::Path, format!("cannot read {path}: {error}"));
    repository.entry(path).map_err(unreadable)
}

/// The file at `path`, following links within the repository. None if there is no such file.
pub(in crate::argocd) fn read(repository: &dyn Repository, path: &str) -> Result<Option<Bytes>> {
    let workspace = Workspace::new(repository, "")?;
    let file = workspace.find(path)?.filter(|found| !found.is_directory);
    file.map(|file| workspace.read(&file.path)).transpose()
}
