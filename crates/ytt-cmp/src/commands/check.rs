//! `ytt-cmp check`: its flags, and its report as text and as JSON.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;
use ytt_cmp_engine::argocd::check::{Findings, Target, check_renders};
use ytt_cmp_engine::argocd::preview::{RepoState, StateOptions};
use ytt_cmp_engine::diagnostics::Severity;
use ytt_cmp_protocol::check::{
    AppChoice, Checker, KnownPlugin, PluginVerdict, STEPS_FILE, SidecarSetup, SocketState,
};

use crate::app_dir::AppDir;
use crate::output::{self, table};
use crate::paths;
use crate::settings::{self, FleetArgs, FleetCommand, with_fleet_file};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The app directory [default: the Application's source.path, or the current directory]
    app_dir: Option<PathBuf>,

    /// Check Applications and ApplicationSets: a file, a directory to search, or -
    #[arg(long, value_name = "PATH")]
    app: Vec<PathBuf>,

    /// The plugin that the app names, instead of the Application's
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,

    /// The form of the report
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    fleet: FleetArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl FleetCommand for Args {
    fn fleet(&mut self) -> &mut FleetArgs {
        &mut self.fleet
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    // A directory that cannot be found is reported where it is needed.
    let args = match AppDir::find(args.app_dir.as_deref(), args.fleet.repo_root.as_deref(), false) {
        Ok(app_dir) => with_fleet_file(args, &app_dir.repo_root)?,
        Err(_) => args,
    };
    let (mut findings, selection) = (Findings::default(), args.fleet.plugins.selection());
    let (catalog, unknown_names) = selection.catalog();
    unknown_names.into_iter().for_each(|message| findings.error(message));
    catalog.problems().into_iter().for_each(|problem| findings.add(problem.clone()));
    let config = args.fleet.rendering.config();
    let setup = SidecarSetup {
        socket_dir: paths::socket_dir(),
        work_dir: paths::work_dir(),
        provided_programs: paths::provided_programs()?,
        config: config.map_err(|error| findings.error(format!("{error:#}"))).ok(),
        build_request: settings::request,
    };
    let has_app = args.app_dir.is_some()
        || args.fleet.repo_root.is_some()
        || !args.app.is_empty()
        || args.plugin.is_some();
    let has_other_work = has_app || Path::new(STEPS_FILE).exists() || !selection.is_empty();
    let mut checker = Checker::new(&setup, &catalog, has_other_work, findings);
    if has_app {
        check_apps(&args, &setup, &mut checker)?;
    } else {
        checker.check_steps_file(Path::new(""));
        let AppDir { repo_root, path } = AppDir::find(None, None, false)?;
        checker.check_lock(&repo_root, &path);
    }
    output::print(match args.output {
        Format::Text => to_text(&checker),
        Format::Json => to_json(&checker)?,
    })?;
    Ok(if checker.findings.are_only_notes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check_apps(args: &Args, setup: &SidecarSetup, checker: &mut Checker<'_>) -> anyhow::Result<()> {
    let AppDir { repo_root, path } = AppDir::find(
        args.app_dir.as_deref(),
        args.fleet.repo_root.as_deref(),
        args.app.is_empty(),
    )?;
    if args.app.is_empty() {
        let mut target = Target::of_directory(repo_root, path, args.fleet.variables()?);
        target.plugin = args.plugin.clone();
        return Ok(checker.check_apps(&[target], true).map(drop)?);
    }
    // Workers cannot start with settings that are wrong, and those have been reported.
    if setup.config.is_none() {
        return Ok(());
    }
    let preview = args.fleet.preview(repo_root)?;
    let is_search = args.app.iter().any(|path| path.is_dir());
    let served = checker.candidates.iter().filter_map(|plugin| plugin.definition.cloned());
    let options = StateOptions {
        expands_children: is_search,
        is_lenient: !is_search,
        app_path: args.app_dir.is_some().then_some(path),
        served: Some(served.collect()),
        ..StateOptions::default()
    };
    let state = RepoState::of_work_tree(&preview, options)?;
    let fleet = state.search(&args.app)?.fleet;
    let targets = Target::of_fleet(&fleet, &preview, &state, &mut checker.findings);
    preview.checkouts.check()?;
    let mut targets = targets?;
    for target in &mut targets {
        target.plugin = args.plugin.clone().or(target.plugin.take());
    }
    let chosen = checker.check_apps(&targets, !is_search)?;
    check_renders(&chosen, &preview, &state, &mut checker.findings)?;
    Ok(preview.checkouts.check()?)
}

fn to_text(Checker { candidates, apps, findings, .. }: &Checker<'_>) -> String {
    let mut rows = vec![["NAME", "STATE", "DISCOVERY", "DEFINITION"]];
    for KnownPlugin { name, state, discovery, file, .. } in candidates {
        let state = match state {
            SocketState::Answers => "answers",
            SocketState::AnswersFromAnotherServer => "answers (another server)",
            SocketState::Silent => "does not answer",
            SocketState::NoSocket => "no socket",
        };
        rows.push([name, state, discovery.as_deref().unwrap_or("off"), file.unwrap_or("-")]);
    }
    let mut text = table("", &rows);
    for app in apps {
        let choice = app.plugin.as_deref().unwrap_or("no plugin");
        text += &format!("\nArgo CD would use {choice} for {}:\n", app.label());
        let rows = app.verdicts.iter().map(|PluginVerdict { plugin, chosen, reason }| {
            [plugin.as_str(), if *chosen { "yes" } else { "no" }, reason]
        });
        text += &table("  ", &rows.collect::<Vec<_>>());
    }
    text.push('\n');
    text.extend(findings.iter().map(|finding| format!("{}: {finding}\n", finding.severity)));
    text + if findings.are_only_notes() { "No problems found.\n" } else { "" }
}

fn to_json(Checker { candidates, apps, findings, .. }: &Checker<'_>) -> anyhow::Result<String> {
    #[derive(Serialize)]
    struct Report<'a> {
        ok: bool,
        plugins: &'a [KnownPlugin<'a>],
        apps: &'a [AppChoice],
        findings: Vec<Finding>,
    }
    #[derive(Serialize)]
    struct Finding {
        severity: Severity,
        message: String,
    }
    let ok = findings.are_only_notes();
    let findings = findings
        .iter()
        .map(|found| Finding { severity: found.severity, message: found.to_string() });
    let report = Report { ok, plugins: candidates, apps, findings: findings.collect() };
    Ok(serde_json::to_string_pretty(&report)? + "\n")
}
