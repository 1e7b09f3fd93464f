//! The command line: picks a command and reports its error.
//!
//! The Rust API is unstable: only the command line, the settings and the stored formats are kept.

mod app_dir;
mod commands;
mod limits;
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
mod name_service;
mod output;
mod paths;
mod progress;
#[cfg(test)]
mod reference;
mod render_thread;
mod settings;
mod terminal;
mod usage;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Returns freed memory to the operating system. mimalloc only does so during later allocations,
/// so without this call an idle process would stay at its peak size.
fn release_memory() {
    mimalloc::collect(true);
}

/// An Argo CD plugin sidecar that renders ytt, Helm and Kustomize.
#[derive(Parser)]
#[command(name = "ytt-cmp", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    name_service::use_only_built_in_sources();
    // Scripts call ytt in loops, so it skips the cost of building the parser for the other commands.
    let mut args = std::env::args_os();
    let named_ytt = args.next().is_some_and(|program| Path::new(&program).ends_with("ytt"));
    if named_ytt || args.next().is_some_and(|command| command == "ytt") {
        return commands::ytt::main(args.collect());
    }
    let cli = Cli::try_parse().unwrap_or_else(|error| usage::exit(Cli::command(), &error));
    cli.command.run().unwrap_or_else(|error| {
        output::say(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}
