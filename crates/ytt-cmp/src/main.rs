//! The command line: picks a command and reports its error.

mod render;
mod settings;
mod ytt;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An Argo CD plugin sidecar that renders ytt, Helm and Kustomize.
#[derive(Parser)]
#[command(name = "ytt-cmp", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the manifests that the sidecar would return for an app
    Render(render::Args),
    /// Run ytt's own command line
    #[command(disable_help_flag = true)]
    Ytt {
        #[arg(allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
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
    let result = match Cli::parse().command {
        Command::Render(args) => render::run(args),
        Command::Guard { directory } => {
            ytt_cmp_engine::pipeline::guard(&directory).map_err(Into::into)
        }
        Command::Ytt { args } => return ytt::main(args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
