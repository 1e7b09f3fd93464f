//! Which files a `ytt` step reads, and by what names.

use super::Ytt;
use super::values::BRANCH_FILE;
use crate::error::Result;
use crate::pipeline::context::{Context, STEPS_FILE};
use crate::repository::Walked;
use crate::repository::path::{is_within, is_yaml, join, split};
use crate::ytt::{File, FileType};

/// `values_paths` are the resolved paths of the step's values files.
pub(super) fn collect(
    step: &Ytt,
    context: &Context<'_>,
    values_paths: &[String],
) -> Result<Vec<File>> {
    let is_all_inline = step.files.is_none() && !step.inline.is_empty();
    let setting = Some(&context.ytt.files).filter(|it| !it.is_empty() && !is_all_inline);
    let mut files = Vec::new();
    match context.choose(step.files.as_ref(), setting) {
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
            for file in context.workspace.walk(&context.workspace.app, &wanted)? {
                files.push(load(file, context, values_paths)?);
            }
        }
        None => {}
    }
    files.extend(step.inline.iter().map(|(name, text)| File::new(name, text.clone())));
    Ok(files)
}

/// As ytt's `-f`: a file goes by its base name, or by `name` in `name=path`.
fn add_named(
    given: &str,
    context: &Context<'_>,
    values_paths: &[String],
    files: &mut Vec<File>,
) -> Result<()> {
    let workspace = &context.workspace;
    let (name, path) = match given.split_once('=') {
        Some((name, path)) if !matches!(workspace.find(given), Ok(Some(_))) => (Some(name), path),
        _ => (None, given),
    };
    let found = workspace.require(path)?;
    if !found.is_directory {
        let name = name.unwrap_or(split(path).1).to_owned();
        files.push(load(Walked { name, path: found.path }, context, &[])?);
        return Ok(());
    }
    for mut file in workspace.walk(&found.path, &|_, path| !is_ours(path, context))? {
        file.name = join(name.unwrap_or_default(), &file.name);
        files.push(load(file, context, values_paths)?);
    }
    Ok(())
}

/// Whether this is the app's list of steps, or the values of some branch.
fn is_ours(path: &str, context: &Context<'_>) -> bool {
    let (directory, name) = split(path);
    let app = &context.workspace.app;
    match name {
        STEPS_FILE => true,
        BRANCH_FILE => {
            context.ytt.branch.is_some()
                && directory != app
                && is_within(directory, app)
                && !directory.split('/').any(|part| part == "_ytt_lib")
        }
        _ => false,
    }
}

fn load(
    Walked { name, path }: Walked,
    context: &Context<'_>,
    values_paths: &[String],
) -> Result<File> {
    let mut file = File::new(name, context.workspace.read(&path)?);
    if values_paths.contains(&path) {
        file.file_type = Some(FileType::Data);
    } else if context.workspace.is_output(&path) {
        // A step's output holds users' text, which must not become code.
        file.file_type =
            Some(if is_yaml(&file.path) { FileType::YamlPlain } else { FileType::Data });
    }
    Ok(file)
}
