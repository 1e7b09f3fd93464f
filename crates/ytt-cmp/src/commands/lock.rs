//! `ytt-cmp lock`: pins what each app's `fetch` steps name.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ytt_cmp_engine::argocd::preview::existing;
use ytt_cmp_engine::pipeline::{Locker, STEPS_FILE, directories_with_steps, lock_problems};
use ytt_cmp_engine::sources::git::Disk;

use crate::app_dir::AppDir;
use crate::output;
use crate::settings::{CacheDirArg, PackageArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Directories to search for ytt-cmp.yaml
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// Resolve every pin again, not only the missing ones
    #[arg(long)]
    update: bool,

    /// Write nothing, and fail if a lock is missing or stale
    ///
    /// It asks no server, so a branch or a tag that has moved does not make a lock stale.
    #[arg(long, conflicts_with = "update")]
    check: bool,

    /// The Argo CD project whose Secrets may be used
    #[arg(long, env = "ARGOCD_APP_PROJECT_NAME", value_name = "NAME")]
    project: Option<String>,

    /// The repository's root, which no path may leave [default: the nearest directory with .git]
    #[arg(long, value_name = "DIR")]
    repo_root: Option<PathBuf>,

    #[command(flatten)]
    cache_dir: CacheDirArg,

    #[command(flatten)]
    packages: PackageArgs,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut config = args.packages.config()?;
    args.cache_dir.apply(&mut config)?;
    let mut locker = Locker::new(&config, args.project.unwrap_or_default(), args.update);
    let mut has_failed = false;
    for directory in app_directories(&args.paths)? {
        let AppDir { repo_root, path } =
            AppDir::find(Some(&directory), args.repo_root.as_deref(), false)?;
        let problems = if args.check {
            lock_problems(&Disk::new(repo_root), &path).unwrap_or_else(|error| vec![error])
        } else {
            let locked = locker.lock(&repo_root, &path);
            let app = if path.is_empty() { "." } else { &path };
            locked.iter().flatten().for_each(|change| output::say(format_args!("{app}: {change}")));
            Vec::from_iter(locked.err())
        };
        problems.iter().for_each(output::report);
        has_failed |= !problems.is_empty();
    }
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn app_directories(paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
    let mut directories = BTreeSet::new();
    for path in paths {
        let found = directories_with_steps(&existing(path)?)?;
        if found.is_empty() {
            output::say(format_args!("warning: there is no {STEPS_FILE} in {}", path.display()));
        }
        directories.extend(found);
    }
    Ok(directories)
}
