//! The files of one Git commit, read from a repository's objects without a checkout.
//!
//! The real `git` does the decoding, in its own processes: it reads every repository format, and
//! a damaged pack cannot crash the server.

mod attributes;
mod changed;
mod clone;
mod commit;
mod credentials;
mod directory;
mod disk;
mod facts;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod loose;
mod objects;
mod processes;
mod refs;
mod session;
mod snapshot;
mod submodules;
mod work_tree;

use std::path::Path;
use std::process::{Command, Stdio};

use processes::output;

use crate::diagnostics::{Code, Diagnostic};

pub(crate) use changed::changed_paths;
pub use clone::{LocalClone, is_absence};
pub use commit::{Commit, CommitPath};
pub use credentials::{Credentials, Login};
pub use directory::DirectoryPath;
pub use disk::Disk;
pub(crate) use facts::{Facts, USUAL_BRANCHES, merge_base, record_fleet_file};
pub use objects::ObjectStore;
pub use processes::{close_processes_below, close_processes_idle_for};
pub use refs::Refs;
pub(crate) use refs::tag_range;
pub use session::{ALL_REFS, FETCH, Fault, INIT, Remote, SESSION_FILE_PREFIX, Session};
pub use snapshot::Snapshot;
pub use submodules::{MAX_NESTING, MAX_SUBMODULES, Submodule};
pub use work_tree::WorkTreePath;

/// `git`, set to give the bytes of a fresh checkout on Linux, whatever the user has configured.
fn git() -> Command {
    let mut command = Command::new("git");
    command.arg("--no-replace-objects").stdin(Stdio::null()).env("GIT_ATTR_NOSYSTEM", "1");
    for setting in [
        "core.autocrlf=false",
        "core.eol=lf",
        "core.ignoreCase=false",
        "core.precomposeUnicode=false",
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

/// Unlike `-c`, this keeps the values off the command line, and allows `=` in a key.
fn configure(command: &mut Command, settings: &[(String, String)]) {
    command.env("GIT_CONFIG_COUNT", settings.len().to_string());
    for (index, (key, value)) in settings.iter().enumerate() {
        command.env(format!("GIT_CONFIG_KEY_{index}"), key);
        command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
}

fn kept_elsewhere(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::public(Code::KeptElsewhere, message)
}

pub fn failure(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::public(Code::Git, message)
}
