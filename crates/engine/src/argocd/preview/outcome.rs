//! Renders all the sources of one Application.

use super::{Plan, RepoState, Runner};
use crate::argocd::fleet::{Application, Objects};
use crate::argocd::job::JobSource;
use crate::diagnostics::{Code, Diagnostic, Message, Severity};

/// What became of one Application.
#[derive(Default)]
pub struct Outcome {
    /// One text for each source that was rendered.
    pub yaml: Vec<String>,
    pub objects: Objects,
    /// What the renders said, and why a source failed or was skipped.
    pub messages: Vec<Message>,
    pub has_failed: bool,
}

impl RepoState<'_> {
    pub fn render(&self, application: &Application, runner: &Runner<'_>) -> Outcome {
        let plans = self.plans(application, runner);
        let messages = plans.warnings.iter().cloned().map(Message::Diagnostic).collect();
        let mut outcome = Outcome { messages, ..Outcome::default() };
        let mut lacks_a_part = false;
        for plan in &plans.sources {
            let problem = match plan {
                Plan::Render(located) => {
                    let rendered = runner.render(located);
                    outcome.messages.extend_from_slice(&rendered.messages);
                    outcome.objects.add(&rendered.json, &rendered.secret_values);
                    outcome.yaml.push(match located.job.source {
                        JobSource::Steps { .. } => rendered.yaml.clone(),
                        _ if self.preview.renders.wants.yaml => yaml_of(&rendered.json),
                        _ => String::new(),
                    });
                    let is_native = matches!(located.job.source, JobSource::Native { .. });
                    let may_skip = is_native && !self.is_lenient(application);
                    lacks_a_part |= rendered.not_at_hand().is_some();
                    let error = rendered.error.clone();
                    error.map(
                        |error| if may_skip { error } else { error.with_severity(Severity::Error) },
                    )
                }
                Plan::Failed(error) => Some(error.clone()),
                Plan::Skipped(reason) => {
                    Some(Diagnostic::new(Code::Setting, reason).with_severity(Severity::Skipped))
                }
            };
            outcome.has_failed |= problem.as_ref().is_some_and(Diagnostic::is_error);
            outcome.messages.extend(problem.map(Message::Diagnostic));
        }
        // A part of an app must not pass for the whole.
        if lacks_a_part {
            outcome.yaml.clear();
        }
        outcome
    }
}

/// Argo CD has only the JSON, so the layout that a tool printed is gone.
fn yaml_of(json: &[String]) -> String {
    let mut objects = Objects::default();
    objects.add(json, &[]);
    objects.to_files().into_iter().map(|(_, yaml)| yaml).collect::<Vec<_>>().join("---\n")
}
