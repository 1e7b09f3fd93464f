//! Shares work with helper threads. Only a process that renders once starts them: a sidecar's
//! renders fill the cores already.

use std::cell::Cell;
use std::thread;

const MAX_THREADS: usize = 4;

thread_local! {
    static HAS_HELPERS: Cell<bool> = const { Cell::new(false) };
}

/// Gives this thread helpers until the process ends, if there are cores and memory for them.
pub(crate) fn start_helpers(stack_bytes: usize) {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    if threads == 1 {
        return;
    }
    #[cfg(target_os = "linux")]
    let busy_core = rustix::thread::sched_getcpu();
    let on_start = move |_| {
        HAS_HELPERS.set(true);
        #[cfg(target_os = "linux")]
        let _ = leave_core(busy_core);
    };
    let builder = rayon_core::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
    if let Ok(pool) = builder.stack_size(stack_bytes).start_handler(on_start).build() {
        std::mem::forget(pool);
        HAS_HELPERS.set(true);
        // A helper that is queued behind this thread must run before it can leave.
        thread::yield_now();
    }
}

/// Moves this thread off `core`, without pinning it. Linux may start a thread on its parent's core,
/// and takes longer to rebalance than a small render lasts.
#[cfg(target_os = "linux")]
fn leave_core(core: usize) -> rustix::io::Result<()> {
    use rustix::thread::{sched_getaffinity, sched_setaffinity};

    let allowed = sched_getaffinity(None)?;
    let mut others = allowed;
    others.unset(core);
    sched_setaffinity(None, &others)?;
    sched_setaffinity(None, &allowed)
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    use super::leave_core;

    #[test]
    fn leaving_a_core_keeps_the_allowed_ones() {
        let allowed = sched_getaffinity(None).unwrap();
        assert_eq!(leave_core(sched_getcpu()).is_ok(), allowed.count() > 1);
        assert_eq!(sched_getaffinity(None).unwrap(), allowed);

        let (core, mut only) = (sched_getcpu(), CpuSet::new());
        only.set(core);
        sched_setaffinity(None, &only).unwrap();
        assert!(leave_core(core).is_err());
        assert_eq!(sched_getaffinity(None).unwrap(), only);
    }
}
