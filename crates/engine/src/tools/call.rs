//! One run of a program, in its own process group.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::reuse::{self, Dependencies, OutputCache};
use super::scratch::{Scratch, disk_error};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Messages, Result, refuse};

const MAX_STDERR_BYTES: u64 = 256 << 10;
/// Not empty, since a later step reads other files when there is no stream.
pub(crate) const DRY_RUN_OUTPUT: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: dry-run}}";

/// The only parts of the operator's environment that a program can get.
pub(crate) struct Environment {
    pub search_path: OsString,
    pub proxy: Vec<(String, OsString)>,
    pub ca_file: Option<PathBuf>,
    pub ca_directories: Vec<PathBuf>,
}

/// The render that a program runs for.
pub(super) struct Host<'a> {
    pub environment: &'a Environment,
    pub scratch: &'a Scratch,
    pub output_cache: Option<&'a dyn OutputCache>,
    pub owner: [&'a str; 2],
    pub deadline: Deadline,
    pub messages: &'a Messages,
    pub max_output_bytes: usize,
    pub is_skipped: bool,
}

/// A command that is being put together.
pub(crate) struct Call<'a> {
    name: &'static str,
    host: Host<'a>,
    pub command: Command,
    /// Scratch paths, and what to call them in messages.
    labels: Vec<(String, String)>,
    /// Set by [`Self::allow_reuse`].
    other_programs: Option<Vec<PathBuf>>,
}

/// The result of a program that ended before the deadline.
pub(crate) struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// With scratch paths replaced by their labels.
    pub stderr: String,
}

impl<'a> Call<'a> {
    pub(super) fn new(name: &'static str, binary: &Path, host: Host<'a>) -> Self {
        let (mut command, home) = (Command::new(binary), host.scratch.path());
        command.env_clear().env("PATH", &host.environment.search_path).current_dir(home);
        command.env("HOME", home).env("TMPDIR", home);
        Self { name, host, command, labels: Vec::new(), other_programs: None }
    }

    /// Gives the tool the operator's proxy and certificate authorities.
    pub fn allow_network(&mut self) {
        let environment = self.host.environment;
        self.command.envs(environment.proxy.iter().map(|(name, value)| (name, value)));
        if let Some(file) = &environment.ca_file {
            self.command.env("SSL_CERT_FILE", file);
        }
        if let Ok(directories) = std::env::join_paths(&environment.ca_directories) {
            self.command.env("SSL_CERT_DIR", directories);
        }
    }

    /// Stops the tool after `time`, if that is before the render's deadline.
    pub fn limit_time(&mut self, time: Duration) {
        self.host.deadline = Deadline(Some(Instant::now() + time.min(self.host.deadline.left())));
    }

    /// Adds `--name=value` as one argument, so that no value can pass for a flag.
    pub fn option(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.command.arg([format!("--{name}=").as_ref(), value.as_ref()].join(OsStr::new("")));
    }

    /// Makes messages say `label` where the tool prints `path`.
    pub fn label(&mut self, path: impl Into<PathBuf>, label: &str) {
        self.labels.push((path.into().to_string_lossy().into_owned(), label.to_owned()));
    }

    /// Lets an earlier run's output stand for this one. The tool must read nothing but its
    /// [labelled](Self::label) paths, and start nothing but `other_programs`.
    pub fn allow_reuse(&mut self, other_programs: Vec<PathBuf>) {
        self.other_programs = Some(other_programs);
    }

    /// The tool's standard output, or its message as the error.
    pub fn output(&mut self) -> Result<Vec<u8>> {
        self.reworded_output(&str::to_owned)
    }

    /// As [`Self::output`], with `reword` applied to whatever the tool says.
    pub fn reworded_output(&mut self, reword: &dyn Fn(&str) -> String) -> Result<Vec<u8>> {
        let cached = self.host.output_cache.and_then(|cache| Some((cache, self.key()?)));
        let (stdout, stderr) = match cached.and_then(|(cache, key)| reuse::unpack(cache.get(&key)?))
        {
            Some(earlier) => earlier,
            None => {
                let (stdout, stderr) = self.succeed(reword)?;
                cached.inspect(|(cache, key)| cache.put(key, reuse::pack(&stdout, &stderr)));
                (stdout, stderr)
            }
        };
        if !stderr.is_empty() {
            self.host.messages.say(format_args!("{}: {}", self.name, reword(&stderr)));
        }
        Ok(stdout)
    }

    fn key(&self) -> Option<[u8; 32]> {
        let dependencies = Dependencies {
            owner: self.host.owner,
            programs: self.other_programs.as_ref().filter(|_| !self.host.is_skipped)?,
            search_path: &self.host.environment.search_path,
            inputs: &self.labels,
            scratch: self.host.scratch.path(),
        };
        dependencies.key(&self.command).ok()
    }

