//! Runs a request's steps in turn, and applies what each returns. Knows no kind of step.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Instant;

use bytes::Bytes;

use super::config::Config;
use super::context::{Context, Reporter, STEPS_FILE};
use super::event::Event;
use super::kind::{Outcome, Output, SchemaValue};
use super::manifests::Manifests;
use super::request::Request;
use super::step_list::{Listed, Steps};
use super::stream::Stream;
use super::unused;
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Messages, Result};
use crate::repository::{Repository, Workspace};
use crate::secrets::{SecretSources, Secrets};
use crate::sources::charts::{ChartConfig, ChartFacts};
use crate::sources::packages::Packages;
use crate::tools::{ToolConfig, Tools};
use crate::ytt;

/// Renders applications, and keeps what makes the next render quicker.
pub struct Renderer {
    config: Config,
    tools: ToolConfig,
    charts: ChartConfig,
    packages: Packages,
    secrets: SecretSources,
    templates: ytt::Cache,
}

impl Renderer {
    pub fn new(config: Config) -> Self {
        Self {
            tools: config.for_tools(),
            charts: config.for_charts(),
            packages: Packages::new(config.for_packages()),
            secrets: SecretSources::new(config.for_secrets()),
            templates: ytt::Cache::with_capacity(config.template_cache_bytes),
            config,
        }
    }

