//! `ytt-cmp guard`, which stops a process's programs and deletes its files if it is killed.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use ytt_cmp_engine::tools::cleanup;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// One render's directory. Without it, standard input says what to clean up
    directory: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.directory {
        Some(directory) => ytt_cmp_engine::pipeline::guard(&directory)?,
        None => cleanup::run_guard()?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Has a guard clean up after this process.
pub(crate) fn turn_on() -> anyhow::Result<()> {
    let mut command = Command::new(crate::paths::this_program()?);
    command.arg(crate::settings::GUARD_COMMAND);
    cleanup::guard_with(command);
    Ok(())
}
