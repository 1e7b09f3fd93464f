//! gRPC as the repo-server speaks it.

pub(crate) mod authority;
mod connection;
pub(crate) mod metered;
#[cfg(test)]
mod tests;
mod upload;

use std::path::Path;
use std::time::Duration;

use tonic::transport::{Channel, Endpoint};
use ytt_cmp_engine::diagnostics::{Diagnostic, Result};

pub(crate) use connection::Connection;
pub(crate) use upload::Upload;

/// An upload that sends nothing for this long has stalled, and other calls stop waiting for it.
pub(crate) const STALLED_AFTER: Duration = Duration::from_secs(1);

/// A client's connection to the gRPC server on `socket`.
pub(crate) async fn connect(socket: &Path) -> Result<Channel> {
    let address =
        format!("unix://{}", std::path::absolute(socket).map_err(Diagnostic::internal)?.display());
    let endpoint = Endpoint::from_shared(address).map_err(Diagnostic::internal)?;
    endpoint.connect().await.map_err(Diagnostic::internal)
}
