//! HashiCorp Vault as a store.

mod client;
mod config;
mod http;

pub(super) use client::Client;
pub use config::VaultConfig;
pub(crate) use config::is_true;
