//! A directory on disk as the source of a tree.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{fs, io};

use bytes::Bytes;

use super::{Listed, MakeRoom, Storage, too_large};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::tree::TreeLimits;

/// Like a commit, it has no `.git` and nothing but files, directories and links.
pub struct DiskPath(pub PathBuf);

impl DiskPath {
    fn entries(&self) -> io::Result<Vec<(OsString, Listed<Self>)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            let (name, metadata, source) =
                (entry.file_name(), entry.metadata()?, Self(entry.path()));
            let listed = if name == ".git" {
                continue;
            } else if metadata.is_dir() {
                Listed::Directory(source)
            } else if metadata.is_symlink() {
                Listed::Link(fs::read_link(source.0)?.into())
            } else if metadata.is_file() {
                Listed::File { source, is_executable: metadata.permissions().mode() & 0o100 != 0 }
            } else {
                continue;
            };
            entries.push((name, listed));
        }
        Ok(entries)
    }

    fn unreadable(&self, error: io::Error) -> Diagnostic {
        Diagnostic::public(Code::Path, format!("cannot read {}: {error}", self.0.display()))
    }
}

impl Storage for DiskPath {
    fn list(&self) -> Result<Vec<(OsString, Listed<Self>)>> {
        self.entries().map_err(|error| self.unreadable(error))
    }

    fn read(&self, limits: &TreeLimits, _: MakeRoom<'_>) -> Result<Bytes> {
        if fs::metadata(&self.0).is_ok_and(|file| file.len() > limits.bytes as u64) {
            return Err(too_large(limits));
        }
        fs::read(&self.0).map(Bytes::from).map_err(|error| self.unreadable(error))
    }
}
