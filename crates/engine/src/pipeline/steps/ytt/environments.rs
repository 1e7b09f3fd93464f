//! Keeps one environment's values out of another's render. ytt applies every `#@data/values` file
//! that it is given, and by default a step gives it the whole app directory.

use super::files::Loaded;
use super::values::{Collected, headers};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::path::{is_within, is_yaml, join, split};

const MAX_LISTED: usize = 10;

/// Fails if one of the default `files` looks like an alternative to a named values file.
pub(super) fn refuse_others(files: &[Loaded], values: &Collected, app: &str) -> Result<()> {
    let is_in_subdirectory = |path: &&String| split(path).0 != app && is_within(path, app);
    let named = values.paths.iter().filter(|path| Some(*path) != values.branch_path.as_ref());
    for chosen in named.chain(&values.absent_paths).filter(is_in_subdirectory) {
        let is_absent = values.absent_paths.contains(chosen);
        let others: Vec<_> = files
            .iter()
            .filter(|loaded| is_alternative(&join(app, &loaded.original_name), chosen, is_absent))
            .filter(|loaded| applies_as_values(loaded))
            .map(|loaded| loaded.original_name.as_str())
            .take(MAX_LISTED)
            .collect();
        if !others.is_empty() {
            let chosen = chosen[app.len()..].trim_start_matches('/');
            let message = format!(
                "the values file {chosen} is named, but {} would apply too",
                others.join(", ")
            );
            return Err(Diagnostic::new(Code::Setting, message).hint(
                "name the templates and the defaults in YTT_FILES or the step's `files`; \
                 to apply all of these, name them as values files too",
            ));
        }
    }
    Ok(())
}

/// As `envs/prod.yml` is to `envs/dev.yml`, `prod/values.yml` to `dev/values.yml`, or
/// `envs/prod/values.yml` to an absent `envs/dev`.
fn is_alternative(path: &str, chosen: &str, is_absent: bool) -> bool {
    let ((directory, name), (chosen_directory, chosen_name)) = (split(path), split(chosen));
    let may_be_directory = is_absent && !is_yaml(chosen_name);
    directory == chosen_directory
        || may_be_directory && split(directory).0 == chosen_directory
        || name == chosen_name
            && !is_within(chosen_directory, directory)
            && split(directory).0 == split(chosen_directory).0
}

/// A named values file has been marked as data, and so has no part in this.
fn applies_as_values(Loaded { file, .. }: &Loaded) -> bool {
    file.file_type.is_none()
        && is_yaml(&file.path)
        && !file.path.split('/').any(|part| part == "_ytt_lib")
        && headers(&file.content).any(|name| name == b"data/values")
}
