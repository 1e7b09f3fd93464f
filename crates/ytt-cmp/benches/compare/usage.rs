//! What a server and its children use, from Linux's `/proc`.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use crate::support::sidecar::entries;

/// `/proc` counts in hundredths of a second on every architecture that we build for.
const TICK_MS: f64 = 10.0;

/// The CPU time of a process tree at one moment.
pub struct Cpu {
    root: u32,
    /// Threads are counted in nanoseconds, and a render may take less than a tick.
    threads: HashMap<PathBuf, f64>,
    ended_children: f64,
}

impl Cpu {
    pub fn of(root: u32) -> Self {
        let (mut threads, mut ended_children) = (HashMap::new(), 0.0);
        for pid in tree(root) {
            let stat = read(format!("/proc/{pid}/stat").into());
            let after_name = stat.rsplit_once(") ").unwrap_or_default().1;
            let ticks = after_name.split(' ').skip(13).take(2).map(|it| it.parse::<f64>().unwrap());
            ended_children += ticks.sum::<f64>() * TICK_MS;
            for thread in threads_of(pid) {
                let nanoseconds = first_number(&read(thread.join("schedstat")));
                threads.insert(thread, nanoseconds / 1e6);
            }
        }
        assert!(threads.values().any(|time| *time > 0.0), "this kernel has no schedstat");
        Self { root, threads, ended_children }
    }

    /// The milliseconds used since.
    pub fn elapsed(&self) -> f64 {
        let now = Self::of(self.root);
        let before = |thread| self.threads.get(thread).unwrap_or(&0.0);
        let running: f64 = now.threads.iter().map(|(thread, time)| time - before(thread)).sum();
        running + now.ended_children - self.ended_children
    }
}

/// The proportional set size of a process tree, in MB.
pub fn pss(root: u32) -> f64 {
    megabytes(kibibytes(root, "smaps_rollup", "Pss:"))
}

/// An upper bound on the memory of a process tree until `is_done`, in MiB.
///
/// A sum of proportional sizes takes so long that it would count memory in a process that frees it
/// and again in one that takes it. So the anonymous part is sampled by itself, which is quick.
pub fn peak_mebibytes(root: u32, is_done: impl Fn() -> bool) -> f64 {
    let (mut anonymous, mut mapped) = (0.0_f64, 0.0_f64);
    while !is_done() {
        mapped = mapped.max(kibibytes(root, "smaps_rollup", "Pss_File:"));
        for _ in 0..50 {
            anonymous = anonymous.max(kibibytes(root, "status", "RssAnon:"));
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }
    (anonymous + mapped) / 1024.0
}

fn kibibytes(root: u32, file: &str, field: &str) -> f64 {
    let figure = |pid: u32, file: &str, field: &str| {
        let text = read(format!("/proc/{pid}/{file}").into());
        text.lines().find_map(|line| line.strip_prefix(field)).map_or(0.0, first_number)
    };
    // Between `vfork` and `exec`, a child shows all of its parent's memory as its own.
    let address_space = |pid| figure(pid, "status", "VmSize:");
    let has_own_memory = |pid| {
        let parent = figure(pid, "status", "PPid:") as u32;
        address_space(pid) != address_space(parent)
    };
    tree(root)
        .into_iter()
        .filter(|pid| has_own_memory(*pid))
        .map(|pid| figure(pid, file, field))
        .sum()
}

pub fn megabytes(kibibytes: f64) -> f64 {
    kibibytes * 1024.0 / 1e6
}

fn tree(root: u32) -> Vec<u32> {
    let lists: String = threads_of(root).iter().map(|it| read(it.join("children"))).collect();
    let descendants = lists.split_whitespace().flat_map(|child| tree(child.parse().unwrap()));
    descendants.chain([root]).collect()
}

fn threads_of(pid: u32) -> Vec<PathBuf> {
    entries(format!("/proc/{pid}/task").as_ref())
}

/// Empty if the process has just ended.
fn read(path: PathBuf) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn first_number(text: &str) -> f64 {
    text.split_whitespace().next().map_or(0.0, |number| number.parse().unwrap())
}
