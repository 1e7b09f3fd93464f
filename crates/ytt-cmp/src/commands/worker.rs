//! `ytt-cmp worker`, which `serve` and the commands for fleets start.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches};
use ytt_cmp_protocol::worker::{self, Frontend};

use crate::render_thread;
use crate::settings::{self, RenderingArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The parent's whole command line, which has the worker's settings
    parent: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let matches = crate::Cli::command().try_get_matches_from(args.parent)?;
    let (limits, config) = match matches.subcommand().context("no command")? {
        ("serve", matches) => {
            let args = super::serve::Args::from_arg_matches(matches)?;
            // The server has already reported any problem with the limits.
            (args.limits.resolve(&mut Vec::new()), args.operator.shared_config()?)
        }
        (command, matches) => {
            let args = RenderingArgs::of_command(command, matches)?;
            (args.limits(), args.config()?)
        }
    };
    let frontend = Frontend {
        build_request: settings::request,
        announce: settings::announce,
        release_memory: crate::release_memory,
    };
    render_thread::run(|| worker::run(config, &limits, frontend))??;
    Ok(ExitCode::SUCCESS)
}
