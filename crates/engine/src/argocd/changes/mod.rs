//! What a change does to every app: compares two states of a repository, and reports it.

mod compare;
pub mod markdown;
mod report;
pub mod text;

use std::path::PathBuf;

pub use self::report::{AppChange, Report, Status};
use super::preview::{Preview, RepoState, StateOptions};
use crate::diagnostics::Result;
use crate::sources::git::failure;

/// Both sides get this for `ARGOCD_APP_REVISION`, or a new commit would change every app that uses it.
const SAME_REVISION: &str = "0000000000000000000000000000000000000000";

/// `base` may be a range, `BASE..HEAD` or `BASE...HEAD`. Without a `head`, that is the work tree.
/// `paths` say where the Applications are.
pub fn between(
    preview: &mut Preview,
    base: &str,
    head: Option<&str>,
    paths: &[PathBuf],
) -> Result<Report> {
    preview.settings.known.entry("ARGOCD_APP_REVISION".into()).or_insert(SAME_REVISION.into());
    let base_branch = base.split("..").next().unwrap_or_default().trim_start_matches("origin/");
    preview.checkouts.root.suggest_default(base_branch);
    let root = &preview.checkouts.root;
    let or_head = |name: &str| if name.is_empty() { "HEAD".to_owned() } else { name.to_owned() };
    let (base, head) = match (head, base.split_once("..."), base.split_once("..")) {
        (None, Some((base, head)), _) => {
            (root.merge_base(&or_head(base), &or_head(head)), Some(or_head(head)))
        }
        (None, None, Some((base, head))) => (Ok(or_head(base)), Some(or_head(head))),
        (head, ..) => (Ok(base.to_owned()), head.map(str::to_owned)),
    };
    let trees = [
        base.and_then(|base| root.commit(&base)),
        head.map_or_else(|| root.work_tree(), |head| root.commit(&head)),
    ];
    let options =
        StateOptions { expands_children: true, is_compared: true, ..StateOptions::default() };
    let [base, head] =
        trees.map(|tree| RepoState::of_tree(preview, tree.map_err(failure)?, options.clone()));
    let report = compare::states(preview, [&base?, &head?], paths, base_branch);
    preview.checkouts.check().and(report)
}
