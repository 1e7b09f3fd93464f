//! The resident memory of processes, from `/proc`. Without it, everything is 0.

use std::fs;

/// The memory of several process trees.
#[derive(Default)]
pub(super) struct Survey {
    /// The mapped files of all processes so far. Those that several share count for each, which
    /// leaves room for what `/proc` does not show: page tables, stacks and buffers in the kernel.
    pub code: usize,
}

impl Survey {
    /// The anonymous memory of `pid` alone.
    pub fn process(&mut self, pid: u32) -> usize {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        let bytes = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            let kibibytes =
                value.and_then(|it| it.trim().strip_suffix(" kB")?.parse::<usize>().ok());
            kibibytes.unwrap_or(0) * 1024
        };
        self.code += bytes("RssFile:");
        bytes("RssAnon:")
    }

    /// The anonymous memory of `root` and its descendants.
    pub fn tree(&mut self, root: u32) -> usize {
        let (mut pending, mut total) = (vec![root], 0);
        while let Some(pid) = pending.pop() {
            total += self.process(pid);
            pending.extend(children(pid));
        }
        total
    }
}

/// A process's anonymous resident memory, in bytes.
pub(crate) fn of_process(pid: u32) -> usize {
    Survey::default().process(pid)
}

pub(super) fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.flat_map(|it| fs::read_to_string(it.path().join("children"))).collect();
    lists.split_whitespace().flat_map(str::parse).collect()
}
