//! Packages: files from a Git repository, a URL or a registry, which a pin makes unchanging.
//!
//! A package is looked for in memory, then on disk, and only then at its server. In both places it
//! is kept by its pin and by the credentials that fetched it.

mod artifacts;
mod contents;
mod fetch;
mod images;
mod lock;
mod logins;
mod recent;
mod source;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use self::fetch::Fetch;
use self::logins::RecentLogins;
use self::recent::{Package, RecentPackages};
use super::allowed::{AllowedPlaces, PlaceCheck};
use super::charts::ChartFacts;
use super::download::{DownloadSettings, Downloads};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::FileTree;
use crate::repository::tree::TreeLimits;
use crate::tools::ServerGate;

pub(crate) use self::artifacts::Artifacts;
pub(crate) use self::lock::{LOCK_FILE, LockFile};
pub(crate) use self::source::{PackageSource, Pin};

/// The operator's settings. See [`Config`](crate::pipeline::Config).
pub(crate) struct PackageConfig {
    pub allowed: Option<Arc<AllowedPlaces>>,
    pub git_credentials: Vec<PathBuf>,
    pub helm_credentials: Vec<PathBuf>,
    pub authorities: Vec<PathBuf>,
    pub cache: PathBuf,
    pub cache_bytes: u64,
    pub memory_bytes: usize,
    pub max_bytes: usize,
    pub is_offline: bool,
    pub server_gate: Option<Arc<dyn ServerGate>>,
}

pub(crate) struct Packages {
    config: PackageConfig,
    recent: Mutex<RecentPackages>,
    logins: RecentLogins,
}

/// Who wants a package.
#[derive(Clone, Copy)]
pub(crate) struct Requester<'a> {
    pub project: &'a str,
    pub deadline: Deadline,
    /// On the command line, which waits only once for a server that gives no answer.
    pub facts: Option<&'a RefCell<ChartFacts>>,
}

const MAX_ENTRIES: usize = 100_000;

impl PackageConfig {
    fn downloads(&self, places: Arc<PlaceCheck>) -> Downloads {
        let settings = DownloadSettings {
            cache_dir: self.cache.clone(),
            cache_bytes: self.cache_bytes,
            credentials: self.git_credentials.clone(),
            is_offline: self.is_offline,
            // The entries that count are those below `path`.
            tree_limits: TreeLimits { entries: usize::MAX, ..self.limits() },
        };
        Downloads::of_package(settings, places, self.authorities.clone())
    }

    fn limits(&self) -> TreeLimits {
        TreeLimits { bytes: self.max_bytes, entries: MAX_ENTRIES }
    }
}

impl Packages {
    pub fn new(config: PackageConfig) -> Self {
        let recent = Mutex::new(RecentPackages::new(config.memory_bytes));
        Self { config, recent, logins: RecentLogins::new() }
    }

    /// The file or the directory at `path` in the source. An empty `path` is all of it.
    pub fn get(
        &self,
        source: &PackageSource,
        pin: &str,
        path: &str,
        requester: Requester<'_>,
    ) -> Result<FileTree> {
        let get = || {
            let fetch = Fetch::new(self, source, requester)?;
            let key = fetch.key(pin, path);
            let recent = self.recent.lock().get(&key);
            if let Some(package) = recent.filter(|package| fetch.allows(&package.places)) {
                return Ok(package.files.clone());
            }
            let package = Arc::new(Package::new(fetch.pinned(pin, path)?)?);
            self.recent.lock().put(key, Arc::clone(&package));
            Ok(package.files.clone())
        };
        get().map_err(|error| cannot_fetch(source, error))
    }

    /// What the source stands for at its server now. The package is kept, for the next render.
    pub fn resolve(
        &self,
        source: &PackageSource,
        path: &str,
        requester: Requester<'_>,
    ) -> Result<Pin> {
        let pin = Fetch::new(self, source, requester).and_then(|fetch| fetch.latest(path));
        pin.map_err(|error| cannot_fetch(source, error))
    }
}

fn cannot_fetch(source: &PackageSource, error: Diagnostic) -> Diagnostic {
    let error = error.context(format_args!("cannot fetch {source}"));
    match error.code {
        Code::Limit if error.hints.is_empty() => error.hint(format_args!(
            "a package may have {MAX_ENTRIES} files, and the size that --max-package-size allows"
        )),
        _ => error,
    }
}
