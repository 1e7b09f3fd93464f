//! The entries of a step's lists of files: `${NAME}`, patterns, directories, and a leading `?` for
//! what may be absent. A file that really has an entry's name comes before any of that.

use std::collections::BTreeSet;

use super::context::{Context, STEPS_FILE};
use super::rewrite::may_be_manifest;
use super::variables::{Variables, expand};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::repository::matches::{HiddenNames, matches};
use crate::repository::path::{ancestors, clean, confine, is_yaml, join, split};
use crate::repository::{Found, Walked, Workspace};
use crate::sources::packages::LOCK_FILE;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
/// As Linux's own limit.
const MAX_PATH_BYTES: usize = 4096;

/// What one entry stands for.
pub(super) struct Resolved {
    /// The entry with its variables filled, and without its `?`.
    pub text: String,
    pub is_pattern: bool,
    is_optional: bool,
    /// Files and directories by their paths from the app, sorted. Empty only if it is optional.
    pub found: Vec<(String, Found)>,
}

/// The files that `entries` stand for, in order. A directory stands for the YAML files below it.
pub(super) fn yaml_files(entries: &[String], context: &Context<'_>) -> Result<Vec<Walked>> {
    let mut files = Vec::new();
    for entry in entries {
        files.append(&mut resolve(entry, context)?.yaml_files(&context.workspace)?);
    }
    Ok(files)
}

/// As [`yaml_files`], but a directory stands for the files below it that are `wanted`, if any.
pub(super) fn files(
    entries: &[String],
    context: &Context<'_>,
    wanted: &dyn Fn(&Walked) -> Result<bool>,
) -> Result<Vec<Walked>> {
    let mut files = Vec::new();
    for entry in entries {
        files.append(&mut resolve(entry, context)?.files(&context.workspace, wanted)?);
    }
    Ok(files)
}

pub(super) fn resolve(entry: &str, context: &Context<'_>) -> Result<Resolved> {
    match entry.strip_prefix('?') {
        Some(rest) if find_literal(entry, &context.workspace)?.is_none() => {
            refuse_lost_variable(rest)?;
            resolve_as(rest, true, context)
        }
        _ => resolve_as(entry, false, context),
    }
}

/// Argo CD removes an unknown `${NAME}` from `plugin.env`. What is left would pass for absent.
fn refuse_lost_variable(path: &str) -> Result<()> {
    let has_gap = path.contains("//") && !path.contains("://");
    if path.is_empty() || has_gap || matches!(split(path).1, ".yml" | ".yaml") {
        return Err(Diagnostic::new(Code::Path, format!("a name is missing from ?{path}"))
            .hint("in plugin.env, write a variable as $${NAME}, or Argo CD removes it"));
    }
    Ok(())
}

/// For an entry that says in another way whether it may be absent.
pub(super) fn resolve_as(path: &str, is_optional: bool, context: &Context<'_>) -> Result<Resolved> {
    context.deadline.check()?;
    let workspace = &context.workspace;
    let exactly = |text: &str, found: Option<Found>| Resolved {
        text: text.to_owned(),
        is_pattern: false,
        is_optional,
        found: found.map(|found| (text.to_owned(), found)).into_iter().collect(),
    };
    if let Some(found) = find_literal(path, workspace)? {
        return Ok(exactly(path, Some(found)));
    }
    let Filled { text, pattern, has_lost_part } = fill(path, context)?;
    // A URL is never in the repository, so its absence says nothing.
    let may_be_absent = is_optional && !text.contains("://");
    if has_lost_part {
        // `envs/${NAME}` would stand for every environment.
        let message = format!("an empty variable leaves a part of {path} empty");
        let error = Diagnostic::new(Code::Path, message)
            .hint("give it a value or a default, or start the path with ? if it may be absent");
        return if is_optional { Ok(exactly(&text, None)) } else { Err(error) };
    }
    let Some(pattern) = pattern else {
        let found =
            if may_be_absent { workspace.find(&text)? } else { Some(workspace.require(&text)?) };
        return Ok(exactly(&text, found));
    };
    if let Some(found) = find_literal(&text, workspace)? {
        return Ok(exactly(&text, Some(found)));
    }
    let found = find_matches(&pattern, workspace)?;
    if found.is_empty() && !may_be_absent {
        return Err(Diagnostic::new(Code::Path, format!("{text} matches nothing")).hint(
            "paths are relative to the app directory; start one with ? if it may be absent",
        ));
    }
    Ok(Resolved { text, is_pattern: true, is_optional, found })
}

impl Resolved {
    /// Its files, and those below its directories that are `wanted`.
    fn files(
        &self,
        workspace: &Workspace<'_>,
        wanted: &dyn Fn(&Walked) -> Result<bool>,
    ) -> Result<Vec<Walked>> {
        let mut files = Vec::new();
        for (name, Found { path, is_directory }) in &self.found {
            if !is_directory {
                files.push(Walked { name: name.clone(), path: path.clone() });
                continue;
            }
            for file in workspace.walk(path, &|_, _| true)? {
                if wanted(&file)? {
                    let name = join(name.trim_end_matches('/'), &file.name);
                    files.push(Walked { name, ..file });
                }
            }
        }
        Ok(files)
    }

