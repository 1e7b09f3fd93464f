//! Other processes: a stock plugin's commands, and cleaning up after them.

mod commands;
mod init;
mod printed;
mod work_dir;

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};

pub(crate) use commands::{Checkout, Commands};
pub use init::run_as_init;
pub(crate) use printed::{Printed, refuse_empty};
pub(crate) use work_dir::{TempDir, WorkDir};

const TAIL_BYTES: usize = 3000;

/// A process group, killed on drop.
pub(crate) struct ProcessGroup(Option<Pid>);

impl ProcessGroup {
    /// `leader` was started with `process_group(0)`, and has not been waited for.
    pub fn of(leader: &tokio::process::Child) -> Self {
        Self(leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // It fails only if the group is gone already.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// Whether a process was stopped from outside. A shell reports its child's signal as 128 more.
pub(crate) fn was_killed(status: ExitStatus) -> bool {
    let number = status.signal().or(status.code().map(|code| code - 128));
    let signals = [Signal::KILL, Signal::TERM, Signal::INT, Signal::HUP];
    signals.iter().any(|signal| number == Some(signal.as_raw()))
}

/// Reads to the end, and returns the last lines, which is where a program says why it failed.
pub(crate) async fn tail(stream: Option<impl AsyncRead + Unpin>) -> String {
    let Some(mut stream) = stream else { return String::new() };
    let (mut text, mut is_cut) = (Vec::with_capacity(2 * TAIL_BYTES), false);
    while stream.read_buf(&mut text).await.is_ok_and(|length| length > 0) {
        is_cut |= text.drain(..text.len().saturating_sub(TAIL_BYTES)).len() > 0;
    }
    format!("{}{}", if is_cut { "..." } else { "" }, String::from_utf8_lossy(&text).trim())
}
