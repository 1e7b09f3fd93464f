//! Gets one package for one project, from the disk or else from its server.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::contents::Contents;
use super::images::at_registry;
use super::logins::PackageLogin;
use super::source::{PackageSource, Pin};
use super::{PackageConfig, Packages, Requester};
use crate::diagnostics::{Code, Diagnostic, Result, refuse, size};
use crate::encoding::hex;
use crate::repository::tree::TreeLimits;
use crate::repository::{Repository, Workspace};
use crate::sources::allowed::PlaceCheck;
use crate::sources::archive::{self, PackageFiles};
use crate::sources::download::Downloads;
use crate::sources::git::Snapshot;
use crate::sources::oci::ImageReference;
use crate::sources::url;
use crate::tools::wait_for_server;

pub(super) struct Fetch<'a> {
    config: &'a PackageConfig,
    source: &'a PackageSource,
    requester: Requester<'a>,
    location: String,
    login: Arc<PackageLogin>,
    places: Arc<PlaceCheck>,
    /// Made when it is first needed, since a package that is in memory needs none.
    downloads: OnceCell<Downloads>,
}

impl<'a> Fetch<'a> {
    /// Fails if the project may not fetch from there.
    pub fn new(
        Packages { config, logins, .. }: &'a Packages,
        source: &'a PackageSource,
        requester: Requester<'a>,
    ) -> Result<Self> {
        let (location, project) = (source.location()?, requester.project);
        let places = Arc::new(PlaceCheck::new(config.allowed.clone(), project));
        places.check(&location)?;
        let login = logins.get(config, source, &location, project)?;
        Ok(Self { config, source, requester, location, login, places, downloads: OnceCell::new() })
    }

    pub fn key(&self, pin: &str, path: &str) -> String {
        let key = ("package", &self.location, pin, path, &*self.login, self.config.max_bytes);
        serde_json::to_string(&key).expect("it has only strings, numbers and flags")
    }

    pub fn allows(&self, places: &BTreeSet<String>) -> bool {
        places.iter().all(|place| *place == self.location || self.places.check(place).is_ok())
    }

    pub fn pinned(&self, pin: &str, path: &str) -> Result<Contents> {
        // Before the wait for the server, so that one that hangs delays nothing that is kept.
        if let Some(kept) = self.kept(pin, path)? {
            return Ok(kept);
        }
        self.at_server(|| {
            // One commit refreshes many apps at once, and one download serves them all.
            let _locked = self.downloads().lock(&self.key(pin, ""))?;
            match self.kept(pin, path)? {
                Some(kept) => Ok(kept),
                None => Ok(self.download(Some(pin), path)?.1),
            }
        })
    }

    pub fn latest(&self, path: &str) -> Result<Pin> {
        self.at_server(|| Ok(self.download(None, path)?.0))
    }

    fn downloads(&self) -> &Downloads {
        let open = || self.config.downloads(self.places.clone()).until(self.requester.deadline);
        self.downloads.get_or_init(open)
    }

    /// Also from the whole of the source, if that is kept.
    fn kept(&self, pin: &str, path: &str) -> Result<Option<Contents>> {
        let read = |path| {
            let packed = self.downloads().read(&self.key(pin, path))?;
            Contents::unpack(&packed).filter(|contents| self.allows(&contents.places))
        };
        if let Some(contents) = read(path) {
            return Ok(Some(contents));
        }
        read("").map(|whole| self.keep(pin, path, whole.part(path)?)).transpose()
    }

    fn keep(&self, pin: &str, path: &str, contents: Contents) -> Result<Contents> {
        self.downloads().write(&self.key(pin, path), &contents.pack()?).map(|()| contents)
    }

    fn at_server<T>(&self, exchange: impl FnOnce() -> Result<T>) -> Result<T> {
        let (origin, facts) =
            (url::origin(url::without_query(&self.location)), self.requester.facts);
        if facts.is_some_and(|facts| facts.borrow().unreachable_hosts.contains(&origin)) {
            refuse!(NotAtHand, "{origin} cannot be reached");
        }
        let gate = self.config.server_gate.as_deref();
        let result = wait_for_server(gate, &format!("the package server {origin}"), exchange);
        if let Some(facts) = facts.filter(|_| self.downloads().is_down(&self.location)) {
            facts.borrow_mut().unreachable_hosts.insert(origin);
        }
        result
    }

