//! The steps that use Helm, Kustomize, SOPS and Vault.

mod bundled;
pub mod chart_server;
mod charts;
mod leaks;
mod recovery;
mod reuse;
mod slow_servers;
pub mod sops;
mod sops_inputs;
mod tools;
pub mod vault;
mod vault_connection;
pub mod web;

use std::process::Command;

/// The programs that every Helm test runs with.
pub const HELMS: [&str; 2] = ["helm3", "helm4"];

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let result = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(result.status.success(), "{command:?}: {}", String::from_utf8_lossy(&result.stderr));
    String::from_utf8(result.stdout).unwrap()
}
