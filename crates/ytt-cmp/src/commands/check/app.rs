//! Which plugin Argo CD would choose for an app, and why not the others.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Context;
use ytt_cmp_engine::argocd::definition::Definition;
use ytt_cmp_engine::pipeline::{Config, Steps};
use ytt_cmp_protocol::inspect::{Packed, Question};

use super::report::{App, Report, State, Verdict};
use super::targets::Target;
use super::{Candidate, programs};
use crate::{paths, settings};

pub(super) const STEPS_FILE: &str = "ytt-cmp.yaml";

/// Returns each target that a plugin with a definition would render, with that definition.
pub(super) fn check<'a, 't>(
    targets: &'a [Target<'t>],
    candidates: &[Candidate<'a>],
    config: Option<&Config>,
    report: &mut Report,
) -> anyhow::Result<Vec<(&'a Target<'t>, &'a Definition)>> {
    let needs_upload = candidates.iter().any(|candidate| candidate.summary.discovery.is_some());
    let (mut uploads, mut choices) = (HashMap::new(), Vec::new());
    for target in targets {
        let repo_root = &target.repo_root;
        if needs_upload && !uploads.contains_key(repo_root) {
            let packed = Packed::new(repo_root)
                .with_context(|| format!("cannot read {}", repo_root.display()))?;
            uploads.insert(repo_root, packed);
        }
        let path = if target.app_path.is_empty() { "." } else { &target.app_path };
        let mut app = App {
            name: target.name.clone(),
            path: path.to_owned(),
            plugin: None,
            verdicts: Vec::new(),
        };
        if !repo_root.join(path).is_dir() {
            report.error(format!(
                "{}: there is no such directory in {}",
                app.label(),
                repo_root.display()
            ));
            continue;
        }
        let question = uploads.get(repo_root).map(|repository| Question {
            repository,
            app_path: path,
            env: &target.env,
        });
        choose(&mut app, target.plugin.as_deref(), candidates, question.as_ref(), report);
        match candidates
            .iter()
            .find(|candidate| Some(&candidate.summary.name) == app.plugin.as_ref())
        {
            Some(chosen) => {
                check_choice(&app, target, chosen, candidates, report);
                choices.extend(chosen.definition.map(|definition| (target, definition)));
            }
            None if !target.needs_plugin && target.plugin.is_none() => continue,
            None => report.error(no_plugin(&app, target.plugin.as_deref(), candidates)),
        }
        check_steps_file(&repo_root.join(path), config, report);
        report.apps.push(app);
    }
    Ok(choices)
}

pub(super) fn check_steps_file(directory: &Path, config: Option<&Config>, report: &mut Report) {
    let path = directory.join(STEPS_FILE);
    let name = path.display().to_string();
    match std::fs::read_to_string(&path).map(|text| Steps::parse(&name, &text)) {
        Ok(Ok(steps)) => {
            config.into_iter().for_each(|config| programs::of_steps(&name, &steps, config, report))
        }
        Ok(Err(error)) => report.error(error),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
        Err(error) => report.error(format!("{name}: {error}")),
    }
}

