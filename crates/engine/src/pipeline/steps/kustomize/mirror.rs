//! The part of the repository that a kustomization refers to, copied to disk.
//!
//! Kustomize cannot be told to stay in a directory or off the network, so every reference is
//! checked on the way, and whatever holds references is written out as it was understood here.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::stream::Stream;
use crate::repository::Found;
use crate::repository::path::{confine, join};
use crate::tools::{Program, disk_error, write_file};
use crate::yaml::Value;

/// The name that the stream has for Kustomize, which `helm template > all.yaml` made customary.
const STREAM_FILE: &str = "all.yaml";

pub(super) struct Mirror<'r, 'a> {
    pub context: &'r mut Context<'a>,
    pub root: PathBuf,
    /// `None` unless `helmCharts` is allowed.
    pub helm: Option<Program<'a>>,
    /// The host of the first remote base, if there is one.
    pub remote_host: Option<String>,
    /// The repository's files that were copied.
    pub copied: BTreeSet<String>,
    /// Kustomizations, each with the directory that it configures plugins for, if it does.
    pub visited: BTreeSet<(String, Option<String>)>,
    /// The path of the stream's file, until some kustomization refers to it.
    pub unlisted_stream: Option<String>,
    stream: Option<String>,
    pub secret_env_files: Vec<String>,
    /// The names of the files that stand for inline plugins, each with its kustomization's name.
    pub inline_plugins: Vec<(String, String)>,
    pub private_names: usize,
    pub generated: Vec<Generated>,
}

/// An object that a ksops generator made.
pub(super) struct Generated {
    /// The directory of the kustomization that it is for.
    pub user: String,
    pub object: Value,
    pub needs_hash: bool,
    /// `merge` or `replace`, for an object that takes another's place.
    pub behavior: Option<String>,
}

impl<'r, 'a> Mirror<'r, 'a> {
    pub fn new(context: &'r mut Context<'a>, root: PathBuf, helm: Option<Program<'a>>) -> Self {
        Self {
            context,
            root,
            helm,
            remote_host: None,
            copied: BTreeSet::new(),
            visited: BTreeSet::new(),
            unlisted_stream: None,
            stream: None,
            secret_env_files: Vec::new(),
            inline_plugins: Vec::new(),
            private_names: 0,
            generated: Vec::new(),
        }
    }

    pub fn add_root(&mut self, directory: &str, stream: &Stream) -> Result<()> {
        if !stream.documents.is_empty() {
            let mut name = STREAM_FILE.to_owned();
            while self.context.workspace.find_from(directory, &name)?.is_some() {
                name.insert(0, '_');
            }
            let path = join(directory, &name);
            write_file(&self.root.join(&path), &stream.to_yaml()?)?;
            self.unlisted_stream = Some(path.clone());
            self.stream = Some(path);
        }
        self.add_kustomization(directory, None, true)
    }

    /// Makes `reference` resolve on disk as it does in the repository. `None` if it needs no copy.
    pub fn locate(&mut self, base: &str, reference: &str) -> Result<Option<Found>> {
        self.context.deadline.check()?;
        // Kustomize tries a file first, so `icon@2x/a.png` is not a Git URL if it is there.
        let is_file = || {
            let found = self.context.workspace.find_from(base, reference)?;
            Ok::<_, Diagnostic>(found.is_some_and(|found| !found.is_directory))
        };
        if is_remote(reference) && (reference.contains(':') || !is_file()?) {
            return self.allow_remote(reference).map(|()| None);
        }
        let path = confine(base, reference)?;
        if self.stream.as_ref() == Some(&path) {
            self.unlisted_stream = None;
            return Ok(None);
        }
        let workspace = &self.context.workspace;
        let found = workspace.require_from(base, reference)?;
        let mut directory = String::new();
        for part in path.split('/').filter(|_| found.path != path) {
            let place = join(&directory, part);
            let target = workspace.require_from("", &format!("./{place}"))?.path;
            let link = self.root.join(&place);
            if target != place && link.symlink_metadata().is_err() {
                fs::create_dir_all(self.root.join(&directory)).map_err(disk_error)?;
                std::os::unix::fs::symlink(self.root.join(&target), link).map_err(disk_error)?;
            }
            directory = target;
        }
        Ok(Some(found))
    }

    fn allow_remote(&mut self, reference: &str) -> Result<()> {
        // A URL may hold a token.
        let shown = reference.rsplit('@').next().and_then(|rest| rest.split('?').next());
        let shown = shown.unwrap_or_default();
        if reference.to_ascii_lowercase().contains("file://") {
            refuse!(Path, "{shown} leads out of the repository");
        }
        if !self.context.config.allow_remote_bases {
            return Err(Diagnostic::new(Code::Path, format!("{shown} is not in the repository"))
                .hint("commit a copy, or have the operator set --allow-remote-bases"));
        }
        if self.helm.is_some() {
            refuse!(Path, "{shown} is remote, and could not be checked for what it asks of Helm");
        }
        let host = shown.rsplit("://").next().and_then(|rest| rest.split('/').next());
        self.remote_host.get_or_insert(host.unwrap_or_default().to_owned());
        Ok(())
    }

    /// Copies a file that holds no references.
    pub fn add_file(&mut self, base: &str, reference: &str) -> Result<()> {
        match self.locate(base, reference)? {
            Some(Found { is_directory: true, .. }) => refuse!(Path, "{reference} is a directory"),
            Some(file) => self.copy(file.path),
            None => Ok(()),
        }
    }

    /// Never replaces what [`Self::write_checked`] wrote.
    pub fn copy(&mut self, path: String) -> Result<()> {
        let target = self.root.join(&path);
        if target.symlink_metadata().is_err() {
            write_file(&target, &self.context.workspace.read(&path)?)?;
        }
        self.copied.insert(path);
        Ok(())
    }

    /// Writes the checked form of a file, in place of any copy or link.
    pub fn write_checked(&mut self, path: String, content: &str) -> Result<()> {
        let target = self.root.join(&path);
        _ = fs::remove_file(&target);
        self.copied.insert(path);
        write_file(&target, content.as_bytes())
    }
}

/// Whether Kustomize would fetch this, even if a directory has the same name.
fn is_remote(reference: &str) -> bool {
    let reference = reference.to_ascii_lowercase();
    let has_user = reference.split_once('@').is_some_and(|(user, rest)| {
        user.chars().all(|it| it.is_ascii_alphanumeric() || it == '-') && rest.contains([':', '/'])
    });
    let prefixes = ["github.com/", "github.com:", "git::", "http:", "https:"];
    has_user || reference.contains("://") || prefixes.iter().any(|it| reference.starts_with(it))
}
