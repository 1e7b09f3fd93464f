//! A worker's loop: takes a job from the server, and gives it to the engine.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rustix::process::{Resource, Rlimit, setrlimit};
use ytt_cmp_engine::argocd::definition::Parameter;
use ytt_cmp_engine::argocd::job::{Executor, Job, RequestBuilder};
use ytt_cmp_engine::diagnostics::{Diagnostic, Message, Result};
use ytt_cmp_engine::pipeline::{Config, Event, OutputCache, Renderer, SchemaValue, ServerGate};
use ytt_cmp_engine::repository::Repository;

use super::files::Cache;
use super::wire::{Channel, Description, JobDetails, JobRequest, Task, ToolOutput, WorkerMessage};
use crate::runtime::limits::Limits;

const MAX_MESSAGES: usize = 100;
const IDLE_AFTER: Duration = Duration::from_secs(1);

/// What a worker needs of the binary.
pub struct Frontend {
    pub build_request: RequestBuilder,
    /// The parameters that Argo CD's UI should offer for an app with these data values.
    pub announce: fn(Vec<SchemaValue>) -> Vec<Parameter>,
    /// Gives freed memory back to the system. Called when no job has followed the last one.
    pub release_memory: fn(),
}

struct Worker {
    channel: Arc<Channel>,
    executor: Executor,
    files: Cache,
    frontend: Frontend,
}

/// Serves jobs from the socket on standard input until the server closes it.
pub fn run(mut config: Config, limits: &Limits, frontend: Frontend) -> io::Result<()> {
    configure_crash_behaviour();
    end_with_parent();
    let channel = Arc::new(Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into()));
    config.template_cache_bytes = config.template_cache_bytes.min(limits.worker_cache_size());
    config.package_memory_bytes = limits.worker_cache_size() / 2;
    // Below the server's own bound, because only the engine's error has the file and line.
    config.limits.memory = limits.render_memory / 4 * 3;
    if limits.tool_cache_size > 0 && !limits.tool_cache_age.is_zero() {
        config.output_cache = Some(channel.clone());
    }
    config.server_gate = Some(channel.clone());
    let executor = Executor {
        renderer: Renderer::new(config),
        build_request: frontend.build_request,
        added_values: Default::default(),
    };
    let files = Cache::new(limits.worker_cache_size() / 2);
    let mut worker = Worker { channel, executor, files, frontend };
    while let Some(request) = worker.channel.receive::<JobRequest>()? {
        // A command's workers end with its work, and are never idle for long.
        let may_idle = request.task() != Task::Preview;
        let mut details = JobDetails::default();
        let manifests = worker.serve(request, &mut details);
        let manifests = manifests.map_err(|error| details.error = Some(error)).unwrap_or_default();
        worker.channel.send_result(&details, manifests)?;
        worker.files.shrink();
        if may_idle && worker.channel.is_quiet_for(IDLE_AFTER)? {
            (worker.frontend.release_memory)();
        }
    }
    Ok(())
}

impl Worker {
    fn serve(&mut self, request: JobRequest, details: &mut JobDetails) -> Result<Vec<String>> {
        let (task, Self { channel, executor, files, frontend }) = (request.task(), self);
        if task == Task::Split {
            return executor.split(request.output);
        }
        let Description { source, trees, wants, logs_printed } =
            serde_json::from_slice(&request.description).map_err(Diagnostic::internal)?;
        let env = request.env.into_iter().map(|entry| (entry.name, entry.value)).collect();
        let job = Job { source: source.into_owned(), path: request.path, env };
        let deadline = Some(JobRequest::decode_deadline(request.deadline));
        let trees = trees.map(|id| files.open(*id, channel));
        trees.own.sent_ahead.replace(request.app_directory);
        let mut observe = |event: Event<'_>| match event {
            Event::StepStarted { number, kind, is_quick } => {
                // The server names the step if the worker hangs or dies.
                let stage = WorkerMessage::Stage(format!("running step {number} ({kind})"));
                _ = if is_quick { channel.send_with_next(stage) } else { channel.send(stage) };
            }
            _ if task == Task::Preview => {}
            Event::StepFinished { kind, elapsed, .. } => {
                details.steps.push((kind.into(), elapsed.as_secs_f64()))
            }
            Event::Message(Message::Diagnostic(warning)) => {
                push_bounded(&mut details.warnings, &format!("warning: {warning}"))
            }
            Event::Message(Message::Printed(text)) if logs_printed => {
                push_bounded(&mut details.printed, text)
            }
            _ => {}
        };
        match task {
            Task::Preview => {
                let trees = trees.map(|tree| tree as &dyn Repository);
                let rendered = executor.preview(&job, &trees, wants, deadline, &mut observe);
                Ok(std::mem::take(&mut details.rendered.insert(rendered).json))
            }
            Task::Announce => {
                // A broken app still gets the settings, since changing one may fix it.
                let request = executor.request_for_schema(&job, deadline);
                let values =
                    request.and_then(|request| executor.renderer.schema(&trees.own, &request));
                details.parameters = (frontend.announce)(values.unwrap_or_default());
                Ok(Vec::new())
            }
            _ => {
                let request = executor.request(&job, deadline)?;
                Ok(executor.renderer.render(&trees.own, &request, &mut observe)?.into_json())
            }
        }
    }
}

fn push_bounded(messages: &mut Vec<String>, text: &str) {
    if messages.len() < MAX_MESSAGES {
        messages.push(text[..text.floor_char_boundary(4096)].to_owned());
    }
}

/// Keeps the outputs of tools in the server, where every worker finds them. A failure to send is
/// ignored: if the server is gone, sending the result fails too.
impl OutputCache for Channel {
    fn get(&self, key: &[u8; 32]) -> Option<Bytes> {
        self.send(WorkerMessage::GetOutput(key.into())).ok()?;
        self.receive_blob().ok()?
    }

    fn put(&self, key: &[u8; 32], output: Bytes) {
        _ = self.send(WorkerMessage::PutOutput(ToolOutput { key: key.into(), output }));
    }
}

/// Lets the server bound how many workers wait for one remote server. A job that gets no slot ends
/// with any result, and is run again in its turn.
impl ServerGate for Channel {
    fn enter(&self, server: &str) -> bool {
        let sent = self.send(WorkerMessage::AcquireSlot(server.to_owned()));
        sent.and_then(|()| self.receive_blob()).is_ok_and(|answer| answer.is_some())
    }

    fn leave(&self) {
        _ = self.send(WorkerMessage::ReleaseSlot(true));
    }
}

/// Best effort: a sandbox may refuse any of these.
fn configure_crash_behaviour() {
    // A core dump would hold secrets, and delay the error.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // Should the container run out of memory after all, the kernel picks a worker.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

/// An idle worker sees its socket close, but a busy one would run on until its deadline.
fn end_with_parent() {
    let _ = std::thread::Builder::new().spawn(|| {
        if wait_for_end_of_parent().is_ok() {
            std::process::exit(1);
        }
    });
}

/// Not `PR_SET_PDEATHSIG`, which signals the end of the parent's thread.
#[cfg(target_os = "linux")]
fn wait_for_end_of_parent() -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, poll};

    let socket = io::stdin();
    let hang_up = || poll(&mut [PollFd::new(&socket, PollFlags::RDHUP)], None);
    Ok(rustix::io::retry_on_intr(hang_up).map(drop)?)
}

#[cfg(not(target_os = "linux"))]
fn wait_for_end_of_parent() -> io::Result<()> {
    use std::os::unix::process::parent_id;

    let parent = parent_id();
    while parent_id() == parent {
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}
