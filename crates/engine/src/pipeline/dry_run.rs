//! A render that finds out what an app reads, without the cost of Helm and Kustomize.

use std::cell::Cell;

use super::driver::{Renderer, run_steps};
use super::event::Event;
use super::manifests::Manifests;
use super::request::Request;
use crate::diagnostics::Result;
use crate::repository::Repository;

/// How far [`Renderer::dry_run`] got.
pub enum DryRun {
    /// The app needs no tool, so this is its real result.
    Rendered(Box<Manifests>),
    /// The repository was asked everything that a real render would ask it.
    AllInputsRead,
    /// A real render may read more, depending on what a tool prints.
    InputsUnknown,
}

impl Renderer {
    /// As [`Self::render`], but Helm and Kustomize render nothing. Only a preview downloads charts.
    /// An error is one that a real render would give too.
    pub fn dry_run(
        &self,
        repository: &dyn Repository,
        request: &Request,
        observer: &mut dyn FnMut(Event<'_>),
    ) -> Result<DryRun> {
        self.with_context(repository, request, observer, |steps, mut context| {
            context.tools.was_skipped = Some(Cell::new(false));
            let mut has_saved_stand_in = false;
            let result = run_steps(steps, &mut context, &mut |listed, context, result| {
                // The file might be a kustomization, or anything else that names more files.
                has_saved_stand_in |= context.tools.has_skipped() && listed.save_as.is_some();
                if context.tools.has_skipped() && listed.step.reads_files_first() {
                    Ok(())
                } else {
                    result
                }
            });
            Ok(match context.tools.has_skipped() {
                false => DryRun::Rendered(
                    Manifests::check(result?, request.allow_empty, context)?.into(),
                ),
                true if result.is_ok() && !has_saved_stand_in => DryRun::AllInputsRead,
                true => DryRun::InputsUnknown,
            })
        })
    }
}
