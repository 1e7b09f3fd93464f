//! The part of a repository that a kustomization refers to, copied for Kustomize.
//!
//! Kustomize cannot be told to stay in a directory or off the network, so every reference is
//! checked on the way, and whatever holds references is written out as it was understood here.

use std::collections::BTreeSet;

use bytes::Bytes;
use serde_json::Value as Json;

use super::staging::{OWN_MOUNT, Staged, Staging};
use crate::diagnostics::{Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::stream::Stream;
use crate::repository::path::{confine, is_within, join};
use crate::repository::{Found, Repository, Workspace};
use crate::tools::Program;
use crate::yaml::Value;

/// The name that the stream has for Kustomize, which `helm template > all.yaml` made customary.
const STREAM_FILE: &str = "all.yaml";

/// What Argo CD's own Kustomize source has, and a step has not.
pub(in crate::pipeline) trait ArgoCdSource {
    /// Applies the Application's overrides to its kustomization.
    fn edit(&self, kustomization: &mut Json) -> Result<()>;

    /// The repository of a remote base.
    fn tree(&self, url: &str, revision: &str) -> Result<&dyn Repository>;

    /// None if the server says that there is no such file.
    fn download(&self, url: &str) -> Result<Option<Bytes>>;

    /// Whether [`Self::download`] failed only because the file has yet to be asked for.
    fn awaits_download(&self, url: &str) -> bool;

    /// Whether `argocd-cm` lets Kustomize run ksops.
    fn enables_plugins(&self) -> bool;
}

/// Its paths are relative to the root of its repository.
pub(super) struct Mirror<'r, 'a> {
    pub context: &'r Context<'a>,
    pub workspace: &'r Workspace<'r>,
    mount: &'r str,
    pub staging: &'r mut Staging,
    /// `None` unless `helmCharts` is allowed.
    pub helm: Option<Program<'r>>,
    pub source: Option<&'r dyn ArgoCdSource>,
    /// Whether Kustomize will read a file wherever it is.
    pub is_unrestricted: bool,
    /// The charts and encrypted files that were read.
    pub other_inputs: BTreeSet<String>,
    /// Kustomizations, each with the directory that it configures plugins for, if it does.
    pub visited: BTreeSet<(String, Option<String>)>,
    /// The path of the stream's file, until some kustomization refers to it.
    pub unlisted_stream: Option<String>,
    stream: Option<String>,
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
    pub fn new(
        context: &'r Context<'a>,
        workspace: &'r Workspace<'r>,
        mount: &'r str,
        staging: &'r mut Staging,
    ) -> Self {
        Self {
            context,
            workspace,
            mount,
            staging,
            helm: None,
            source: None,
            is_unrestricted: false,
            other_inputs: BTreeSet::new(),
            visited: BTreeSet::new(),
            unlisted_stream: None,
            stream: None,
            generated: Vec::new(),
        }
    }

    pub fn add_root(&mut self, directory: &str, stream: &Stream) -> Result<()> {
        if !stream.documents.is_empty() {
            let mut name = STREAM_FILE.to_owned();
            while self.workspace.find_from(directory, &name)?.is_some() {
                name.insert(0, '_');
            }
            let path = join(directory, &name);
            self.stage(&path, Staged::File(stream.to_yaml()?.into()));
            self.unlisted_stream = Some(path.clone());
            self.stream = Some(path);
        }
        self.add_kustomization(directory, None, true)
    }

    /// Makes `reference` resolve on disk as it does in the repository. `None` if it needs no copy.
    pub fn locate(&mut self, base: &str, reference: &str) -> Result<Option<Found>> {
        self.context.deadline.check()?;
        if self.is_fetched(base, reference)? {
            return self.allow_remote(reference).map(|()| None);
        }
        let path = confine(base, reference)?;
        if self.stream.as_ref() == Some(&path) {
            self.unlisted_stream = None;
            return Ok(None);
        }
        let found = self.workspace.require_from(base, reference)?;
        // Kustomize keeps this rule in a repository that it fetched, whatever its options.
        if self.mount != OWN_MOUNT && !found.is_directory && !is_within(&found.path, base) {
            refuse!(Path, "{reference} is not in or below the kustomization's directory");
        }
        let mut directory = String::new();
        for part in path.split('/').filter(|_| found.path != path) {
            let place = join(&directory, part);
            let target = self.workspace.require_from("", &format!("./{place}"))?.path;
            if target != place {
                let (place, link) =
                    (self.staged_path(&place), Staged::Link(self.staged_path(&target)));
                self.staging.entries.entry(place).or_insert(link);
            }
            directory = target;
        }
        Ok(Some(found))
    }

    /// Copies or downloads a file that holds no references. Returns its path, if it has one here.
    pub fn add_file(&mut self, base: &str, reference: &mut String) -> Result<Option<String>> {
        if let Some(source) = self.fetcher(base, reference)? {
            return Ok(self.add_download(source, base, reference)?.map(|(path, _)| path));
        }
        match self.locate(base, reference)? {
            Some(Found { is_directory: true, .. }) => refuse!(Path, "{reference} is a directory"),
            Some(file) => self.copy(&file.path).map(|()| Some(file.path)),
            None => Ok(None),
        }
    }

    /// Never replaces what [`Self::write_checked`] wrote.
    pub fn copy(&mut self, path: &str) -> Result<()> {
        let staged = self.staged_path(path);
        if !self.staging.entries.contains_key(&staged) {
            self.stage(path, Staged::File(self.workspace.read(path)?));
        }
        self.staging.copied.insert(staged);
        Ok(())
    }

    /// Writes the checked form of a file, in place of any copy or link.
    pub fn write_checked(&mut self, path: &str, content: impl Into<Bytes>) {
        self.staging.copied.insert(self.staged_path(path));
        self.stage(path, Staged::File(content.into()));
    }

    pub fn stage(&mut self, path: &str, entry: Staged) {
        self.staging.entries.insert(self.staged_path(path), entry);
    }

    pub fn staged_path(&self, path: &str) -> String {
        join(self.mount, path)
    }
}
