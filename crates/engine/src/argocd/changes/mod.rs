//! What a change does to every app: compares two states of a repository, and reports it.

mod app;
mod compare;
mod dropped;
mod effects;
mod files;
mod fit;
pub mod json;
pub mod markdown;
mod notices;
mod references;
mod report;
pub mod text;

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;

pub use self::report::{Report, Status};
use super::preview::{Preview, RepoState, StateOptions};
use super::settings::{FleetFile, FleetFileOrigin};
use crate::diagnostics::Result;
use crate::sources::git::{Disk, Snapshot, failure};

/// Both sides get this for `ARGOCD_APP_REVISION`, or a new commit would change every app that uses it.
const SAME_REVISION: &str = "0000000000000000000000000000000000000000";

/// The two revisions of a diff, as the user wrote them.
#[derive(Clone, Copy)]
pub struct Revisions<'a> {
    /// It may be a range, `BASE..HEAD` or `BASE...HEAD`.
    pub base: &'a str,
    /// With none and no range, the work tree.
    pub head: Option<&'a str>,
}

impl<'a> Revisions<'a> {
    /// The base's, since the change may be a stranger's. The one on disk is taken if the user
    /// `trusts_disk`, or if the base has none and it is still what `init` wrote in this clone.
    pub fn fleet_file(
        self,
        preview: &Preview,
        trusts_disk: bool,
    ) -> Result<(FleetFile, FleetFileOrigin)> {
        let root = &preview.checkouts.root;
        let base = root.commit(&self.names(preview)?.0).map_err(failure)?;
        let disk = Disk::new(&root.directory);
        let local = if trusts_disk {
            FleetFile::read(&disk)?
        } else {
            let of_base = FleetFile::read(&*base).map_err(|error| error.context("at the base"))?;
            let recorded = root.facts.recorded_fleet_file.as_ref();
            let written_by_init =
                recorded.filter(|_| of_base.arguments.is_empty()).and_then(|digest| {
                    let file = FleetFile::read(&disk).ok()?;
                    (file.digest(&disk).ok()? == *digest).then_some(file)
                });
            let Some(file) = written_by_init else { return Ok((of_base, FleetFileOrigin::Base)) };
            file
        };
        let paths = local.paths_lacking_in(&*base)?;
        Ok((local, FleetFileOrigin::Disk(paths)))
    }

    /// What the user called the base, in case that is a branch.
    fn base_branch(self) -> &'a str {
        self.base.split("..").next().unwrap_or_default().trim_start_matches("origin/")
    }

    /// The base and the head, with any range resolved.
    fn names(self, preview: &Preview) -> Result<(String, Option<&'a str>)> {
        let (root, base) = (&preview.checkouts.root, self.base);
        let or_head = |name: &'a str| if name.is_empty() { "HEAD" } else { name };
        Ok(match (self.head, base.split_once("..."), base.split_once("..")) {
            (None, Some((base, head)), _) => {
                let ancestor = root.merge_base(or_head(base), or_head(head)).map_err(failure)?;
                (ancestor, Some(or_head(head)))
            }
            (None, None, Some((base, head))) => (or_head(base).to_owned(), Some(or_head(head))),
            (head, ..) => (base.to_owned(), head),
        })
    }

    fn trees(self, preview: &Preview) -> Result<[Arc<Snapshot>; 2]> {
        let (root, (base, head)) = (&preview.checkouts.root, self.names(preview)?);
        let base = root.commit(&base).map_err(failure)?;
        let head = head.map_or_else(|| root.work_tree(), |head| root.commit(head));
        Ok([base, head.map_err(failure)?])
    }
}

/// `paths` say where the Applications are.
///
/// Freeing a fleet and its renders is slow, so this leaves them to the end of the process. Call
/// [`cleanup::finish`](crate::tools::cleanup::finish) before that, for their temporary files.
pub fn between(
    mut preview: Preview,
    revisions: Revisions<'_>,
    paths: &[PathBuf],
) -> Result<Report> {
    preview.settings.known.entry("ARGOCD_APP_REVISION".into()).or_insert(SAME_REVISION.into());
    preview.checkouts.root.suggest_default(revisions.base_branch());
    let preview = &preview;
    let [base, head] = revisions.trees(preview)?;
    let options = StateOptions {
        expands_children: true,
        head: Some(head.clone()),
        ..StateOptions::default()
    };
    let old = RepoState::of_tree(preview, base.clone(), options.clone())?;
    let new = RepoState::of_tree(preview, head, StateOptions { base: Some(base), ..options })?;
    let states = ManuallyDrop::new([old, new]);
    let report = compare::states(preview, states.each_ref(), paths, revisions.base_branch());
    preview.renders.finish();
    preview.checkouts.check().and(report)
}
