//! The worker that `apps`, `render`, `diff` and `check` start. Unlike the sidecar's, it also reports
//! what a render read and which of its values are secret.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use bytes::Bytes;
use clap::CommandFactory;
use ytt_cmp_engine::pipeline::Event;
use ytt_cmp_protocol::worker::{self, Job, Renderer};
use ytt_cmp_protocol::{Failure, Parameter};

use super::worker::{Uploaded, Worker};
use crate::preview::RenderingArgs;
use crate::preview::worker::{AppWithSteps, WANTS_VARIABLE, render};
use crate::render_thread;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The parent's whole command line
    parent: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let matches = crate::Cli::command().try_get_matches_from(args.parent)?;
    let (command, matches) = matches.subcommand().context("no command")?;
    let rendering = RenderingArgs::of_command(command, matches)?;
    let (limits, config) = (rendering.limits(), rendering.config()?);
    render_thread::run(|| worker::run(PreviewWorker(Worker::new(config, &limits)), &limits))??;
    Ok(ExitCode::SUCCESS)
}

struct PreviewWorker(Worker);

impl Renderer for PreviewWorker {
    /// The objects, then the rest of a [`Rendered`](crate::preview::worker::Rendered) as JSON.
    fn generate(&mut self, job: &Job<'_>) -> Result<Vec<String>, Failure> {
        let internal = |error| Failure::new("internal", error);
        let wants = job.env.iter().rfind(|(name, _)| name == WANTS_VARIABLE).map_or("", |it| &it.1);
        let app = AppWithSteps {
            repository: &Uploaded(&job.files),
            path: &job.app_path,
            env: &job.env,
            steps_file: &job.steps_file,
            steps: &job.steps,
            declared_parameters: &job.declared_parameters,
            deadline: Some(job.deadline),
        };
        let wants = serde_json::from_str(wants).map_err(internal)?;
        let mut rendered = render(&self.0.renderer, &app, wants, &mut |event| {
            if let Event::StepStarted { number, kind } = event {
                job.step_started(number, kind);
            }
        });
        let mut reply = std::mem::take(&mut rendered.json);
        reply.push(serde_json::to_string(&rendered).map_err(internal)?);
        Ok(reply)
    }

    fn announce(&mut self, job: &Job<'_>) -> Result<Vec<Parameter>, Failure> {
        self.0.announce(job)
    }

    fn split(&mut self, output: Bytes) -> Result<Vec<String>, Failure> {
        self.0.split(output)
    }
}
