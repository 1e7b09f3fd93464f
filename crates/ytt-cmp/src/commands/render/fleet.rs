//! `render --app`: every Application that the paths lead to.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use ytt_cmp_engine::fleet::{Application, Objects};

use super::{Args, output_dir};
use crate::app_dir::AppDir;
use crate::output;
use crate::preview::worker::Wants;
use crate::preview::{self, Options, Plan, Preview, RepoState, Runner};

/// What became of one Application.
#[derive(Default)]
struct Outcome {
    /// One text for each source that was rendered.
    yaml: Vec<String>,
    objects: Objects,
    /// Lines for standard error, each after its level if it has one.
    messages: Vec<(Option<&'static str>, String)>,
    has_failed: bool,
}

pub(super) fn render(args: &Args, app_dir: AppDir) -> Result<ExitCode> {
    let mut preview = Preview::new(&args.fleet, &app_dir.repo_root)?;
    preview.renders.wants =
        Wants { yaml: args.output_dir.is_none(), explanation: args.explain, ..Wants::default() };
    let is_lenient = !args.app.iter().any(|path| path.is_dir());
    let follows = args.follow || !is_lenient || args.output_dir.is_some();
    let app_path = args.app_dir.is_some().then_some(app_dir.path);
    let options = Options {
        follows,
        is_lenient,
        plugin: args.plugin.clone(),
        app_path,
        ..Options::default()
    };
    let state = RepoState::of_work_tree(&preview, options)?;
    let fleet = state.search(&args.app)?.fleet;
    let mut has_failed = preview::report(&fleet.notices);
    let applications = preview.select(&fleet.applications)?;
    let outcomes = preview
        .renders
        .each("rendering", &applications, |it, runner| render_one(it, &state, runner))?;
    preview.checkouts.check()?;

    let is_single = outcomes
        .iter()
        .filter(|it| it.has_failed || !it.yaml.is_empty())
        .map(|it| it.yaml.len().max(1))
        .sum::<usize>()
        == 1;
    for (application, outcome) in applications.iter().zip(&outcomes) {
        let name = application.name();
        if args.explain && !is_single {
            output::say(format_args!("Application {name}"));
        }
        let prefix =
            if applications.len() > 1 { format!("Application {name}: ") } else { String::new() };
        for (level, text) in &outcome.messages {
            match level {
                Some(level) => output::say(format_args!("{level}: {prefix}{text}")),
                // The heading above names the app.
                None if args.explain => output::say(text),
                None => text.lines().for_each(|line| output::say(format_args!("{prefix}{line}"))),
            }
        }
        has_failed |= outcome.has_failed;
    }
    let rendered: Vec<_> = applications
        .into_iter()
        .zip(outcomes)
        .filter(|(_, it)| !it.has_failed && !it.yaml.is_empty())
        .collect();
    // Empty output from a file that the user named would pass for an empty app.
    let may_be_empty = !is_lenient && !fleet.applications.is_empty();
    ensure!(
        has_failed || may_be_empty || !rendered.is_empty(),
        "there is no Application with a source for a plugin"
    );

    if let Some(directory) = &args.output_dir {
        let objects: Vec<_> =
            rendered.iter().map(|(application, it)| (*application, &it.objects)).collect();
        output_dir::write(directory, &objects)?;
    } else if !has_failed {
        // Nothing is printed unless everything rendered, since a part might be applied with pruning.
        let header =
            |it: &Application| format!("---\n# Application: {}\n", it.name().escape_debug());
        let texts = rendered.iter().flat_map(|(application, outcome)| {
            outcome
                .yaml
                .iter()
                .map(|yaml| if is_single { yaml.clone() } else { header(application) + yaml })
        });
        output::print(texts.collect::<String>())?;
    }
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn render_one(application: &Application, state: &RepoState<'_>, runner: &Runner<'_>) -> Outcome {
    let plans = state.plans(application, runner);
    let messages = plans.warnings.iter().map(|text| (Some("warning"), text.clone())).collect();
    let mut outcome = Outcome { messages, ..Outcome::default() };
    for plan in &plans.sources {
        let error = match plan {
            Plan::Render(job) => {
                let rendered = runner.render(job);
                outcome.messages.extend(rendered.messages.iter().map(|text| {
                    match text.strip_prefix("warning: ") {
                        Some(warning) => (Some("warning"), warning.to_owned()),
                        None => (None, text.clone()),
                    }
                }));
                outcome.objects.add(&rendered.json, &[]);
                outcome.yaml.push(if job.plugin.definition.steps().is_some() {
                    rendered.yaml.clone()
                } else {
                    stock_yaml(&rendered.json)
                });
                rendered.error.clone()
            }
            Plan::Failed(error) => Some(error.clone()),
            Plan::BuiltIn { reason, .. } | Plan::Skipped(reason) => {
                outcome.messages.push((Some("skipped"), reason.clone()));
                None
            }
        };
        outcome.has_failed |= error.is_some();
        outcome.messages.extend(error.map(|error| (Some("error"), error)));
    }
    outcome
}

/// A stock plugin's output reaches Argo CD as JSON, so its own layout is gone.
fn stock_yaml(json: &[String]) -> String {
    let mut objects = Objects::default();
    objects.add(json, &[]);
    objects.to_files().into_iter().map(|(_, yaml)| yaml).collect::<Vec<_>>().join("---\n")
}
