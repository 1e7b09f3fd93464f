//! Serving: Argo CD's config management plugin API on Unix sockets.
//!
//! This crate knows nothing of templates. It receives and verifies a repository, runs a stock
//! plugin's commands itself, and hands everything else to a [`worker::Renderer`] in another process.

mod api {
    tonic::include_proto!("plugin");
}
mod app;
mod archive;
mod caller;
pub mod cleanup;
pub mod definition;
mod discovery;
mod failure;
mod fetch;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod git;
pub mod inspect;
mod limits;
mod live_count;
mod local;
mod memory;
mod metrics;
mod process;
mod remotes;
pub mod server;
mod shares;
mod snapshot;
mod stage;
mod transport;
mod tree;
pub mod worker;

pub use api::ParameterAnnouncement as Parameter;
pub use failure::Failure;
pub use git::refuse_absent_submodule;
pub use limits::Limits;
pub use local::LocalSidecar;
pub use snapshot::{GitRepository, Snapshot};

/// Locks `mutex` even after a panic, so that one request's bug cannot fail all later ones.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
