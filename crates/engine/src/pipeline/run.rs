//! One render: what its steps share, and the loop over them.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use super::error::Result;
use super::redact::Secrets;
use super::steps::{Action, Step, vault};
use super::stream::Stream;
use super::tools::Scratch;
use super::workspace::Workspace;
use super::{
    Cause, Config, Error, Event, Manifests, Renderer, Repository, Request, SchemaValue, Steps,
};

/// The file in which an app names its own steps.
pub(super) const APP_CONFIG: &str = "ytt-cmp.yaml";

pub(super) struct Run<'a> {
    pub renderer: &'a Renderer,
    pub config: &'a Config,
    pub request: &'a Request,
    pub workspace: Workspace<'a>,
    pub secrets: Secrets,
    pub vault_reads: vault::Reads,
    /// What Helm and Kustomize have read, which a later `ytt` step does not take by default.
    pub consumed: BTreeSet<String>,
    pub observer: &'a mut dyn FnMut(Event<'_>),
    steps: Steps,
    scratch: Option<Rc<Scratch>>,
}

impl<'a> Run<'a> {
    pub fn new(
        renderer: &'a Renderer,
        repository: &'a dyn Repository,
        request: &'a Request,
        observer: &'a mut dyn FnMut(Event<'_>),
    ) -> Result<Self> {
        let mut workspace = Workspace::new(repository, &request.app_path)?;
        workspace.reads = request.explain.then(Default::default);
        let steps = match &request.steps {
            Some(steps) => steps.clone(),
            None if workspace.find(APP_CONFIG)?.is_some() => {
                Steps::read(APP_CONFIG, workspace.read(&workspace.file(APP_CONFIG)?)?)?
            }
            None => request.plugin_steps.clone(),
        };
        Ok(Self {
            renderer,
            config: &renderer.config,
            request,
            workspace,
            secrets: Secrets::default(),
            vault_reads: vault::Reads::default(),
            consumed: BTreeSet::new(),
            observer,
            steps,
            scratch: None,
        })
    }

    /// The error holds no secret.
    pub fn render(&mut self) -> Result<Manifests> {
        self.report_reads();
        self.warn_of_unused_settings();
        let steps = self.steps.clone();
        let mut stream = Stream::default();
        for (number, step) in (1..).zip(steps.iter()) {
            let kind = step.action.kind();
            (self.observer)(Event::StepStarted { number, kind });
            let started = Instant::now();
            let result = self.step(step, &mut stream);
            self.report_reads();
            (self.observer)(Event::StepFinished { number, kind, elapsed: started.elapsed() });
            result.map_err(|error| {
                stream.documents.iter().for_each(|it| self.secrets.add_object(&it.value));
                // In this order, or a secret `2` would hide the step's number.
                error.redacted(&self.secrets).context(format_args!("step {number} ({kind})"))
            })?;
        }
        Manifests::check(stream, self.request.allow_empty, self.config)
            .map_err(|error| error.redacted(&self.secrets))
    }

    fn step(&mut self, step: &Step, stream: &mut Stream) -> Result<()> {
        self.check_deadline()?;
        let output = step.action.run(self, stream)?;
        // Every later walk of the stream is bounded by this.
        output.check_size(self.config)?;
        match (&step.save_as, &step.action) {
            (Some(path), _) => {
                let text = output.to_yaml(self.config)?;
                self.workspace.save(path, text).map_err(|error| error.context("saveAs"))?;
            }
            (None, Action::Helm(_)) => stream.append(output),
            (None, _) => *stream = output,
        }
        Ok(())
    }

    pub fn schema(&mut self) -> Result<Vec<SchemaValue>> {
        let mut values: Vec<SchemaValue> = Vec::new();
        let mut keys = BTreeSet::new();
        for step in self.steps.clone().iter() {
            match &step.action {
                Action::Ytt(ytt) => {
                    values.extend(
                        ytt.schema(self)?.into_iter().filter(|it| keys.insert(it.key.clone())),
                    );
                }
                Action::Helm(helm) => helm.mark_inputs(self)?,
                Action::Kustomize(_) | Action::Envsubst(_) | Action::Vault(_) => {}
            }
            if let Some(path) = &step.save_as {
                self.workspace.save(path, Default::default())?;
            }
        }
        Ok(values)
    }

    /// Chooses between a step's key and the Application's setting for the same thing. The setting
    /// wins, unless there are several such steps, which it could not all be meant for.
    pub fn choose<T>(&self, kind: &str, own: Option<T>, setting: Option<T>) -> Option<T> {
        if self.count(kind) == 1 { setting.or(own) } else { own.or(setting) }
    }

    fn count(&self, kind: &str) -> usize {
        self.steps.iter().filter(|step| step.action.kind() == kind).count()
    }

    fn warn_of_unused_settings(&mut self) {
        let Request { ytt, helm, .. } = self.request;
        let for_ytt = ytt.values.is_some()
            || ytt.files.len() + ytt.values_files.len() + ytt.data_values.len() > 0;
        let for_helm = helm.chart.is_some()
            || helm.values.is_some()
            || helm.values_files.len() + helm.args.len() > 0;
        for (kind, is_set) in [("ytt", for_ytt), ("helm", for_helm)] {
            if is_set && self.count(kind) == 0 {
                self.warn(&format!("the {kind} settings are unused: there is no {kind} step"));
            }
        }
    }

    pub fn warn(&mut self, text: &str) {
        self.say(&format!("warning: {text}"));
    }

    pub fn say(&mut self, text: &str) {
        (self.observer)(Event::Message(&self.secrets.redact(text)));
    }

    pub fn report_reads(&mut self) {
        for path in self.workspace.reads.iter().flat_map(|reads| reads.take()) {
            (self.observer)(Event::FileRead { path: &path });
        }
    }

    pub fn check_deadline(&self) -> Result<()> {
        if self.request.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::late("the render ran out of time"));
        }
        Ok(())
    }

    /// The render's private directory, made when it is first needed.
    pub fn scratch(&mut self) -> Result<Rc<Scratch>> {
        if let Some(scratch) = &self.scratch {
            return Ok(scratch.clone());
        }
        let scratch = Scratch::new(self.config).map_err(|error| {
            let parent = self.config.scratch_parent.display();
            Error::new(Cause::Tool, format!("cannot make a directory in {parent}: {error}"))
                .hint("Helm and Kustomize need a writable TMPDIR, such as an emptyDir at /tmp")
        })?;
        Ok(self.scratch.insert(Rc::new(scratch)).clone())
    }
}
