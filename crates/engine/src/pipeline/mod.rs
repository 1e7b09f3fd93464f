//! Pipelines: steps that turn an application in a repository into manifests.

mod config;
mod error;
mod event;
mod repository;
mod request;

pub use config::Config;
pub use error::{Cause, Error};
pub use event::Event;
pub use repository::{Entry, Repository};
pub use request::Request;

use crate::ytt;

/// Renders applications, and keeps what makes the next render quicker.
pub struct Renderer {
    config: Config,
    cache: ytt::Cache,
}

impl Renderer {
    pub fn new(config: Config) -> Self {
        Self { cache: ytt::Cache::with_capacity(config.template_cache_bytes), config }
    }

    /// Runs the request's steps. The caller's stack should be [`ytt::STACK_BYTES`] large.
    pub fn render(
        &self,
        _repository: &dyn Repository,
        _request: &Request,
        _observer: &mut dyn FnMut(Event<'_>),
    ) -> Result<Manifests, Error> {
        Err(Error::new(Cause::Setting, "pipelines are not built yet"))
    }
}

/// Checked Kubernetes objects.
pub struct Manifests {
    json: Vec<String>,
}

impl Manifests {
    /// One JSON object for each manifest, as Argo CD takes them.
    pub fn into_json(self) -> Vec<String> {
        self.json
    }
}

/// A checked list of steps. The default is one `ytt` step.
#[derive(Clone, Debug, Default)]
pub struct Steps {}

impl Steps {
    /// Reads YAML or JSON: a list of steps, or a map with the key `steps`. Errors call it `name`.
    pub fn parse(_name: &str, _text: &str) -> Result<Self, Error> {
        Ok(Self {})
    }
}
