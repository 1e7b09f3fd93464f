//! Workers: long-lived processes that render, so that a crash or a hang ends one request only.
//!
//! This file and `files` are the worker's side. The server's side is `pool`, `process` and `outputs`.

mod files;
mod outputs;
mod pool;
mod process;
mod wire;

use std::cell::RefCell;
use std::io;
use std::os::fd::AsFd;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use rustix::process::{Resource, Rlimit, setrlimit};

pub use files::{Entry, Files};
pub(crate) use pool::Pool;
pub(crate) use process::Reply;
pub use process::WorkerCommand;
pub(crate) use wire::{JobRequest, Task};

use crate::{Failure, Limits, Parameter};
use wire::{Channel, JobResult, WorkerMessage};

const MAX_MESSAGES: usize = 100;
const IDLE_AFTER: Duration = Duration::from_secs(1);

/// A worker has one connection, on its standard input.
static CHANNEL: OnceLock<Channel> = OnceLock::new();

/// What a worker does with its jobs. A panic fails the job and ends the worker.
pub trait Renderer {
    /// Returns one JSON object for each manifest.
    fn generate(&mut self, job: &Job<'_>) -> Result<Vec<String>, Failure>;

    /// Returns the parameters that Argo CD's UI should offer.
    fn announce(&mut self, job: &Job<'_>) -> Result<Vec<Parameter>, Failure>;

    /// Turns what a stock plugin printed into one JSON object for each manifest.
    fn split(&mut self, output: Bytes) -> Result<Vec<String>, Failure>;

    /// Gives freed memory back to the system. Called when no job has followed the last one.
    fn release_memory(&mut self) {}
}

/// A request for a plugin that has steps.
#[non_exhaustive]
pub struct Job<'a> {
    pub files: Files<'a>,
    pub app_path: String,
    pub env: Vec<(String, String)>,
    /// As [`Definition::steps`](crate::definition::Definition::steps).
    pub steps: String,
    /// The file that the steps come from.
    pub steps_file: String,
    /// As [`Definition::declared_parameters`](crate::definition::Definition::declared_parameters).
    pub declared_parameters: Vec<String>,
    /// When to stop with an error. Shortly after, the worker is killed.
    pub deadline: Instant,
    channel: &'a Channel,
    wants_messages: bool,
    done: RefCell<JobResult>,
}

impl Job<'_> {
    /// Tells the server which step to name in the error if the worker hangs or dies.
    pub fn step_started(&self, number: usize, kind: &str) {
        // If the server is gone, sending the result fails too.
        let _ = self.channel.send(WorkerMessage::Stage(format!("running step {number} ({kind})")));
    }

    /// `kind` is a metric label.
    pub fn step_finished(&self, kind: &str, elapsed: Duration) {
        let step = wire::StepTime { kind: kind.to_owned(), seconds: elapsed.as_secs_f64() };
        self.done.borrow_mut().steps.push(step);
    }

    /// Text for the log at the warning level, so it must hold no values.
    pub fn warning(&self, text: &str) {
        push_bounded(&mut self.done.borrow_mut().warnings, text);
    }

    /// Text for the debug log, which may hold values.
    pub fn message(&self, text: &str) {
        if self.wants_messages {
            push_bounded(&mut self.done.borrow_mut().messages, text);
        }
    }
}

fn push_bounded(messages: &mut Vec<String>, text: &str) {
    if messages.len() < MAX_MESSAGES {
        messages.push(text[..text.floor_char_boundary(4096)].to_owned());
    }
}

/// What any worker has given to [`keep_output`] under `key`, if the server still has it.
/// Call it only during a job, on the thread that runs the job.
pub fn kept_output(key: &[u8; 32]) -> Option<Bytes> {
    let channel = CHANNEL.get()?;
    channel.send(WorkerMessage::GetOutput(key.into())).ok()?;
    channel.receive_blob().ok()?
}

/// Has the server keep a tool's output, within [`Limits::tool_cache_size`] and
/// [`Limits::tool_cache_age`]. Call it as [`kept_output`].
pub fn keep_output(key: &[u8; 32], output: Bytes) {
    let message = WorkerMessage::PutOutput(wire::ToolOutput { key: key.into(), output });
    // If the server is gone, sending the result fails too.
    let _ = CHANNEL.get().map(|channel| channel.send(message));
}

/// Asks whether the job may now wait for the remote server `name`, which errors and logs will show.
/// If so, call [`leave_server`] afterwards. If not, too many others wait for it: end the job with
/// any result, and it is run again in its turn. Call it as [`kept_output`].
pub fn visit_server(name: &str) -> bool {
    CHANNEL.get().is_none_or(|channel| {
        let sent = channel.send(WorkerMessage::Visit(name.to_owned()));
        sent.and_then(|()| channel.receive_blob()).is_ok_and(|answer| answer.is_some())
    })
}

/// Ends the wait that [`visit_server`] allowed.
pub fn leave_server() {
    // If the server is gone, sending the result fails too.
    let _ = CHANNEL.get().map(|channel| channel.send(WorkerMessage::Leave(true)));
}

/// Serves jobs from the socket on standard input until the server closes it.
pub fn run(mut renderer: impl Renderer, limits: &Limits) -> io::Result<()> {
    configure_crash_behaviour();
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    let channel = CHANNEL.get_or_init(|| Channel::new(socket.into()));
    let mut cache = files::Cache::new(limits.worker_cache_size() / 2);
    while let Some(request) = channel.receive::<JobRequest>()? {
        let task = request.task();
        let job = Job {
            files: cache.open(request.tree, channel),
            app_path: request.app_path,
            env: request.env.into_iter().map(|entry| (entry.name, entry.value)).collect(),
            steps: request.steps,
            steps_file: request.steps_file,
            declared_parameters: request.declared_parameters,
            deadline: JobRequest::decode_deadline(request.deadline),
            channel,
            wants_messages: request.wants_messages,
            done: RefCell::default(),
        };
        let result = match task {
            Task::Generate => renderer.generate(&job),
            Task::Announce => renderer.announce(&job).map(|parameters| {
                job.done.borrow_mut().parameters = parameters;
                Vec::new()
            }),
            Task::Split => renderer.split(request.output),
        };
        let mut done = job.done.into_inner();
        let manifests = result.unwrap_or_else(|Failure { cause, message, .. }| {
            done.failure = Some(wire::Failed { cause: cause.label().to_owned(), message });
            Vec::new()
        });
        channel.send_result(done, manifests)?;
        cache.shrink();
        if channel.is_quiet_for(IDLE_AFTER)? {
            renderer.release_memory();
        }
    }
    Ok(())
}

/// Best effort: a sandbox may refuse any of these.
fn configure_crash_behaviour() {
    // A core dump would hold secrets, and delay the error.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // Should the container run out of memory after all, the kernel picks a worker.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
}
