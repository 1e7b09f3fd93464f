//! Reads `/proc`. Without it, everything is 0.

use std::fs;

use super::Status;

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
            address_space: Some(bytes("VmSize:")),
        }
    }
}

pub fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    lists.split_whitespace().flat_map(str::parse).collect()
}
