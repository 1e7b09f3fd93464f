//! Runs a job in this process.

use std::sync::LazyLock;
use std::time::Instant;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Recorder};
use super::{Job, JobSource, Trees};
use crate::diagnostics::{Diagnostic, Message, Result};
use crate::pipeline::{DryRun, Event, Renderer, Request, Steps};
use crate::repository::{Entry, Repository};

/// No Application or ApplicationSet can be written without this key.
static NAMES_A_REPOSITORY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i-u)repoURL").expect("it is valid"));

/// Reads an Application's settings from Argo CD's variables. It also gets the names of the
/// parameters that the plugin declares, or none if unknown parameters are to pass.
pub type RequestBuilder = fn(&[(String, String)], Option<&[String]>) -> Result<Request>;

pub struct Executor {
    pub renderer: Renderer,
    pub build_request: RequestBuilder,
}

/// What a preview wants of a render, beside its objects.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Wants {
    /// Stop short of running a tool or reading a secret store.
    pub is_dry_run: bool,
    pub yaml: bool,
    pub explanation: bool,
}

/// The result of a render for a preview.
#[derive(Default, Serialize, Deserialize)]
pub struct Rendered {
    pub error: Option<Diagnostic>,
    /// The error is not the app's: its files are not at hand, or its worker failed.
    pub is_inconclusive: bool,
    /// A dry run of an app that needs a tool. It has no objects, and no error.
    pub is_unfinished: bool,
    /// A worker sends these apart from the rest, so that they are not escaped twice.
    #[serde(skip)]
    pub json: Vec<String>,
    pub secret_values: Vec<Vec<u8>>,
    pub yaml: String,
    pub messages: Vec<Message>,
    /// None if they are not known, as for a stock plugin's commands.
    pub inputs: Option<Trees<Inputs>>,
    /// For a render without objects, whether they might have included an Application.
    pub may_make_applications: bool,
}

impl Rendered {
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.messages.iter().filter_map(|message| match message {
            Message::Diagnostic(warning) => Some(warning),
            Message::Printed(_) => None,
        })
    }
}

impl Executor {
    pub fn request(&self, job: &Job, deadline: Option<Instant>) -> Result<Request> {
        self.build(job, deadline, true)
    }

    /// As [`Self::request`], but a misspelled parameter does not hide the app's schema.
    pub fn request_for_schema(&self, job: &Job, deadline: Option<Instant>) -> Result<Request> {
        self.build(job, deadline, false)
    }

    fn build(
        &self,
        job: &Job,
        deadline: Option<Instant>,
        checks_parameters: bool,
    ) -> Result<Request> {
        let JobSource::Steps { steps, file, declared_parameters } = &job.source else {
            return Err(Diagnostic::internal("a stock plugin's job has no steps"));
        };
        let plugin_steps = Steps::parse(file, steps)?;
        let request =
            (self.build_request)(&job.env, checks_parameters.then_some(declared_parameters))?;
        Ok(Request { app_path: job.path.clone(), plugin_steps, deadline, ..request })
    }

    /// Renders, and records what was read and said. `watch` sees each event as it happens.
    pub fn preview(
        &self,
        job: &Job,
        trees: &Trees<&dyn Repository>,
        wants: Wants,
        deadline: Option<Instant>,
        watch: &mut dyn FnMut(Event<'_>),
    ) -> Rendered {
        let mut rendered = Rendered::default();
        let recorders = trees.map(|tree| Recorder::new(*tree));
        let result = self.request(job, deadline).and_then(|request| {
            let request = Request { explain: wants.explanation, ..request };
            let mut observe = |event: Event<'_>| {
                watch(event);
                rendered.messages.extend(describe(event, wants.explanation));
            };
            match wants.is_dry_run {
                true => self.renderer.dry_run(&recorders.own, &request, &mut observe),
                false => Ok(DryRun::Rendered(
                    self.renderer.render(&recorders.own, &request, &mut observe)?.into(),
                )),
            }
        });
        let inputs = recorders.map(Recorder::take_inputs);
        let has_all_inputs = !matches!(result, Ok(DryRun::InputsUnknown));
        match result {
            Ok(DryRun::Rendered(manifests)) => {
                match wants.yaml.then(|| manifests.to_yaml()).transpose() {
                    Ok(yaml) => {
                        rendered.yaml = String::from_utf8_lossy(&yaml.unwrap_or_default()).into()
                    }
                    Err(error) => rendered.error = Some(error),
                }
                rendered.secret_values = manifests.secret_values().map(<[u8]>::to_vec).collect();
                rendered.json = manifests.into_json();
            }
            Ok(DryRun::AllInputsRead | DryRun::InputsUnknown) => rendered.is_unfinished = true,
            Err(error) => rendered.error = Some(error),
        }
        if rendered.is_unfinished || rendered.error.is_some() {
            rendered.may_make_applications = may_make_applications(job, trees, &inputs);
        }
        rendered.inputs = has_all_inputs.then_some(inputs);
        rendered
    }
}

fn may_make_applications(
    job: &Job,
    trees: &Trees<&dyn Repository>,
    inputs: &Trees<Inputs>,
) -> bool {
    let steps = match &job.source {
        JobSource::Steps { steps, .. } => steps,
        JobSource::Commands { .. } => return true,
    };
    let mut settings = job.env.iter().map(|(_, value)| value).chain([steps]);
    let in_files = |(tree, inputs): (&&dyn Repository, &Inputs)| {
        let is_link = |path: &&str| matches!(tree.entry(path), Ok(Some(Entry::Link(_))));
        // A file that cannot be read might say anything.
        let may_name_one =
            |path| tree.read(path).ok().is_none_or(|text| NAMES_A_REPOSITORY.is_match(&text));
        inputs.files().filter(|path| !is_link(path)).any(may_name_one)
    };
    settings.any(|text| NAMES_A_REPOSITORY.is_match(text.as_bytes()))
        || trees.iter().zip(inputs.iter()).any(in_files)
}

fn describe(event: Event<'_>, explains: bool) -> Option<Message> {
    Some(Message::Printed(match event {
        Event::Message(message) => return Some(message.clone()),
        _ if !explains => return None,
        Event::StepStarted { number, kind } => format!("step {number} ({kind})"),
        Event::StepFinished { elapsed, .. } => format!("  took {elapsed:.1?}"),
        Event::FileRead { path } => format!("  read {path}"),
        Event::ValueSet { key, source } => format!("  {key} is from {source}"),
    }))
}
