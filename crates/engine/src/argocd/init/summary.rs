//! Which apps render here, what the others lack, and how that is told.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use super::new_file::NewFile;
use crate::argocd::fleet::notice::{lacks_clusters, subject_of};
use crate::argocd::preview::{Outcome, Preview, RepoState};
use crate::diagnostics::{Diagnostic, Message, Result, Severity};

const NO_CLUSTERS: &str = "it needs Argo CD's cluster Secrets, as `clusters` in the fleet file: see docs/preview.md#applicationsets";

/// What `init` did and found. It displays as text for a terminal.
pub struct InitSummary {
    pub(super) files: Vec<NewFile>,
    pub(super) readiness: Readiness,
}

#[derive(Default)]
pub(super) struct Readiness {
    total: usize,
    rendered: Vec<String>,
    /// The apps, sets and files that have each problem.
    problems: BTreeMap<Problem, Vec<String>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Problem {
    is_failure: bool,
    reason: String,
}

impl Readiness {
    /// Renders every app.
    pub fn of(state: &RepoState<'_>, preview: &Preview, paths: &[PathBuf]) -> Result<Self> {
        let fleet = state.search(paths)?.fleet;
        let applications = preview.select(&fleet.applications)?;
        let by_app = preview.renders.each("rendering", &applications, |application, runner| {
            problems_of(state.render(application, runner))
        })?;
        preview.checkouts.check()?;

        let mut readiness = Self { total: applications.len(), ..Self::default() };
        for (application, problems) in applications.iter().zip(by_app) {
            readiness.rendered.extend(problems.is_empty().then(|| application.name().to_owned()));
            problems.into_iter().for_each(|problem| readiness.add(problem, application.name()));
        }
        for notice in &fleet.notices {
            let is_failure = notice.is_error();
            match notice.severity {
                _ if lacks_clusters(notice) => readiness
                    .add(Problem { is_failure, reason: NO_CLUSTERS.into() }, subject_of(notice)),
                Severity::Error | Severity::Skipped => readiness.add(
                    Problem { is_failure, reason: notice.message.clone() },
                    subject_of(notice),
                ),
                Severity::Warning | Severity::Note => preview.report(notice.clone()),
            }
        }
        Ok(readiness)
    }

    pub fn has_failures(&self) -> bool {
        self.problems.keys().any(|problem| problem.is_failure)
    }

    fn add(&mut self, problem: Problem, subject: &str) {
        let subjects = self.problems.entry(problem).or_default();
        // Several sources of one app may lack the same thing.
        if subjects.last().is_none_or(|last| last != subject) {
            subjects.push(subject.to_owned());
        }
    }
}

fn problems_of(outcome: Outcome) -> Vec<Problem> {
    let problem = |diagnostic: Diagnostic| {
        matches!(diagnostic.severity, Severity::Error | Severity::Skipped)
            .then(|| Problem { is_failure: diagnostic.is_error(), reason: diagnostic.to_string() })
    };
    let problems = outcome.messages.into_iter().filter_map(|message| match message {
        Message::Diagnostic(diagnostic) => problem(diagnostic),
        Message::Printed(_) => None,
    });
    problems.collect()
}

impl Display for InitSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Readiness { total, rendered, problems } = &self.readiness;
        for (Problem { is_failure, reason }, subjects) in problems {
            let status = if *is_failure { "failed" } else { "skipped" };
            writeln!(f, "{status}: {}\n{}", subjects.join(", "), indented(reason))?;
        }
        write!(
            f,
            "Apps that render here: {} of {total}\n{}\n",
            rendered.len(),
            indented(&rendered.join(", "))
        )?;
        for NewFile { path, text, is_written } in &self.files {
            match is_written {
                true => writeln!(f, "Wrote {path}")?,
                false if text.is_empty() => writeln!(f, "Kept {path}")?,
                false => write!(f, "Kept {path}. Add this to it:\n{}", indented(text))?,
            }
        }
        if self.files.iter().any(|file| file.is_written) {
            writeln!(
                f,
                "\nTry `ytt-cmp diff HEAD^`, then commit these files. CI follows the fleet file once it is merged."
            )?;
        }
        Ok(())
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}
