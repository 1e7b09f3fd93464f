//! The files of the repository that a `helm` step gives Helm beside the chart.

use bytes::Bytes;

use crate::diagnostics::{Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::paths;
use crate::repository::Walked;
use crate::secrets::sops::{self, helm_secrets};
use crate::tools::{Call, Tools, write_file};

/// The names and contents of values files, which may be named as helm-secrets names them.
pub(super) fn read_values(
    entries: &[String],
    context: &Context<'_>,
) -> Result<Vec<(String, Bytes)>> {
    let workspace = &context.workspace;
    let mut values = Vec::new();
    for entry in entries {
        let is_encrypted = helm_secrets::plain_name(entry) != entry;
        if is_encrypted {
            helm_secrets::check_scheme(entry, context.messages)?;
        }
        for Walked { name, path } in find_values(entry, context)? {
            if is_encrypted {
                sops::require_step(&path, workspace)?;
            }
            let content = workspace.read(&path)?;
            let shown = if path.ends_with(&name) { path } else { format!("{path} ({name})") };
            values.push((shown, content));
        }
    }
    Ok(values)
}

pub(super) fn find_values(entry: &str, context: &Context<'_>) -> Result<Vec<Walked>> {
    let resolved = match helm_secrets::plain_name(entry) {
        path if path == entry => paths::resolve(entry, context)?,
        path => paths::resolve_as(path, helm_secrets::is_optional(entry), context)?,
    };
    resolved.yaml_files(&context.workspace)
}

/// Each key of `--set-file`, with the content of its file.
pub(super) fn read_set_files(
    pairs: &[(String, String)],
    context: &Context<'_>,
) -> Result<Vec<(String, Bytes)>> {
    let mut contents = Vec::new();
    for (key, entry) in pairs {
        if let Some(path) = find_set_file(entry, context)? {
            contents.push((key.clone(), context.workspace.read(&path)?));
        }
    }
    Ok(contents)
}

pub(super) fn find_set_file(entry: &str, context: &Context<'_>) -> Result<Option<String>> {
    let resolved = paths::resolve(entry, context)?;
    match &resolved.found[..] {
        [] => Ok(None),
        [(name, found)] if found.is_directory => refuse!(Path, "{name} is a directory, not a file"),
        [(_, found)] => Ok(Some(found.path.clone())),
        _ => refuse!(Path, "{} matches more than one file", resolved.text),
    }
}

/// Adds a `--set-file` for a copy of `content`. `key` must have no bare `=` or `,`.
pub(in crate::pipeline) fn set_file(
    helm: &mut Call<'_>,
    tools: &Tools<'_>,
    key: &str,
    content: &[u8],
) -> Result<()> {
    let path = tools.fresh_path("parameter")?;
    write_file(&path, content)?;
    // Helm runs in that directory, whose own path might hold a comma.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    helm.option("set-file", format!("{key}={name}"));
    helm.label(&path, key);
    Ok(())
}
