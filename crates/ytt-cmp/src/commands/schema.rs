//! `ytt-cmp schema`: an app's data values as a JSON Schema, for editors.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use ytt_cmp_engine::argocd::job::{Job, JobSource};
use ytt_cmp_engine::sources::git::Disk;

use crate::app_dir::{self, AppDir};
use crate::settings::{self, LocalArgs, PluginArgs};
use crate::{output, render_thread};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The app directory [default: the current directory]
    app_dir: Option<PathBuf>,

    /// The repository's root, which no path may leave [default: the nearest directory with .git]
    #[arg(long, value_name = "DIR")]
    repo_root: Option<PathBuf>,

    /// A plugin's name, or a file with a definition [default: ytt]
    #[arg(long, value_name = "NAME|FILE")]
    plugin: Option<String>,

    #[command(flatten)]
    plugins: PluginArgs,

    #[command(flatten)]
    local: LocalArgs,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let app_dir = AppDir::find(args.app_dir.as_deref(), args.repo_root.as_deref(), false)?;
    let plugin = args.plugins.with_steps(args.plugin.as_deref())?;
    let job = Job {
        source: JobSource::of_plugin(&plugin),
        path: app_dir.path,
        env: app_dir::variables()?,
    };
    let executor = settings::executor(args.local.config()?);
    let request = executor.request(&job, None)?;
    let schema = render_thread::run(|| {
        executor.renderer.json_schema(&Disk::new(&app_dir.repo_root), &request)
    })??;
    let schema = schema.context(
        "the app has no #@data/values-schema document\n  hint: if its files are elsewhere, name them in ARGOCD_ENV_YTT_FILES",
    )?;
    output::print(serde_json::to_string_pretty(&schema)? + "\n")?;
    Ok(ExitCode::SUCCESS)
}
