//! The gRPC API: its server, the uploads that it takes, and a client for `check`.

pub(crate) mod archive;
pub mod inspect;
pub mod server;
