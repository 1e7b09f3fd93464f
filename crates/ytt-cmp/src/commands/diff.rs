//! `ytt-cmp diff`: what changes in every app between two Git revisions.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use regex::Regex;
use ytt_cmp_engine::argocd::changes::{self, Revisions, Status, json, markdown, text};
use ytt_cmp_engine::argocd::settings::{DiffSettings, FleetFileOrigin};
use ytt_cmp_engine::tools::cleanup;

use crate::app_dir::AppDir;
use crate::output;
use crate::settings::{FleetArgs, FleetCommand, with_arguments_of};

const CHANGED: u8 = 1;
const FAILED: u8 = 2;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The revision before the change. BASE...HEAD compares from where HEAD branched off
    base: String,

    /// The revision after it [default: the working tree]
    head: Option<String>,

    /// Applications and ApplicationSets: a file, a directory to search, or - [default: the whole repository]
    #[arg(long, value_name = "PATH")]
    app: Vec<PathBuf>,

    /// The form of the report
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Also write the report in JSON to this file
    #[arg(long, value_name = "FILE")]
    json_file: Option<PathBuf>,

    /// The report's heading
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    /// The lines to show around a change
    #[arg(long, value_name = "N", default_value_t = DiffSettings::default().context)]
    context: usize,

    /// Leave out the changed lines that match this regular expression; the report counts them
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    ignore: Vec<Regex>,

    /// The most that Markdown may take; the default fits a comment on GitHub
    #[arg(long, value_name = "BYTES", default_value_t = 65_000, value_parser = clap::value_parser!(u32).range(2000..))]
    max_comment_size: u32,

    /// Also render the apps whose inputs are unchanged, to find those that fail
    #[arg(long)]
    render_all: bool,

    /// Count an app that fails alike at both revisions as skipped, or as unknown if the change touches it
    #[arg(long)]
    skip_broken: bool,

    /// Use real keys and stores, not stand-ins. Only for changes whose author you trust
    #[arg(long, conflicts_with = "no_secrets")]
    secrets: bool,

    /// Follow the fleet file on disk, not the base's. Only for changes that you trust
    #[arg(long, conflicts_with = "no_fleet_file")]
    local_fleet_file: bool,

    #[command(flatten)]
    fleet: FleetArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

impl FleetCommand for Args {
    fn fleet(&mut self) -> &mut FleetArgs {
        &mut self.fleet
    }

    fn needs_paths(&self) -> bool {
        true
    }
}

/// Every error exits with 2, since 1 means that there are changes.
pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let (format, title, limit) = (args.output, args.title.clone(), args.max_comment_size as usize);
    let json_file = args.json_file.clone();
    Ok(diff(args).unwrap_or_else(|error| {
        let error = format!("{error:#}");
        output::say(format_args!("error: {error}"));
        // A job posts the output whether or not there is a report.
        _ = output::print(match format {
            Format::Text => String::new(),
            Format::Markdown => markdown::write_error(title.as_deref(), &error, limit),
            Format::Json => json::write_error(&error),
        });
        _ = json_file.map(|path| fs::write(path, json::write_error(&error)));
        FAILED.into()
    }))
}

fn diff(mut args: Args) -> Result<ExitCode> {
    let root = AppDir::find(None, args.fleet.repo_root.as_deref(), false)?.repo_root;
    let (base, head) = (args.base.clone(), args.head.clone());
    let revisions = Revisions { base: &base, head: head.as_deref() };
    let mut preview = args.fleet.preview(root.clone())?;
    let mut fleet_file = FleetFileOrigin::None;
    if !args.fleet.no_fleet_file {
        let file;
        (file, fleet_file) = revisions.fleet_file(&preview, args.local_fleet_file)?;
        if !file.arguments.is_empty() {
            args = with_arguments_of(&file, args, &root)?;
            preview = args.fleet.preview(root)?;
        }
    }
    preview.settings.config.no_secrets = !args.secrets;
    preview.settings.diff = DiffSettings {
        context: args.context,
        ignore: args.ignore,
        title: args.title,
        skips_broken: args.skip_broken,
        fleet_file,
    };
    preview.renders.skips_unchanged = !args.render_all;
    let report = changes::between(preview, revisions, &args.app);
    cleanup::finish();
    let report = report?;
    if let Some(path) = &args.json_file {
        fs::write(path, json::write(&report)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let has_colour =
        anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    output::print(match args.output {
        Format::Text => text::write(&report, has_colour),
        Format::Markdown => markdown::write(&report, args.max_comment_size as usize),
        Format::Json => json::write(&report)?,
    })?;
    Ok(match report.has(Status::Failed) {
        true => FAILED.into(),
        false if report.has_changes() => CHANGED.into(),
        false => ExitCode::SUCCESS,
    })
}
