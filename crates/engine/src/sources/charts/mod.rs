//! Helm charts: downloading them, and putting them on disk with their dependencies.
//! Knows nothing of steps, values or rendering.

mod archive;
mod assemble;
mod cache;
mod chart;
mod credentials;
mod decrypt;
mod dependencies;
mod fetch;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod ignore;
mod index;
mod lock;
mod metadata;
mod missing;
mod pull;
mod schema;
mod source;
mod subchart;
mod unfollowed;
mod version;

pub(crate) use assemble::assemble;
pub(crate) use chart::{Chart, UNPACKED};
pub(crate) use source::{ChartConfig, ChartSource, Charts, WITH_PRERELEASES, check_release_name};
