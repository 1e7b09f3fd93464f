//! Tests against real programs, which they find on the `PATH`.

mod action;
mod cases;
mod cmp_server;
mod container;
mod differential;
mod differential_sources;
mod differential_steps;
mod discovery;
mod fleet;
mod git;
mod ignore_differences;
mod install;
mod interrupted;
mod packages;
mod pipelines;
mod registry;
mod released;
mod repo_server;
mod sidecar;
mod soak;
mod stock_server;
mod submodules_on_disk;
#[path = "../support/mod.rs"]
mod support;
mod tool_cache;
mod ytt_command;
