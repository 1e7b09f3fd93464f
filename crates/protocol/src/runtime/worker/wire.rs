//! The protocol between the server and a worker: length-prefixed protobuf messages.
//!
//! The server sends a [`JobRequest`]. The worker sends [`WorkerMessage`]s, ending with the [`JobResult`]
//! and its manifests.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::{Enumeration, Message, Oneof};
use serde::{Deserialize, Serialize};
use ytt_cmp_engine::argocd::definition::Parameter;
use ytt_cmp_engine::argocd::job::{JobSource, Rendered, Trees, Wants};
use ytt_cmp_engine::diagnostics::{Diagnostic, Result};
use ytt_cmp_engine::repository::tree::NodeId;

use super::listing;
use crate::runtime::app::App;
use crate::runtime::messages::EnvEntry;

pub(super) const BUFFER_BYTES: usize = 32 << 10;
/// A blob is its length as a `u64`, then its bytes. This length stands for none.
pub(super) const NO_BLOB: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum Task {
    Generate = 0,
    Announce = 1,
    Split = 2,
    /// As `Generate`, and also reports what the render read and said.
    Preview = 3,
}

#[derive(Message)]
pub(crate) struct JobRequest {
    #[prost(enumeration = "Task", tag = 1)]
    pub task: i32,
    /// A [`Description`] as JSON.
    #[prost(bytes = "vec")]
    pub description: Vec<u8>,
    #[prost(string)]
    pub path: String,
    #[prost(message, repeated)]
    pub env: Vec<EnvEntry>,
    /// Microseconds since the epoch. It is absolute, so a worker that starts late still stops in time.
    #[prost(uint64)]
    pub deadline: u64,
    /// What [`Task::Split`] splits.
    #[prost(bytes = "bytes")]
    pub output: Bytes,
    /// For [`Task::Preview`], whose worker has not seen the app before. It spares two round trips.
    #[prost(message, optional)]
    pub app_directory: Option<Listing>,
}

/// The engine's part of a request.
#[derive(Serialize, Deserialize)]
pub(super) struct Description<'a> {
    pub source: Cow<'a, JobSource>,
    /// The ids of the job's trees.
    pub trees: Trees<u64>,
    pub wants: Wants,
    /// Whether the server logs what templates print.
    pub logs_printed: bool,
}

impl JobRequest {
    pub fn new(
        task: Task,
        source: &JobSource,
        wants: Wants,
        app: &App,
        deadline: Instant,
    ) -> Result<Self> {
        let trees = app.trees().map(|tree| tree.id());
        let logs_printed = tracing::enabled!(tracing::Level::DEBUG);
        let description = Description { source: Cow::Borrowed(source), trees, wants, logs_printed };
        Ok(Self {
            task: task.into(),
            description: serde_json::to_vec(&description).map_err(Diagnostic::internal)?,
            deadline: Self::encode_deadline(deadline),
            output: Bytes::new(),
            app_directory: (task == Task::Preview).then(|| listing::of_app(app)).flatten(),
            path: app.path.clone(),
            env: app.env.clone(),
        })
    }

    fn encode_deadline(deadline: Instant) -> u64 {
        (since_epoch() + deadline.saturating_duration_since(Instant::now())).as_micros() as u64
    }

    pub(super) fn decode_deadline(micros: u64) -> Instant {
        Instant::now() + Duration::from_micros(micros).saturating_sub(since_epoch())
    }
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[derive(Message)]
pub(super) struct Envelope {
    #[prost(oneof = "WorkerMessage", tags = "1, 2, 3, 4, 5, 6, 7, 8")]
    pub report: Option<WorkerMessage>,
}

#[derive(Oneof)]
pub(super) enum WorkerMessage {
    /// Answered with a [`Listing`].
    #[prost(message, tag = 1)]
    List(ListRequest),
    /// Answered with one blob for each file.
    #[prost(message, tag = 2)]
    Read(ReadRequest),
    #[prost(string, tag = 3)]
    Stage(String),
    #[prost(message, tag = 4)]
    Done(JobResult),
    /// The key of a tool's output. Answered with one blob.
    #[prost(bytes = "vec", tag = 5)]
    GetOutput(Vec<u8>),
    #[prost(message, tag = 6)]
    PutOutput(ToolOutput),
    /// The name of a remote server that the job needs. Answered with a blob if it may go on.
    #[prost(string, tag = 7)]
    AcquireSlot(String),
    /// The job is done with that server.
    #[prost(bool, tag = 8)]
    ReleaseSlot(bool),
}

#[derive(Message)]
pub(super) struct ToolOutput {
    #[prost(bytes = "vec", tag = 1)]
    pub key: Vec<u8>,
    #[prost(bytes = "bytes")]
    pub output: Bytes,
}

#[derive(Message)]
pub(super) struct ListRequest {
    #[prost(uint64, tag = 1)]
    pub tree: u64,
    #[prost(uint32)]
    pub directory: NodeId,
}

#[derive(Message)]
pub(super) struct ReadRequest {
    #[prost(uint64, tag = 1)]
    pub tree: u64,
    #[prost(uint32, repeated)]
    pub files: Vec<NodeId>,
}

#[derive(Message)]
pub(crate) struct Listing {
    #[prost(message, repeated, tag = 1)]
    pub(super) children: Vec<Child>,
    #[prost(uint32)]
    pub directory: NodeId,
    #[prost(bool)]
    pub is_unreadable: bool,
}

/// A directory, unless it is a file or has a target.
#[derive(Message)]
pub(super) struct Child {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(uint32)]
    pub id: NodeId,
    #[prost(bool)]
    pub is_file: bool,
    /// Known only for a file in the server's memory.
    #[prost(uint64, optional)]
    pub size: Option<u64>,
    #[prost(string, optional)]
    pub target: Option<String>,
    #[prost(bytes = "bytes", optional)]
    pub content: Option<Bytes>,
}

