//! `ytt-cmp diff`: what changes in every app between two Git revisions.

mod changes;
mod markdown;
mod report;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};

use self::report::{Report, Status};
use crate::app_dir::AppDir;
use crate::output;
use crate::preview::{FleetArgs, Options, Preview, RepoState};

/// Both sides get this for `ARGOCD_APP_REVISION`, or a new commit would change every app that uses it.
const SAME_REVISION: &str = "0000000000000000000000000000000000000000";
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

    /// The most that Markdown may take; the default fits a comment on GitHub
    #[arg(long, value_name = "BYTES", default_value_t = 65_000, value_parser = clap::value_parser!(u32).range(2000..))]
    max_comment_size: u32,

    /// Also render the apps whose inputs are unchanged, to find those that fail
    #[arg(long)]
    render_all: bool,

    /// Count an app that fails in the same way at both revisions as skipped
    #[arg(long)]
    skip_broken: bool,

    /// Use real keys and stores, not stand-ins. Only for changes whose author you trust
    #[arg(long, conflicts_with = "no_secrets")]
    secrets: bool,

    #[command(flatten)]
    fleet: FleetArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

/// Every error exits with 2, since 1 means that there are changes.
pub(crate) fn run(args: Args) -> Result<ExitCode> {
    Ok(diff(&args).unwrap_or_else(|error| {
        output::say(format_args!("error: {error:#}"));
        FAILED.into()
    }))
}

fn diff(args: &Args) -> Result<ExitCode> {
    let mut report = compare(args)?;
    for app in report.applications.iter_mut().filter(|app| app.was_broken && args.skip_broken) {
        app.status = Status::Skipped;
    }
    output::print(match args.output {
        Format::Text => text::write(
            &report,
            anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never,
        ),
        Format::Markdown => markdown::write(&report, args.max_comment_size as usize),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
    })?;
    Ok(match report.applications.iter().map(|it| it.status).min() {
        Some(Status::Failed) => FAILED.into(),
        Some(Status::Removed | Status::Added | Status::Changed) => CHANGED.into(),
        _ => ExitCode::SUCCESS,
    })
}

fn compare(args: &Args) -> Result<Report> {
    let root = AppDir::find(None, args.fleet.repo_root.as_deref(), false)?.repo_root;
    let mut preview = Preview::new(&args.fleet, &root)?;
    preview.known.entry("ARGOCD_APP_REVISION".into()).or_insert(SAME_REVISION.into());
    preview.renders.skips_unchanged = !args.render_all;

    let base_branch =
        args.base.split("..").next().unwrap_or_default().trim_start_matches("origin/");
    preview.checkouts.root.suggest_default(base_branch);
    let root = &preview.checkouts.root;
    let or_head = |name: &str| if name.is_empty() { "HEAD".to_owned() } else { name.to_owned() };
    let (base, head) = match (&args.head, args.base.split_once("..."), args.base.split_once("..")) {
        (None, Some((base, head)), _) => {
            (root.merge_base(&or_head(base), &or_head(head)), Some(or_head(head)))
        }
        (None, None, Some((base, head))) => (Ok(or_head(base)), Some(or_head(head))),
        (head, ..) => (Ok(args.base.clone()), head.clone()),
    };
    let trees = [
        base.and_then(|base| root.commit(&base)),
        head.map_or_else(|| root.work_tree(), |head| root.commit(&head)),
    ];
    let options = Options { follows: true, is_compared: true, ..Options::default() };
    let [base, head] = trees
        .map(|tree| RepoState::of_tree(&preview, tree.map_err(|it| anyhow!(it))?, options.clone()));
    let report = changes::between(&preview, [&base?, &head?], &args.app, base_branch);
    preview.checkouts.check().and(report)
}
