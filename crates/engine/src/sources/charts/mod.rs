//! Helm charts: downloading them, and putting them on disk with their dependencies.
//! Knows nothing of steps, values or rendering.

mod archive;
mod assemble;
mod cache;
mod chart;
pub(super) mod credentials;
mod decrypt;
mod dependencies;
mod facts;
mod fetch;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod ignore;
mod index;
mod lock;
mod metadata;
mod missing;
mod plain_build;
mod pull;
mod reach;
mod schema;
mod source;
mod subchart;
mod unfollowed;

pub(crate) use assemble::{assemble, assemble_as_argo_cd};
pub(crate) use chart::{Chart, UNPACKED};
pub use facts::ChartFacts;
pub(crate) use facts::NAMES_A_REPOSITORY;
pub(crate) use source::{ChartConfig, ChartSource, Charts, WITH_PRERELEASES, check_release_name};
