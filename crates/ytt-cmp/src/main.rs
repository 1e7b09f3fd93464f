//! The command line: picks a command and reports its error.

mod check;
mod migrate;
mod render;
mod script;
mod serve;
mod settings;
mod usage;
mod worker;
mod ytt;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The allocator does this by itself only while it is in use, so an idle process would keep its peak.
fn release_memory() {
    mimalloc::collect(true);
}

/// An Argo CD plugin sidecar that renders ytt, Helm and Kustomize.
#[derive(Parser)]
#[command(name = "ytt-cmp", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the plugins to Argo CD, one socket each
    Serve(serve::Args),
    /// Print the manifests that the sidecar would return for an app
    Render(render::Args),
    /// Run ytt's own command line
    #[command(disable_help_flag = true)]
    Ytt {
        #[arg(allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// List the plugins, find their problems, and say which one an app gets
    Check(check::Args),
    /// Turn the configManagementPlugins of an old argocd-cm into definitions
    Migrate(migrate::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Render for the `serve` on standard input
    #[command(hide = true)]
    Worker(serve::Args),
    /// Clean up after a render whose process is killed
    #[command(name = settings::GUARD_COMMAND, hide = true)]
    Guard { directory: std::path::PathBuf },
}

fn main() -> ExitCode {
    // Scripts call ytt in loops, so it starts before anything else is set up.
    let mut args = std::env::args_os();
    let named_ytt = args.next().is_some_and(|program| Path::new(&program).ends_with("ytt"));
    if named_ytt || args.next().is_some_and(|command| command == "ytt") {
        return ytt::main(args.collect());
    }
    let cli = Cli::try_parse().unwrap_or_else(|error| usage::exit(Cli::command(), &error));
    run(cli.command).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(args) => serve::run(args)?,
        Command::Render(args) => render::run(args)?,
        Command::Ytt { args } => return Ok(ytt::main(args)),
        Command::Check(args) => return check::run(args),
        Command::Migrate(args) => migrate::run(args)?,
        Command::Completions { shell } => usage::completions(Cli::command(), shell)?,
        Command::Worker(args) => worker::run(args)?,
        Command::Guard { directory } => ytt_cmp_engine::pipeline::guard(&directory)?,
    }
    Ok(ExitCode::SUCCESS)
}
