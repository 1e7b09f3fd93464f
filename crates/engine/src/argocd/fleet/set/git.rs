//! The git generator: one set of parameters for each directory, or for each map in a file.

use std::collections::BTreeSet;

use globset::GlobSet;
use serde_json::Value as Json;

use super::listing::{Listings, Paths, Wanted, literal_start};
use super::parameters::{Parameters, Syntax};
use super::rows::Rows;
use crate::argocd::fleet::budget::{BYTES_MADE_PER_STEP, json_bytes};
use crate::argocd::fleet::documents::{self, invalid, items, text};
use crate::argocd::fleet::go_template::{Map, list, map, string};
use crate::argocd::fleet::names::normalize;
use crate::argocd::fleet::{Budget, files};
use crate::diagnostics::{Code, Result};
use crate::repository::Repository;
use crate::repository::path::{confine, is_within, split};

/// As long as a path can be.
const MAX_PATTERN_BYTES: usize = 4096;
/// What it costs to compile a pattern, and to open a file.
const SETUP_STEPS: usize = 50;

pub(super) fn generate(
    git: &Json,
    listings: &Listings,
    syntax: &Syntax,
    held: &mut Rows<'_>,
    warnings: &mut BTreeSet<String>,
) -> Result<Vec<Parameters>> {
    let finish = |mut parameters: Map, directory: &str, file: Option<&str>| {
        add_path(&mut parameters, text(git, "pathParamPrefix"), directory, file, syntax);
        syntax.with_values(parameters, &git["values"])
    };
    let (directories, files) = (items(&git["directories"]), items(&git["files"]));
    if directories
        .iter()
        .chain(files)
        .any(|pattern| text(pattern, "path").len() > MAX_PATTERN_BYTES)
    {
        return Err(invalid(format!("a path pattern is longer than {MAX_PATTERN_BYTES} bytes")));
    }
    let (mut rows, budget) = (Vec::new(), held.budget);
    match (directories, files) {
        ([], []) => return Err(invalid("it needs directories or files")),
        ([], patterns) => {
            let patterns = patterns.iter().map(|pattern| Pattern::of_files(pattern, budget));
            for path in matching(listings, &patterns.collect::<Result<Vec<_>>>()?, budget)? {
                let (directory, name) = split(&path);
                let directory = if directory.is_empty() { "." } else { directory };
                for object in read_objects(&*listings.repository, &path, budget)? {
                    let row = finish(syntax.parameters(&object, budget)?, directory, Some(name));
                    held.push(&mut rows, row.map_err(|error| error.context(&path))?)?;
                }
            }
        }
        (given, files) => {
            if !files.is_empty() {
                warnings.insert(
                    "Argo CD ignores the files of a git generator that has directories".into(),
                );
            }
            let mut patterns = Vec::new();
            for pattern in given {
                budget.spend(SETUP_STEPS)?;
                match Pattern::of_directories(pattern) {
                    Some(pattern) => patterns.push(pattern),
                    None => {
                        let path = &pattern["path"];
                        warnings.insert(format!("Argo CD ignores the malformed pattern {path}"));
                    }
                }
            }
            let mut paths = matching(listings, &patterns, budget)?;
            paths.sort_by(|first, second| first.split('/').cmp(second.split('/')));
            for path in paths {
                held.push(&mut rows, finish(Map::new(), &path, None)?)?;
            }
        }
    }
    Ok(rows)
}

struct Pattern {
    path: String,
    wildcards: Option<GlobSet>,
    excludes: bool,
    wanted: Wanted,
}

impl Pattern {
    /// As `git ls-files` reads it.
    fn of_files(pattern: &Json, budget: &Budget) -> Result<Self> {
        let given = text(pattern, "path");
        if given.is_empty() || given.starts_with([':', '/']) {
            return Err(invalid(format!(
                "the file pattern \"{given}\" must be a path from the repository's root"
            )));
        }
        budget.spend(SETUP_STEPS)?;
        let path = confine("", given).map_err(|error| error.because(Code::Setting))?;
        let has_wildcards = literal_start(&path) != path && !given.ends_with('/');
        let wildcards = has_wildcards.then(|| files::git_pattern(&path)).flatten();
        Ok(Self { path, wildcards, excludes: pattern["exclude"] == true, wanted: Wanted::Files })
    }

    /// None if it is malformed.
    fn of_directories(pattern: &Json) -> Option<Self> {
        let path = text(pattern, "path").to_owned();
        let wanted = Wanted::Directories(path.matches('/').count());
        let wildcards = Some(files::go_pattern(&path)?);
        Some(Self { path, wildcards, excludes: pattern["exclude"] == true, wanted })
    }

    /// The longest path that holds all that it can match.
    fn base(&self) -> &str {
        let start = literal_start(&self.path);
        if start == self.path { start } else { split(start).0 }
    }

    fn may_match_below(&self, directory: &str) -> bool {
        let start = literal_start(&self.path);
        directory.starts_with(start) || is_within(start, directory)
    }

    fn matches<'a>(&self, paths: &'a Paths, budget: &Budget) -> Result<Vec<&'a str>> {
        let mut found = paths.candidates(&self.path);
        budget.spend(found.len())?;
        found.retain(|path| {
            self.wanted == Wanted::Files && is_within(path, &self.path)
                || self.wildcards.as_ref().is_some_and(|wildcards| wildcards.is_match(path))
        });
        Ok(found)
    }
}

/// An exclusion wins wherever it stands.
fn matching(listings: &Listings, patterns: &[Pattern], budget: &Budget) -> Result<Vec<String>> {
    let mut found = BTreeSet::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.excludes) {
        let listing = listings.get(pattern.base(), pattern.wanted)?;
        let mut unreadable = listing.unreadable.iter();
        if let Some((_, error)) = unreadable.find(|(path, _)| pattern.may_match_below(path)) {
            return Err(error.clone());
        }
        found.extend(pattern.matches(&listing.paths, budget)?.into_iter().map(str::to_owned));
    }
    if patterns.iter().any(|pattern| pattern.excludes) {
        let included = Paths::new(found.iter().cloned().collect());
        for pattern in patterns.iter().filter(|pattern| pattern.excludes) {
            pattern.matches(&included, budget)?.into_iter().for_each(|path| _ = found.remove(path));
        }
    }
    Ok(found.into_iter().collect())
}

/// The map in a file, or each of its list of maps. An empty file counts as an empty map.
fn read_objects(repository: &dyn Repository, path: &str, budget: &Budget) -> Result<Vec<Json>> {
    let content = files::read(repository, path)?
        .ok_or_else(|| invalid(format!("{path} is a submodule, or a link to no file")))?;
    let document = documents::first(path, &content)?;
    budget.spend(SETUP_STEPS + (content.len() + json_bytes(&document)) / BYTES_MADE_PER_STEP)?;
    let objects = match document {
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
        directory.split('/').enumerate().map(|(at, name)| (format!("{base}[{at}]"), string(name)));
    let fields = fields.map(|(key, value)| (format!("{base}.{key}"), value));
    let all = fields.chain(segments).chain([(base.clone(), string(directory))]);
    parameters.extend(all.map(|(key, value)| (key.into(), value)));
}
