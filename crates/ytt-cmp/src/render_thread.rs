//! Templates recurse on the native stack, and the main thread's is too small for them.

use std::thread;

use anyhow::{Context, Result, anyhow};
use ytt_cmp_engine::ytt::STACK_BYTES;

/// Runs `work` on a thread whose stack is large enough for a render, and waits for it.
pub(crate) fn run<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("render".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).context("cannot start a thread")?;
        thread.join().map_err(|_| anyhow!("the render panicked"))
    })
}
