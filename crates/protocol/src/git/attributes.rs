//! Applies `.gitattributes` as a checkout does: `eol`, `ident` and `working-tree-encoding`.
//!
//! Git reads attributes only from a work tree, so it is given one with nothing but those files.

use std::ffi::OsStr;
use std::io::{self, BufRead, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::objects::BatchProcess;
use super::{failure, git_in, output};
use crate::Failure;
use crate::cleanup::GuardedDir;
use crate::tree::shown;

pub(super) const FILE_NAME: &str = ".gitattributes";
const NAMES: [&str; 4] = ["eol", "ident", "working-tree-encoding", "filter"];
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

pub(super) struct Attributes {
    git_dir: PathBuf,
    check_attr: Option<BatchProcess>,
    work_tree: GuardedDir,
}

/// Whether these rules can make a checkout differ from the stored bytes. Most set only `text` or
/// `eol=lf`, which act on what is committed.
pub(super) fn may_convert(rules: &[u8]) -> bool {
    let rules = String::from_utf8_lossy(rules);
    ["eol=crlf", "ident", "working-tree-encoding", "filter=lfs"].iter().any(|it| rules.contains(it))
}

impl Attributes {
    /// The work tree is made below `scratch`.
    pub fn new(git_dir: &Path, scratch: &Path) -> Result<Self, Failure> {
        let work_tree = GuardedDir::create(scratch, "attributes-");
        let work_tree = work_tree.map_err(cannot_write)?;
        Ok(Self { git_dir: git_dir.to_owned(), check_attr: None, work_tree })
    }

    /// Adds the rules of `directory`. Call it before converting any file below that directory.
    pub fn add(&mut self, directory: &Path, rules: &[u8]) -> Result<(), Failure> {
        let directory = self.work_tree.path().join(directory);
        std::fs::create_dir_all(&directory).map_err(cannot_write)?;
        std::fs::write(directory.join(FILE_NAME), rules).map_err(cannot_write)
    }

    /// The checked-out content of the file at `path`, whose blob is `id` and holds `stored`.
    pub fn convert(&mut self, path: &Path, id: &str, stored: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let [eol, ident, encoding, filter] = self.values(path)?;
        if filter == "lfs" && stored.starts_with(LFS_POINTER) {
            let path = shown(path.as_os_str().as_bytes());
            return Err(failure(format!(
                "{path} is stored in Git LFS, which is not supported when files are read from a \
                 commit; store it in Git itself"
            )));
        }
        if eol != "crlf" && ident != "set" && matches!(&*encoding, "unspecified" | "unset") {
            return Ok(stored);
        }
        let mut command = self.git();
        // Argo CD has no filter drivers, so one that this user has configured must not run.
        let driver = [("smudge", ""), ("process", ""), ("required", "false")];
        command.env("GIT_CONFIG_COUNT", driver.len().to_string());
        for (index, (key, value)) in driver.into_iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), format!("filter.{filter}.{key}"));
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        output(command.args(["cat-file", "--filters", "--path"]).arg(path).arg(id))
    }

    fn values(&mut self, path: &Path) -> Result<[String; 4], Failure> {
        let mut process = match self.check_attr.take() {
            Some(process) => process,
            None => {
                BatchProcess::start(self.git().args(["check-attr", "-z", "--stdin"]).args(NAMES))?
            }
        };
        let values = request(&mut process, path.as_os_str())
            .map_err(|error| failure(format!("cannot apply {FILE_NAME}: {error}")))?;
        self.check_attr = Some(process);
        Ok(values)
    }

    fn git(&self) -> Command {
        let (mut command, work_tree) = (git_in(&self.git_dir), self.work_tree.path());
        command.args(["--work-tree", "."]).current_dir(work_tree);
        // The index belongs to another commit, and Git would fall back on its attributes.
        command.env("GIT_INDEX_FILE", work_tree.join(".git/none")).env("GIT_FLUSH", "1");
        command
    }
}

/// Git answers with three fields for each attribute: the path, the name and the value.
fn request(process: &mut BatchProcess, path: &OsStr) -> io::Result<[String; 4]> {
    process.input.write_all(&[path.as_bytes(), b"\0"].concat())?;
    let mut fields = (&mut process.output).split(0);
    let mut values = <[String; 4]>::default();
    for value in &mut values {
        let field = fields.nth(2).ok_or(io::ErrorKind::UnexpectedEof)??;
        *value = String::from_utf8_lossy(&field).into_owned();
    }
    Ok(values)
}

fn cannot_write(error: io::Error) -> Failure {
    failure(format!("cannot write {FILE_NAME} to a temporary directory: {error}"))
}
