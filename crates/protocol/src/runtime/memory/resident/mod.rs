//! The resident memory of processes. For one that has ended, everything is 0.

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod system;

pub(super) use self::system::children;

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
    /// None where a child never shares its parent's memory.
    address_space: Option<usize>,
}

impl Survey {
    /// Starts with the mapped files of the trees' parent.
    pub fn below(parent: &Status) -> Self {
        Self { code: parent.mapped }
    }

    /// The anonymous memory of `root`, which is a child of `parent`, and of its descendants.
    pub fn tree(&mut self, root: u32, parent: Option<&Status>) -> usize {
        let (mut pending, mut total) =
            (vec![(root, parent.and_then(|parent| parent.address_space))], 0);
        while let Some((pid, parents_space)) = pending.pop() {
            let status = Status::of(pid);
            // Between `vfork` and `exec`, a child shows all of its parent's memory as its own.
            if parents_space.is_none() || status.address_space != parents_space {
                (total, self.code) = (total + status.anonymous, self.code + status.mapped);
            }
            pending.extend(children(pid).into_iter().map(|pid| (pid, status.address_space)));
        }
        total
    }
}

/// A process's anonymous resident memory, in bytes.
pub(crate) fn of_process(pid: u32) -> usize {
    Status::of(pid).anonymous
}

#[test]
fn a_process_has_its_memory_and_its_children() {
    use std::process::{Command, Stdio, id};

    let held = std::hint::black_box(vec![1_u8; 64 << 20]);
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    assert!(of_process(id()) >= held.len());
    assert!(children(id()).contains(&child.id()));
    child.wait().unwrap();
    assert_eq!(of_process(child.id()), 0);
}
