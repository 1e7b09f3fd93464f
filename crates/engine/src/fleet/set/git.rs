//! The git generator: one set of parameters for each directory, or for each map in a file.

use std::collections::BTreeSet;

use globset::GlobSet;
use serde_json::Value as Json;

use super::parameters::{Parameters, Syntax};
use crate::error::Result;
use crate::fleet::documents::{self, invalid, items, text};
use crate::fleet::files;
use crate::fleet::go_template::{Map, list, map, string};
use crate::fleet::names::normalize;
use crate::repository::Repository;
use crate::repository::path::{confine, is_within, split};

/// As long as a path can be.
const MAX_PATTERN_BYTES: usize = 4096;

pub(super) fn generate(
    git: &Json,
    repository: &dyn Repository,
    syntax: &Syntax,
    warnings: &mut BTreeSet<String>,
) -> Result<Vec<Parameters>> {
    let finish = |mut parameters: Map, directory: &str, file: Option<&str>| {
        add_path(&mut parameters, text(git, "pathParamPrefix"), directory, file, syntax);
        syntax.with_values(parameters, &git["values"])
    };
    let (directories, files) = (items(&git["directories"]), items(&git["files"]));
    if directories.iter().chain(files).any(|it| text(it, "path").len() > MAX_PATTERN_BYTES) {
        return Err(invalid(format!("a path pattern is longer than {MAX_PATTERN_BYTES} bytes")));
    }
    match (directories, files) {
        ([], []) => Err(invalid("it needs directories or files")),
        ([], patterns) => {
            let mut rows = Vec::new();
            for path in matching_files(repository, patterns)? {
                let (directory, name) = split(&path);
                for object in read_objects(repository, &path)? {
                    let directory = if directory.is_empty() { "." } else { directory };
                    rows.push(
                        finish(syntax.parameters(&object), directory, Some(name))
                            .map_err(|it| it.context(&path))?,
                    );
                }
            }
            Ok(rows)
        }
        (patterns, files) => {
            if !files.is_empty() {
                warnings.insert(
                    "Argo CD ignores the files of a git generator that has directories".into(),
                );
            }
            let paths = matching_directories(repository, patterns, warnings)?;
            paths.iter().map(|path| finish(Map::new(), path, None)).collect()
        }
    }
}

/// An exclusion wins wherever it stands. Hidden directories are never seen.
fn matching_directories(
    repository: &dyn Repository,
    patterns: &[Json],
    warnings: &mut BTreeSet<String>,
) -> Result<Vec<String>> {
    let mut matchers = Vec::new();
    for pattern in patterns {
        match files::go_pattern(text(pattern, "path")) {
            Some(matcher) => matchers.push((matcher, pattern["exclude"] == true)),
            None => {
                _ = warnings
                    .insert(format!("Argo CD ignores the malformed pattern {}", pattern["path"]))
            }
        }
    }
    let levels = |path: &str| path.matches('/').count();
    let deepest = patterns.iter().map(|pattern| levels(text(pattern, "path"))).max().unwrap_or(0);
    let mut found = Vec::new();
    files::walk(repository, "", &mut |path, is_directory| {
        if !is_directory || split(path).1.starts_with('.') {
            return false;
        }
        let is_matched =
            |excludes| matchers.iter().any(|it| it.1 == excludes && it.0.is_match(path));
        found.extend((is_matched(false) && !is_matched(true)).then(|| path.to_owned()));
        levels(path) < deepest
    })?;
    Ok(found)
}

/// A pattern as `git ls-files` reads it.
struct Pathspec {
    path: String,
    wildcards: Option<GlobSet>,
    excludes: bool,
}

impl Pathspec {
    fn read(pattern: &Json) -> Result<Self> {
        let given = text(pattern, "path");
        if given.is_empty() || given.starts_with([':', '/']) {
            return Err(invalid(format!(
                "the file pattern \"{given}\" must be a path from the repository's root"
            )));
        }
        let path = confine("", given)?;
        let wildcards = files::git_pattern(&path).filter(|_| !given.ends_with('/'));
        Ok(Self { path, wildcards, excludes: pattern["exclude"] == true })
    }

    fn matches(&self, file: &str) -> bool {
        is_within(file, &self.path) || self.wildcards.as_ref().is_some_and(|it| it.is_match(file))
    }

    fn may_match_below(&self, directory: &str) -> bool {
        let literal = self.path.split(['*', '?', '[', '\\']).next().unwrap_or_default();
        directory.starts_with(literal) || is_within(literal, directory)
    }
}

fn matching_files(repository: &dyn Repository, patterns: &[Json]) -> Result<BTreeSet<String>> {
    let pathspecs = patterns.iter().map(Pathspec::read).collect::<Result<Vec<_>>>()?;
    let mut found = BTreeSet::new();
    files::walk(repository, "", &mut |path, is_directory| {
        let is_matched =
            |excludes| pathspecs.iter().any(|it| it.excludes == excludes && it.matches(path));
        found.extend(
            (!is_directory && is_matched(false) && !is_matched(true)).then(|| path.to_owned()),
        );
        pathspecs.iter().any(|it| !it.excludes && it.may_match_below(path))
    })?;
    Ok(found)
}

/// The map in a file, or each of its list of maps. An empty file counts as an empty map.
fn read_objects(repository: &dyn Repository, path: &str) -> Result<Vec<Json>> {
    let content = files::read(repository, path)?
        .ok_or_else(|| invalid(format!("{path} is a link to no file")))?;
    let objects = match documents::first(path, &content)? {
        Json::Array(items) => items,
        single => vec![single],
    };
    if !objects.iter().all(|object| object.is_object() || object.is_null()) {
        return Err(invalid(format!("{path} is neither a map nor a list of maps")));
    }
    Ok(objects)
}

fn add_path(
    parameters: &mut Map,
    prefix: &str,
    directory: &str,
    file: Option<&str>,
    syntax: &Syntax,
) {
    let names = [("basename", Some(split(directory).1)), ("filename", file)].into_iter();
    let fields = names.filter_map(|(key, name)| Some((key, name?))).flat_map(|(key, name)| {
        [(key.to_owned(), string(name)), (format!("{key}Normalized"), string(normalize(name)))]
    });
    if let Syntax::Go(_) = syntax {
        let own = [
            ("path".into(), string(directory)),
            ("segments".into(), list(directory.split('/').map(string))),
        ];
        let path = map(fields.chain(own));
        let (key, value) =
            if prefix.is_empty() { ("path", path) } else { (prefix, map([("path", path)])) };
        parameters.insert(key.into(), value);
        return;
    }
    let base = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
    let segments =
        directory.split('/').enumerate().map(|(at, it)| (format!("{base}[{at}]"), string(it)));
    let fields = fields.map(|(key, value)| (format!("{base}.{key}"), value));
    let all = fields.chain(segments).chain([(base.clone(), string(directory))]);
    parameters.extend(all.map(|(key, value)| (key.into(), value)));
}
