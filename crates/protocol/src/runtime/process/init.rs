//! An init process for containers, where the sidecar is PID 1.

use std::io;
use std::process::Command;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use tokio::signal::unix::{SignalKind, signal};

/// Runs `server` as a child, passes on the signals that stop it, and reaps every orphan.
/// Returns the server's exit code.
///
/// The server is a process of its own so that reaping can never take the exit status of a child
/// that it is waiting for.
pub fn run_as_init(mut server: Command) -> io::Result<i32> {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut child_ended = signal(SignalKind::child())?;
        let server = Pid::from_child(&server.spawn()?);
        loop {
            tokio::select! {
                _ = terminate.recv() => kill_process(server, Signal::TERM)?,
                _ = interrupt.recv() => kill_process(server, Signal::INT)?,
                _ = child_ended.recv() => {
                    while let Some((pid, status)) = wait(WaitOptions::NOHANG)? {
                        if pid == server {
                            let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                            return Ok(status.exit_status().or(by_signal).unwrap_or(1));
                        }
                    }
                }
            }
        }
    })
}
