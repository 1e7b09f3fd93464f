//! The files of one Git commit, read from a repository's objects without a checkout.
//!
//! The real `git` does the decoding, in its own processes: it reads every repository format, and
//! a damaged pack cannot crash the server.

mod attributes;
mod clone;
mod commit;
mod directory;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod objects;
mod processes;
mod submodules;
mod work_tree;

use std::path::Path;
use std::process::{Command, Stdio};

pub(crate) use clone::{LocalClone, is_absence};
pub(crate) use commit::{Commit, CommitPath};
pub(crate) use directory::DirectoryPath;
pub use directory::refuse_absent_submodule;
pub(crate) use objects::Objects;
use processes::output;
pub(crate) use processes::{close_processes_below, close_processes_idle_for};
pub(crate) use submodules::MAX_NESTING;
pub(crate) use work_tree::WorkTreePath;

use crate::Failure;
use crate::failure::Cause;

/// `git`, set to give the bytes of a fresh checkout on Linux, whatever the user has configured.
fn git() -> Command {
    let mut command = Command::new("git");
    command.arg("--no-replace-objects").stdin(Stdio::null()).env("GIT_ATTR_NOSYSTEM", "1");
    for setting in [
        "core.autocrlf=false",
        "core.eol=lf",
        "core.ignoreCase=false",
        "core.attributesFile=/dev/null",
        "core.deltaBaseCacheLimit=8m",
    ] {
        command.args(["-c", setting]);
    }
    // A Git hook has these set for its own repository.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    command
}

/// Why `git` cannot be run, if it cannot.
pub(crate) fn unavailable() -> Option<Failure> {
    output(git().arg("--version")).err()
}

fn git_in(git_dir: &Path) -> Command {
    let mut command = git();
    command.arg("--git-dir").arg(git_dir);
    command
}

fn kept_elsewhere(message: impl std::fmt::Display) -> Failure {
    Failure::public(Cause::KeptElsewhere, message)
}

pub(crate) fn failure(message: impl std::fmt::Display) -> Failure {
    Failure::public(Cause::Git, message)
}
