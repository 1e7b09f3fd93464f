//! Where the sidecar's sockets and checkouts go, and this program's own path.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;
use ytt_cmp_protocol::check::SOCKET_DIR_VARIABLE;
use ytt_cmp_protocol::worker::WorkerCommand;

const SOCKET_DIR: &str = "/home/argocd/cmp-server/plugins";

pub(crate) fn socket_dir() -> PathBuf {
    path_variable(SOCKET_DIR_VARIABLE).unwrap_or_else(|| SOCKET_DIR.into())
}

pub(crate) fn work_dir() -> PathBuf {
    path_variable("ARGOCD_CMP_WORKDIR").unwrap_or_else(std::env::temp_dir)
}

fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) fn this_program() -> anyhow::Result<PathBuf> {
    std::env::current_exe().context("cannot find this program's own path")
}

/// What a stock plugin's commands find first on their `PATH`.
pub(crate) fn provided_programs() -> anyhow::Result<Vec<(String, PathBuf)>> {
    let program = this_program()?;
    Ok(["ytt", "ytt-cmp"].map(|name| (name.to_owned(), program.clone())).into())
}

/// A worker reads its settings from this process's flags and variables.
pub(crate) fn worker_command(added_flags: &[OsString]) -> anyhow::Result<WorkerCommand> {
    let mut own = std::env::args_os();
    let mut args = vec!["worker".into(), "--".into()];
    // They go right after the command's name, since the user's may have a `--`.
    args.extend(own.by_ref().take(2).chain(added_flags.iter().cloned()));
    args.extend(own);
    Ok(WorkerCommand {
        program: this_program()?,
        args,
        env: vec![("TMPDIR".into(), work_dir().into())],
    })
}
