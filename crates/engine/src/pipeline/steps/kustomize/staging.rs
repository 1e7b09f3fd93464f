//! The files of one build. They stay in memory until Kustomize needs them, so a dry run is cheap.
//!
//! Each repository has a directory of its own, its mount. Every path here starts with one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use bytes::Bytes;

use super::remote_base::RemoteBase;
use crate::diagnostics::{Diagnostic, Result};
use crate::sources::charts::Chart;
use crate::tools::{disk_error, write_file};

/// The mount of the app's own repository.
pub(super) const OWN_MOUNT: &str = "repository";

pub(super) enum Staged {
    File(Bytes),
    /// With the path that it leads to.
    Link(String),
    Chart(Chart),
}

#[derive(Default)]
pub(super) struct Staging {
    pub entries: BTreeMap<String, Staged>,
    /// The files that Kustomize reads, apart from charts and the stream.
    pub copied: BTreeSet<String>,
    pub secret_env_files: BTreeSet<String>,
    /// The names of the files that stand for inline plugins, each with its kustomization's name.
    pub inline_plugins: Vec<(String, String)>,
    pub private_names: usize,
    /// The host of the first remote base that Kustomize itself must fetch.
    pub remote_host: Option<String>,
    pub mounts: BTreeMap<RemoteBase, String>,
    /// The reference that each mount or directory of a download stands for, by its name.
    pub origins: BTreeMap<String, String>,
    /// The first thing that could not be fetched. The rest are still looked for.
    pub not_at_hand: Option<Diagnostic>,
}

impl Staging {
    /// Each of `paths` that is a file, with its content.
    pub fn files<'s>(
        &'s self,
        paths: &'s BTreeSet<String>,
    ) -> impl Iterator<Item = (&'s str, &'s Bytes)> {
        paths.iter().filter_map(|path| match self.entries.get(path)? {
            Staged::File(content) => Some((path.as_str(), content)),
            _ => None,
        })
    }

    pub fn write(&self, top: &Path) -> Result<()> {
        self.entries.iter().try_for_each(|(path, entry)| {
            let path = top.join(path);
            match entry {
                Staged::File(content) => write_file(&path, content),
                Staged::Chart(chart) => chart.write_directory(&path),
                Staged::Link(target) => fs::create_dir_all(path.parent().unwrap_or(top))
                    .and_then(|()| std::os::unix::fs::symlink(top.join(target), &path))
                    .map_err(disk_error),
            }
        })
    }
}
