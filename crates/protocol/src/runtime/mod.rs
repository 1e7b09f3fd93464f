//! Runs jobs within limits: workers, commands, memory and connections.

pub(crate) mod app;
pub(crate) mod blocking;
pub(crate) mod caller;
pub(crate) mod discovery;
pub(crate) mod job;
pub(crate) mod keyed_semaphore;
pub(crate) mod limits;
pub(crate) mod live_count;
pub(crate) mod local;
pub(crate) mod memory;
pub(crate) mod metrics;
pub(crate) mod process;
pub(crate) mod remotes;
pub(crate) mod retry;
pub(crate) mod stage;
pub(crate) mod status;
pub(crate) mod transport;
pub mod worker;

/// The generated messages and services of the API.
pub(crate) mod messages {
    tonic::include_proto!("plugin");
}
