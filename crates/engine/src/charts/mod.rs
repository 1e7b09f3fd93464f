//! Helm charts: downloading them, and putting them on disk with their dependencies.
//! Knows nothing of steps, values or rendering.

mod archive;
mod assemble;
mod cache;
mod credentials;
mod fetch;
mod source;

pub(crate) use assemble::assemble;
pub(crate) use source::{ChartConfig, ChartSource, Charts, check_release_name};
