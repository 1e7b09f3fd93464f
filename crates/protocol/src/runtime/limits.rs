//! What the sidecar and each request may use, and the defaults that fit its container.

use std::fs;
use std::path::Path;
use std::time::Duration;

use ytt_cmp_engine::repository::tree::TreeLimits;

const MIB: usize = 1 << 20;

/// The sidecar's limits. Sizes are in bytes.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Renders at one time.
    pub workers: usize,
    /// Renders that may wait for a worker.
    pub queue: usize,
    /// The resident memory of one render, with the programs that it starts.
    pub render_memory: usize,
    /// Applies when the caller's deadline is later, or absent.
    pub render_time: Duration,
    pub archive_size: usize,
    pub unpacked_size: usize,
    pub archive_entries: usize,
    pub archive_cache_size: usize,
    /// The outputs of Helm and Kustomize that are kept for reuse.
    pub tool_cache_size: usize,
    /// How long after it was made such an output may be reused.
    pub tool_cache_age: Duration,
    /// What one command may print.
    pub output_size: usize,
    /// One gRPC message, in either direction.
    pub message_size: usize,
    /// Renders that compete for the processor at one time.
    pub(crate) cores: usize,
    /// All that the sidecar and its child processes may hold.
    pub(crate) memory: Option<usize>,
}

impl Limits {
    /// The defaults for this process's CPU and memory limits.
    pub fn for_this_container() -> Self {
        let cgroups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        Self::sized(cpus(), memory_limit(Path::new("/sys/fs/cgroup"), &cgroups))
    }

    /// The defaults for a container whose memory limit is `bytes`.
    pub fn for_memory_limit(bytes: usize) -> Self {
        Self::sized(cpus(), Some(bytes))
    }

    pub(crate) fn sized(cpus: usize, container_memory: Option<usize>) -> Self {
        let memory = container_memory.unwrap_or(usize::MAX);
        Self {
            // More than the cores, because a command may wait for the network, and a render may never end.
            workers: (4 * cpus).clamp(8, 32).min(memory / (64 * MIB)).max(2),
            queue: 1000,
            render_memory: (1024 * MIB).min(memory / 2),
            render_time: Duration::from_secs(600),
            archive_size: (512 * MIB).min(memory / 5),
            unpacked_size: (1024 * MIB).min(memory / 5 * 2),
            archive_entries: 500_000,
            archive_cache_size: (128 * MIB).min(memory / 4),
            tool_cache_size: (128 * MIB).min(memory / 8),
            tool_cache_age: Duration::from_secs(24 * 3600),
            output_size: 64 * MIB,
            message_size: 100 * MIB,
            // A repo-server cannot keep more workers busy, and each worker warms its own caches.
            cores: cpus.min(8),
            memory: container_memory,
        }
    }

    pub fn of_tree(&self) -> TreeLimits {
        TreeLimits { bytes: self.unpacked_size, entries: self.archive_entries }
    }

    /// What a worker's renderer should keep between renders, at most.
    pub fn worker_cache_size(&self) -> usize {
        self.idle_worker_memory() / 4
    }

    /// A worker that holds more than this between renders is replaced.
    pub(crate) fn idle_worker_memory(&self) -> usize {
        let share = self.memory.map_or(usize::MAX, |memory| memory / self.workers.max(1));
        (self.render_memory / 4).min(share).max(48 * MIB)
    }

    /// The HTTP/2 flow-control window: how much a call may send while it is not being read.
    pub(crate) fn window(&self) -> usize {
        self.memory.map_or(MIB, |memory| (memory / 4096).clamp(64 << 10, MIB))
    }
}

fn cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The lowest limit on the cgroups named in `cgroups` and on their parents, in either version.
fn memory_limit(root: &Path, cgroups: &str) -> Option<usize> {
    let limits = cgroups.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(mount.join(group).join(file)).ok();
        let groups = Path::new(path.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| read(group)?.trim().parse::<u64>().ok()).min()
    });
    // Version 1 writes "no limit" as a number near 2^63.
    limits.min().filter(|bytes| *bytes < 1 << 60)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_cgroup_limit_counts() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        fs::create_dir_all(root.join("pod/sidecar")).unwrap();
        fs::create_dir_all(root.join("memory")).unwrap();
        fs::write(root.join("pod/sidecar/memory.max"), "max\n").unwrap();
        fs::write(root.join("pod/memory.max"), "4096\n").unwrap();
        assert_eq!(memory_limit(root, "0::/pod/sidecar\n"), Some(4096));
        assert_eq!(memory_limit(root, "0::/\n"), None);

        let version_1 = "4:memory:/not/mounted\n3:cpu:/\n";
        fs::write(root.join("memory/memory.limit_in_bytes"), "9223372036854771712\n").unwrap();
        assert_eq!(memory_limit(root, version_1), None);
        fs::write(root.join("memory/memory.limit_in_bytes"), "8192\n").unwrap();
        assert_eq!(memory_limit(root, version_1), Some(8192));
    }

    #[test]
    fn the_pool_follows_cpu_and_memory() {
        let workers = |cpus, memory: Option<usize>| {
            Limits::sized(cpus, memory.map(|mebibytes| mebibytes * MIB)).workers
        };
        assert_eq!([workers(1, None), workers(4, None), workers(96, None)], [8, 16, 32]);
        assert_eq!([workers(4, Some(256)), workers(4, Some(64))], [4, 2]);
        assert_eq!(Limits::sized(2, Some(512 * MIB)).render_memory, 256 * MIB);
    }
}
