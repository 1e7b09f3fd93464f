//! The examples under testdata, as the repo-server would send them.

use std::fs;
use std::path::{Path, PathBuf};

use super::client::{Tar, Upload};

/// The repository's root.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// All of testdata, with no app chosen yet.
pub fn upload() -> Upload {
    let mut tar = Tar::default();
    for entry in walkdir::WalkDir::new(root().join("testdata")).sort_by_file_name() {
        let entry = entry.unwrap();
        let name = entry.path().strip_prefix(root()).unwrap().to_str().unwrap();
        if entry.path_is_symlink() {
            tar = tar.link(name, fs::read_link(entry.path()).unwrap().to_str().unwrap());
        } else if entry.file_type().is_file() {
            tar = tar.file(name, 0o644, &fs::read(entry.path()).unwrap());
        }
    }
    tar.upload()
}
