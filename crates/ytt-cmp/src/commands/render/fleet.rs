//! `render --app`: every Application that the paths lead to.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use ytt_cmp_engine::argocd::fleet::Application;
use ytt_cmp_engine::argocd::job::Wants;
use ytt_cmp_engine::argocd::preview::{RepoState, StateOptions};
use ytt_cmp_engine::diagnostics::{Diagnostic, Message};

use super::{Args, output_dir};
use crate::app_dir::AppDir;
use crate::output;

pub(super) fn render(args: &Args, app_dir: AppDir) -> Result<ExitCode> {
    let mut preview = args.fleet.preview(app_dir.repo_root)?;
    preview.renders.wants =
        Wants { yaml: args.output_dir.is_none(), explanation: args.explain, ..Wants::default() };
    let is_lenient = !args.app.iter().any(|path| path.is_dir());
    let expands_children = args.follow || !is_lenient || args.output_dir.is_some();
    let app_path = args.app_dir.is_some().then_some(app_dir.path);
    let options = StateOptions {
        expands_children,
        is_lenient,
        plugin: args.plugin.clone(),
        app_path,
        ..StateOptions::default()
    };
    let state = RepoState::of_work_tree(&preview, options)?;
    let fleet = state.search(&args.app)?.fleet;
    fleet.notices.iter().for_each(output::report);
    let mut has_failed = fleet.notices.iter().any(Diagnostic::is_error);
    let applications = preview.select(&fleet.applications)?;
    let outcomes = preview.renders.each("rendering", &applications, |application, runner| {
        state.render(application, runner)
    })?;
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
        for message in &outcome.messages {
            match message {
                Message::Diagnostic(problem) => {
                    output::say(format_args!("{}: {prefix}{problem}", problem.severity))
                }
                // The heading above names the app.
                Message::Printed(text) if args.explain => output::say(text),
                Message::Printed(text) => {
                    text.lines().for_each(|line| output::say(format_args!("{prefix}{line}")))
                }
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
        "there is no Application with a source that can be rendered here"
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
