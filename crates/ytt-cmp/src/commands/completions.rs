//! `ytt-cmp completions`: a shell's completion script.

use std::process::ExitCode;

use clap::{Command, CommandFactory};

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    // clap_complete would offer the hidden commands too.
    let all = crate::Cli::command();
    let visible = all.get_subcommands().filter(|it| !it.is_hide_set()).cloned();
    let mut command =
        Command::new("ytt-cmp").version(env!("CARGO_PKG_VERSION")).subcommands(visible);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "ytt-cmp", &mut script);
    crate::output::print(script)?;
    Ok(ExitCode::SUCCESS)
}
