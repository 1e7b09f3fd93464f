//! The resident memory of processes, from `/proc`. Without it, everything is 0.

use std::fs;

/// The memory of several process trees.
#[derive(Default)]
pub(super) struct Survey {
    /// The mapped files of all processes so far. Those that several share count for each, which
    /// leaves room for what `/proc` does not show: page tables, stacks and buffers in the kernel.
    pub code: usize,
}

/// One process's figures, in bytes.
pub(super) struct Status {
    pub anonymous: usize,
    mapped: usize,
    address_space: usize,
}

impl Status {
    pub fn of(pid: u32) -> Self {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        let bytes = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            let kibibytes =
                value.and_then(|text| text.trim().strip_suffix(" kB")?.parse::<usize>().ok());
            kibibytes.unwrap_or(0) * 1024
        };
        Self {
            anonymous: bytes("RssAnon:"),
            mapped: bytes("RssFile:"),
            address_space: bytes("VmSize:"),
        }
    }
}

impl Survey {
    /// Starts with the mapped files of the trees' parent.
    pub fn below(parent: &Status) -> Self {
        Self { code: parent.mapped }
    }

    /// The anonymous memory of `root`, which is a child of `parent`, and of its descendants.
    pub fn tree(&mut self, root: u32, parent: Option<&Status>) -> usize {
        let (mut pending, mut total) = (vec![(root, parent.map(|parent| parent.address_space))], 0);
        while let Some((pid, parents_space)) = pending.pop() {
            let status = Status::of(pid);
            // Between `vfork` and `exec`, a child shows all of its parent's memory as its own.
            if Some(status.address_space) != parents_space {
                (total, self.code) = (total + status.anonymous, self.code + status.mapped);
            }
            pending.extend(children(pid).into_iter().map(|pid| (pid, Some(status.address_space))));
        }
        total
    }
}

/// A process's anonymous resident memory, in bytes.
pub(crate) fn of_process(pid: u32) -> usize {
    Status::of(pid).anonymous
}

pub(super) fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    lists.split_whitespace().flat_map(str::parse).collect()
}
