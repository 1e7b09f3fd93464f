//! gRPC as the repo-server speaks it.

pub(crate) mod authority;
mod connection;
#[cfg(test)]
mod tests;
mod upload;

pub(crate) use connection::Connection;
pub(crate) use upload::Upload;
