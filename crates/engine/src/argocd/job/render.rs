//! Runs a job in this process.

use std::collections::BTreeSet;
use std::time::Instant;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Recorder};
use super::{Job, JobSource, Trees};
use crate::diagnostics::{Code, Diagnostic, Message, Result};
use crate::pipeline::native::{NativeObjects, OtherTrees, RemoteTree};
use crate::pipeline::{
    AddedValues, App, ChartFacts, DryRun, Event, PreviewOptions, Renderer, Request, Steps,
};
use crate::repository::{Entry, Repository};
use crate::sources::charts::NAMES_A_REPOSITORY;

/// Reads an Application's settings from Argo CD's variables. It also gets the names of the
/// parameters that the plugin declares, or none if unknown parameters are to pass.
pub type RequestBuilder = fn(&[(String, String)], Option<&[String]>) -> Result<Request>;

pub struct Executor {
    pub renderer: Renderer,
    pub build_request: RequestBuilder,
    /// Applied to every request, after its own.
    pub added_values: AddedValues,
}

/// What a preview wants of a render, beside its objects.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Wants {
    /// Stop short of running a tool or reading a secret store.
    pub is_dry_run: bool,
    pub yaml: bool,
    pub explanation: bool,
    /// Run the tools even if their output is at hand.
    pub is_second_render: bool,
    /// The chart servers that gave an earlier render no answer.
    pub unreachable_hosts: BTreeSet<String>,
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
    /// For a directory source, the file of each object.
    pub files: Vec<String>,
    pub secret_values: Vec<Vec<u8>>,
    pub yaml: String,
    pub messages: Vec<Message>,
    /// None if they are not known, as for a stock plugin's commands.
    pub inputs: Option<Trees<Inputs>>,
    /// For a render without objects, whether they might have included an Application.
    pub may_make_applications: bool,
    pub charts: ChartFacts,
    /// The remote bases that the job needs among its trees.
    pub wanted_trees: BTreeSet<RemoteTree>,
}

impl Rendered {
    /// The error, if it says that a chart or a repository cannot be had here.
    pub fn not_at_hand(&self) -> Option<&Diagnostic> {
        self.error.as_ref().filter(|error| error.code == Code::NotAtHand)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.messages.iter().filter_map(|message| match message {
            Message::Diagnostic(warning) => Some(warning),
            Message::Printed(_) => None,
        })
    }
}

