//! Compares one Application at the two revisions, and decides its status.

use std::collections::HashSet;
use std::sync::Arc;

use super::effects::{Effects, has_same_manifest};
use super::files::ChangedFiles;
use super::report::{AppChange, Status};
use crate::argocd::fleet::{Application, Objects};
use crate::argocd::job::Rendered;
use crate::argocd::preview::{LocatedJob, Plan, Plans, Preview, RepoState, Runner};
use crate::diagnostics::{Code, Diagnostic, Severity};

pub(super) type Pair<'a> = [Option<&'a Application>; 2];

pub(super) struct Comparison<'a> {
    pub preview: &'a Preview,
    pub states: [&'a RepoState<'a>; 2],
    pub effects: Effects<'a>,
    pub files: &'a ChangedFiles<'a>,
}

/// An Application's renders at one revision.
#[derive(Default)]
struct Side<'a> {
    sources: Vec<SourceResult<'a>>,
    warnings: Vec<Diagnostic>,
}

#[derive(Default)]
struct SourceResult<'a> {
    rendered: Option<Arc<Rendered>>,
    /// It shows which values a chart makes anew each time.
    second_render: Option<Arc<Rendered>>,
    /// Its severity is `Skipped` if something is not at hand.
    problem: Option<Diagnostic>,
    /// A changed file that it reads, or may.
    changed_file: Option<&'a str>,
}

impl SourceResult<'_> {
    fn error(&self) -> Option<&Diagnostic> {
        self.problem.as_ref().filter(|problem| problem.is_error())
    }
}

impl<'a> Side<'a> {
    fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.sources.iter().filter_map(SourceResult::error)
    }

    fn not_at_hand(&self) -> Option<&Diagnostic> {
        let mut problems = self.sources.iter().filter_map(|source| source.problem.as_ref());
        problems.find(|problem| !problem.is_error())
    }

    /// Each source that gives no objects, with its place.
    fn gaps(&self) -> impl Iterator<Item = (usize, &SourceResult<'a>)> {
        self.sources.iter().enumerate().filter(|(_, source)| source.problem.is_some())
    }

    fn renders(&self) -> impl Iterator<Item = &Rendered> {
        self.sources.iter().filter_map(|source| source.rendered.as_deref())
    }

    fn objects(&self) -> Objects {
        let mut objects = Objects::default();
        for SourceResult { rendered, second_render, .. } in &self.sources {
            rendered.iter().for_each(|first| objects.add(&first.json, &first.secret_values));
            second_render.iter().for_each(|second| objects.add_second_render(&second.json));
        }
        objects
    }
}

impl<'a> Comparison<'a> {
    pub fn compare(&self, pair: Pair<'_>, runner: &Runner<'_>) -> AppChange {
        let plans = self.plans(pair, runner);
        let are_alike = has_same_manifest(pair)
            && self.preview.renders.skips_unchanged
            && render_alike(&plans, runner);
        let [old, new] = [0, 1].map(|at| self.render(pair[at], &plans[at], are_alike, runner));
        let is_in_both = pair.iter().all(Option::is_some);
        let fails_alike = new.errors().next().is_some() && old.errors().eq(new.errors());
        let new_error = new.errors().next().filter(|_| !fails_alike);
        let old_error = old.errors().next().filter(|_| !fails_alike);
        let is_inconclusive =
            old_error.is_some() && old.renders().any(|render| render.is_inconclusive);
        let not_at_hand = new.not_at_hand().or(old.not_at_hand());
        let has_same_gaps = old.gaps().count() == new.gaps().count()
            && (old.sources.len() != new.sources.len()
                || old.gaps().map(|(at, _)| at).eq(new.gaps().map(|(at, _)| at)));
        // Otherwise a source's objects are known on one side only, and would pass for added or removed.
        let are_comparable = new_error.is_none()
            && !is_inconclusive
            && (!is_in_both || has_same_gaps || not_at_hand.is_none() && !fails_alike);

        let mut objects = [old.objects(), new.objects()];
        if !are_comparable {
            // Their secrets may be in the Application, which is still compared.
            let mut secrets = Objects::default();
            objects.iter().for_each(|side| secrets.append_secrets(side));
            objects = [secrets.clone(), secrets];
        }
        let differences = self.effects.of_application(pair, objects.each_ref(), runner);
        let differs = !differences.resources.is_empty() || differences.ignored_lines > 0;

        let changed_file = old.gaps().chain(new.gaps()).find_map(|(_, gap)| gap.changed_file);
        let doubt = match changed_file {
            _ if !has_same_manifest(pair) => Some("its Application changes".to_owned()),
            Some(file) => Some(format!("{file} changes")),
            None if !are_comparable => Some("it renders at one revision only".to_owned()),
            None => old
                .gaps()
                .any(|(at, _)| !has_same_job(&plans, at))
                .then(|| "its settings change".to_owned()),
        };
        let not_compared =
            |reason: &Diagnostic| format!("its manifests are not compared: {reason}");
        let skips_broken = self.preview.settings.diff.skips_broken;
        let gap = new.errors().next().or(not_at_hand);
        let (status, message) = match (pair, new_error, old_error) {
            (_, Some(error), _) => (Status::Failed, Some(error.to_string())),
            (_, _, Some(error)) if is_inconclusive => {
                (Status::Failed, Some(format!("at the base: {error}")))
            }
            _ if fails_alike && !skips_broken => (Status::Failed, gap.map(Diagnostic::to_string)),
            ([None, _], ..) => (Status::Added, gap.map(not_compared)),
            ([_, None], _, None) => (Status::Removed, gap.map(not_compared)),
            ([_, None], _, Some(_)) => {
                (Status::Removed, Some("it fails at the base, so its objects are not known".into()))
            }
            (_, _, Some(_)) if gap.is_none() => {
                (Status::Changed, Some("it fails at the base, and no longer at the head".into()))
            }
            _ => match (gap, &doubt) {
                (Some(reason), Some(doubt)) => {
                    (Status::Unknown, Some(format!("{doubt}, and {}", not_compared(reason))))
                }
                _ if differs => (Status::Changed, gap.map(not_compared)),
                (Some(reason), None) => (Status::Skipped, Some(reason.to_string())),
                (None, _) => (Status::Unchanged, None),
            },
        };
        let note = if fails_alike { "\nIt fails in the same way at the base." } else { "" };
        let mut seen = HashSet::new();
        let warnings = new.warnings.iter().chain(&differences.warnings).map(Diagnostic::to_string);
        let mut change = AppChange {
            message: message.map(|message| message + note),
            warnings: warnings.filter(|warning| seen.insert(warning.clone())).collect(),
            ignored_lines: differences.ignored_lines,
            resources: differences.resources,
            was_broken: fails_alike && doubt.is_none() && !differs,
            ..AppChange::new("", status)
        };
        pair[1].or(pair[0]).into_iter().for_each(|application| change.identify(application));
        change
    }

