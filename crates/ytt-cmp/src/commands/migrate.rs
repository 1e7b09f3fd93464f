//! `ytt-cmp migrate`: prints old plugins as definitions or as the chart's values.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

use anyhow::Context;
use ytt_cmp_engine::argocd::migrate::Migration;

use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// argocd-cm, Helm values or an ArgoCD resource with plugins in it; - for stdin
    file: PathBuf,

    /// What to print
    #[arg(long, value_name = "FORM", default_value = "definitions")]
    to: Form,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// A file for `serve --plugins`
    Definitions,
    /// Values for the ytt-cmp chart
    Chart,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let file = args.file.display().to_string();
    let text =
        if file == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(&args.file) };
    let text = text.with_context(|| format!("cannot read {file}"))?;
    let migration = Migration::of(&text).context(file)?;
    output::print(match args.to {
        Form::Definitions => migration.definitions,
        Form::Chart => migration.chart_values,
    })?;
    migration.notes.iter().for_each(output::report);
    Ok(ExitCode::SUCCESS)
}