    fn succeed(&mut self, reword: &dyn Fn(&str) -> String) -> Result<(Vec<u8>, String)> {
        let Finished { status, stdout, stderr } = self.finish()?;
        match stderr.as_str() {
            _ if status.success() => Ok((stdout, stderr)),
            "" => refuse!(Tool, "{} failed with no message ({status})", self.name),
            message => {
                refuse!(Tool, "{}", reword(message.strip_prefix("Error: ").unwrap_or(message)))
            }
        }
    }

    /// Whatever the tool's verdict is. One that was killed, or lost its files, has given none.
    pub fn finish(&mut self) -> Result<Finished> {
        let result = self.run();
        let name = self.name;
        let signals = [Signal::KILL, Signal::TERM, Signal::INT, Signal::HUP].map(Signal::as_raw);
        let message = match result {
            _ if !self.host.scratch.is_intact().map_err(disk_error)? => {
                format!("the temporary directory was removed while {name} ran")
            }
            Ok(Finished { status, .. }) if signals.map(Some).contains(&status.signal()) => {
                format!("{name} was killed ({status})")
            }
            result => return result,
        };
        Err(Diagnostic::new(Code::Tool, message).interrupted_if(true))
    }

    fn run(&mut self) -> Result<Finished> {
        self.host.deadline.check()?;
        if self.host.is_skipped {
            let stdout = DRY_RUN_OUTPUT.into();
            return Ok(Finished { status: ExitStatus::default(), stdout, stderr: String::new() });
        }
        let scratch = self.host.scratch;
        let command = self.command.process_group(0).stdin(Stdio::null());
        let spawned = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| {
            let program = self.command.get_program().display();
            let failure = Diagnostic::new(Code::Tool, format!("cannot run {program}: {error}"));
            match error.kind() {
                std::io::ErrorKind::NotFound => {
                    failure.hint(format_args!("put it on the PATH, or set --{}-binary", self.name))
                }
                _ => failure,
            }
        })?;
        let group = Pid::from_child(&child);
        scratch.watch(Some(group));
        let result = self.collect(&mut child);
        // After a success too, for any program that the tool left running.
        _ = kill_process_group(group, Signal::KILL);
        _ = child.wait();
        scratch.watch(None);
        let mut finished = result?;
        let root = (format!("{}/", scratch.path().display()), String::new());
        // The longest first, so that `values-1` does not take the start of `values-10`.
        self.labels.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        for (path, label) in self.labels.iter().chain([&root]) {
            finished.stderr = finished.stderr.replace(path, label);
        }
        Ok(finished)
    }

    fn collect(&self, child: &mut Child) -> Result<Finished> {
        let limit = self.host.max_output_bytes;
        let stdout = read_in_background(child.stdout.take(), limit as u64 + 1, false)?;
        let stderr = read_in_background(child.stderr.take(), MAX_STDERR_BYTES, true)?;
        let late = || Diagnostic::late(format!("{} was stopped at the deadline", self.name));
        let receive = |from: mpsc::Receiver<std::io::Result<Vec<u8>>>| {
            from.recv_timeout(self.host.deadline.left()).map_err(|_| late())?.map_err(lost)
        };
        let stdout = receive(stdout)?;
        if stdout.len() > limit {
            return Err(Diagnostic::too_large(limit));
        }
        let stderr = String::from_utf8_lossy(&receive(stderr)?).trim().to_owned();
        loop {
            if let Some(status) = child.try_wait().map_err(lost)? {
                return Ok(Finished { status, stdout, stderr });
            }
            self.host.deadline.check().map_err(|_| late())?;
            std::thread::sleep(Duration::from_micros(500));
        }
    }
}

/// Reads up to `limit` bytes on a thread of its own, and with `drain` discards the rest.
fn read_in_background(
    pipe: Option<impl Read + Send + 'static>,
    limit: u64,
    drain: bool,
) -> Result<mpsc::Receiver<std::io::Result<Vec<u8>>>> {
    let mut pipe = pipe.ok_or_else(|| lost(std::io::ErrorKind::BrokenPipe.into()))?;
    let (sender, receiver) = mpsc::channel();
    let read = move || {
        let mut bytes = Vec::new();
        let result = pipe.by_ref().take(limit).read_to_end(&mut bytes);
        if drain {
            _ = std::io::copy(&mut pipe, &mut std::io::sink());
        }
        _ = sender.send(result.map(|_| bytes));
    };
    std::thread::Builder::new().spawn(read).map_err(lost)?;
    Ok(receiver)
}

fn lost(error: std::io::Error) -> Diagnostic {
    Diagnostic::new(Code::Tool, format!("cannot read the tool's output: {error}"))
}
