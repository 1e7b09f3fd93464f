//! `ytt-cmp render`: what the sidecar would return, through the same code.

mod fleet;
mod output_dir;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use ytt_cmp_engine::argocd::job::{Job, JobSource, Trees, Wants};
use ytt_cmp_engine::diagnostics::Message;
use ytt_cmp_engine::pipeline::AddedValues;
use ytt_cmp_engine::sources::git::Disk;

use crate::app_dir::AppDir;
use crate::settings::{self, FleetArgs, FleetCommand, data_value_of_flag, with_fleet_file};
use crate::{output, render_thread};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The app directory [default: the Application's source.path, or the current directory]
    app_dir: Option<PathBuf>,

    /// Render Applications and ApplicationSets: a file, a directory to search, or - [default: one app, from ARGOCD_*]
    #[arg(long, value_name = "PATH")]
    app: Vec<PathBuf>,

    /// A plugin's name, or a file with a definition [default: the Application's plugin, or ytt]
    #[arg(long, value_name = "NAME|FILE")]
    plugin: Option<String>,

    /// Write DIR/APP/, with one file for each object
    #[arg(long, value_name = "DIR", requires = "app")]
    output_dir: Option<PathBuf>,

    /// Also render the Applications that the apps make [default: with a directory or --output-dir]
    #[arg(long, requires = "app")]
    follow: bool,

    /// A ytt values file; later ones win
    ///
    /// It is added to YTT_VALUES_FILES, so it must be in the repository. A path that does not exist
    /// from the current directory is read as an entry of that setting, from the app directory.
    #[arg(long, value_name = "FILE", conflicts_with = "app")]
    values: Vec<String>,

    /// One ytt data value, by its dotted key
    ///
    /// It is converted to the schema's type, as YTT_VALUE_* is, and wins over every other source.
    #[arg(long, value_name = "KEY=VALUE", conflicts_with = "app")]
    set: Vec<String>,

    /// Show the files read, and where each value was set
    ///
    /// It writes to standard error each step's files, fetched sources and time, and for each ytt data
    /// value the place that set it and those that it overrode. It shows no values.
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    fleet: FleetArgs,
}

impl FleetCommand for Args {
    fn fleet(&mut self) -> &mut FleetArgs {
        &mut self.fleet
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let app_dir = AppDir::find(
        args.app_dir.as_deref(),
        args.fleet.repo_root.as_deref(),
        args.app.is_empty(),
    )?;
    if args.app.is_empty() {
        render_directory(&args, &app_dir)
    } else {
        fleet::render(&with_fleet_file(args, &app_dir.repo_root)?, app_dir)
    }
}

/// One app needs no worker: if its render ends the process, nothing else is lost.
fn render_directory(args: &Args, app_dir: &AppDir) -> Result<ExitCode> {
    ensure!(
        !args.fleet.is_about_applications(),
        "the flags that find and select Applications need --app"
    );
    let plugin = args.fleet.plugins.with_steps(args.plugin.as_deref())?;
    let (mut config, env) = (args.fleet.rendering.config()?, args.fleet.variables()?);
    let is_stock_command = env.iter().any(|(name, _)| name == "ARGOCD_APP_SOURCE_PATH");
    if is_stock_command {
        // It runs in a sidecar, where nothing is fetched without --allow-fetch.
        config.allowed_places.get_or_insert_default();
    }
    let mut executor = settings::executor(config);
    executor.added_values = AddedValues {
        files: args.values.iter().map(|path| app_dir.path_from_app(path)).collect::<Result<_>>()?,
        single: args.set.iter().map(|pair| data_value_of_flag(pair)).collect::<Result<_, _>>()?,
    };
    // As a stock plugin's command, it gets variables that the repo-server has already overridden.
    let overrides = app_dir.repo_root.join(&app_dir.path).join(".argocd-source.yaml");
    if overrides.is_file() && !is_stock_command {
        output::say("warning: the app's .argocd-source.yaml applies only with --app");
    }
    let job = Job { source: JobSource::of_plugin(&plugin), path: app_dir.path.clone(), env };
    let rendered = render_thread::run(|| {
        let disk = Disk::new(&app_dir.repo_root);
        let wants = Wants { yaml: true, explanation: args.explain, ..Wants::default() };
        executor.preview(&job, &Trees::only(&disk), wants, None, &mut |_| {})
    })?;
    for message in &rendered.messages {
        match message {
            Message::Diagnostic(warning) => output::report(warning),
            Message::Printed(text) => output::say(text),
        }
    }
    if let Some(error) = rendered.error {
        bail!(error);
    }
    output::print(rendered.yaml)?;
    Ok(ExitCode::SUCCESS)
}
