//! Finds the paths that a pattern matches, listing only the directories in which it has a wildcard.

use globset::{GlobBuilder, GlobSet};

use super::path::join;
use super::workspace::{MAX_WALKED_ENTRIES, Workspace};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};

/// Whether a wildcard matches the dot at the start of a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HiddenNames {
    Matched,
    Skipped,
}

/// What `pattern` matches from the directory `base`, as paths from there: level by level, and in
/// order of name. `**` is any number of levels.
pub(crate) fn matches(
    workspace: &Workspace<'_>,
    base: &str,
    pattern: &str,
    hidden: HiddenNames,
) -> Result<Vec<String>> {
    let find = |path: &str| workspace.find_from(base, &format!("./{path}"));
    let mut visited = 0;
    let mut children = |parent: &str, part: &str, glob: &GlobSet| {
        let Some(directory) = find(parent)?.filter(|found| found.is_directory) else {
            return Ok(Vec::new());
        };
        let takes_hidden = hidden == HiddenNames::Matched || part.starts_with('.');
        let mut names = workspace.list(&directory.path)?;
        names.retain(|name| (takes_hidden || !name.starts_with('.')) && glob.is_match(name));
        visited += names.len();
        if visited > MAX_WALKED_ENTRIES {
            refuse!(Limit, "{pattern} leads to more than {MAX_WALKED_ENTRIES} files");
        }
        Ok(names.iter().map(|name| join(parent, name)).collect())
    };
    let (mut level, mut is_after_wildcard) = (vec![String::new()], false);
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let mut parents = std::mem::take(&mut level);
        if part == ".." && is_after_wildcard {
            refuse!(Path, "{pattern} has .. after a wildcard");
        } else if !part.contains(['*', '?', '[', '{', '\\']) {
            for path in parents.iter().map(|parent| join(parent, part)) {
                level.extend(find(&path)?.map(|_| path));
            }
            continue;
        }
        is_after_wildcard = true;
        let glob = one_level(part)?;
        parents.reverse();
        while let Some(parent) = parents.pop() {
            let below = children(&parent, part, &glob)?;
            if part == "**" {
                parents.extend(below.into_iter().rev());
                level.push(parent);
            } else {
                level.extend(below);
            }
        }
    }
    Ok(level)
}

fn one_level(part: &str) -> Result<GlobSet> {
    let glob = GlobBuilder::new(part).empty_alternates(true).build();
    glob.and_then(|glob| GlobSet::new([glob])).map_err(|error| {
        Diagnostic::new(Code::Setting, format!("{part} is not a pattern: {}", error.kind()))
    })
}
