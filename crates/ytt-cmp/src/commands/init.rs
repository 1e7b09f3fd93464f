//! `ytt-cmp init`: sets up a repository for `diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ytt_cmp_engine::argocd::init::{self, InitOptions};
use ytt_cmp_engine::diagnostics::printable;

use crate::app_dir::AppDir;
use crate::output;
use crate::settings::{FleetArgs, FleetCommand, with_fleet_file};

/// Where this build is published. It is empty if that is not known.
const REPOSITORY: &str = match option_env!("YTT_CMP_REPOSITORY") {
    Some(url) => url,
    None => env!("CARGO_PKG_REPOSITORY"),
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Applications and ApplicationSets: a file or a directory [default: look for them]
    #[arg(long, value_name = "PATH")]
    app: Vec<PathBuf>,

    /// Also use the repository's plugins that run commands, here and in CI
    #[arg(long)]
    run_plugins: bool,

    /// ytt-cmp's own repository, for the workflow [default: where this build is from]
    #[arg(long, value_name = "URL")]
    action_repo: Option<String>,

    #[command(flatten)]
    fleet: FleetArgs,
}

impl FleetCommand for Args {
    fn fleet(&mut self) -> &mut FleetArgs {
        &mut self.fleet
    }

    fn needs_paths(&self) -> bool {
        true
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let root = AppDir::find(None, args.fleet.repo_root.as_deref(), false)?.repo_root;
    let args = with_fleet_file(args, &root)?;
    let mut preview = args.fleet.preview(root)?;
    preview.settings.config.no_secrets = true;
    let options = InitOptions {
        paths: args.app,
        runs_plugins: args.run_plugins,
        action_repository: args.action_repo.as_deref().unwrap_or(REPOSITORY),
    };
    let summary = init::set_up(&mut preview, options)?;
    output::print(&*printable(&summary.to_string()))?;
    Ok(ExitCode::SUCCESS)
}
