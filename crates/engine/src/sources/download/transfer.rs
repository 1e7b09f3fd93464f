//! Runs a Git command that talks to a server, within limits of time and size.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::cache::bytes_below;
use super::hosts::ExchangeError;
use super::{disk_failure, not_at_hand};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic};
use crate::sources::git::{Fault, Session, failure};
use crate::tools::cleanup::Guarded;

/// For one command, however busy it is.
pub(super) const MAX_TIME: Duration = Duration::from_secs(600);
const MEASURE_EVERY: Duration = Duration::from_millis(250);
const MAX_MESSAGE_BYTES: u64 = 2000;
/// What Git, curl and ssh say of a host, as opposed to one of its repositories.
const HOST_DOWN: &[&str] = &[
    "Could not resolve",
    "Failed to connect",
    "Couldn't connect",
    "unable to connect",
    "unable to look up",
    "connect to host",
    "CONNECT tunnel failed",
    "timed out",
];

pub(super) struct Transfer<'a> {
    pub session: &'a Session,
    /// Where Git writes.
    pub directory: &'a Path,
    pub max_bytes: u64,
    /// The flag that raises `max_bytes`.
    pub size_flag: &'static str,
    /// How long it may write nothing.
    pub max_silence: Duration,
    pub deadline: Deadline,
}

/// What Git printed, or what it said of a failure that another request might avoid.
pub(super) type Answer = Result<Vec<u8>, String>;

impl Transfer<'_> {
    /// A failure that Git does not explain gets a second try.
    pub fn run(&self, args: &[&str]) -> Result<Answer, ExchangeError> {
        match self.run_once(args)? {
            Err(message) if Fault::of(&message) == Fault::Unknown => self.run_once(args),
            answer => Ok(answer),
        }
    }

    fn run_once(&self, args: &[&str]) -> Result<Answer, ExchangeError> {
        let file = || tempfile::tempfile_in(self.directory).map_err(disk_failure);
        let (printed, said) = (file()?, file()?);
        let mut command = self.session.command(args);
        command.stdout(printed.try_clone().map_err(disk_failure)?);
        command.stderr(said.try_clone().map_err(disk_failure)?);
        let spawning = crate::tools::spawn_lock();
        let mut child =
            command.spawn().map_err(|error| failure(format!("cannot start git: {error}")))?;
        drop(spawning);
        let _guarded = Guarded::group(child.id());
        let status = self.watch(&mut child, [&printed, &said]).inspect_err(|_| {
            // These fail only if it has ended already.
            _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            _ = child.wait();
        })?;
        if status.success() {
            return Ok(Ok(content(printed, u64::MAX).map_err(disk_failure)?));
        }
        let message = own_words(&content(said, MAX_MESSAGE_BYTES).map_err(disk_failure)?);
        match Fault::of(&message) {
            _ if status.code().is_none() || message.is_empty() => {
                Err(failure(format!("git ended with {status}")).into())
            }
            Fault::DiskFull => Err(failure(message).into()),
            _ if HOST_DOWN.iter().any(|words| message.contains(words)) => {
                // The rest names the repository, and the reason is given for others too.
                let reason = message.split_once("': ").map_or(&*message, |(_, reason)| reason);
                Err(ExchangeError::HostDown(reason.into()))
            }
            Fault::NoAccess => Err(not_at_hand(message)
                .hint("a private repository needs its Secret in --git-credentials")
                .into()),
            Fault::Refusal | Fault::Unknown => Ok(Err(message)),
        }
    }

    fn watch(&self, child: &mut Child, outputs: [&File; 2]) -> Result<ExitStatus, ExchangeError> {
        let started = Instant::now();
        let (mut bytes, mut measured, mut changed) = (0, started, started);
        loop {
            let status = child.try_wait().map_err(failure)?;
            if status.is_some() || measured.elapsed() > MEASURE_EVERY {
                let printed = outputs.iter().flat_map(|file| file.metadata());
                let now = bytes_below(self.directory) + printed.map(|file| file.len()).sum::<u64>();
                measured = Instant::now();
                if now != bytes {
                    (bytes, changed) = (now, measured);
                }
            }
            if bytes > self.max_bytes {
                return Err(too_large(self.size_flag).into());
            } else if let Some(status) = status {
                return Ok(status);
            } else if changed.elapsed() > self.max_silence {
                let seconds = self.max_silence.as_secs();
                return Err(ExchangeError::HostDown(format!("it sent nothing for {seconds} s")));
            } else if started.elapsed() > MAX_TIME {
                let message = format!("it takes more than {} s", MAX_TIME.as_secs());
                return Err(Diagnostic::public(Code::Deadline, message).into());
            }
            self.deadline.check()?;
            std::thread::sleep((started.elapsed() / 10).min(MEASURE_EVERY));
        }
    }
}

pub(super) fn too_large(size_flag: &str) -> Diagnostic {
    Diagnostic::public(Code::Limit, "what is fetched does not fit the cache")
        .hint(format_args!("raise {size_flag}"))
}

fn content(mut file: File, limit: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut content).map(|_| content)
}

/// On one line, and without the server's text, which must not get into a report.
fn own_words(said: &[u8]) -> String {
    let said = String::from_utf8_lossy(said);
    let lines = said.lines().filter(|line| !line.starts_with("remote:"));
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