    /// Only notes which changed files the app reads, as for one that is not selected.
    pub fn note_reads(&self, pair: Pair<'_>, runner: &Runner<'_>) {
        let plans = self.plans(pair, runner);
        (0..2).for_each(|at| _ = self.render(pair[at], &plans[at], true, runner));
    }

    /// Whether the head does not tell which Applications the app makes, where the base does.
    pub fn hides_its_children(&self, pair: Pair<'_>, runner: &Runner<'_>) -> bool {
        let plans = self.plans(pair, runner);
        let [old, new] = [0, 1].map(|at| self.render(pair[at], &plans[at], false, runner));
        let readable = |side: &Side<'_>| side.sources.len() - side.gaps().count();
        new.errors().next().is_some()
            || new.not_at_hand().is_some() && readable(&new) < readable(&old)
    }

    fn plans(&self, pair: Pair<'_>, runner: &Runner<'_>) -> [Arc<Plans>; 2] {
        [0, 1].map(|at| pair[at].map(|app| self.states[at].plans(app, runner)).unwrap_or_default())
    }

    /// If `is_dry_run`, both sides get the same objects, or none.
    fn render(
        &self,
        application: Option<&Application>,
        plans: &Plans,
        is_dry_run: bool,
        runner: &Runner<'_>,
    ) -> Side<'a> {
        let Some(application) = application else { return Side::default() };
        let mut side = Side { warnings: plans.warnings.clone(), ..Side::default() };
        let sources = application.sources();
        for (at, plan) in plans.sources.iter().enumerate() {
            let mut result = SourceResult::default();
            match plan {
                Plan::Render(job) => {
                    let rendered =
                        if is_dry_run { runner.render_if_parent(job) } else { runner.render(job) };
                    // What a template prints is left out, since it may be anything.
                    side.warnings.extend(rendered.warnings().cloned());
                    result.changed_file = self.files.read_by(job, &rendered);
                    result.problem = rendered.error.clone();
                    result.rendered = Some(rendered);
                    result.second_render =
                        (!is_dry_run).then(|| runner.second_render(job)).flatten();
                }
                Plan::Failed(error) => result.problem = Some(error.clone()),
                Plan::Skipped(reason) => {
                    let reason = Diagnostic::new(Code::NotAtHand, reason);
                    result.problem = Some(reason.with_severity(Severity::Skipped));
                }
            }
            if let Some(source) = sources.get(at) {
                self.files.read_overrides(source);
                let has_inputs =
                    result.rendered.as_ref().is_some_and(|render| render.inputs.is_some());
                if result.problem.is_some() || !has_inputs {
                    let named = self.files.named_by(application, source);
                    result.changed_file = result.changed_file.or(named);
                }
            }
            side.sources.push(result);
        }
        side
    }
}

fn job_of(plan: &Plan) -> Option<&LocatedJob> {
    if let Plan::Render(job) = plan { Some(job) } else { None }
}

fn has_same_job(plans: &[Arc<Plans>; 2], at: usize) -> bool {
    let [old, new] = plans.each_ref().map(|plans| Some(&job_of(plans.sources.get(at)?)?.job));
    old == new
}

/// Whether each source has the same settings and inputs at both revisions.
fn render_alike([old, new]: &[Arc<Plans>; 2], runner: &Runner<'_>) -> bool {
    let is_same = |(old, new)| match (job_of(old), job_of(new)) {
        (Some(old), Some(new)) => Arc::ptr_eq(&runner.dry_run(old), &runner.dry_run(new)),
        (old, new) => old.is_none() && new.is_none(),
    };
    old.sources.len() == new.sources.len() && old.sources.iter().zip(&new.sources).all(is_same)
}
