//! Argo CD's own sources, rendered as its repo-server does.
//!
//! They share the steps' code for tools, charts and secrets. They read no `ytt-cmp.yaml`, may give
//! no objects, and get none of the checks that a plugin's result gets.

mod directory;
mod environment;
mod helm;
mod jsonnet;
mod kustomize;
pub(super) mod split;
mod trees;

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use super::driver::{Renderer, again_if_interrupted};
use super::event::Event;
use super::request::Request;
use super::step_list::Steps;
use crate::diagnostics::Result;
use crate::repository::Repository;

pub use self::directory::DirectorySource;
pub use self::environment::BuildEnvironment;
pub(crate) use self::environment::expand_variables;
pub use self::helm::{ChartPlace, HelmSource, RefTarget};
pub use self::kustomize::KustomizeSource;
pub use self::trees::{OtherTrees, RemoteTree};
pub(crate) use super::steps::kustomize::KUSTOMIZATION_FILES;

/// A source that Argo CD renders itself, with its variables already put in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum NativeSource {
    Helm(Box<HelmSource>),
    Kustomize(Box<KustomizeSource>),
    Directory(Box<DirectorySource>),
}

/// What the repo-server would return.
pub struct NativeObjects {
    /// One JSON text for each object.
    pub json: Vec<String>,
    /// For a directory, the file of each object.
    pub files: Vec<String>,
    /// The values that came from an encrypted file.
    pub secret_values: Vec<Vec<u8>>,
}

impl Renderer {
    /// Renders `source` at the request's path. A dry run reads all that a real one would, charts
    /// included, and gives `None` where that would go on to run Helm or Kustomize.
    pub fn render_native(
        &self,
        source: &NativeSource,
        (repository, others): (&dyn Repository, &OtherTrees<'_>),
        request: Request,
        is_dry_run: bool,
        observer: &mut dyn FnMut(Event<'_>),
    ) -> Result<Option<NativeObjects>> {
        let request = Request { steps: Some(Steps::default()), ..request };
        let attempt = || {
            self.with_context(repository, &request, observer, |_, mut context| {
                context.tools.was_skipped = is_dry_run.then(Cell::default);
                context.needs_charts_in_dry_run = true;
                let mut files = Vec::new();
                let objects = match source {
                    NativeSource::Helm(helm) => {
                        helm.render(&mut context, others).and_then(split::without_lists)
                    }
                    NativeSource::Kustomize(kustomize) => {
                        kustomize.render(&context, others).and_then(split::without_lists)
                    }
                    NativeSource::Directory(directory) => directory.render(&context, &mut files),
                };
                context.flush();
                let redactor = &context.secrets.redactor;
                let json = objects.map_err(|error| redactor.redact_error(error))?;
                let objects =
                    NativeObjects { json, files, secret_values: redactor.stored_values() };
                Ok((!context.tools.has_skipped()).then_some(objects))
            })
        };
        again_if_interrupted(attempt)
    }
}