    /// Runs the request's steps. The caller's stack should be [`ytt::STACK_BYTES`] large.
    pub fn render(
        &self,
        repository: &dyn Repository,
        request: &Request,
        observer: &mut dyn FnMut(Event<'_>),
    ) -> Result<Manifests> {
        let attempt = || {
            self.with_context(repository, request, observer, |steps, mut context| {
                let stream = run_steps(steps, &mut context, &mut |_, _, result| result)?;
                Manifests::check(stream, request.allow_empty, context)
            })
        };
        again_if_interrupted(attempt)
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    /// The data values that the schemas of the request's `ytt` steps declare. Runs no step.
    pub fn schema(
        &self,
        repository: &dyn Repository,
        request: &Request,
    ) -> Result<Vec<SchemaValue>> {
        self.with_context(repository, request, &mut |_| {}, |steps, mut context| {
            let (mut values, mut keys) = (Vec::new(), BTreeSet::new());
            for listed in steps.iter() {
                context.is_only_of_kind = steps.count(listed.kind) == 1;
                let declared = listed.step.inspect(&mut context)?.into_iter();
                values.extend(declared.filter(|value| keys.insert(value.key.clone())));
                if let Some(path) = &listed.save_as {
                    context.workspace.save(path, Bytes::new())?;
                }
            }
            Ok(values)
        })
    }

    /// Finds the request's steps, and sets up what they will see.
    pub(super) fn with_context<T>(
        &self,
        repository: &dyn Repository,
        request: &Request,
        observer: &mut dyn FnMut(Event<'_>),
        body: impl FnOnce(&Steps, Context<'_>) -> Result<T>,
    ) -> Result<T> {
        let workspace =
            Workspace::new(repository, &request.app_path).map_err(Diagnostic::shortened)?;
        let steps = steps_of(request, &workspace).map_err(Diagnostic::shortened)?;
        let (deadline, messages) = (Deadline(request.deadline), Messages::default());
        let owner = [request.app.variable("ARGOCD_APP_NAME"), request.app.project()];
        let preview = request.preview.as_ref();
        let tools = || {
            let mut tools = Tools::new(&self.tools, owner, deadline, &messages);
            tools.reuses_outputs = !preview.is_some_and(|preview| preview.is_second_render);
            tools
        };
        let chart_facts = preview.map(|preview| {
            let unreachable_hosts = preview.unreachable_hosts.clone();
            RefCell::new(ChartFacts { unreachable_hosts, ..ChartFacts::default() })
        });
        let context = Context {
            config: &self.config,
            app: &request.app,
            ytt: &request.ytt,
            helm: &request.helm,
            deadline,
            explain: request.explain,
            is_only_of_kind: true,
            is_saved: false,
            workspace,
            tool_inputs: BTreeSet::new(),
            ytt_inputs: BTreeSet::new(),
            variables_read: RefCell::default(),
            has_read_data_values: false,
            tools: tools(),
            chart_config: &self.charts,
            chart_facts: chart_facts.as_ref(),
            needs_charts_in_dry_run: false,
            packages: &self.packages,
            secrets: Secrets::new(&self.secrets, request.app.project(), deadline, tools()),
            templates: &self.templates,
            messages: &messages,
            reporter: Reporter::new(&mut *observer),
        };
        let result = body(&steps, context).map_err(Diagnostic::shortened);
        if let Some(facts) = &chart_facts {
            observer(Event::ChartsRead(&facts.borrow()));
        }
        result
    }
}

/// Argo CD caches errors, so a killed tool must not end the call.
pub(super) fn again_if_interrupted<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    attempt().or_else(|error| if error.is_interruption { attempt() } else { Err(error) })
}

fn steps_of(request: &Request, workspace: &Workspace<'_>) -> Result<Steps> {
    match &request.steps {
        Some(steps) => Ok(steps.clone()),
        None if workspace.find(STEPS_FILE)?.is_some() => {
            Steps::read(STEPS_FILE, workspace.read(&workspace.file(STEPS_FILE)?)?)
        }
        None => Ok(request.plugin_steps.clone()),
    }
}

/// Sees each step's result, and may change it.
type Review<'a> = dyn FnMut(&Listed, &Context<'_>, Result<()>) -> Result<()> + 'a;

/// The error holds no secret.
pub(super) fn run_steps(
    steps: &Steps,
    context: &mut Context<'_>,
    review: &mut Review<'_>,
) -> Result<Stream> {
    // Otherwise a tool that fails for want of the values would hide the cause.
    if !unused::may_read_variables(steps, context) {
        unused::refuse(steps, context)?;
    }
    let mut stream = Stream::default();
    for (number, listed) in (1..).zip(steps.iter()) {
        let kind = listed.kind.name;
        context.is_only_of_kind = steps.count(listed.kind) == 1;
        context.is_saved = listed.save_as.is_some();
        context.report(Event::StepStarted { number, kind, is_quick: listed.step.is_quick() });
        let started = Instant::now();
        let result = run_step(listed, context, &mut stream);
        context.report(Event::StepFinished { number, kind, elapsed: started.elapsed() });
        if let Err(error) = review(listed, context, result) {
            let redactor = &context.secrets.redactor;
            stream.values().for_each(|object| redactor.add_object(object));
            // In this order, or a secret `2` would hide the step's number.
            let error = redactor.redact_error(error);
            if error.code == Code::NotAtHand && context.chart_facts.is_some() {
                note_later_reads(steps, number, context);
            }
            return Err(error.context(format_args!("step {number} ({kind})")));
        }
    }
    // After a tool's stand-in, the steps may not have read all that they would.
    if !context.tools.has_skipped() {
        unused::refuse(steps, context)?;
        for path in context.workspace.unread_additions() {
            context
                .messages
                .warn(Code::Setting, format_args!("no step reads what is fetched into {path}"));
        }
    }
    Ok(stream)
}

/// Runs the steps after the first `done` without tools, and ignores how they end. `diff` must not
/// skip an app that it cannot render if one of their files has changed.
fn note_later_reads(steps: &Steps, done: usize, context: &mut Context<'_>) {
    let was_skipped = context.tools.was_skipped.replace(Cell::new(true));
    context.explain = false;
    let mut stream = Stream::default();
    for listed in steps.iter().skip(done) {
        context.is_only_of_kind = steps.count(listed.kind) == 1;
        context.is_saved = listed.save_as.is_some();
        _ = run_step(listed, context, &mut stream);
    }
    context.tools.was_skipped = was_skipped;
}

fn run_step(listed: &Listed, context: &mut Context<'_>, stream: &mut Stream) -> Result<()> {
    context.deadline.check()?;
    let outcome = listed.step.run(context, stream)?;
    if let Outcome::Append(output) | Outcome::Replace(output) = &outcome {
        // Every later walk of the stream is bounded by this.
        output.documents.check_size(context.config)?;
    }
    match (outcome, &listed.save_as) {
        (Outcome::Unchanged, None) => Ok(()),
        (Outcome::Unchanged, Some(path)) => save(stream.clone().into(), path, context),
        (Outcome::Append(output) | Outcome::Replace(output), Some(path)) => {
            save(output, path, context)
        }
        (Outcome::Append(output), None) => {
            stream.append(output.documents);
            stream.check_size(context.config)
        }
        (Outcome::Replace(output), None) => {
            *stream = output.documents;
            Ok(())
        }
    }
}

fn save(output: Output, path: &str, context: &mut Context<'_>) -> Result<()> {
    let text = match output.printed {
        Some(text) => text,
        None => output.documents.to_yaml()?.into(),
    };
    context.workspace.save(path, text).map_err(|error| error.context("saveAs"))
}
