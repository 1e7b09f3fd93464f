//! The revisions of a user's own clone, and where it keeps its submodules.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::commit::Commit;
use super::objects::ObjectStore;
use super::submodules::{MAX_NESTING, Submodule};
use super::{Refs, failure, git, git_in, kept_elsewhere, output, processes};
use crate::diagnostics::Diagnostic;

pub struct LocalClone {
    git_dir: PathBuf,
    work_tree: Option<PathBuf>,
}

impl LocalClone {
    /// The repository, bare or not, that holds `directory`.
    pub fn open(directory: &Path) -> Result<Self, Diagnostic> {
        let ask = |options: &[&str]| {
            let mut lines = output(git().arg("-C").arg(directory).arg("rev-parse").args(options))?;
            lines.pop();
            Ok::<_, Diagnostic>(lines)
        };
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        // The directory comes last, since only it can hold a line end.
        let lines = ask(&["--is-inside-work-tree", "--show-cdup", "--absolute-git-dir"])?;
        Ok(match lines.splitn(3, |byte| *byte == b'\n').collect::<Vec<_>>()[..] {
            [b"true", up, git_dir] => {
                Self { git_dir: path(git_dir), work_tree: Some(directory.join(path(up))) }
            }
            _ => Self { git_dir: path(&ask(&["--absolute-git-dir"])?), work_tree: None },
        })
    }

    /// `revision`, with the submodules that the clone has fetched. None only if Git says that
    /// there is no such revision.
    pub fn commit(&self, revision: &str) -> Result<Option<Commit>, Diagnostic> {
        if revision.is_empty() || revision.starts_with('-') || revision.contains(char::is_control) {
            return Ok(None);
        }
        let commit = self.with_submodules(revision, MAX_NESTING)?;
        if commit.is_none() {
            self.check_unknown(revision)?;
        }
        Ok(commit)
    }

    /// None for a shallow clone, which may have only some of them.
    pub fn tags(&self) -> Result<Option<Refs>, Diagnostic> {
        let ask = |arguments: &[&str]| output(git_in(&self.git_dir).args(arguments));
        if ask(&["rev-parse", "--is-shallow-repository"])?.starts_with(b"true") {
            return Ok(None);
        }
        let listing = ask(&["for-each-ref", "--format=%(objectname)%09%(refname)", "refs/tags"])?;
        Ok(Some(Refs::parse(&listing)))
    }

    /// Git calls an object missing whether its name is unknown, or its ref or its file is damaged.
    fn check_unknown(&self, revision: &str) -> Result<(), Diagnostic> {
        let mut command = git_in(&self.git_dir);
        command.args(["rev-parse", "--revs-only", revision]).env("LC_ALL", "C");
        let answer = processes::checked(processes::finish(&mut command)?)?;
        let (ids, warnings) =
            (String::from_utf8_lossy(&answer.stdout), String::from_utf8_lossy(&answer.stderr));
        // A full id is printed back, known or not.
        let names_an_object =
            ids.lines().count() == 1 && !ids.trim().eq_ignore_ascii_case(revision);
        if warnings.contains("broken ref") || warnings.contains("ambiguous") {
            Err(failure(warnings.trim()))
        } else if names_an_object {
            Err(failure(format!("the Git object {} is missing, damaged or no commit", ids.trim())))
        } else {
            Ok(())
        }
    }

    fn with_submodules(
        &self,
        revision: &str,
        nesting: usize,
    ) -> Result<Option<Commit>, Diagnostic> {
        let objects = Arc::new(ObjectStore::of_clone(self.git_dir.clone()));
        let Some(mut commit) = Commit::find(objects, revision, &std::env::temp_dir())? else {
            return Ok(None);
        };
        for submodule in commit.declared_submodules()? {
            let opened = self.submodule(&submodule, nesting).map(Arc::new);
            commit.submodules.insert(submodule.path, opened);
        }
        Ok(Some(commit))
    }

    fn submodule(&self, submodule: &Submodule, nesting: usize) -> Result<Commit, Diagnostic> {
        let Submodule { name, path, commit: id, .. } = submodule;
        let shown = path.display();
        let Some(nesting) = nesting.checked_sub(1) else {
            let what = format!("the submodule {shown} is within more than {MAX_NESTING} others");
            return Err(kept_elsewhere(what));
        };
        let unreadable = |error| failure(format!("cannot open the submodule {shown}: {error}"));
        let common_dir = match std::fs::read_to_string(self.git_dir.join("commondir")) {
            Err(error) if is_absence(&error) => String::new(),
            text => text.map_err(unreadable)?,
        };
        let work_tree = self.work_tree.as_ref().map(|root| root.join(path));
        let is_plain =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let absorbed = [self.git_dir.clone(), self.git_dir.join(common_dir.trim_end())]
            .map(|parent| is_plain.then(|| parent.join("modules").join(name)));
        let embedded = work_tree.as_ref().map(|root| root.join(".git"));
        for git_dir in absorbed.into_iter().chain([embedded]).flatten() {
            if exists(&git_dir).map_err(unreadable)? {
                let clone = Self { git_dir, work_tree: work_tree.clone() };
                if let Some(commit) = clone.with_submodules(id, nesting)? {
                    return Ok(commit);
                }
            }
        }
        Err(kept_elsewhere(format!(
            "this clone lacks the commit {id} of the submodule {shown}; run `git submodule update \
             --init --recursive` and `git submodule foreach git fetch`"
        )))
    }
}

/// Whether there is anything at `path`, even a dangling link.
pub(super) fn exists(path: &Path) -> std::io::Result<bool> {
    match path.symlink_metadata() {
        Err(error) if is_absence(&error) => Ok(false),
        metadata => metadata.map(|_| true),
    }
}

pub fn is_absence(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
