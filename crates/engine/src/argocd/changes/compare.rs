//! Compares each Application of two states of the repository.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::dropped;
use super::effects::{Effects, has_same_manifest};
use super::report::{AppChange, Report, Status};
use crate::argocd::fleet::notice::{is_unreadable, subject_of};
use crate::argocd::fleet::{Application, Fleet, Objects, SharedSecrets, Source};
use crate::argocd::preview::{Found, LocatedJob, Plan, Plans, Preview, RepoState, Runner};
use crate::diagnostics::{Code, Diagnostic, Result, Severity};

/// `base_branch` is what the user called the base, in case that is a branch.
pub(super) fn states(
    preview: &Preview,
    states: [&RepoState<'_>; 2],
    paths: &[PathBuf],
    base_branch: &str,
) -> Result<Report> {
    let [base, mut head] = RepoState::search_both(states, paths)?;
    dropped::remove(preview, states[1], &base.fleet, &mut head.fleet)?;
    let is_pinned_to_base = |source: &Source| {
        source.target_revision == base_branch
            && preview.checkouts.find(&source.repo_url).is_ok_and(|(_, is_root)| is_root)
    };
    if !preview.checkouts.root.is_default(base_branch)
        && head
            .fleet
            .applications
            .iter()
            .flat_map(Application::sources)
            .any(|it| is_pinned_to_base(&it))
    {
        let text = format!(
            "apps that follow {base_branch} are read there on both sides; if the change goes there, add --branch {base_branch}"
        );
        preview.report(Diagnostic::public(Code::Setting, text).with_severity(Severity::Note));
    }
    let secrets = base.inherited_secrets.iter().chain(&head.inherited_secrets);
    let secrets = SharedSecrets::new(secrets.map(Vec::as_slice));
    let at_base: HashSet<_> = base.fleet.notices.iter().collect();
    let effects = Effects::new(preview, states, [&base.fleet, &head.fleet], secrets);
    let comparison =
        Comparison { states, effects, skips_unchanged: preview.renders.skips_unchanged };
    let all = Fleet::pair(&base.fleet, &head.fleet);
    let is_selected =
        |pair: &&[Option<&Application>; 2]| pair.iter().flatten().any(|it| preview.is_selected(it));
    let pairs: Vec<_> = all.iter().filter(is_selected).collect();
    let mut applications = preview
        .renders
        .each("comparing", &pairs, |pair, runner| comparison.compare(**pair, runner))?;

    for AppChange { name, warnings, .. } in &applications {
        for warning in warnings {
            preview.report(warning.clone().of_app(format_args!("Application {name}")));
        }
    }

    // An app that is missing because its maker broke is not removed: Argo CD would leave it alone.
    if pairs.iter().any(|[_, new]| new.is_none()) {
        let broken = comparison.failed_origins(preview, &all, &at_base, &head)?;
        for (change, pair) in applications.iter_mut().zip(&pairs) {
            if let [Some(old), None] = pair
                && let Some(maker) =
                    old.makers().flat_map(with_directories).find(|maker| broken.contains(*maker))
            {
                *change = AppChange::without_resources(
                    old.name(),
                    Status::Skipped,
                    format!("it comes from {maker}, which could not be read at the head"),
                );
            }
        }
    }
    for (set, differences) in comparison.effects.of_sets()? {
        if preview.is_selected(set) {
            let change = AppChange::without_resources(set.name(), Status::Changed, String::new());
            applications.push(AppChange {
                message: None,
                resources: differences.resources,
                ..change
            });
        }
    }
    applications
        .extend(head.fleet.notices.iter().filter_map(|notice| entry_of(notice, &at_base, preview)));
    let at_head: HashSet<_> = head.fleet.notices.iter().collect();
    for notice in &base.fleet.notices {
        // Whatever it held may have been changed or removed.
        if is_unreadable(notice) && !at_head.contains(notice) {
            let name = subject_of(notice).trim_start_matches("ApplicationSet ");
            let message = format!("at the base: {}", notice.message);
            applications.push(AppChange::without_resources(name, Status::Failed, message));
        }
    }
    preview.check_selection(
        pairs.len() + applications.iter().filter(|it| it.status == Status::Failed).count(),
    )?;
    if applications.is_empty() {
        preview.report(Diagnostic::warning(
            Code::Setting,
            "neither revision has an Application or an ApplicationSet",
        ));
    }
    for app in applications.iter_mut().filter(|app| app.was_broken) {
        app.message.get_or_insert_default().push_str("\nIt fails in the same way at the base.");
    }
    Ok(Report { applications })
}

/// A maker, and each directory above it if it is a file.
fn with_directories(maker: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(maker), |path| Some(path.rsplit_once('/')?.0))
}

