//! Where the command line keeps what it fetched and rendered.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rustix::fs::{Access, access};

use crate::diagnostics::{Code, Diagnostic, Result};

/// The user's cache directory, or a temporary one where that cannot be written, as in a container.
/// It need not exist yet.
pub fn default_cache_dir() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    if let Some(usual) = caches.map(|path| path.join("ytt-cmp")).filter(|path| is_writable(path)) {
        return Ok(usual);
    }
    let user = rustix::process::geteuid().as_raw();
    let temporary = std::path::absolute(env::temp_dir()).map_err(Diagnostic::internal)?;
    let directory = temporary.join(format!("ytt-cmp-cache-{user}"));
    if fs::symlink_metadata(&directory).is_ok_and(|found| found.uid() != user) {
        let message = format!("{} belongs to another user", directory.display());
        return Err(Diagnostic::public(Code::Setting, message).hint("set --cache-dir"));
    }
    Ok(directory)
}

fn is_writable(path: &Path) -> bool {
    let nearest = path.ancestors().find(|ancestor| ancestor.exists());
    nearest.is_some_and(|nearest| nearest.is_dir() && access(nearest, Access::WRITE_OK).is_ok())
}