#[derive(Message)]
pub(crate) struct JobResult {
    /// The manifests follow the message, so that neither side copies them into or out of it.
    #[prost(uint64, repeated, tag = 1)]
    pub(super) manifest_lengths: Vec<u64>,
    /// A [`JobDetails`] as JSON.
    #[prost(bytes = "bytes")]
    pub(super) details: Bytes,
}

/// All of a job's result but its manifests.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct JobDetails {
    pub error: Option<Diagnostic>,
    pub parameters: Vec<Parameter>,
    /// For [`Task::Preview`].
    pub rendered: Option<Rendered>,
    /// Each step's kind, and the seconds that it took.
    pub steps: Vec<(String, f64)>,
    /// For the log.
    pub warnings: Vec<String>,
    /// For the debug log.
    pub printed: Vec<String>,
}

/// `message` after its length, to be sent in one write.
pub(super) fn framed(message: &impl Message) -> io::Result<Vec<u8>> {
    let length = u32::try_from(message.encoded_len()).map_err(io::Error::other)?;
    let mut frame = Vec::with_capacity(4 + length as usize);
    frame.extend_from_slice(&length.to_be_bytes());
    message.encode(&mut frame)?;
    Ok(frame)
}

/// The worker's end of the socket.
pub(super) struct Channel {
    socket: Mutex<BufReader<UnixStream>>,
    /// Frames that go out before the next one.
    held: Mutex<Vec<u8>>,
}

// A render may panic, but never while it holds these locks.
impl std::panic::RefUnwindSafe for Channel {}

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        let socket = Mutex::new(BufReader::with_capacity(BUFFER_BYTES, socket));
        Self { socket, held: Mutex::default() }
    }

    pub fn send(&self, report: WorkerMessage) -> io::Result<()> {
        let frames = self.after_held(report)?;
        self.socket.lock().get_mut().write_all(&frames)
    }

    /// Saves waking the server for this message alone.
    pub fn send_with_next(&self, report: WorkerMessage) -> io::Result<()> {
        *self.held.lock() = self.after_held(report)?;
        Ok(())
    }

    fn after_held(&self, report: WorkerMessage) -> io::Result<Vec<u8>> {
        let mut frames = framed(&Envelope { report: Some(report) })?;
        frames.splice(..0, self.held.lock().drain(..));
        Ok(frames)
    }

    pub fn send_result(&self, details: &JobDetails, manifests: Vec<String>) -> io::Result<()> {
        let result = JobResult {
            manifest_lengths: manifests.iter().map(|manifest| manifest.len() as u64).collect(),
            details: serde_json::to_vec(details)?.into(),
        };
        let frame = self.after_held(WorkerMessage::Done(result))?;
        let length = manifests.iter().map(String::len).sum::<usize>() + frame.len();
        let mut socket = self.socket.lock();
        let mut writer = BufWriter::with_capacity(length.min(8 * BUFFER_BYTES), socket.get_mut());
        writer.write_all(&frame)?;
        manifests.into_iter().try_for_each(|manifest| writer.write_all(manifest.as_bytes()))?;
        writer.flush()
    }

    /// Waits for the next message to begin, and says whether `time` passed first.
    pub fn is_quiet_for(&self, time: Duration) -> io::Result<bool> {
        let mut reader = self.socket.lock();
        reader.get_ref().set_read_timeout(Some(time))?;
        // Any other failure comes again with the next read.
        let is_quiet = reader.fill_buf().is_err();
        reader.get_ref().set_read_timeout(None)?;
        Ok(is_quiet)
    }

    /// The next message, or none if the server has closed its end.
    pub fn receive<M: Message + Default>(&self) -> io::Result<Option<M>> {
        if self.socket.lock().fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut length = [0; 4];
        self.socket.lock().read_exact(&mut length)?;
        Ok(Some(M::decode(self.receive_bytes(u32::from_be_bytes(length) as usize)?)?))
    }

    pub fn receive_blob(&self) -> io::Result<Option<Bytes>> {
        let mut length = [0; 8];
        self.socket.lock().read_exact(&mut length)?;
        match u64::from_be_bytes(length) {
            NO_BLOB => Ok(None),
            length => self.receive_bytes(length as usize).map(Some),
        }
    }

    fn receive_bytes(&self, length: usize) -> io::Result<Bytes> {
        let mut bytes = vec![0; length];
        self.socket.lock().read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

#[test]
fn a_deadline_that_passed_before_the_worker_read_it_stays_passed() {
    let hour = Duration::from_secs(3600);
    let sent = JobRequest::encode_deadline(Instant::now() + hour);
    assert!(JobRequest::decode_deadline(sent) > Instant::now());
    let read_an_hour_late = sent - hour.as_micros() as u64;
    assert!(JobRequest::decode_deadline(read_an_hour_late) <= Instant::now());
}
