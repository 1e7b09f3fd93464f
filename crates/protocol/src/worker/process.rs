//! One worker, as the server sees it.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::task::JoinHandle;

use super::wire::{self, Envelope, JobResult, Listing, WorkerMessage};
use crate::archive::{Archive, Node, NodeId};
use crate::failure::Cause;
use crate::process::{ProcessGroup, memory, tail};
use crate::stage::Stage;
use crate::{Failure, Limits};

/// How long a worker that has closed its socket may take to end.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Starts a process that calls [`worker::run`](crate::worker::run).
pub struct WorkerCommand {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// Added to the server's own environment.
    pub env: Vec<(OsString, OsString)>,
}

/// Killed on drop.
pub(super) struct Process {
    _group: ProcessGroup,
    child: Child,
    socket: BufStream<UnixStream>,
    stderr: JoinHandle<String>,
}

impl Process {
    pub fn start(command: &WorkerCommand) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let socket = UnixStream::from_std(ours)?;
        let mut child = tokio::process::Command::new(&command.program)
            .args(&command.args)
            .envs(command.env.iter().cloned())
            .env("RUST_BACKTRACE", "0")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        Ok(Self {
            _group: ProcessGroup::of(&child),
            socket: BufStream::with_capacity(wire::BUFFER_BYTES, wire::BUFFER_BYTES, socket),
            stderr: tokio::spawn(tail(child.stderr.take())),
            child,
        })
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.id()
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Fails if the worker died while it was idle.
    pub async fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        self.socket.write_all(frame).await?;
        self.socket.flush().await
    }

    /// Answers the worker's requests for files until it sends its result.
    pub async fn serve_job(&mut self, archive: &Archive, stage: &Stage) -> io::Result<JobResult> {
        loop {
            let mut frame = vec![0; self.socket.read_u32().await? as usize];
            self.socket.read_exact(&mut frame).await?;
            match Envelope::decode(Bytes::from(frame))?.report.ok_or(io::ErrorKind::InvalidData)? {
                WorkerMessage::Done(done) => return Ok(done),
                WorkerMessage::Stage(text) => stage.set(text),
                WorkerMessage::List(directory) => {
                    self.send(&wire::framed(&listing(archive, directory))?).await?
                }
                WorkerMessage::Read(wanted) => {
                    for id in wanted.files {
                        let Some(Node::File { content, .. }) = archive.get(id) else {
                            return Err(io::ErrorKind::InvalidData.into());
                        };
                        self.socket.write_all(content).await?;
                    }
                    self.socket.flush().await?;
                }
            }
        }
    }

    /// Why the worker stopped answering.
    pub async fn cause_of_death(&mut self, stage: &Stage, limits: &Limits) -> Failure {
        let status = match tokio::time::timeout(EXIT_TIMEOUT, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it stopped answering".to_owned(),
        };
        let stderr = tokio::time::timeout(EXIT_TIMEOUT, &mut self.stderr).await;
        let stderr = stderr.ok().and_then(Result::ok).unwrap_or_default();
        if stderr.contains("memory allocation of") || stderr.contains("capacity overflow") {
            memory::over_limit(limits).during(stage)
        } else if stderr.contains("overflowed its stack") {
            let message =
                "the render ran out of stack: a value or an expression is nested too deeply";
            Failure::public(Cause::Limit, message).during(stage)
        } else if stderr.is_empty() {
            Failure::public(Cause::Worker, format!("the worker died ({status})")).during(stage)
        } else {
            let stderr = stderr.split("\nnote: run with").next().unwrap_or_default();
            Failure::private(Cause::Worker, format!("the worker crashed ({status}): {stderr}"))
                .during(stage)
        }
    }
}

fn listing(archive: &Archive, directory: NodeId) -> Listing {
    let children = archive.children(directory).map(|(name, id)| {
        let (size, target) = match archive.node(id) {
            Node::Directory { .. } => (None, None),
            Node::File { content, .. } => (Some(content.len() as u64), None),
            Node::Link { target } => (None, Some(target.to_string_lossy().into_owned())),
        };
        wire::Child { name: name.to_string_lossy().into_owned(), id, size, target }
    });
    Listing { children: children.collect() }
}
