//! The resident memory of processes, from `/proc`. Without it, everything is 0.

use std::collections::HashMap;
use std::fs;

/// The memory of several process trees.
#[derive(Default)]
pub(super) struct Survey {
    /// Mapped files by program, which its processes share.
    code: HashMap<String, usize>,
}

impl Survey {
    /// The anonymous memory of `pid` alone.
    pub fn process(&mut self, pid: u32) -> usize {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let bytes = |name| {
            let kibibytes =
                field(name).and_then(|it| it.strip_suffix(" kB")?.parse::<usize>().ok());
            kibibytes.unwrap_or(0) * 1024
        };
        let code = self.code.entry(field("Name:").unwrap_or_default().to_owned()).or_default();
        *code = bytes("RssFile:").max(*code);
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

    /// The mapped files of all processes so far.
    pub fn code(&self) -> usize {
        self.code.values().sum()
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
