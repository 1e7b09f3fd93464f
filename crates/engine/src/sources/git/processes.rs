//! Runs Git, with a bound on its processes however many commits and repositories are open.

use std::collections::VecDeque;
use std::io::{self, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::failure;
use crate::diagnostics::Diagnostic;

const MAX_IDLE: usize = 32;
const MAX_PERMITS: usize = 32;

/// The least recently used first.
static IDLE: Mutex<VecDeque<(BatchProcess, Instant)>> = Mutex::new(VecDeque::new());
static PERMITS_TAKEN: Mutex<usize> = Mutex::new(0);
static PERMIT_RETURNED: Condvar = Condvar::new();

/// A Git command that answers each request on its standard input. Killed on drop.
pub(super) struct BatchProcess {
    /// What it reads. Processes for the same directory are interchangeable.
    directory: PathBuf,
    child: Child,
    pub input: ChildStdin,
    pub output: BufReader<ChildStdout>,
}

/// The right to keep one process busy. Its holder must wait for nothing but that process.
pub(super) struct Permit(());

impl BatchProcess {
    /// Calls `exchange` with an idle process for `directory`, or else with one that `command`
    /// starts. An I/O error may mean that the process was killed, so a new one gets a second try.
    ///
    /// `is_reusable` says whether `exchange` has read the whole reply. The outer error is that Git
    /// cannot be started.
    pub fn ask<T>(
        directory: &Path,
        command: impl Fn() -> Command,
        exchange: impl Fn(&mut Self) -> io::Result<T>,
        is_reusable: impl Fn(&T) -> bool,
    ) -> Result<io::Result<T>, Diagnostic> {
        let attempt = |process: Option<Self>| {
            let mut process = process.map_or_else(|| Self::start(directory, command()), Ok)?;
            let reply = exchange(&mut process);
            if reply.as_ref().is_ok_and(&is_reusable) {
                process.keep();
            }
            Ok(reply)
        };
        match attempt(Self::take_idle(directory))? {
            Ok(reply) => Ok(Ok(reply)),
            Err(_) => attempt(None),
        }
    }

    fn start(directory: &Path, mut command: Command) -> Result<Self, Diagnostic> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = spawn(&mut command)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let output = BufReader::with_capacity(64 << 10, output);
        Ok(Self { directory: directory.to_owned(), child, input, output })
    }

    fn take_idle(directory: &Path) -> Option<Self> {
        let mut idle = IDLE.lock();
        let position = idle.iter().rposition(|(process, _)| process.directory == directory)?;
        idle.remove(position).map(|(process, _)| process)
    }

    fn keep(self) {
        let mut idle = IDLE.lock();
        idle.push_back((self, Instant::now()));
        let oldest = (idle.len() > MAX_IDLE).then(|| idle.pop_front());
        // Ending it takes a while, so the lock goes first.
        drop(idle);
        drop(oldest);
    }
}

impl Drop for BatchProcess {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Permit {
    pub fn wait() -> Self {
        let mut taken = PERMITS_TAKEN.lock();
        PERMIT_RETURNED.wait_while(&mut taken, |taken| *taken >= MAX_PERMITS);
        *taken += 1;
        Self(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        *PERMITS_TAKEN.lock() -= 1;
        PERMIT_RETURNED.notify_one();
    }
}

/// Ends the idle processes that read below `directory`, which would keep its deleted files on disk.
pub fn close_processes_below(directory: &Path) {
    IDLE.lock().retain(|(process, _)| !process.directory.starts_with(directory));
}

/// Ends the processes that have been idle for `time`, and says how many there were.
pub fn close_processes_idle_for(time: Duration) -> usize {
    let mut idle = IDLE.lock();
    let count = idle.partition_point(|(_, since)| since.elapsed() >= time);
    idle.drain(..count).count()
}

/// What `command` prints, or else what it says on standard error.
pub(super) fn output(command: &mut Command) -> Result<Vec<u8>, Diagnostic> {
    checked(finish(command)?).map(|output| output.stdout)
}

/// If `command` is killed, it gets a second try.
pub(super) fn finish(command: &mut Command) -> Result<Output, Diagnostic> {
    let _permit = Permit::wait();
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut attempt = || {
        let output = spawn(command)?.wait_with_output();
        output.map_err(|error| failure(format!("cannot read git's output: {error}")))
    };
    let output = attempt()?;
    if output.status.signal().is_some() { attempt() } else { Ok(output) }
}

pub(super) fn checked(output: Output) -> Result<Output, Diagnostic> {
    if output.status.success() {
        return Ok(output);
    }
    Err(match String::from_utf8_lossy(&output.stderr).trim() {
        "" => failure(format!("git ended with {}", output.status)),
        message => failure(message),
    })
}

fn spawn(command: &mut Command) -> Result<Child, Diagnostic> {
    let mut start = || {
        let _spawning = crate::tools::spawn_lock();
        command.spawn()
    };
    // The idle processes may hold the last file descriptors.
    let child = start().or_else(|_| {
        close_processes_idle_for(Duration::ZERO);
        start()
    });
    child.map_err(|error| failure(format!("cannot start git: {error}")))
}
