//! helm-secrets' names for values files: `secrets://FILE`, `secrets://?OPTIONAL`,
//! `secrets://sops!FILE` and `secrets+age-import://KEY?FILE`.

use super::require_step;
use crate::diagnostics::{Code, Messages, Result, refuse};
use crate::repository::Workspace;

/// The path in the name of a values file, which is the whole name unless it has such a scheme.
pub(crate) fn plain_name(name: &str) -> &str {
    let path = match name.split_once("://") {
        Some(("secrets", path)) => path.trim_start_matches('?'),
        Some((scheme, rest)) if scheme.starts_with("secrets+") => {
            rest.rsplit('?').next().unwrap_or(rest)
        }
        _ => return name,
    };
    path.strip_prefix("sops!").unwrap_or(path)
}

/// Each name's path, less the optional files that are absent.
pub(crate) fn values_paths(
    names: &[String],
    workspace: &Workspace<'_>,
    messages: &Messages,
) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for name in names {
        let path = plain_name(name);
        if let Some((scheme, rest)) = name.split_once("://").filter(|_| path != name) {
            if scheme.contains("-import") {
                messages.warn(
                    Code::Setting,
                    format_args!(
                        "the key in {scheme}:// is unused: the project's keys decrypt {path}"
                    ),
                );
            } else if scheme != "secrets" {
                refuse!(Setting, "{scheme}:// is not supported: write secrets://FILE");
            }
            if (rest.starts_with('?') || rest.contains("??")) && workspace.find(path)?.is_none() {
                continue;
            }
            require_step(&workspace.file(path)?, workspace)?;
        }
        paths.push(path.to_owned());
    }
    Ok(paths)
}