fn choose(
    app: &mut App,
    named: Option<&str>,
    candidates: &[Candidate<'_>],
    question: Option<&Question<'_>>,
    report: &mut Report,
) {
    for candidate in candidates {
        let plugin = candidate.summary.name.clone();
        let (matches, mut reason) =
            match (named, question.filter(|_| candidate.summary.discovery.is_some())) {
                (Some(named), _) if named != plugin => {
                    let mut reason = format!("the app names {named}");
                    // Also report a discovery rule that would fail once the name is corrected.
                    if let Some(question) = question.filter(|_| is_version_of(named, candidate))
                        && let (false, why) = ask(candidate, question)
                        && candidate.summary.discovery.is_some()
                    {
                        reason += &format!(", and {why}");
                    }
                    (false, reason)
                }
                _ if candidate.summary.state == State::Silent => {
                    (false, "its socket does not answer".into())
                }
                (Some(_), None) => (true, "the app names it".into()),
                (None, None) => (false, "it has no discovery rule, so an app must name it".into()),
                (_, Some(question)) => ask(candidate, question),
            };
        let chosen = matches && app.plugin.is_none();
        match &app.plugin {
            Some(first) if matches => {
                reason += &format!(", but {first} is tried first");
                report.note(format!(
                    "both {first} and {plugin} claim {}; name the one it needs",
                    app.label()
                ));
            }
            None if matches => app.plugin = Some(plugin.clone()),
            _ => {}
        }
        app.verdicts.push(Verdict { plugin, chosen, reason });
    }
}

/// Whether a plugin claims the app, and why. Other servers answer without a reason, so for them
/// it is worked out from the definition.
fn ask(candidate: &Candidate<'_>, question: &Question<'_>) -> (bool, String) {
    let live = candidate.socket.as_ref().map(|socket| socket.claims(question));
    let local = || {
        let programs = paths::provided_programs().unwrap_or_default();
        candidate
            .definition
            .map(|definition| question.put_to(definition, &paths::work_dir(), &programs))
    };
    let verdict = match live {
        Some(Ok(live)) if candidate.summary.state != State::Answers => local()
            .filter(|it| it.as_ref().is_ok_and(|it| it.matches == live.matches))
            .or(Some(Ok(live))),
        Some(live) => Some(live),
        None => local(),
    };
    match verdict {
        Some(Ok(verdict)) => (verdict.matches, verdict.reason),
        Some(Err(error)) => (false, format!("its discovery failed: {error}")),
        None => (false, "it has neither a socket nor a definition".into()),
    }
}

fn check_choice(
    app: &App,
    target: &Target<'_>,
    chosen: &Candidate<'_>,
    all: &[Candidate<'_>],
    report: &mut Report,
) {
    let (label, Candidate { summary, definition, .. }) = (app.label(), chosen);
    if summary.state == State::NoSocket && all.iter().any(|candidate| candidate.socket.is_some()) {
        report.error(format!(
            "{label} needs the plugin {}, which no sidecar serves yet",
            summary.name
        ));
    }
    if summary.state != State::AnswersFromAnotherServer
        && let Some(definition) = definition.filter(|definition| definition.steps().is_some())
        && let Err(error) = settings::request(&target.env, Some(&definition.declared_parameters()))
    {
        report.error(format!("{label}: {error}"));
    }
}

fn no_plugin(app: &App, named: Option<&str>, candidates: &[Candidate<'_>]) -> String {
    let label = app.label();
    let names = candidates.iter().map(|it| it.summary.name.as_str()).collect::<Vec<_>>().join(", ");
    let Some(named) = named else {
        return format!(
            "no plugin claims {label}; correct a discovery rule, or set plugin.name to one of {names}"
        );
    };
    if let Some(verdict) = app.verdicts.iter().find(|verdict| verdict.plugin == named) {
        let reason = &verdict.reason;
        return format!(
            "{label} names the plugin {named}, but Argo CD still asks it for a match, and {reason}"
        );
    }
    match candidates.iter().find(|candidate| is_version_of(named, candidate)) {
        Some(Candidate { summary, .. }) => format!(
            "{label} names the plugin {named}, but a plugin with spec.version has it in its name: \
             set plugin.name to {}, or remove spec.version",
            summary.name
        ),
        None => format!("{label} names the plugin {named}, but the plugins are {names}"),
    }
}

fn is_version_of(name: &str, candidate: &Candidate<'_>) -> bool {
    if let Some(definition) = candidate.definition {
        return definition.name == name;
    }
    let version = candidate.summary.name.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
    version.is_some_and(|it| {
        it.trim_start_matches('v').starts_with(|char: char| char.is_ascii_digit())
    })
}
