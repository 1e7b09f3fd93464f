//! `ytt-cmp worker`, which `serve` starts: joins the protocol's jobs to the engine.

mod split;

use std::io;
use std::process::ExitCode;
use std::sync::Arc;

use bytes::Bytes;
use ytt_cmp_engine::pipeline::{self, Event, OutputCache, Renderer, Repository, ServerGate, Steps};
use ytt_cmp_protocol::worker::{self, Entry, Files, Job};
use ytt_cmp_protocol::{Failure, Limits, Parameter};

pub(crate) use super::serve::Args;
use crate::{render_thread, settings};

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The server has already reported any problem with these.
    let limits = args.limits.resolve(&mut Vec::new());
    let config = args.operator.config()?;
    render_thread::run(|| worker::run(Worker::new(config, &limits), &limits))??;
    Ok(ExitCode::SUCCESS)
}

pub(super) struct Worker {
    pub renderer: Renderer,
}

impl Worker {
    pub fn new(mut config: pipeline::Config, limits: &Limits) -> Self {
        config.template_cache_bytes = config.template_cache_bytes.min(limits.worker_cache_size());
        // Below the server's own bound, because only the engine's error has the file and line.
        config.limits.memory = limits.render_memory / 4 * 3;
        if limits.tool_cache_size > 0 && !limits.tool_cache_age.is_zero() {
            config.output_cache = Some(Arc::new(ServersCache));
        }
        config.server_gate = Some(Arc::new(ServersGate));
        Self { renderer: Renderer::new(config) }
    }
}

/// Keeps the outputs of tools in the server, where every worker finds them.
struct ServersCache;

impl OutputCache for ServersCache {
    fn get(&self, key: &[u8; 32]) -> Option<Bytes> {
        worker::kept_output(key)
    }

    fn put(&self, key: &[u8; 32], output: Bytes) {
        worker::keep_output(key, output);
    }
}

/// Lets the server bound how many workers wait for one remote server.
struct ServersGate;

impl ServerGate for ServersGate {
    fn enter(&self, server: &str) -> bool {
        worker::visit_server(server)
    }

    fn leave(&self) {
        worker::leave_server();
    }
}

impl worker::Renderer for Worker {
    fn generate(&mut self, job: &Job<'_>) -> Result<Vec<String>, Failure> {
        let mut request =
            settings::request(&job.env, &job.app_path, &steps(job)?, &job.declared_parameters)
                .map_err(failure)?;
        request.deadline = Some(job.deadline);
        let mut observe = |event: Event<'_>| match event {
            Event::StepStarted { number, kind } => job.step_started(number, kind),
            Event::StepFinished { kind, elapsed, .. } => job.step_finished(kind, elapsed),
            Event::Message(text) if event.is_warning() => job.warning(text),
            Event::Message(text) => job.message(text),
            _ => {}
        };
        let manifests = self.renderer.render(&Uploaded(&job.files), &request, &mut observe);
        Ok(manifests.map_err(failure)?.into_json())
    }

    fn announce(&mut self, job: &Job<'_>) -> Result<Vec<Parameter>, Failure> {
        let (files, steps, deadline) = (Uploaded(&job.files), steps(job)?, Some(job.deadline));
        let parameters =
            settings::announce(&self.renderer, &files, &job.env, &job.app_path, &steps, deadline);
        Ok(parameters.into_iter().map(announcement).collect())
    }

    fn split(&mut self, output: Bytes) -> Result<Vec<String>, Failure> {
        split::manifests(&self.renderer, output)
    }

    fn release_memory(&mut self) {
        crate::release_memory();
    }
}

fn steps(job: &Job<'_>) -> Result<Steps, Failure> {
    Steps::parse(&job.steps_file, &job.steps).map_err(failure)
}

fn failure(error: pipeline::Error) -> Failure {
    Failure::new(error.cause().as_str(), error)
}

fn announcement(parameter: settings::Parameter) -> Parameter {
    let settings::Parameter {
        name,
        title,
        tooltip,
        required,
        item_type,
        collection_type,
        string,
        array,
        map,
    } = parameter;
    Parameter { name, title, tooltip, required, item_type, collection_type, string, array, map }
}

pub(super) struct Uploaded<'a>(pub &'a Files<'a>);

impl Repository for Uploaded<'_> {
    fn entry(&self, path: &str) -> io::Result<Option<pipeline::Entry>> {
        Ok(self.0.entry(path)?.map(|entry| match entry {
            Entry::File => pipeline::Entry::File,
            Entry::Directory => pipeline::Entry::Directory,
            Entry::Link(target) => pipeline::Entry::Link(target),
        }))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        self.0.list(path)
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        self.0.read(path)
    }
}
