//! `--output-files` and `--dangerous-emptied-output-directory`.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use ytt_cmp_engine::ytt::Output;

/// Rendered files may hold secrets, so ytt keeps them from other users.
const MODE: u32 = 0o700;

pub fn add(directory: &str, output: &Output) -> Result<()> {
    write(directory, &printed(output)?)
}

/// Deletes nothing unless every file is ready to be written.
pub fn replace(directory: &str, output: &Output) -> Result<()> {
    let files = printed(output)?;
    let mut paths = HashSet::new();
    for (path, _) in &files {
        ensure!(paths.insert(path), "two output files have the path {path}");
    }
    remove(Path::new(directory)).with_context(|| format!("cannot delete {directory}"))?;
    write(directory, &files)
}

fn printed(output: &Output) -> Result<Vec<(&str, Bytes)>> {
    output.files().map(|file| Ok((file.path(), output.print_file(file)?))).collect()
}

fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(metadata) if !metadata.is_dir() => Ok(fs::remove_file(path)?),
        _ => {
            let is_outside = !std::env::current_dir()?.starts_with(fs::canonicalize(path)?);
            ensure!(is_outside, "it is, or holds, the current directory");
            Ok(fs::remove_dir_all(path)?)
        }
    }
}

fn write(directory: &str, files: &[(&str, Bytes)]) -> Result<()> {
    make(Path::new(directory)).with_context(|| format!("cannot create {directory}"))?;
    for (path, content) in files {
        let path = clean(Path::new(&format!("{directory}/{path}")));
        super::print(format!("creating: {}\n", path.display()).as_bytes())?;
        create(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn make(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(MODE).create(directory)
}

fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), make)?;
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true).mode(MODE).open(path)?.write_all(content)
}

/// `path` without `.`, and without the `..` that follow a name.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if cleaned.file_name().is_some() => _ = cleaned.pop(),
            _ => cleaned.push(component),
        }
    }
    cleaned
}
