//! Pipelines: steps that turn an application in a repository into manifests.
//!
//! The repository and the request are untrusted; only [`Config`] is the operator's. Every path goes
//! through `workspace`, and only `tools` starts a process.

mod config;
mod error;
mod event;
mod folded;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod manifests;
mod redact;
mod repository;
mod request;
mod rewrite;
mod run;
mod steps;
mod stream;
mod tools;
mod workspace;

pub use config::Config;
pub use error::{Cause, Error};
pub use event::Event;
pub use manifests::Manifests;
pub use repository::{Entry, Repository};
pub use request::{App, DataValue, HelmSettings, Request, YttSettings};
pub use steps::Steps;
pub use steps::vault::VaultConfig;
pub use steps::ytt::SchemaValue;
pub use tools::guard;

use self::run::Run;
use crate::ytt;

/// Renders applications, and keeps what makes the next render quicker.
pub struct Renderer {
    config: Config,
    templates: ytt::Cache,
    vault: Option<steps::vault::Client>,
}

impl Renderer {
    pub fn new(config: Config) -> Self {
        Self {
            templates: ytt::Cache::with_capacity(config.template_cache_bytes),
            vault: config.vault.clone().map(|vault| steps::vault::Client::new(vault, &config)),
            config,
        }
    }

    /// Runs the request's steps. The caller's stack should be [`ytt::STACK_BYTES`] large.
    pub fn render(
        &self,
        repository: &dyn Repository,
        request: &Request,
        observer: &mut dyn FnMut(Event<'_>),
    ) -> Result<Manifests, Error> {
        Run::new(self, repository, request, observer)
            .and_then(|mut run| run.render())
            .map_err(Error::shortened)
    }

    /// Splits what a command printed as the stock server does: one JSON object for each document.
    /// Errors call the text `name`.
    pub fn split(&self, name: &str, yaml: bytes::Bytes) -> Result<Vec<String>, Error> {
        manifests::split(name, yaml, &self.config).map_err(Error::shortened)
    }

    /// The data values that the schemas of the request's `ytt` steps declare. Runs no step.
    pub fn schema(
        &self,
        repository: &dyn Repository,
        request: &Request,
    ) -> Result<Vec<SchemaValue>, Error> {
        Run::new(self, repository, request, &mut |_| {})
            .and_then(|mut run| run.schema())
            .map_err(Error::shortened)
    }
}
