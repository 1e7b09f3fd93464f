//! The files of Applications' `oci://` sources, for the command line.

use std::sync::Arc;

use serde_json::json;

use super::PackageConfig;
use super::contents::Contents;
use super::images::{at_registry, registry_secret};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::FileTree;
use crate::sources::allowed::PlaceCheck;
use crate::sources::charts::credentials::{Credential, is_allowed};
use crate::sources::download::{Downloads, Memo};
use crate::sources::git::Snapshot;
use crate::sources::oci::{ImageReference, Registry};

pub(crate) struct Artifacts {
    config: PackageConfig,
    /// `--helm-repos`.
    allowed: Vec<String>,
    downloads: Downloads,
    /// By URL, revision and project, so that both sides of a diff get the same answer.
    trees: Memo<[String; 3], Result<Arc<Snapshot>>>,
}

impl Artifacts {
    pub fn new(config: PackageConfig, allowed: Vec<String>) -> Self {
        let downloads = config.downloads(Arc::new(PlaceCheck::new(None, "")));
        Self { config, allowed, downloads, trees: Memo::default() }
    }

    /// Its commit is the digest. An error is [`Code::NotAtHand`] if Argo CD may well succeed.
    pub fn tree(&self, url: &str, revision: &str, project: &str) -> Result<Arc<Snapshot>> {
        self.trees.get([url, revision, project].map(str::to_owned), || {
            let image = ImageReference::parse(url).map_err(|error| error.context("repoURL"))?;
            self.open(&image, revision, project).map_err(|error| {
                error.context(format_args!("cannot fetch {} at {revision}", image.url()))
            })
        })
    }

    fn open(&self, image: &ImageReference, revision: &str, project: &str) -> Result<Arc<Snapshot>> {
        if !is_allowed(&image.url(), &self.allowed) {
            return Err(Diagnostic::public(Code::NotAtHand, "it is not in --helm-repos"));
        }
        let secret = registry_secret(&self.config, &image.url(), project)?;
        let key = |kind: &str, name: &str| json!([kind, image.url(), name, secret]).to_string();
        // A tag may move, so what it stood for last time serves only --offline.
        let last = self.config.is_offline.then(|| self.downloads.read(&key("tag", revision)));
        let digest = match last.flatten().and_then(|kept| String::from_utf8(kept).ok()) {
            Some(digest) => digest,
            None => {
                let digest =
                    self.ask(image, &secret, |registry| registry.resolve_revision(revision))?;
                self.downloads.write(&key("tag", revision), digest.as_bytes()).map(|()| digest)?
            }
        };
        let (key, limits) = (key("source", &digest), self.config.limits());
        let contents = match self.downloads.read(&key).and_then(|kept| Contents::unpack(&kept)) {
            Some(kept) => kept,
            None => {
                let files =
                    self.ask(image, &secret, |registry| registry.pull_source(&digest, &limits))?;
                let contents = Contents { files, places: Default::default() };
                self.downloads.write(&key, &contents.pack()?).map(|()| contents)?
            }
        };
        Ok(Snapshot::of_files(FileTree::new(contents.files)?, Some(digest)).into())
    }

    fn ask<T>(
        &self,
        image: &ImageReference,
        secret: &Credential,
        exchange: impl FnOnce(&Registry<'_>) -> Result<T>,
    ) -> Result<T> {
        let may_follow = |place: &str| is_allowed(place, &self.allowed);
        at_registry(&self.downloads, image, secret, &may_follow, Deadline::default(), exchange)
            .map_err(|mut error| {
                if error.code == Code::Limit {
                    error = error.hint("--max-package-size sets the limit");
                }
                // Only a mistake in the Application is sure to stop Argo CD too.
                if error.code != Code::Setting {
                    error.code = Code::NotAtHand;
                }
                error
            })
    }
}
