//! Watches a render's memory from outside.
//!
//! An address-space limit would not do: the allocator, the evaluation stack and any Go program
//! reserve far more than they use. And the kernel's OOM killer ends the whole container.

use std::fs;
use std::time::Duration;

use crate::failure::{Cause, LimitFlag, size};
use crate::{Failure, Limits};

/// The polling interval. Most renders end before the first poll.
pub(crate) const INTERVAL: Duration = Duration::from_millis(20);

/// Returns when the process `pid` and its descendants hold too much. Without `/proc`, never.
pub(crate) async fn exceeded(pid: Option<u32>, limits: &Limits) -> Failure {
    loop {
        tokio::time::sleep(INTERVAL).await;
        let used = pid.map_or(0, of_tree);
        if used > limits.render_memory {
            return over_limit(limits);
        }
        if let Some(container) = limits.container_memory
            && used > limits.fair_share() / 10 * 9
            && of_tree(std::process::id()) > container / 10 * 9
        {
            let (used, container) = (size(used), size(container));
            let message = format!(
                "the render was stopped at {used} of memory, since the sidecar's {container} were \
                 nearly used up; to allow more, raise its container's memory limit, or its \
                 --memory-limit if it has one"
            );
            return Failure::public(Cause::Limit, message);
        }
    }
}

pub(crate) fn over_limit(limits: &Limits) -> Failure {
    let what = format!("the render needs more than {} of memory", size(limits.render_memory));
    Failure::limit(what, LimitFlag::RenderMemory)
}

/// A process's anonymous resident memory, in bytes.
pub(crate) fn of_process(pid: u32) -> usize {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse::<usize>().ok());
    kibibytes.unwrap_or(0) * 1024
}

fn of_tree(root: u32) -> usize {
    let (mut pending, mut total) = (vec![root], 0);
    while let Some(pid) = pending.pop() {
        total += of_process(pid);
        for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            pending
                .extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
    }
    total
}
