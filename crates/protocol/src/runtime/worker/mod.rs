//! Workers: long-lived processes that render, so that a crash or a hang ends one request only.
//!
//! The worker's side is `jobs` and `files`. The server's side is `pool`, `process` and `outputs`.

mod files;
mod jobs;
mod listing;
mod outputs;
mod pool;
mod process;
mod wire;

pub use jobs::{Frontend, run};
pub(crate) use pool::Pool;
pub(crate) use process::Reply;
pub use process::WorkerCommand;
pub(crate) use wire::{JobRequest, Task};
