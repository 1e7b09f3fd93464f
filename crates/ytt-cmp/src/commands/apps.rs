//! `ytt-cmp apps`: the Applications that Argo CD would have.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ytt_cmp_engine::argocd::fleet::{Application, Source, SourceKind};
use ytt_cmp_engine::argocd::preview::{RepoState, StateOptions, no_applications};

use crate::app_dir::AppDir;
use crate::output;
use crate::settings::{FleetArgs, FleetCommand, with_fleet_file};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Applications and ApplicationSets: a file, a directory to search, or - [default: the whole repository]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The same as PATH
    #[arg(long, value_name = "PATH")]
    app: Vec<PathBuf>,

    /// The form of the list
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Render nothing, and so leave out the Applications that other apps make
    #[arg(long)]
    no_follow: bool,

    #[command(flatten)]
    fleet: FleetArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Yaml,
    Json,
}

impl FleetCommand for Args {
    fn fleet(&mut self) -> &mut FleetArgs {
        &mut self.fleet
    }

    fn needs_paths(&self) -> bool {
        self.paths.is_empty()
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let root = AppDir::find(None, args.fleet.repo_root.as_deref(), false)?.repo_root;
    let args = with_fleet_file(args, &root)?;
    let preview = args.fleet.preview(root)?;
    let state = RepoState::of_work_tree(
        &preview,
        StateOptions { expands_children: !args.no_follow, ..StateOptions::default() },
    )?;
    let paths = [&args.paths[..], &args.app].concat();
    let found = state.search(&paths)?;
    preview.checkouts.check()?;
    let diagnostics = || found.fleet.notices.iter().chain(&found.failed_parents);
    diagnostics().for_each(output::report);
    let has_failed = diagnostics().any(|diagnostic| diagnostic.is_error());
    if found.fleet.applications.is_empty() && found.fleet.sets.is_empty() && !has_failed {
        return Err(no_applications(&paths, &[]).into());
    }
    let applications = preview.select(&found.fleet.applications)?;
    output::print(match args.output {
        Format::Table => table(&applications),
        Format::Yaml => applications.iter().map(|it| format!("---\n{}", it.to_yaml())).collect(),
        Format::Json => {
            let manifests: Vec<_> = applications.iter().map(|it| it.manifest()).collect();
            serde_json::to_string_pretty(&manifests)? + "\n"
        }
    })?;
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn table(applications: &[&Application]) -> String {
    let row = |application: &&Application| {
        let spec = &application.manifest()["spec"];
        let text =
            |pointer| spec.pointer(pointer).and_then(|it| it.as_str()).filter(|it| !it.is_empty());
        let cluster = text("/destination/name").or(text("/destination/server"));
        let sources = application.sources();
        let column = |cell: fn(&Source) -> &str| {
            let cells =
                sources.iter().map(cell).map(|cell| if cell.is_empty() { "-" } else { cell });
            cells.collect::<Vec<_>>().join(",")
        };
        let [name, project, cluster, namespace] =
            [Some(application.name()), text("/project"), cluster, text("/destination/namespace")]
                .map(|it| it.unwrap_or("-").to_owned());
        let origin = application.origin().to_owned();
        [
            name,
            project,
            cluster,
            namespace,
            column(|it| &it.path),
            column(|it| &it.target_revision),
            column(renderer),
            origin,
        ]
    };
    let header =
        ["NAME", "PROJECT", "CLUSTER", "NAMESPACE", "PATH", "REVISION", "RENDERER", "FROM"]
            .map(str::to_owned);
    output::table("", &[header].into_iter().chain(applications.iter().map(row)).collect::<Vec<_>>())
}

/// As the manifest has it. Empty if that leaves it to discovery.
fn renderer(source: &Source) -> &str {
    match source.kind() {
        Ok(SourceKind::Plugin(name)) => name.unwrap_or("plugin"),
        Ok(SourceKind::BuiltIn(field)) => field,
        _ => "",
    }
}
