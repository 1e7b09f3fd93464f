//! `ytt-cmp check`: which plugins there are, what is wrong with them, and which one an app gets.

mod app;
mod programs;
mod report;
mod targets;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use report::{Plugin, Report, State};
use targets::Target;
use ytt_cmp_engine::argocd::definition::{Catalog, Definition};
use ytt_cmp_engine::argocd::preview::{RepoState, StateOptions};
use ytt_cmp_engine::pipeline::Config;
use ytt_cmp_protocol::inspect::{self, Socket};

use crate::app_dir::AppDir;
use crate::output;
use crate::paths::{self, SOCKET_DIR_VARIABLE};
use crate::settings::FleetArgs;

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

/// A plugin that has a socket, a definition or both.
struct Candidate<'a> {
    summary: Plugin,
    socket: Option<Socket>,
    definition: Option<&'a Definition>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = check(&args)?;
    let text = match args.output {
        Format::Text => report.to_string(),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
    };
    output::print(text)?;
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(args: &Args) -> anyhow::Result<Report> {
    let mut report = Report::new();
    let (catalog, unknown_names) = args.fleet.plugins.selection().catalog();
    unknown_names.into_iter().for_each(|message| report.error(message));
    for problem in catalog.problems() {
        if problem.is_error() { report.error(problem) } else { report.warning(problem) }
    }
    let config =
        args.fleet.rendering.config().map_err(|error| report.error(format!("{error:#}"))).ok();

    let has_app = args.app_dir.is_some()
        || args.fleet.repo_root.is_some()
        || !args.app.is_empty()
        || args.plugin.is_some();
    let has_own_steps = !has_app && Path::new(app::STEPS_FILE).exists();
    let has_other_work = has_app || has_own_steps || !args.fleet.plugins.selection().is_empty();
    let candidates = candidates(sockets(has_other_work, &mut report), &catalog, &mut report);
    for candidate in &candidates {
        programs::of_plugin(candidate, config.as_ref(), &mut report);
    }
    if has_own_steps {
        app::check_steps_file(Path::new(""), config.as_ref(), &mut report);
    }
    if has_app {
        check_apps(args, &candidates, config.as_ref(), &mut report)?;
    }
    report.plugins = candidates.into_iter().map(|candidate| candidate.summary).collect();
    Ok(report)
}

fn check_apps(
    args: &Args,
    candidates: &[Candidate<'_>],
    config: Option<&Config>,
    report: &mut Report,
) -> anyhow::Result<()> {
    let app_dir = AppDir::find(
        args.app_dir.as_deref(),
        args.fleet.repo_root.as_deref(),
        args.app.is_empty(),
    )?;
    if args.app.is_empty() {
        let mut target = Target::of_directory(app_dir)?;
        target.plugin = args.plugin.clone();
        return app::check(&[target], candidates, config, report).map(drop);
    }
    // Workers cannot start with settings that are wrong, and those have been reported.
    let Some(config) = config else { return Ok(()) };
    let preview = args.fleet.preview(app_dir.repo_root)?;
    let is_search = args.app.iter().any(|path| path.is_dir());
    let options = StateOptions {
        expands_children: is_search,
        is_lenient: !is_search,
        app_path: args.app_dir.is_some().then_some(app_dir.path),
        served: Some(candidates.iter().filter_map(|it| it.definition.cloned()).collect()),
        ..StateOptions::default()
    };
    let state = RepoState::of_work_tree(&preview, options)?;
    let fleet = state.search(&args.app)?.fleet;
    let targets = Target::of_fleet(&fleet, &preview, &state, is_search, report);
    preview.checkouts.check()?;
    let mut targets = targets?;
    for target in &mut targets {
        target.plugin = args.plugin.clone().or(target.plugin.take());
    }
    let chosen = app::check(&targets, candidates, Some(config), report)?;
    targets::check_generate_paths(&chosen, &preview, report)?;
    Ok(preview.checkouts.check()?)
}

/// The plugins' sockets. A developer's machine has no socket directory, so a missing one is an
/// error only if there is nothing else to check.
fn sockets(has_other_work: bool, report: &mut Report) -> Vec<Socket> {
    let directory = paths::socket_dir();
    let shown = directory.display();
    let advice =
        format!("mount the repo-server's plugins volume there, or set {SOCKET_DIR_VARIABLE}");
    let is_expected = !has_other_work || paths::path_variable(SOCKET_DIR_VARIABLE).is_some();
    match inspect::sockets(&directory) {
        Ok(sockets) => {
            if let Some(error) = inspect::unwritable(&directory) {
                report.error(format!("cannot create sockets in {shown}: {error}; {advice}"));
            } else if sockets.is_empty() && !has_other_work {
                report.error(format!(
                    "there is no socket in {shown}: no sidecar is running on this volume"
                ));
            }
            return sockets;
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound && !is_expected => {}
        Err(error) => {
            report.error(format!("cannot list the sockets in {shown}: {error}; {advice}"))
        }
    }
    Vec::new()
}

/// In the order in which Argo CD tries them.
fn candidates<'a>(
    sockets: Vec<Socket>,
    catalog: &'a Catalog,
    report: &mut Report,
) -> Vec<Candidate<'a>> {
    let mut definitions = catalog.definitions();
    let mut candidates = Vec::new();
    let mut fetches_repositories = false;
    for socket in sockets {
        let definition = definitions.remove(&socket.name);
        let (state, discovery) =
            match socket.describe().inspect(|it| fetches_repositories |= it.fetches_repositories) {
                Ok(it) if it.is_ours => (State::Answers, it.discovery),
                Ok(it) => (State::AnswersFromAnotherServer, it.discovery),
                Err(error) => {
                    let path = socket.path.display();
                    report.error(format!(
                        "{path} does not answer: {error}; restart its sidecar, or remove the socket"
                    ));
                    (State::Silent, definition.and_then(Definition::discovery_text))
                }
            };
        let summary = Plugin {
            name: socket.name.clone(),
            state,
            discovery,
            socket: Some(socket.path.display().to_string()),
            definition: definition.map(|it| it.file.clone()),
        };
        candidates.push(Candidate { summary, socket: Some(socket), definition });
    }
    for Candidate { summary, .. } in &candidates {
        if fetches_repositories && summary.state == State::AnswersFromAnotherServer {
            report.warning(format!(
                "the plugin {} is in another sidecar, which gets almost no files once the \
                 repo-server has the exclusions for --fetch-repositories: its apps fail, or render \
                 nothing and are pruned. Move its definition into this sidecar",
                summary.name
            ));
        }
    }
    candidates.extend(definitions.into_iter().map(|(name, definition)| {
        let (discovery, file) = (definition.discovery_text(), Some(definition.file.clone()));
        let summary =
            Plugin { name, state: State::NoSocket, discovery, socket: None, definition: file };
        Candidate { summary, socket: None, definition: Some(definition) }
    }));
    candidates.sort_by_cached_key(|candidate| format!("{}.sock", candidate.summary.name));
    candidates
}