/// A file or a set that gives no Applications stands in the report in their place.
fn entry_of(
    notice: &Diagnostic,
    at_base: &HashSet<&Diagnostic>,
    preview: &Preview,
) -> Option<AppChange> {
    let (name, message) = match subject_of(notice).strip_prefix("ApplicationSet ") {
        Some(name) => (name, format!("ApplicationSet: {}", notice.message)),
        None => (subject_of(notice), notice.message.clone()),
    };
    let is_newly_unreadable = is_unreadable(notice) && !at_base.contains(notice);
    match if is_newly_unreadable { Severity::Error } else { notice.severity } {
        Severity::Error => Some(AppChange {
            was_broken: at_base.contains(notice),
            ..AppChange::without_resources(name, Status::Failed, message)
        }),
        Severity::Skipped => Some(AppChange::without_resources(name, Status::Skipped, message)),
        _ => {
            preview.report(notice.clone());
            None
        }
    }
}

struct Comparison<'a> {
    states: [&'a RepoState<'a>; 2],
    effects: Effects<'a>,
    skips_unchanged: bool,
}

/// An Application's render at one revision.
#[derive(Default)]
struct Side {
    objects: Objects,
    error: Option<Diagnostic>,
    is_inconclusive: bool,
    warnings: Vec<Diagnostic>,
}

