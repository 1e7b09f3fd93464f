//! Walking a repository, and matching its paths as Go and Git do.

use bytes::Bytes;
use globset::{GlobBuilder, GlobSet};

use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::path::join;
use crate::repository::{Entry, Repository, Workspace};

/// Calls `visit` with each path below `directory`, in order, and what it is. Enters a directory
/// only if `visit` returns true. Follows no link, and leaves out `.git`.
pub(super) fn walk(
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
pub(super) fn read(repository: &dyn Repository, path: &str) -> Result<Option<Bytes>> {
    let workspace = Workspace::new(repository, "")?;
    let file = workspace.find(path)?.filter(|found| !found.is_directory);
    file.map(|file| workspace.read(&file.path)).transpose()
}

/// Go's `path.Match`: `*` stays within one level. None if the pattern is malformed.
pub(in crate::argocd) fn go_pattern(pattern: &str) -> Option<GlobSet> {
    // In Go only `^` negates a class, so this `!` is a member of it.
    matcher(&pattern.replace("[!", "[\0!"), true)
}

/// The wildcards of a Git pathspec: `*` crosses directories.
pub(super) fn git_pattern(pattern: &str) -> Option<GlobSet> {
    matcher(pattern, false)
}

/// Neither syntax has braces, nor a special meaning for `**`.
fn matcher(pattern: &str, stays_in_level: bool) -> Option<GlobSet> {
    let mut plain = String::new();
    for character in pattern.chars() {
        match character {
            '*' if plain.ends_with('*') && !plain.ends_with("\\*") => {}
            '{' | '}' if !plain.ends_with('\\') => plain.extend(['\\', character]),
            _ => plain.push(character),
        }
    }
    let glob = GlobBuilder::new(&plain).literal_separator(stays_in_level).build();
    // A lone glob's matcher panics if it is too large, where a set's is an error.
    glob.and_then(|glob| GlobSet::new([glob])).ok()
}