    /// Verified against `pin`, if there is one, and then kept.
    fn download(&self, pin: Option<&str>, path: &str) -> Result<(Pin, Contents)> {
        let (pin, files) = match self.source {
            PackageSource::Git { url, revision } => {
                self.clone_part(url, pin.unwrap_or(revision), path)?
            }
            PackageSource::Image(image) => self.pull(image, pin)?,
            PackageSource::Url(url) => self.get(url, pin)?,
        };
        let mut contents = Contents { files, places: self.places.visited() };
        if !path.is_empty() && !matches!(self.source, PackageSource::Git { .. }) {
            // Other apps may want other parts.
            contents = self.keep(&pin.id, "", contents)?.part(path)?;
        }
        let contents = self.keep(&pin.id, path, contents)?;
        Ok((pin, contents))
    }

    /// Git's ids vouch for each object that is read.
    fn clone_part(&self, url: &str, revision: &str, path: &str) -> Result<(Pin, PackageFiles)> {
        let (tree, tag) = self.downloads().part(url, &self.login.choices, revision, path)?;
        let id = self.source.parse_pin(revision).or(tree.commit().map(str::to_owned));
        let files = files_at(&tree, path, self.config.limits())?;
        Ok((Pin { id: id.unwrap_or_default(), tag }, files))
    }

    fn get(&self, url: &str, pin: Option<&str>) -> Result<(Pin, PackageFiles)> {
        let max_bytes = self.config.max_bytes as u64;
        let content = self.downloads().content(url, &self.login.choices, max_bytes)?;
        let actual = hex(Sha256::digest(&content));
        if let Some(pin) = pin.filter(|pin| *pin != actual) {
            let message = format!("its SHA-256 is {actual}, but it is pinned to {pin}");
            return Err(Diagnostic::new(Code::BadDownload, message).hint(
                "the download is damaged, or the file has changed; to accept a change, run \
                 `ytt-cmp lock --update` or correct the step's sha256",
            ));
        }
        let files = match self.source.is_file() {
            true => [(String::new(), content.into())].into(),
            false => archive::unpack(&content, &self.config.limits())?,
        };
        Ok((actual.into(), files))
    }

    fn pull(&self, image: &str, pin: Option<&str>) -> Result<(Pin, PackageFiles)> {
        let (image, secret) = (ImageReference::parse(image)?, &self.login.registry);
        let is_allowed = |place: &str| self.places.visit(place).is_ok();
        let deadline = self.requester.deadline;
        at_registry(self.downloads(), &image, secret, &is_allowed, deadline, |registry| {
            let digest = pin.map_or_else(|| registry.resolve(), |pin| Ok(pin.to_owned()))?;
            let files = registry.pull(&digest, &self.config.limits())?;
            Ok((digest.into(), files))
        })
    }
}

/// Links are followed, as long as they stay within the repository.
fn files_at(tree: &Snapshot, path: &str, limits: TreeLimits) -> Result<PackageFiles> {
    let repository = Workspace::new(tree, "")?;
    let found = match repository.find(&format!("./{path}"))? {
        None => refuse!(Path, "it has no {path}"),
        Some(file) if !file.is_directory => vec![(String::new(), file.path)],
        Some(directory) => {
            let files = repository.walk(&directory.path, &|_, _| true)?;
            files.into_iter().map(|file| (file.name, file.path)).collect()
        }
    };
    let too_large =
        || Diagnostic::new(Code::Limit, format!("it is larger than {}", size(limits.bytes)));
    if found.len() > limits.entries {
        refuse!(Limit, "it has more than {} files", limits.entries);
    }
    let (mut files, mut room) = (PackageFiles::new(), limits.bytes);
    for (name, path) in found {
        let content = tree.read(&path).map_err(|error| match error.downcast::<Diagnostic>() {
            Ok(error) if error.code == Code::Limit => too_large(),
            Ok(error) => error,
            Err(error) => Diagnostic::new(Code::Git, error),
        })?;
        room = room.checked_sub(content.len()).ok_or_else(too_large)?;
        files.insert(name, content);
    }
    Ok(files)
}
