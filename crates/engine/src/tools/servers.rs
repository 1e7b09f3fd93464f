//! Tells the caller when a render waits for a remote server.

use std::panic::RefUnwindSafe;

use crate::diagnostics::{Code, Diagnostic, Result};

/// Decides whether a render may wait for a chart repository, Vault or another remote server.
pub trait ServerGate: Send + Sync + RefUnwindSafe {
    /// `server` is fit for a message, such as `Vault`. If this returns false, the render fails.
    fn enter(&self, server: &str) -> bool;

    /// Follows each [`Self::enter`] that returned true, before the next.
    fn leave(&self);
}

/// Runs `exchange`, which may wait for `server` and for no other.
pub(crate) fn wait_for_server<T>(
    gate: Option<&dyn ServerGate>,
    server: &str,
    exchange: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(gate) = gate else { return exchange() };
    if !gate.enter(server) {
        return Err(Diagnostic::new(Code::Tool, format!("too many renders wait for {server}")));
    }
    let result = exchange();
    gate.leave();
    result
}