impl Comparison<'_> {
    fn compare(&self, pair: [Option<&Application>; 2], runner: &Runner<'_>) -> AppChange {
        let plans = [0, 1]
            .map(|at| pair[at].map(|it| self.states[at].plans(it, runner)).unwrap_or_default());
        let skipped = plans
            .each_ref()
            .map(|it| it.sources.iter().filter_map(Plan::skip_reason).collect::<Vec<_>>());
        let is_in_both = pair.iter().all(Option::is_some);
        // If a source passes between a plugin and Argo CD, its objects are known on one side only.
        let renderer_changed = is_in_both
            && skipped[0].len() != skipped[1].len()
            && jobs(&plans[0]).count() != jobs(&plans[1]).count();
        let are_alike =
            has_same_manifest(pair) && self.skips_unchanged && render_alike(&plans, runner);
        let [mut old, mut new] = plans.each_ref().map(|it| self.render(it, are_alike, runner));
        if renderer_changed || new.error.is_some() || old.is_inconclusive {
            // The objects are not compared, but their secrets may be in the Application.
            let mut secrets = Objects::default();
            [&old, &new].into_iter().for_each(|side| secrets.append_secrets(&side.objects));
            (old.objects, new.objects) = (secrets.clone(), secrets);
        }
        let differences = self.effects.of_application(pair, [&old.objects, &new.objects], runner);
        new.warnings.extend(differences.warnings);
        let resources = differences.resources;

        let reason = skipped[1].first().or(skipped[0].first());
        let not_shown = reason.map(|reason| format!("its manifests are not compared: {reason}"));
        let was_broken = new.error.is_some() && new.error == old.error && resources.is_empty();
        let (status, message) = match (pair, old.error, new.error) {
            (_, _, Some(error)) => (Status::Failed, Some(error.to_string())),
            (_, Some(error), _) if old.is_inconclusive => {
                (Status::Failed, Some(format!("at the base: {error}")))
            }
            ([None, _], ..) => (Status::Added, not_shown),
            ([_, None], None, _) => (Status::Removed, not_shown),
            ([_, None], Some(_), _) => {
                (Status::Removed, Some("it fails at the base, so its objects are not known".into()))
            }
            (_, Some(_), _) => {
                (Status::Changed, Some("it fails at the base, and no longer at the head".into()))
            }
            _ if !resources.is_empty() || renderer_changed => (Status::Changed, not_shown),
            _ if reason.is_some() => (Status::Skipped, reason.map(|it| it.to_string())),
            _ => (Status::Unchanged, None),
        };
        let name = pair[1].or(pair[0]).map_or("", Application::name).to_owned();
        let known: HashSet<_> = old.warnings.iter().collect();
        let warnings =
            new.warnings.into_iter().filter(|warning| !known.contains(warning)).collect();
        AppChange { name, status, message, resources, warnings, was_broken }
    }

    /// If `are_alike`, a dry run is enough: both sides then get the same objects, or none.
    fn render(&self, plans: &Plans, are_alike: bool, runner: &Runner<'_>) -> Side {
        let mut side = Side { warnings: plans.warnings.clone(), ..Side::default() };
        for plan in &plans.sources {
            let error = match plan {
                Plan::Render(job) => {
                    let rendered = if are_alike { runner.dry_run(job) } else { runner.render(job) };
                    side.objects.add(&rendered.json, &rendered.secret_values);
                    if !are_alike && let Some(second) = runner.second_render(job) {
                        side.objects.add_second_render(&second.json);
                    }
                    // What a template prints is left out, since it may be anything.
                    side.warnings.extend(rendered.warnings().cloned());
                    side.is_inconclusive |= rendered.is_inconclusive;
                    rendered.error.clone()
                }
                Plan::Failed(error) => Some(error.clone()),
                Plan::Skipped(_) => None,
            };
            side.error = side.error.or(error);
        }
        side
    }

    /// The files, sets and apps whose Applications are known at the base but not at the head.
    fn failed_origins(
        &self,
        preview: &Preview,
        pairs: &[[Option<&Application>; 2]],
        at_base: &HashSet<&Diagnostic>,
        head: &Found,
    ) -> Result<HashSet<String>> {
        let is_broken = |notice: &&Diagnostic| {
            notice.severity != Severity::Warning && !at_base.contains(*notice)
        };
        let mut broken: HashSet<_> = head
            .fleet
            .notices
            .iter()
            .filter(is_broken)
            .map(|notice| subject_of(notice).to_owned())
            .collect();
        let removed = pairs.iter().filter_map(|[old, new]| old.filter(|_| new.is_none()));
        let with_lost_children: HashSet<_> = removed.flat_map(Application::makers).collect();
        let subject = |application: &Application| format!("Application {}", application.name());
        let parents: Vec<_> = pairs
            .iter()
            .filter_map(|[old, new]| old.zip(*new))
            .filter(|(old, _)| with_lost_children.contains(&*subject(old)))
            .collect();
        let lost = preview.renders.each("comparing", &parents, |(old, new), runner| {
            let [before, after] =
                [self.states[0].plans(old, runner), self.states[1].plans(new, runner)];
            let readable =
                |plans: &Plans| plans.sources.iter().filter(|it| it.may_list_children()).count();
            let is_unread =
                readable(&after) < readable(&before) && readable(&after) < after.sources.len();
            (is_unread || self.render(&after, false, runner).error.is_some()).then(|| subject(new))
        })?;
        broken.extend(lost.into_iter().flatten());
        Ok(broken)
    }
}

fn jobs(plans: &Plans) -> impl Iterator<Item = &LocatedJob> {
    plans
        .sources
        .iter()
        .filter_map(|plan| if let Plan::Render(job) = plan { Some(job) } else { None })
}

/// Whether each source has the same settings and inputs at both revisions.
fn render_alike(plans: &[Arc<Plans>; 2], runner: &Runner<'_>) -> bool {
    let is_same = |(old, new)| Arc::ptr_eq(&runner.dry_run(old), &runner.dry_run(new));
    jobs(&plans[0]).count() == jobs(&plans[1]).count()
        && jobs(&plans[0]).zip(jobs(&plans[1])).all(is_same)
}
