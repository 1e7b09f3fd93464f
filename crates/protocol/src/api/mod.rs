//! The gRPC API: its server, the uploads that it takes, and `check`, which is its client.

pub(crate) mod archive;
pub mod check;
mod inspect;
pub mod server;
