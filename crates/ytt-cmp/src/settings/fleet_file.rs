//! Adds the arguments of `.ytt-cmp/fleet.yaml` to a command line that lacks them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use ytt_cmp_engine::argocd::settings::{FileArgument, FleetFile};
use ytt_cmp_engine::sources::git::Disk;

use super::FleetArgs;

/// The arguments of a command that reads the file.
pub(crate) trait FleetCommand: clap::Args + clap::FromArgMatches {
    fn fleet(&mut self) -> &mut FleetArgs;

    /// Whether the file's `app` applies.
    fn needs_paths(&self) -> bool {
        false
    }
}

/// What the file added.
#[derive(Default)]
pub(super) struct FromFile {
    /// Workers get these too.
    pub flags: Vec<OsString>,
    /// Each with its path from the root.
    pub paths: BTreeMap<PathBuf, String>,
}

/// `args` with those of the file on disk.
pub(crate) fn with_fleet_file<A: FleetCommand>(mut args: A, root: &Path) -> Result<A> {
    if args.fleet().no_fleet_file {
        return Ok(args);
    }
    with_arguments_of(&FleetFile::read(&Disk::new(root))?, args, root)
}

/// A flag or a variable wins over the file, and replaces the whole of a list.
pub(crate) fn with_arguments_of<A: FleetCommand>(
    file: &FleetFile,
    args: A,
    root: &Path,
) -> Result<A> {
    if file.arguments.is_empty() {
        return Ok(args);
    }
    let command = A::augment_args(Command::new("ytt-cmp")).no_binary_name(true);
    let parse = |added: &[OsString]| {
        let given = std::env::args_os().skip(2);
        command.clone().try_get_matches_from(added.iter().cloned().chain(given))
    };
    let (given, mut added, mut plugins) = (parse(&[])?, FromFile::default(), Vec::new());
    for argument in &file.arguments {
        let flag = argument.flag();
        // A key for another command, such as `title`, is passed over.
        let Some(known) = command.get_arguments().find(|arg| arg.get_long() == Some(&flag)) else {
            continue;
        };
        if is_given(&given, known) || flag == "app" && !args.needs_paths() {
            continue;
        }
        let value = argument.value.as_deref().unwrap_or_default();
        let mut word = OsString::from(format!("--{flag}"));
        if argument.is_path {
            added.paths.insert(root.join(value), value.to_owned());
            word.extend(["=".into(), root.join(value).into_os_string()]);
        } else if flag == "repo" {
            word.extend([
                format!("={}", value.trim_end_matches('.')).into(),
                root.as_os_str().to_owned(),
            ]);
        } else if argument.value.is_some() {
            word.push(format!("={value}"));
        }
        // As a flag, its path would be split at each comma.
        if flag == "plugins" {
            plugins.push(root.join(value));
        } else {
            check(known, &word, argument)?;
            added.flags.push(word);
        }
    }
    let mut args = A::from_arg_matches(&parse(&added.flags).context("with the fleet file")?)?;
    args.fleet().from_file = added;
    args.fleet().plugins.from_fleet_file = plugins;
    Ok(args)
}

fn is_given(matches: &ArgMatches, arg: &Arg) -> bool {
    let source = matches.value_source(arg.get_id().as_str());
    source.is_some_and(|source| source != ValueSource::DefaultValue)
}

/// Parses one flag by itself, so that its error has the file's line.
fn check(arg: &Arg, word: &OsString, argument: &FileArgument) -> Result<()> {
    let alone = Command::new("ytt-cmp").no_binary_name(true).arg(arg.clone());
    let Err(error) = alone.try_get_matches_from([word]) else { return Ok(()) };
    let reason = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
    Err(argument.error(reason).into())
}
