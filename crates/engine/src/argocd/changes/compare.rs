//! Compares the fleets of two states of the repository.

use std::collections::HashSet;
use std::path::PathBuf;

use super::app::{Comparison, Pair};
use super::dropped;
use super::effects::Effects;
use super::files::ChangedFiles;
use super::notices::Notices;
use super::report::{AppChange, Report, Status};
use crate::argocd::fleet::{Application, Fleet, SharedSecrets, Source};
use crate::argocd::preview::{Found, Preview, RepoState, no_applications};
use crate::argocd::settings::{FLEET_FILE, FleetFile, FleetFileOrigin};
use crate::diagnostics::{Code, Diagnostic, Result, Severity};
use crate::parallel::both;
use crate::repository::path::ancestors;

/// `base_branch` is what the user called the base, in case that is a branch.
pub(super) fn states(
    preview: &Preview,
    states: [&RepoState<'_>; 2],
    paths: &[PathBuf],
    base_branch: &str,
) -> Result<Report> {
    let declarations = RepoState::declarations_of_both(states, paths)?;
    // Only now, when the trees are in memory.
    let tips = states.map(|state| &state.tip);
    let (files, found) = both(
        || ChangedFiles::between(preview, tips),
        || RepoState::expand_both(states, declarations),
    );
    let ([base, mut head], files) = (found?, files?);
    dropped::remove(preview, states[1], &base.fleet, &mut head.fleet)?;
    note_apps_pinned_to(base_branch, preview, &head.fleet);
    [&base, &head].into_iter().for_each(|found| note_reads_of_search(found, &files));
    states[1].settings_files().for_each(|path| _ = files.read_below(&path));

    let fleets = [&base.fleet, &head.fleet];
    let secrets = base.inherited_secrets.iter().chain(&head.inherited_secrets);
    let effects =
        Effects::new(preview, states, fleets, SharedSecrets::new(secrets.map(Vec::as_slice)));
    let comparison = Comparison { preview, states, effects, files: &files };
    let notices = Notices::new(fleets, &files);
    let mut report = Report { title: preview.settings.diff.title.clone(), ..Report::default() };
    report.applications = applications(&comparison, fleets, &notices)?;
    let selected = report.applications.len();
    for (set, differences) in comparison.effects.of_sets()? {
        if preview.is_selected(set) {
            let mut change = AppChange::new("", Status::Changed);
            change.identify(set);
            (change.resources, change.ignored_lines) =
                (differences.resources, differences.ignored_lines);
            report.applications.push(change);
        }
    }
    notices.add_to(&mut report, preview.settings.diff.skips_broken);
    if !report.has(Status::Failed) {
        if fleets.iter().all(|fleet| fleet.applications.is_empty()) {
            let error = no_applications(paths, &head.fleet.notices).context("at either revision");
            let warning = fleet_file_warning(preview, states).ok().flatten();
            return Err(warning.into_iter().fold(error, Diagnostic::hint));
        }
        preview.check_selection(selected)?;
    }
    compare_settings(preview, states, &mut report);
    report.unread_files = files.unread();
    report.qualify_names(preview.settings.argocd_namespace.as_deref());
    report.applications.sort_by_key(|app| app.status != Status::Unknown);
    Ok(report)
}

/// The selected ones.
fn applications(
    comparison: &Comparison<'_>,
    [base, head]: [&Fleet; 2],
    notices: &Notices<'_>,
) -> Result<Vec<AppChange>> {
    let (preview, pairs) = (comparison.preview, Fleet::pair(base, head));
    let changes = preview.renders.each("comparing", &pairs, |pair, runner| {
        if pair.iter().flatten().any(|application| preview.is_selected(application)) {
            return Some(comparison.compare(*pair, runner));
        }
        comparison.note_reads(*pair, runner);
        None
    })?;
    // An app that is missing because its maker broke is not removed: Argo CD would leave it alone.
    let mut broken = notices.newly_broken();
    broken.extend(parents_that_hide_children(comparison, &pairs)?);
    let mut selected = Vec::new();
    for (change, pair) in changes.into_iter().zip(&pairs) {
        let Some(mut change) = change else { continue };
        if let [Some(old), None] = pair
            && let Some(maker) =
                old.makers().flat_map(ancestors).find(|maker| broken.contains(*maker))
        {
            let message = format!("it comes from {maker}, which could not be read at the head");
            change = AppChange::new("", Status::Unknown).because(message);
            change.identify(old);
        }
        selected.push(change);
    }
    Ok(selected)
}

/// The apps whose children are known at the base but not at the head, as makers are written.
fn parents_that_hide_children(
    comparison: &Comparison<'_>,
    pairs: &[Pair<'_>],
) -> Result<Vec<String>> {
    let removed = pairs.iter().filter_map(|[old, new]| old.filter(|_| new.is_none()));
    let with_lost_children: HashSet<_> = removed.flat_map(Application::makers).collect();
    let parents = pairs.iter().filter_map(|pair| {
        let subject = format!("Application {}", pair[0].and(pair[1])?.name());
        with_lost_children.contains(&*subject).then_some((subject, *pair))
    });
    let parents: Vec<_> = parents.collect();
    let hiding =
        comparison.preview.renders.each("comparing", &parents, |(subject, pair), runner| {
            comparison.hides_its_children(*pair, runner).then(|| subject.clone())
        })?;
    Ok(hiding.into_iter().flatten().collect())
}

fn note_reads_of_search(found: &Found, files: &ChangedFiles<'_>) {
    let members = found.fleet.applications.iter().chain(&found.fleet.sets);
    let read = members
        .flat_map(Application::makers)
        .chain(found.generator_files.iter().map(String::as_str));
    read.for_each(|file| _ = files.read(file));
}

fn note_apps_pinned_to(branch: &str, preview: &Preview, fleet: &Fleet) {
    let is_pinned = |source: Source| {
        source.target_revision == branch
            && preview.checkouts.find(&source.repo_url).is_ok_and(|(_, is_root)| is_root)
    };
    if !preview.checkouts.root.is_default(branch)
        && fleet.applications.iter().flat_map(Application::sources).any(is_pinned)
    {
        let text = format!(
            "apps that follow {branch} are read there on both sides; if the change goes there, add --branch {branch}"
        );
        preview.report(Diagnostic::public(Code::Setting, text).with_severity(Severity::Note));
    }
}

/// Adds what the files of settings had to say, and those changes of theirs that no app shows.
fn compare_settings(preview: &Preview, [base, head]: [&RepoState<'_>; 2], report: &mut Report) {
    let mut warnings = Vec::new();
    match fleet_file_warning(preview, [base, head]) {
        Ok(warning) => warnings.extend(warning),
        // Once merged, it would fail every later diff.
        Err(error) => {
            report.applications.push(AppChange::new(FLEET_FILE, Status::Failed).because(error));
        }
    }
    if let Some(key) = base.argocd.tracking_difference(&head.argocd) {
        let message = format!("{key} changes, and with it how Argo CD marks every object");
        report.applications.push(AppChange::new("argocd-cm", Status::Unknown).because(message));
    }
    for diagnostic in preview.reported() {
        match &diagnostic.file {
            Some(file) if diagnostic.severity == Severity::Skipped => {
                report
                    .applications
                    .push(AppChange::new(file, Status::Unknown).because(&diagnostic.message));
            }
            _ => warnings.push(diagnostic.to_string()),
        }
    }
    report.warnings.splice(0..0, warnings);
}

/// Says which fleet file the report follows, unless both revisions have that one. Fails if the head's is wrong.
fn fleet_file_warning(preview: &Preview, states: [&RepoState<'_>; 2]) -> Result<Option<String>> {
    let origin = &preview.settings.diff.fleet_file;
    if *origin == FleetFileOrigin::None {
        return Ok(None);
    }
    let [old, new] = states.map(|state| FleetFile::read(&*state.tip));
    Ok(match (origin, old, new?) {
        (FleetFileOrigin::Disk(_), ..) => {
            Some(format!("this report follows the {FLEET_FILE} on disk, not the base's"))
        }
        (_, Ok(old), new) if old.says_the_same_as(&new) => None,
        _ => Some(format!(
            "{FLEET_FILE} changes, and this report follows the base's; --local-fleet-file tries a change of your own"
        )),
    })
}
