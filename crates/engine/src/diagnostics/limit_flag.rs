//! The flags of `serve` that set limits, for errors that say which one to raise.

use std::fmt;

/// A flag of `serve` that sets a limit. It displays as advice on where to change it.
#[derive(Clone, Copy, Debug)]
pub enum LimitFlag {
    Memory,
    Workers,
    Queue,
    RenderMemory,
    RenderTime,
    ArchiveSize,
    UnpackedSize,
    ArchiveEntries,
    OutputSize,
    GitCacheSize,
}

impl fmt::Display for LimitFlag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = match self {
            Self::Memory => "memory-limit",
            Self::Workers => "workers",
            Self::Queue => "max-queue",
            Self::RenderMemory => "max-render-memory",
            Self::RenderTime => "max-render-time",
            Self::ArchiveSize => "max-archive-size",
            Self::UnpackedSize => "max-unpacked-size",
            Self::ArchiveEntries => "max-archive-entries",
            Self::OutputSize => "max-output-size",
            Self::GitCacheSize => "git-cache-size",
        };
        write!(f, "the sidecar's --{flag} (YTT_CMP_{})", flag.to_uppercase().replace('-', "_"))
    }
}

pub fn size(bytes: usize) -> impl fmt::Display {
    bytesize::ByteSize(bytes as u64)
}
