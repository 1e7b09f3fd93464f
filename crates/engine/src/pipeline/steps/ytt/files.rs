//! Which files a `ytt` step reads, and by what names.

use super::beside_chart::is_the_charts;
use super::values::{BRANCH_FILE, Collected};
use super::{Ytt, environments};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::context::{Context, STEPS_FILE};
use crate::pipeline::paths::{self, Resolved};
use crate::repository::Walked;
use crate::repository::path::{is_within, is_yaml, join, split};
use crate::sources::packages::LOCK_FILE;
use crate::ytt::{File, FileType};

/// An input file, with what file marks need to know of it.
pub(super) struct Loaded {
    pub file: File,
    /// Its name before any renaming.
    pub original_name: String,
    is_step_output: bool,
}

pub(super) fn collect(
    step: &Ytt,
    context: &Context<'_>,
    values: &Collected,
) -> Result<Vec<Loaded>> {
    let values_paths = &values.paths;
    let is_all_inline = step.is_all_inline();
    let setting = Some(&context.ytt.files).filter(|it| !it.is_empty() && !is_all_inline);
    let mut files = Vec::new();
    let named = context.choose(step.files.as_ref(), setting);
    match named {
        Some(paths) => {
            let label = if setting.is_some_and(|it| std::ptr::eq(it, paths)) {
                "YTT_FILES"
            } else {
                "files"
            };
            for path in paths {
                add_named(path, context, values_paths, &mut files)
                    .map_err(|it| it.context(label))?;
            }
        }
        None if !is_all_inline => {
            let wanted = |name: &str, path: &str| {
                !split(name).1.starts_with('.')
                    && !context.tool_inputs.contains(path)
                    && !is_ours(path, context)
            };
            let found = context.workspace.walk(&context.workspace.app, &wanted)?;
            for file in found {
                if !is_the_charts(&file, context)? {
                    files.push(load(file.name.clone(), file, context, values_paths)?);
                }
            }
        }
        None => {}
    }
    files.extend(step.inline.iter().map(|(name, text)| Loaded {
        file: File::new(name, text.clone()),
        original_name: name.clone(),
        is_step_output: false,
    }));
    mark(step, &mut files, context).map_err(|error| error.context("fileMarks"))?;
    if named.is_none() {
        environments::refuse_others(&files, values, &context.workspace.app)?;
    }
    Ok(files)
}

fn mark(step: &Ytt, files: &mut Vec<Loaded>, context: &Context<'_>) -> Result<()> {
    let unmatched = step.marks.apply(files, |it| (&it.original_name, &mut it.file));
    for mark in unmatched.map_err(|error| Diagnostic::from(error).because(Code::Setting))? {
        context.messages.warn(Code::Setting, format_args!("fileMarks: '{mark}' matches no file"));
    }
    let is_code = |file: &File| {
        use FileType::{Starlark, TextTemplate, YamlTemplate};
        matches!(file.file_type, Some(Starlark | TextTemplate | YamlTemplate))
    };
    if let Some(saved) = files.iter().find(|it| it.is_step_output && is_code(&it.file)) {
        refuse!(Setting, "{} is a step's output, which is never a template", saved.original_name);
    }
    Ok(())
}

/// As ytt's `-f`: a file goes by its base name, or by `name` in `name=path`. With a pattern, `name`
/// is the directory that holds its matches.
fn add_named(
    entry: &str,
    context: &Context<'_>,
    values_paths: &[String],
    files: &mut Vec<Loaded>,
) -> Result<()> {
    let (given_name, resolved) = resolve_named(entry, context)?;
    for (path, found) in resolved.found {
        let base_name = split(&path).1;
        let name = match &given_name {
            Some(directory) if resolved.is_pattern => join(directory, base_name),
            Some(name) => name.clone(),
            None if found.is_directory => String::new(),
            None => base_name.to_owned(),
        };
        if found.is_directory {
            for file in context.workspace.walk(&found.path, &|_, path| !is_ours(path, context))? {
                files.push(load(join(&name, &file.name), file, context, values_paths)?);
            }
        } else if !(resolved.is_pattern && is_ours(&found.path, context)) {
            let values_paths = if resolved.is_pattern { values_paths } else { &[] };
            let file = Walked { name: base_name.into(), path: found.path };
            files.push(load(name, file, context, values_paths)?);
        }
    }
    Ok(())
}

/// The `name` of `name=path`, and what `path` stands for. A `?` may stand before either.
fn resolve_named(entry: &str, context: &Context<'_>) -> Result<(Option<String>, Resolved)> {
    let (mark, unmarked) = entry.split_at(entry.starts_with('?').into());
    let is_file = |path| matches!(paths::find_literal(path, &context.workspace), Ok(Some(_)));
    let is_in_default = |name: &str| name.matches("${").count() > name.matches('}').count();
    let mut splits =
        unmarked.match_indices('=').map(|(at, _)| (&unmarked[..at], &unmarked[at + 1..]));
    match splits.find(|(name, _)| !is_in_default(name)) {
        Some((name, path)) if !is_file(entry) && !is_file(unmarked) => {
            let path = format!("{mark}{}", path.strip_prefix(mark).unwrap_or(path));
            Ok((Some(paths::with_variables(name, context)?), paths::resolve(&path, context)?))
        }
        _ => Ok((None, paths::resolve(entry, context)?)),
    }
}

/// Whether this is the app's list of steps, its lock, or the values of some branch.
fn is_ours(path: &str, context: &Context<'_>) -> bool {
    let (directory, name) = split(path);
    let app = &context.workspace.app;
    match name {
        STEPS_FILE | LOCK_FILE => true,
        BRANCH_FILE => {
            context.ytt.branch.is_some()
                && directory != app
                && is_within(directory, app)
                && !directory.split('/').any(|part| part == "_ytt_lib")
        }
        _ => false,
    }
}

/// `name` is what templates know the file by.
fn load(
    name: String,
    Walked { name: original_name, path }: Walked,
    context: &Context<'_>,
    values_paths: &[String],
) -> Result<Loaded> {
    let workspace = &context.workspace;
    let is_used = is_yaml(&name) || name.ends_with(".json");
    let content = if is_used { workspace.read(&path) } else { workspace.read_in_case(&path) };
    let mut file = File::new(&name, content?);
    let is_step_output = workspace.is_output(&path);
    if values_paths.contains(&path) {
        file.file_type = Some(FileType::Data);
    } else if is_step_output {
        // A step's output holds users' text, which must not become code.
        file.file_type = Some(if is_yaml(&name) { FileType::YamlPlain } else { FileType::Data });
    }
    file.shown_as = (join(&workspace.app, &name) != path).then_some(path);
    Ok(Loaded { file, original_name, is_step_output })
}
