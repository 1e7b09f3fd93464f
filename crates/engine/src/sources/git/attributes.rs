//! Applies `.gitattributes` as a checkout does: `eol`, `ident` and `working-tree-encoding`.
//!
//! Git reads attributes only from a work tree, so it is given one with nothing but those files.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::io::{self, BufRead, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use bytes::Bytes;

use super::objects::ObjectStore;
use super::processes::{BatchProcess, Permit};
use super::{close_processes_below, configure, failure, git_in, kept_elsewhere, output};
use crate::diagnostics::{Code, Diagnostic};
use crate::repository::tree::shown;
use crate::tools::cleanup::GuardedDir;

pub(super) const FILE_NAME: &str = ".gitattributes";
const NAMES: [&str; 4] = ["eol", "ident", "working-tree-encoding", "filter"];
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

pub(super) struct Attributes {
    objects: Arc<ObjectStore>,
    /// The blob of each directory's rules.
    rules: HashMap<PathBuf, String>,
    scratch: PathBuf,
    /// Made when the first file may need converting, and again after a failure.
    work_tree: Option<WorkTree>,
}

struct WorkTree {
    git_dir: PathBuf,
    root: GuardedDir,
    written: HashSet<PathBuf>,
}

/// Whether these rules can make a checkout differ from the stored bytes. Most set only `text` or
/// `eol=lf`, which act on what is committed.
pub(super) fn may_convert(rules: &[u8]) -> bool {
    let rules = String::from_utf8_lossy(rules);
    ["eol=crlf", "ident", "working-tree-encoding", "filter=lfs"]
        .iter()
        .any(|rule| rules.contains(rule))
}

impl Attributes {
    /// The work tree is made below `scratch`.
    pub fn new(objects: Arc<ObjectStore>, scratch: &Path) -> Self {
        Self { objects, rules: HashMap::new(), scratch: scratch.to_owned(), work_tree: None }
    }

    /// Adds the rules of `directory`. Call it before converting any file below that directory.
    pub fn add(&mut self, directory: &Path, blob: &str) {
        self.rules.insert(directory.to_owned(), blob.to_owned());
    }

    /// The checked-out content of the file at `path`, whose blob is `id` and holds `stored`.
    pub fn convert(
        &mut self,
        path: &Path,
        id: &str,
        stored: Bytes,
        allows_pointer: bool,
    ) -> Result<Bytes, Diagnostic> {
        // Someone may have removed the work tree, so a new one gets a second try.
        let converted =
            self.attempt(path, id, &stored).or_else(|_| self.attempt(path, id, &stored));
        if allows_pointer
            && converted.as_ref().is_err_and(|error| error.code == Code::KeptElsewhere)
        {
            return Ok(stored);
        }
        Ok(converted.inspect_err(|_| self.objects.check_presence())?.map_or(stored, Bytes::from))
    }

    fn attempt(
        &mut self,
        path: &Path,
        id: &str,
        stored: &[u8],
    ) -> Result<Option<Vec<u8>>, Diagnostic> {
        let kept = self.work_tree.take();
        let mut work_tree =
            kept.map_or_else(|| WorkTree::new(&self.objects.git_dir, &self.scratch), Ok)?;
        let mut files = Vec::new();
        for (directory, blob) in
            path.ancestors().filter_map(|above| self.rules.get_key_value(above))
        {
            let parent = work_tree.root.path().join(directory);
            let file = parent.join(FILE_NAME);
            if work_tree.written.insert(directory.clone()) {
                std::fs::create_dir_all(parent).map_err(cannot_write)?;
                std::fs::write(&file, self.objects.metadata(blob)?.data).map_err(cannot_write)?;
            }
            files.push(file);
        }
        let converted = work_tree.convert(path, id, stored)?;
        // To Git, rules that have vanished are no rules.
        files.iter().try_for_each(|file| file.metadata().map(drop)).map_err(cannot_write)?;
        self.work_tree = Some(work_tree);
        Ok(converted)
    }
}

impl WorkTree {
    fn new(git_dir: &Path, scratch: &Path) -> Result<Self, Diagnostic> {
        let root = GuardedDir::create(scratch, "attributes-").map_err(cannot_write)?;
        Ok(Self { git_dir: git_dir.to_owned(), root, written: HashSet::new() })
    }

    /// None if the file is checked out as it is stored.
    fn convert(&self, path: &Path, id: &str, stored: &[u8]) -> Result<Option<Vec<u8>>, Diagnostic> {
        let [eol, ident, encoding, filter] = self.values(path)?;
        if filter == "lfs" && stored.starts_with(LFS_POINTER) {
            let path = shown(path.as_os_str().as_bytes());
            return Err(kept_elsewhere(format!(
                "{path} is stored in Git LFS, which is not supported when files are read from a \
                 commit; store it in Git itself"
            )));
        }
        if eol != "crlf" && ident != "set" && matches!(&*encoding, "unspecified" | "unset") {
            return Ok(None);
        }
        let mut command = self.git();
        // Argo CD has no filter drivers, so one that this user has configured must not run.
        let driver = [("smudge", ""), ("process", ""), ("required", "false")];
        let key = |key| format!("filter.{filter}.{key}");
        configure(&mut command, &driver.map(|(name, value)| (key(name), value.to_owned())));
        output(command.args(["cat-file", "--filters", "--path"]).arg(path).arg(id)).map(Some)
    }

    fn values(&self, path: &Path) -> Result<[String; 4], Diagnostic> {
        let command = || {
            let mut command = self.git();
            command.args(["check-attr", "-z", "--stdin"]).args(NAMES);
            command
        };
        let exchange = |process: &mut BatchProcess| request(process, path.as_os_str());
        let _permit = Permit::wait();
        BatchProcess::ask(self.root.path(), command, exchange, |_| true)?
            .map_err(|error| failure(format!("cannot apply {FILE_NAME}: {error}")))
    }

    fn git(&self) -> Command {
        let (mut command, work_tree) = (git_in(&self.git_dir), self.root.path());
        command.args(["--work-tree", "."]).current_dir(work_tree);
        // The index belongs to another commit, and Git would fall back on its attributes.
        command.env("GIT_INDEX_FILE", work_tree.join(".git/none")).env("GIT_FLUSH", "1");
        command
    }
}

impl Drop for WorkTree {
    fn drop(&mut self) {
        close_processes_below(self.root.path());
    }
}

/// Git answers with three fields for each attribute: the path, the name and the value.
fn request(process: &mut BatchProcess, path: &OsStr) -> io::Result<[String; 4]> {
    process.input.write_all(&[path.as_bytes(), b"\0"].concat())?;
    let mut values = <[String; 4]>::default();
    for value in &mut values {
        let mut field = Vec::new();
        for _ in 0..3 {
            field.clear();
            process.output.read_until(0, &mut field)?;
            // A value that is cut short would pass for another.
            field.pop_if(|last| *last == 0).ok_or(io::ErrorKind::UnexpectedEof)?;
        }
        *value = String::from_utf8_lossy(&field).into_owned();
    }
    Ok(values)
}

fn cannot_write(error: io::Error) -> Diagnostic {
    failure(format!("cannot write {FILE_NAME} to a temporary directory: {error}"))
}
