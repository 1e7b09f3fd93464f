//! All that a step can see and change besides the stream.

use std::cell::RefCell;
use std::collections::BTreeSet;

use bytes::Bytes;

use super::config::{Config, HelmMajorVersion};
use super::event::Event;
use super::settings::{App, HelmSettings, YttSettings};
use crate::deadline::Deadline;
use crate::diagnostics::{Message, Messages};
use crate::repository::Workspace;
use crate::secrets::Secrets;
use crate::sources::charts::{ChartConfig, ChartFacts, Charts};
use crate::sources::packages::Packages;
use crate::tools::{Program, Tools};
use crate::ytt;

/// The file in which an app names its own steps.
pub const STEPS_FILE: &str = "ytt-cmp.yaml";

/// Lasts for one render. It has no way to the driver or to the other steps.
pub(super) struct Context<'a> {
    pub config: &'a Config,
    pub app: &'a App,
    pub ytt: &'a YttSettings,
    pub helm: &'a HelmSettings,
    pub deadline: Deadline,
    pub explain: bool,
    /// Whether no other step is of the running step's kind.
    pub is_only_of_kind: bool,
    /// Whether the running step has `saveAs`.
    pub is_saved: bool,

    pub workspace: Workspace<'a>,
    /// The paths that Helm and Kustomize took, which a later `ytt` step leaves out by default.
    pub tool_inputs: BTreeSet<String>,
    /// The paths that earlier `ytt` steps took, as files or as values.
    pub ytt_inputs: BTreeSet<String>,
    /// The names in `plugin.env` and `plugin.parameters` that templates, paths and `envsubst` have read.
    pub variables_read: RefCell<BTreeSet<String>>,
    /// Whether a template has had access to its data values.
    pub has_read_data_values: bool,
    pub tools: Tools<'a>,
    pub chart_config: &'a ChartConfig,
    /// Gathered only for a preview.
    pub chart_facts: Option<&'a RefCell<ChartFacts>>,
    /// Otherwise a dry run goes on with an empty stand-in for a chart that it cannot download.
    pub needs_charts_in_dry_run: bool,
    pub packages: &'a Packages,
    pub secrets: Secrets<'a>,
    pub templates: &'a ytt::Cache,
    pub messages: &'a Messages,
    pub reporter: Reporter<'a>,
}

/// The render's observer. Steps reach it only through [`Context::report`], which redacts.
pub(super) struct Reporter<'a> {
    observer: &'a mut dyn FnMut(Event<'_>),
    files_read: Vec<String>,
}

impl<'a> Reporter<'a> {
    pub fn new(observer: &'a mut dyn FnMut(Event<'_>)) -> Self {
        Self { observer, files_read: Vec::new() }
    }
}

impl<'a> Context<'a> {
    /// Chooses between a step's key and the Application's setting for the same thing. The setting
    /// wins, unless there are several such steps, which it could not all be meant for.
    pub fn choose<T>(&self, own: Option<T>, setting: Option<T>) -> Option<T> {
        if self.is_only_of_kind { setting.or(own) } else { own.or(setting) }
    }

    /// The Helm for a step that has `own` as its `helmMajorVersion`.
    pub fn helm_program(&self, own: Option<HelmMajorVersion>) -> Program<'a> {
        self.config.helm(self.choose(own, self.helm.major_version))
    }

    pub fn charts<'c>(&'c self, helm: Program<'c>) -> Charts<'c> {
        Charts {
            helm,
            config: self.chart_config,
            workspace: &self.workspace,
            tools: &self.tools,
            messages: self.messages,
            project: self.app.project(),
            deadline: self.deadline,
            facts: self.chart_facts,
            needs_charts_in_dry_run: self.needs_charts_in_dry_run,
        }
    }

    /// Notes what a chart could do with these values, which `tpl` may run as templates.
    pub fn note_values(&self, values: &[(String, Bytes)]) {
        if let Some(mut facts) = self.chart_facts.map(RefCell::borrow_mut) {
            values.iter().for_each(|(_, content)| facts.add_file("values.yaml", content));
        }
    }

    /// Notes that a tool reads something that we do not see, so its output must not be kept.
    pub fn note_floating_input(&self) {
        self.chart_facts.inspect(|facts| facts.borrow_mut().has_unseen_inputs = true);
    }

    /// Sends `event`, after the reads and messages that came before it.
    pub fn report(&mut self, event: Event<'_>) {
        self.flush();
        (self.reporter.observer)(event);
    }

    /// Sends the reads and messages that have not been sent yet.
    pub fn flush(&mut self) {
        let Reporter { observer, files_read } = &mut self.reporter;
        for path in self.workspace.take_reads() {
            if self.explain {
                observer(Event::FileRead { path: &path });
            }
            files_read.push(path);
        }
        let redactor = &self.secrets.redactor;
        for message in self.messages.take() {
            observer(Event::Message(&match message {
                Message::Diagnostic(warning) => Message::Diagnostic(redactor.redact_error(warning)),
                Message::Printed(text) => Message::Printed(redactor.redact(&text)),
            }));
        }
    }
}