    /// As ytt's `--data-values-file`.
    pub fn yaml_files(&self, workspace: &Workspace<'_>) -> Result<Vec<Walked>> {
        let files = self.files(workspace, &|file| Ok(is_yaml(&file.name)))?;
        if files.is_empty() && !self.is_optional {
            refuse!(Path, "the directory {} has no .yaml or .yml file", self.text);
        }
        Ok(files)
    }
}

/// The files that a step is to rewrite, each once. A directory stands for the YAML files and JSON
/// manifests below it.
pub(super) fn files_to_rewrite(entries: &[String], context: &Context<'_>) -> Result<Vec<Walked>> {
    let is_wanted = |Walked { name, path }: &Walked| {
        Ok(is_yaml(name)
            || name.ends_with(".json") && may_be_manifest(&context.workspace.read(path)?))
    };
    let mut files = files(entries, context, &is_wanted).map_err(|error| error.context("files"))?;
    let mut seen = BTreeSet::new();
    files.retain(|file| seen.insert(file.path.clone()));
    Ok(files)
}

/// For a name that goes with a path.
pub(super) fn with_variables(name: &str, context: &Context<'_>) -> Result<String> {
    fill(name, context).map(|filled| filled.text)
}

/// An entry with its variables put in.
struct Filled {
    text: String,
    /// With the variables' values escaped. None if the entry itself has no wildcard.
    pattern: Option<String>,
    /// Whether nothing is left between two slashes, or at either end.
    has_lost_part: bool,
}

fn fill(entry: &str, context: &Context<'_>) -> Result<Filled> {
    let with = |variables: &Variables| {
        let text = expand(entry, variables, None, MAX_PATH_BYTES)?;
        if text.as_ref().is_some_and(|text| text.len() > MAX_PATH_BYTES) {
            refuse!(Limit, "{entry} is longer than {MAX_PATH_BYTES} bytes with its variables");
        }
        Ok(text.unwrap_or_else(|| entry.to_owned()))
    };
    let variables = Variables::new(context.app.all_variables().collect(), |name| {
        format!("set it in plugin.env, or give a default, as in ${{{name}:-default}}")
    });
    let text = with(&variables)?;
    // What the entry's author wrote, with a letter for each value.
    let outline = with(&variables.those_read(|value| "x".repeat(value.len().min(1))))?;
    let pattern = outline.contains(WILDCARDS).then(|| with(&variables.those_read(escape)));
    context.variables_read.borrow_mut().extend(variables.read.take());
    let empty_parts = |path: &str| path.split('/').filter(|part| part.is_empty()).count();
    let has_lost_part = empty_parts(&outline) > empty_parts(entry);
    Ok(Filled { text, pattern: pattern.transpose()?, has_lost_part })
}

fn escape(value: &str) -> String {
    let backslash = |character| r"\*?[]{},".contains(character).then_some('\\');
    value
        .chars()
        .flat_map(|character| backslash(character).into_iter().chain([character]))
        .collect()
}

/// What `path` names if each of its characters is taken as it is. Every part with a special one
/// must exist, or the `..` in `?../../a.yml` would remove the part `?..` and leave `a.yml`.
pub(super) fn find_literal(path: &str, workspace: &Workspace<'_>) -> Result<Option<Found>> {
    let is_special = |start: &&str| split(start).1.contains(['*', '?', '[', '{', '=']);
    let starts: Vec<_> = ancestors(path).filter(is_special).collect();
    for start in starts.into_iter().rev() {
        if workspace.find(start)?.is_none() {
            return Ok(None);
        }
    }
    workspace.find(path)
}

/// Sorted, and without what is below another match. No pattern is meant for an app's steps or lock.
fn find_matches(pattern: &str, workspace: &Workspace<'_>) -> Result<Vec<(String, Found)>> {
    confine(&workspace.app, pattern)?;
    let names = matches(workspace, &workspace.app, pattern, HiddenNames::Skipped)?;
    let names = BTreeSet::from_iter(names.into_iter().map(|name| clean(&name)));
    let mut all = Vec::new();
    for name in &names {
        let mut above = ancestors(name).skip(1).chain((name != ".").then_some("."));
        let is_ours = matches!(split(name).1, STEPS_FILE | LOCK_FILE);
        if is_ours || above.any(|directory| names.contains(directory)) {
            continue;
        }
        match workspace.find(&format!("./{name}"))? {
            None => refuse!(Path, "{name} is a link to nothing"),
            Some(found) if pattern.ends_with('/') && !found.is_directory => {}
            Some(found) => all.push((name.clone(), found)),
        }
    }
    Ok(all)
}
