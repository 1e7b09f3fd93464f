//! The CI job that runs `diff` on each pull request.

use std::sync::LazyLock;

use regex::Regex;

use super::as_note;
use super::new_file::NewFile;
use crate::argocd::preview::Preview;
use crate::diagnostics::{Result, refuse};
use crate::sources::url::host_name;

const GITHUB_FILE: &str = ".github/workflows/ytt-cmp.yaml";
const GITLAB_FILE: &str = ".gitlab-ci.yml";
/// No account on GitHub can have this name, so a workflow that keeps it runs nobody's code.
const UNKNOWN_REPOSITORY: &str = "OWNER_OF_YTT_CMP/ytt-cmp";

/// For GitLab if the checkout's remote or its files say so, and else for GitHub.
pub(super) fn write(preview: &Preview, owner_and_name: Option<&str>) -> Result<NewFile> {
    let root = &preview.checkouts.root;
    let is_at = |name| root.facts.remote_urls.iter().any(|url| host_name(url).contains(name));
    let is_gitlab =
        is_at("gitlab") || !is_at("github") && root.directory.join(GITLAB_FILE).exists();
    let (path, template) = match is_gitlab {
        true => (GITLAB_FILE, include_str!("gitlab.yaml")),
        false => (GITHUB_FILE, include_str!("github.yaml")),
    };
    let text = template.replace("$REPOSITORY", owner_and_name.unwrap_or(UNKNOWN_REPOSITORY));
    let text = text.replace("$VERSION", env!("CARGO_PKG_VERSION"));
    let file = NewFile::new(path, text).write(&root.directory)?;
    if owner_and_name.is_none() && (file.is_written || !file.text.is_empty()) {
        let note = as_note("this build does not know where ytt-cmp is published");
        preview.report(
            note.hint(format_args!("replace {UNKNOWN_REPOSITORY} in {path} with its repository")),
        );
    }
    Ok(file)
}

/// Those of a repository on GitHub. None for an empty URL.
pub(super) fn owner_and_name(url: &str) -> Result<Option<&str>> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)^(?:https://github\.com/)?(\w[\w-]*/[\w.-]+?)(?:\.git)?/?$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    match URL.captures(url).and_then(|found| found.get(1)) {
        None if !url.is_empty() => {
            refuse!(Setting, "--action-repo: expected https://github.com/OWNER/NAME")
        }
        found => Ok(found.map(|found| found.as_str())),
    }
}
