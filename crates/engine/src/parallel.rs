//! Shares work with other threads. Only a process that renders once starts helpers: a sidecar's
//! renders fill the cores already.

use std::cell::Cell;
use std::thread;

const MAX_THREADS: usize = 4;
const MAIN_STACK_BYTES: usize = 8 << 20;

thread_local! {
    static HAS_HELPERS: Cell<bool> = const { Cell::new(false) };
}

/// Runs `first` on a new thread, whose stack is as large as a main thread's, and `second` on this one.
pub(crate) fn both<A: Send, B>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(MAIN_STACK_BYTES);
        let first = builder.spawn_scoped(scope, first).expect("a thread can be started");
        let second = second();
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}

/// Gives this thread helpers until the process ends, if there are cores and memory for them.
pub(crate) fn start_helpers(stack_bytes: usize) {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let builder = rayon_core::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
    if threads > 1
        && let Ok(pool) =
            builder.stack_size(stack_bytes).start_handler(|_| HAS_HELPERS.set(true)).build()
    {
        std::mem::forget(pool);
        HAS_HELPERS.set(true);
    }
}

pub(crate) fn has_helpers() -> bool {
    HAS_HELPERS.get()
}

/// The result of `work` for each job, in their order.
pub(crate) fn map<T: Sync, R: Send>(jobs: &[T], work: &(impl Fn(&T) -> R + Sync)) -> Vec<R> {
    if jobs.len() < 2 || !has_helpers() {
        return jobs.iter().map(work).collect();
    }
    let (first, second) = jobs.split_at(jobs.len() / 2);
    let (mut results, rest) = rayon_core::join(|| map(first, work), || map(second, work));
    results.extend(rest);
    results
}

/// Has a helper do `work` when it is idle. Without helpers, it is never done.
pub(crate) fn when_idle(work: impl FnOnce() + Send + 'static) {
    if has_helpers() {
        rayon_core::spawn(work);
    }
}