impl Executor {
    /// A stock plugin's output, as one JSON object for each manifest.
    pub fn split(&self, output: Bytes) -> Result<Vec<String>> {
        self.renderer.split("the generate command's output", output)
    }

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
            return Err(Diagnostic::internal("the job has no steps"));
        };
        let plugin_steps = Steps::parse(file, steps)?;
        let mut request =
            (self.build_request)(&job.env, checks_parameters.then_some(declared_parameters))?;
        request.add_values(&self.added_values);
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
        let (mut messages, mut charts) = (Vec::new(), ChartFacts::default());
        let mut observe = |event: Event<'_>| {
            watch(event);
            messages.extend(describe(event, wants.explanation));
            if let Event::ChartsRead(facts) = event {
                charts = facts.clone();
            }
        };
        let recorders = trees.map(|tree| Recorder::new(*tree));
        let recorded = recorders.map(|recorder| recorder as &dyn Repository);
        let mut rendered = Rendered::default();
        let result = self.run(job, &recorded, (&wants, deadline), &mut rendered, &mut observe);
        let inputs = recorders.map(Recorder::take_inputs);
        let has_all_inputs = !matches!(result, Ok(Progress::InputsUnknown));
        rendered.is_unfinished =
            matches!(result, Ok(Progress::AllInputsRead | Progress::InputsUnknown));
        rendered.error = result.err();
        if rendered.is_unfinished || rendered.error.is_some() {
            rendered.may_make_applications = charts.may_make_applications
                || rendered.not_at_hand().is_some()
                || may_make_applications(job, trees, &inputs);
        }
        Rendered { messages, charts, inputs: has_all_inputs.then_some(inputs), ..rendered }
    }

    /// Puts the objects in `rendered`.
    fn run(
        &self,
        job: &Job,
        trees: &Trees<&dyn Repository>,
        (wants, deadline): (&Wants, Option<Instant>),
        rendered: &mut Rendered,
        observe: &mut dyn FnMut(Event<'_>),
    ) -> Result<Progress> {
        let preview = Some(PreviewOptions {
            unreachable_hosts: wants.unreachable_hosts.clone(),
            is_second_render: wants.is_second_render,
        });
        let explain = wants.explanation;
        if let JobSource::Native { source, missing_trees } = &job.source {
            let app = App { variables: job.env.iter().cloned().collect(), ..App::default() };
            let app_path = job.path.clone();
            let request =
                Request { app_path, app, explain, deadline, preview, ..Request::default() };
            let others = OtherTrees::new(&trees.named, missing_trees);
            let trees = (trees.own, &others);
            let result =
                self.renderer.render_native(source, trees, request, wants.is_dry_run, observe);
            rendered.wanted_trees = others.take_wanted();
            let Some(NativeObjects { json, files, secret_values }) = result? else {
                return Ok(Progress::AllInputsRead);
            };
            (rendered.json, rendered.files, rendered.secret_values) = (json, files, secret_values);
            return Ok(Progress::Finished);
        }
        let request = Request { explain, preview, ..self.request(job, deadline)? };
        let manifests = match wants.is_dry_run {
            false => self.renderer.render(trees.own, &request, observe)?,
            true => match self.renderer.dry_run(trees.own, &request, observe)? {
                DryRun::Rendered(manifests) => *manifests,
                DryRun::AllInputsRead => return Ok(Progress::AllInputsRead),
                DryRun::InputsUnknown => return Ok(Progress::InputsUnknown),
            },
        };
        if wants.yaml {
            rendered.yaml = String::from_utf8_lossy(&manifests.to_yaml()?).into();
        }
        rendered.secret_values = manifests.secret_values().map(<[u8]>::to_vec).collect();
        rendered.json = manifests.into_json();
        Ok(Progress::Finished)
    }
}

/// How far a render got. See [`DryRun`].
enum Progress {
    Finished,
    AllInputsRead,
    InputsUnknown,
}

fn may_make_applications(
    job: &Job,
    trees: &Trees<&dyn Repository>,
    inputs: &Trees<Inputs>,
) -> bool {
    let in_files = |(tree, inputs): (&&dyn Repository, &Inputs)| {
        let is_link = |path: &&str| matches!(tree.entry(path), Ok(Some(Entry::Link(_))));
        // A file that cannot be read might say anything.
        let may_name_one =
            |path| tree.read(path).ok().is_none_or(|text| NAMES_A_REPOSITORY.is_match(&text));
        inputs.files().filter(|path| !is_link(path)).any(may_name_one)
    };
    let in_job =
        || serde_json::to_vec(job).ok().is_none_or(|text| NAMES_A_REPOSITORY.is_match(&text));
    matches!(job.source, JobSource::Commands { .. })
        || in_job()
        || trees.iter().zip(inputs.iter()).any(in_files)
}

fn describe(event: Event<'_>, explains: bool) -> Option<Message> {
    Some(Message::Printed(match event {
        Event::Message(message) => return Some(message.clone()),
        Event::ChartsRead(_) => return None,
        _ if !explains => return None,
        Event::StepStarted { number, kind, .. } => format!("step {number} ({kind})"),
        Event::StepFinished { elapsed, .. } => format!("  took {elapsed:.1?}"),
        Event::SourceFetched { source, pin, into } => {
            format!("  fetched {source} at {pin} into {into}")
        }
        Event::FileRead { path } => format!("  read {path}"),
        Event::ValueSet { key, sources, overridden } => {
            let chain: String = overridden.iter().map(|place| format!(", over {place}")).collect();
            format!("  {key} is from {}{chain}", sources.join(", "))
        }
    }))
}
