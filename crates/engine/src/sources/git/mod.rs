//! The files of one Git commit, read from a repository's objects without a checkout.
//!
//! The real `git` does the decoding, in its own processes: it reads every repository format, and
//! a damaged pack cannot crash the server.

mod attributes;
mod clone;
mod commit;
mod directory;
mod disk;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod objects;
mod processes;
mod snapshot;
mod submodules;
mod work_tree;

use std::path::Path;
use std::process::{Command, Stdio};

use processes::output;

use crate::diagnostics::{Code, Diagnostic};

pub use clone::{LocalClone, is_absence};
pub use commit::{Commit, CommitPath};
pub use directory::DirectoryPath;
pub use disk::Disk;
pub use objects::ObjectStore;
pub use processes::{close_processes_below, close_processes_idle_for};
pub use snapshot::{GitRepository, Snapshot};
pub use submodules::MAX_NESTING;
pub use work_tree::WorkTreePath;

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
pub fn unavailable() -> Option<Diagnostic> {
    output(git().arg("--version")).err()
}

fn git_in(git_dir: &Path) -> Command {
    let mut command = git();
    command.arg("--git-dir").arg(git_dir);
    command
}

fn kept_elsewhere(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::public(Code::KeptElsewhere, message)
}

pub fn failure(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::public(Code::Git, message)
}
