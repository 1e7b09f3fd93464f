//! Pipelines: steps that turn an application in a repository into manifests.
//!
//! The repository and the request are untrusted; only [`Config`] is the operator's.
//! [`Renderer`] has an example.

mod ciphertext;
mod config;
mod context;
mod driver;
mod dry_run;
mod encoded;
mod event;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(test)]
pub(crate) mod json_schema;
pub(crate) mod keys;
mod kind;
mod locking;
mod manifests;
pub mod native;
mod objects;
mod paths;
mod request;
mod rewrite;
mod settings;
mod step_list;
mod steps;
mod stream;
mod unfilled;
mod unused;
mod values_schema;
mod variables;

pub use config::{Config, HelmMajorVersion};
pub use context::STEPS_FILE;
pub use driver::Renderer;
pub use dry_run::DryRun;
pub use event::Event;
pub use kind::SchemaValue;
pub use locking::{Locker, directories_with_steps, lock_problems};
pub use manifests::Manifests;
pub use request::{AddedValues, PreviewOptions, Request};
pub use settings::{App, DataValue, HelmSettings, Setting, SettingType, YttSettings};
pub use step_list::Steps;

pub use crate::secrets::{FileStoreConfig, SopsConfig, VaultConfig};
pub use crate::sources::charts::ChartFacts;
pub use crate::tools::{OutputCache, ServerGate, guard};
