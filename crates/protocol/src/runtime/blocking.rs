//! Reads a tree from async code.

use std::sync::Arc;

use ytt_cmp_engine::diagnostics::{Diagnostic, Result};
use ytt_cmp_engine::repository::tree::Tree;

/// Runs `read` without blocking the event loop.
pub(crate) async fn with_tree<T: Send + 'static>(
    tree: &Arc<dyn Tree>,
    read: impl FnOnce(&dyn Tree) -> Result<T> + Send + 'static,
) -> Result<T> {
    if !tree.does_io() {
        return read(&**tree);
    }
    let tree = Arc::clone(tree);
    tokio::task::spawn_blocking(move || read(&*tree)).await.map_err(Diagnostic::internal)?
}
