//! Argo CD's config management plugin API on Unix sockets, and the workers that run renders.
//!
//! The server receives and verifies a repository, runs a stock plugin's commands itself, and hands
//! everything else to the engine in another process.
//!
//! The Rust API is unstable: only the command line, the settings and the stored formats are kept.

mod api;
mod fetch;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod runtime;

pub use api::{check, server};
pub use runtime::limits::Limits;
pub use runtime::local::LocalSidecar;
pub use runtime::worker;
