//! Which components `kustomize edit add component` adds.

use crate::diagnostics::{Result, refuse};
use crate::pipeline::steps::kustomize::is_remote;
use crate::repository::Workspace;
use crate::repository::glob::go_pattern;
use crate::repository::path::{confine, join, split};

const WILDCARDS: [char; 4] = ['*', '?', '[', '\\'];
/// Each `*/..` multiplies the matches.
const MAX_MATCHES: usize = 10_000;

/// Each of `references` is a path, a pattern or a URL. With `ignores_missing` Argo CD keeps only
/// those that exist as they are written, so it drops patterns and URLs.
pub(super) fn find(
    references: &[String],
    ignores_missing: bool,
    workspace: &Workspace<'_>,
) -> Result<Vec<String>> {
    let mut components = Vec::new();
    for reference in references {
        let path = format!("./{reference}");
        if ignores_missing
            && (confine(&workspace.app, &path).is_err() || workspace.find(&path)?.is_none())
        {
            continue;
        }
        if reference.is_empty() {
            refuse!(Setting, "a component's path is empty");
        }
        let is_pattern = reference.contains(WILDCARDS) && !is_remote(reference);
        let found = if is_pattern { expand(reference, workspace)? } else { Vec::new() };
        components.extend(if found.is_empty() { vec![reference.clone()] } else { found });
    }
    Ok(components)
}

/// As Go's `filepath.Glob`, without hidden names unless the pattern's last part is one.
fn expand(pattern: &str, workspace: &Workspace<'_>) -> Result<Vec<String>> {
    confine(&workspace.app, pattern)?;
    let mut paths = vec![String::new()];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let Some(glob) = go_pattern(part) else {
            refuse!(Setting, "{pattern} is not a valid pattern")
        };
        let mut below = Vec::new();
        for path in &paths {
            let found = workspace.find(&format!("./{path}"))?;
            let Some(directory) = found.filter(|found| found.is_directory) else { continue };
            let names =
                if part == ".." { vec![part.into()] } else { workspace.list(&directory.path)? };
            below.extend(
                names.iter().filter(|name| glob.is_match(name)).map(|name| join(path, name)),
            );
            if below.len() > MAX_MATCHES {
                refuse!(Limit, "{pattern} matches more than {MAX_MATCHES} paths");
            }
        }
        paths = below;
    }
    let is_hidden = |path: &str| split(path).1.starts_with('.');
    paths.retain(|path| is_hidden(pattern) || !is_hidden(path));
    Ok(paths)
}
