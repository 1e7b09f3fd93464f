//! One worker, as the server sees it.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::task::JoinHandle;
use ytt_cmp_engine::argocd::definition::Parameter;
use ytt_cmp_engine::argocd::job::{Rendered, Trees};
use ytt_cmp_engine::diagnostics::{Code, Diagnostic};
use ytt_cmp_engine::repository::tree::Tree;

use super::listing;
use super::outputs::OutputStore;
use super::wire::{self, Envelope, JobDetails, ListRequest, Listing, ToolOutput, WorkerMessage};
use crate::runtime::blocking::with_tree;
use crate::runtime::caller::Caller;
use crate::runtime::limits::Limits;
use crate::runtime::memory::{self, Account, Part};
use crate::runtime::process::{ProcessGroup, tail, was_killed};
use crate::runtime::stage::Stage;

/// How long a worker that has closed its socket may take to end.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Starts a process that calls [`worker::run`](crate::runtime::worker::run).
pub struct WorkerCommand {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// Added to the server's own environment.
    pub env: Vec<(OsString, OsString)>,
}

/// What a job returns.
pub(crate) struct Reply {
    pub manifests: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub rendered: Option<Rendered>,
}

/// A job that the worker has ended by itself.
pub(super) struct Served {
    pub details: JobDetails,
    pub manifests: Vec<String>,
    /// The first failure to read the tree, which the renderer may have taken for a missing file.
    pub unreadable: Option<Diagnostic>,
}

/// Killed on drop.
pub(super) struct Process {
    group: ProcessGroup,
    child: Child,
    socket: BufStream<UnixStream>,
    stderr: JoinHandle<String>,
}

impl Process {
    pub fn start(command: &WorkerCommand) -> io::Result<Self> {
        let _spawning = ytt_cmp_engine::tools::spawn_lock();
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
            group: ProcessGroup::of(&child),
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

    pub async fn end(mut self) {
        drop(self.group);
        _ = self.child.wait().await;
    }

    /// Fails if the worker died while it was idle.
    pub async fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        self.socket.write_all(frame).await?;
        self.socket.flush().await
    }

    /// Answers the worker's requests until it sends its result.
    pub async fn serve_job(
        &mut self,
        trees: &Trees<Arc<dyn Tree>>,
        outputs: &Mutex<OutputStore>,
        caller: &Caller<'_>,
    ) -> io::Result<Served> {
        let Caller { stage, account, remote_access } = caller;
        let tree_of =
            |id| trees.iter().find(|tree| tree.id() == id).ok_or(io::ErrorKind::InvalidData);
        let (mut unreadable, mut slot) = (None, None);
        loop {
            let length = self.socket.read_u32().await? as usize;
            make_room(account, length).await?;
            let frame = Bytes::from(self.read(length).await?);
            let mut record =
                |failure: Diagnostic| _ = unreadable.get_or_insert(failure.during(stage));
            match Envelope::decode(frame)?.report.ok_or(io::ErrorKind::InvalidData)? {
                WorkerMessage::Done(result) => {
                    let manifests = self.read_manifests(&result.manifest_lengths, account).await?;
                    return Ok(Served {
                        details: serde_json::from_slice(&result.details)?,
                        manifests,
                        unreadable,
                    });
                }
                WorkerMessage::AcquireSlot(server) => {
                    drop(slot.take());
                    slot = remote_access
                        .acquire_slot(&server)
                        .await
                        .map(|slot| (slot, account.blocked()));
                    self.write_blob(slot.as_ref().map(|_| Bytes::new())).await?;
                    self.socket.flush().await?;
                }
                WorkerMessage::ReleaseSlot(_) => slot = None,
                WorkerMessage::Stage(text) => stage.set(text),
                WorkerMessage::GetOutput(key) => {
                    let output = outputs.lock().get(&key, Instant::now());
                    self.write_blob(output).await?;
                    self.socket.flush().await?;
                }
                WorkerMessage::PutOutput(ToolOutput { key, output }) => {
                    outputs.lock().put(key, output, Instant::now());
                    account.set(Part::Output, 0);
                }
                WorkerMessage::List(ListRequest { tree, directory: id }) => {
                    let tree = tree_of(tree)?;
                    let directory = with_tree(tree, move |tree| tree.directory(id)).await;
                    let listing = match directory.map_err(record) {
                        Ok(directory) => listing::of(id, &directory),
                        Err(()) => Listing { is_unreadable: true, ..Listing::default() },
                    };
                    self.send(&wire::framed(&listing)?).await?;
                }
                WorkerMessage::Read(request) => {
                    let tree = tree_of(request.tree)?;
                    for id in request.files {
                        let account = Arc::clone(account);
                        let content = with_tree(tree, move |tree| {
                            tree.content_with_room(id, &|size| account.make_room_for_file(size))
                        });
                        let content = content.await;
                        self.write_blob(content.map_err(&mut record).ok()).await?;
                        caller.account.set(Part::Output, 0);
                    }
                    self.socket.flush().await?;
                }
            }
        }
    }

    async fn read_manifests(
        &mut self,
        lengths: &[u64],
        account: &Account,
    ) -> io::Result<Vec<String>> {
        let total = lengths.iter().fold(0u64, |sum, length| sum.saturating_add(*length));
        let total = u32::try_from(total).map_err(io::Error::other)?;
        make_room(account, total as usize).await?;
        let mut manifests = Vec::with_capacity(lengths.len());
        for length in lengths {
            let bytes = self.read(*length as usize).await?;
            manifests.push(String::from_utf8(bytes).map_err(io::Error::other)?);
        }
        Ok(manifests)
    }

    async fn read(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.socket.read_exact(&mut bytes).await?;
        Ok(bytes)
    }

    async fn write_blob(&mut self, blob: Option<Bytes>) -> io::Result<()> {
        self.socket
            .write_u64(blob.as_ref().map_or(wire::NO_BLOB, |bytes| bytes.len() as u64))
            .await?;
        self.socket.write_all(&blob.unwrap_or_default()).await
    }

    /// Why the worker stopped answering.
    pub async fn cause_of_death(&mut self, stage: &Stage, limits: &Limits) -> Diagnostic {
        let (status, is_killed) = match tokio::time::timeout(EXIT_TIMEOUT, self.child.wait()).await
        {
            Ok(Ok(status)) => (status.to_string(), was_killed(status)),
            _ => ("it stopped answering".to_owned(), false),
        };
        let stderr = tokio::time::timeout(EXIT_TIMEOUT, &mut self.stderr).await;
        let stderr = stderr.ok().and_then(Result::ok).unwrap_or_default();
        if stderr.contains("memory allocation of") || stderr.contains("capacity overflow") {
            memory::over_render_limit(limits).during(stage)
        } else if stderr.contains("overflowed its stack") {
            let message =
                "the render ran out of stack: a value or an expression is nested too deeply";
            Diagnostic::public(Code::Limit, message).during(stage)
        } else if stderr.is_empty() {
            Diagnostic::public(Code::Worker, format!("the worker died ({status})"))
                .interrupted_if(is_killed)
                .during(stage)
        } else {
            let stderr = stderr.split("\nnote: run with").next().unwrap_or_default();
            Diagnostic::new(Code::Worker, format!("the worker crashed ({status}): {stderr}"))
                .during(stage)
        }
    }
}

/// The error holds the budget's [`Diagnostic`].
async fn make_room(account: &Account, bytes: usize) -> io::Result<()> {
    if bytes > wire::BUFFER_BYTES {
        account.grow(Part::Output, bytes).await.map_err(io::Error::other)?;
    }
    Ok(())
}
