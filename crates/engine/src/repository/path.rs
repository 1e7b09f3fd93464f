//! Paths within a repository, as text: `/` separates the parts, and the root is `""`.

use crate::diagnostics::{Code, Diagnostic, Result, refuse};

const OTHER_SOURCES: &str = "Argo CD never sends an Application's other sources to a plugin, so \
    keep the file in this repository; a remote chart can be named with HELM_REPO and HELM_CHART";

/// `path` from the root, given that it is relative to `base`. As in Go's tools, `..` removes the
/// part before it even if that is a link.
pub(crate) fn confine(base: &str, path: &str) -> Result<String> {
    let error = |problem: &str| Diagnostic::new(Code::Path, format!("{path} {problem}"));
    if path.starts_with('$') && !path.starts_with("${") && path.contains('/') {
        return Err(error("names another source").hint(OTHER_SOURCES));
    }
    if path.starts_with('/') {
        return Err(error("leads out of the repository: paths are relative to the app directory")
            .hint(format_args!("if it was $values{path}: {OTHER_SOURCES}")));
    }
    if path.contains('\0') {
        refuse!(Path, "{path:?} is not a valid path");
    }
    let mut parts = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop().ok_or_else(|| error("leads out of the repository"))?,
            name => parts.push(name),
        }
    }
    Ok(parts.join("/"))
}

pub(crate) fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { [directory, "/", name].concat() }
}

/// A path's directory and its last part.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether `path` is `directory` or below it.
pub(crate) fn is_within(path: &str, directory: &str) -> bool {
    let rest = path.strip_prefix(directory);
    directory.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// Go's `path.Clean`.
pub fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(last)) if *last != ".." => _ = parts.pop(),
            ("..", None) if is_absolute => {}
            _ => parts.push(part),
        }
    }
    match (is_absolute, parts.join("/")) {
        (true, path) => format!("/{path}"),
        (false, path) if path.is_empty() => ".".into(),
        (false, path) => path,
    }
}

/// `path`, then each directory above it, without the root.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
}
