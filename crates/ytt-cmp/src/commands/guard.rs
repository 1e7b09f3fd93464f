//! `ytt-cmp guard`, which a render starts: stops its tools and deletes their files if it is killed.

use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub(crate) struct Args {
    directory: PathBuf,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    ytt_cmp_engine::pipeline::guard(&args.directory)?;
    Ok(ExitCode::SUCCESS)
}
