//! Finds the files of `valueFiles` and `fileParameters`, none of which may leave its repository.

use std::collections::HashSet;

use bytes::Bytes;

use super::source::{FilePlace, RefTarget};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::native::OtherTrees;
use crate::repository::matches::{HiddenNames, matches};
use crate::repository::path::confine;
use crate::repository::{Found, Workspace};

const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(super) struct SourceFiles<'a> {
    /// The chart's repository, or its package. None if that is not at hand.
    own: Option<&'a Workspace<'a>>,
    others: &'a OtherTrees<'a>,
}

struct File<'p> {
    tree: &'p RefTarget,
    /// From the tree's root, with links resolved.
    path: String,
    content: Bytes,
    is_from_pattern: bool,
}

impl<'a> SourceFiles<'a> {
    pub fn new(own: Option<&'a Workspace<'a>>, others: &'a OtherTrees<'a>) -> Self {
        Self { own, others }
    }

    pub fn read(&self, place: &FilePlace) -> Result<Bytes> {
        self.within(place, |_, workspace, path| {
            workspace.read(&file_path(workspace.require_from("", path)?)?)
        })
    }

    /// Names and contents, in Helm's order. A file counts once: where it is first named, or else
    /// where a pattern first matches it. Reads all that it can, even if it then fails.
    pub fn values(&self, places: &[FilePlace], may_lack: bool) -> Result<Vec<(String, Bytes)>> {
        let found: Vec<_> = places.iter().map(|place| self.find(place, may_lack)).collect();
        let files: Vec<_> =
            found.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let named = files.iter().filter(|file| !file.is_from_pattern);
        let named: HashSet<_> = named.map(|file| (file.tree, &file.path)).collect();
        let mut taken = HashSet::new();
        let counts = |file: &&File<'_>| {
            !(file.is_from_pattern && named.contains(&(file.tree, &file.path)))
                && taken.insert((file.tree.clone(), file.path.clone()))
        };
        let entry = |file: &File<'_>| match file.tree {
            RefTarget::Own => (file.path.clone(), file.content.clone()),
            RefTarget::Named(name) => (format!("${name}/{}", file.path), file.content.clone()),
        };
        Ok(files.iter().filter(counts).map(entry).collect())
    }

    fn find<'p>(&self, place: &'p FilePlace, may_lack: bool) -> Result<Vec<File<'p>>> {
        self.within(place, |tree, workspace, path| {
            let is_from_pattern = path.contains(WILDCARDS);
            let found = match is_from_pattern {
                true => find_matches(workspace, path)?,
                false => workspace.find_from("", path)?.into_iter().collect(),
            };
            if found.is_empty() && !may_lack {
                let problem = if is_from_pattern { "matches no file" } else { "does not exist" };
                let message = format!("{} {problem}", path.trim_start_matches("./"));
                return Err(Diagnostic::new(Code::Path, message)
                    .hint("set ignoreMissingValueFiles if it may be absent"));
            }
            let read = |found| {
                let path = file_path(found)?;
                Ok(File { tree, content: workspace.read(&path)?, path, is_from_pattern })
            };
            found.into_iter().map(read).collect()
        })
    }

    /// Calls `body` with the tree of `place`, and its path from the root, which starts with `./`.
    fn within<'p, T>(
        &self,
        place: &'p FilePlace,
        body: impl FnOnce(&'p RefTarget, &Workspace<'_>, &str) -> Result<T>,
    ) -> Result<T> {
        let (tree, path) = match place {
            FilePlace::Path(tree, path) => (tree, path),
            FilePlace::Url(scheme) => {
                let message = format!("a file is named by a {scheme}: URL, which is not fetched");
                return Err(Diagnostic::new(Code::NotAtHand, message)
                    .hint("keep the file in Git, and name it by its path or by $ref/PATH"));
            }
        };
        let in_workspace = |workspace: &Workspace<'_>| {
            let base = if path.starts_with('/') { "" } else { &workspace.app };
            let relative = format!("./{}", path.trim_start_matches('/'));
            body(tree, workspace, &format!("./{}", confine(base, &relative)?))
        };
        match (tree, self.own) {
            (RefTarget::Own, Some(own)) => in_workspace(own),
            (RefTarget::Own, None) => refuse!(NotAtHand, "the chart is not at hand"),
            (RefTarget::Named(name), _) => {
                let workspace = self.others.named(name).and_then(|tree| Workspace::new(tree, ""));
                workspace
                    .and_then(|workspace| in_workspace(&workspace))
                    .map_err(|error| error.context(format_args!("${name}")))
            }
        }
    }
}

fn file_path(Found { path, is_directory }: Found) -> Result<String> {
    if is_directory {
        refuse!(Path, "{path}/ is a directory, not a file");
    }
    Ok(path)
}

/// A link to nothing is no match.
fn find_matches(workspace: &Workspace<'_>, pattern: &str) -> Result<Vec<Found>> {
    let paths = matches(workspace, "", pattern, HiddenNames::Matched)?;
    let find = |path| workspace.find_from("", &format!("./{path}")).transpose();
    paths.into_iter().filter_map(find).collect()
}
