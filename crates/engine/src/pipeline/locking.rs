//! Brings an app's lock in line with its steps, or says how the two differ.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::config::Config;
use super::context::STEPS_FILE;
use super::step_list::Steps;
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::path::join;
use crate::repository::{Repository, Workspace};
use crate::sources::charts::ChartFacts;
use crate::sources::git::Disk;
use crate::sources::packages::{LOCK_FILE, LockFile, PackageSource, Packages, Pin, Requester};

/// One run of `lock`.
pub struct Locker {
    packages: Packages,
    project: String,
    /// Whether the pins that still fit are resolved again.
    updates: bool,
    /// Each source is resolved once, so that all apps get the same commit of a branch.
    resolved: BTreeMap<PackageSource, Pin>,
    facts: RefCell<ChartFacts>,
}

impl Locker {
    /// It uses the Secrets that `project` may use.
    pub fn new(config: &Config, project: String, updates: bool) -> Self {
        let (resolved, facts) = Default::default();
        Self { packages: Packages::new(config.for_packages()), project, updates, resolved, facts }
    }

    /// Writes the whole lock of the app or none of it, and gives a line for each pin that changed.
    pub fn lock(&mut self, root: &Path, app: &str) -> Result<Vec<String>> {
        let disk = Disk::new(root);
        let workspace = Workspace::new(&disk, app)?;
        let (steps, old) = (read_steps(&workspace)?, LockFile::of_app(&workspace)?);
        let mut new = LockFile::default();
        for (source, path) in unpinned(&steps) {
            let pin = match old.pins.get(source).filter(|_| !self.updates) {
                Some(pin) => pin.clone(),
                None => {
                    self.resolve(source, path).map_err(|error| error.context(steps_file(app)))?
                }
            };
            new.pins.insert(source.clone(), pin);
        }
        if new != old {
            let found = workspace.find(LOCK_FILE)?;
            let path = found.map_or_else(|| join(&workspace.app, LOCK_FILE), |found| found.path);
            let written = match new.pins.is_empty() {
                true => fs::remove_file(root.join(&workspace.app).join(LOCK_FILE)),
                false => replace(&root.join(&path), &new.to_text()?),
            };
            written.map_err(|error| Diagnostic::new(Code::Path, error).at(path, None))?;
        }
        Ok(changes(&old, &new))
    }

    fn resolve(&mut self, source: &PackageSource, path: &str) -> Result<Pin> {
        let (project, facts) = (&self.project, Some(&self.facts));
        let requester = Requester { project, deadline: Deadline::default(), facts };
        let pin = match self.resolved.get(source) {
            Some(pin) => pin.clone(),
            None => self.packages.resolve(source, path, requester)?,
        };
        self.resolved.insert(source.clone(), pin.clone());
        // So that a step that cannot work is found now.
        self.packages.get(source, &pin.id, path, requester).map(|_| pin)
    }
}

/// The directories at or below `path` that have a list of steps, sorted. No link is followed.
pub fn directories_with_steps(path: &Path) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    let mut directories = Vec::new();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(|error| Diagnostic::new(Code::Path, error))?;
        if entry.file_name() == STEPS_FILE {
            directories.extend(entry.path().parent().map(Path::to_owned));
        }
    }
    Ok(directories)
}

/// Each way in which the app's lock does not fit its steps. It asks no server.
/// The error is that the steps cannot be read.
pub fn lock_problems(repository: &dyn Repository, app: &str) -> Result<Vec<Diagnostic>> {
    let workspace = Workspace::new(repository, app)?;
    let steps = read_steps(&workspace)?;
    let lock = match LockFile::of_app(&workspace) {
        Ok(lock) => lock,
        Err(error) => return Ok(vec![error]),
    };
    let wanted: BTreeMap<_, _> = unpinned(&steps).collect();
    let missing = wanted.keys().filter(|source| !lock.pins.contains_key(source));
    let unused = lock.pins.keys().filter(|source| !wanted.contains_key(source));
    let missing = missing.map(|source| format!("{source} is not pinned"));
    let unused = unused.map(|source| format!("no step needs the pin of {source}"));
    let problem = |message| {
        let error = Diagnostic::new(Code::Setting, message).hint("run `ytt-cmp lock`");
        error.at(join(&workspace.app, LOCK_FILE), None)
    };
    Ok(missing.chain(unused).map(problem).collect())
}

fn steps_file(app: &str) -> String {
    join(app, STEPS_FILE)
}

fn read_steps(workspace: &Workspace<'_>) -> Result<Steps> {
    Steps::read(&steps_file(&workspace.app), workspace.read(&workspace.file(STEPS_FILE)?)?)
}

fn unpinned(steps: &Steps) -> impl Iterator<Item = (&PackageSource, &str)> {
    steps.iter().filter_map(|listed| listed.step.unpinned_package())
}

fn changes(old: &LockFile, new: &LockFile) -> Vec<String> {
    let removed = old.pins.keys().filter(|source| !new.pins.contains_key(source));
    let pinned = new.pins.iter().filter_map(|(source, pin)| match old.pins.get(source) {
        None => Some(format!("pinned {source} to {pin}")),
        Some(earlier) => {
            (earlier != pin).then(|| format!("moved {source} from {earlier} to {pin}"))
        }
    });
    removed.map(|source| format!("removed {source}")).chain(pinned).collect()
}

/// A reader sees the old content or the new, even if this process is killed.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".ytt-cmp-").permissions(Permissions::from_mode(0o666));
    let mut file = builder.tempfile_in(path.parent().ok_or(io::ErrorKind::NotFound)?)?;
    file.write_all(content)?;
    file.as_file().sync_data()?;
    Ok(file.persist(path).map(drop)?)
}
