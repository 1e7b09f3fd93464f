//! A render's private directory, and the process that cleans up if the render is killed.

use std::cell::Cell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use crate::diagnostics::{Code, Diagnostic, Result};

const PREFIX: &str = "ytt-cmp-render-";

pub(super) struct Scratch {
    // Dropped in this order: the guard stays until the directory is gone.
    directory: TempDir,
    guard: Option<Guard>,
    /// Held while the directory is in use, which tells [`remove_abandoned`] to leave it.
    lock: File,
    names: Cell<usize>,
}

struct Guard(Child);

impl Scratch {
    pub fn new(parent: &Path, guard_command: &[OsString]) -> io::Result<Self> {
        static SWEEP: Once = Once::new();
        // Argo CD's own server removes ARGOCD_CMP_WORKDIR when it starts. A failure shows below.
        _ = fs::create_dir(parent);
        // Kustomize reports paths with links resolved, and labels must match them.
        let parent = parent.canonicalize()?;
        SWEEP.call_once(|| remove_abandoned(&parent));
        let private = fs::Permissions::from_mode(0o700);
        let directory =
            tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
        let lock = File::open(directory.path())?;
        // Not every file system has locks; nothing is swept on one that has none.
        _ = lock.try_lock();
        let guard = guard_command.split_first().map(|(program, arguments)| {
            let mut command = Command::new(program);
            command.args(arguments).arg(directory.path()).env_clear().process_group(0);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            command.spawn().map(Guard)
        });
        Ok(Self { guard: guard.transpose()?, directory, lock, names: Cell::new(0) })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Whether the directory has not been removed, even if another has taken its name since.
    pub fn is_intact(&self) -> io::Result<bool> {
        match fs::metadata(self.path()) {
            Ok(named) => Ok(named.ino() == self.lock.metadata()?.ino()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// A path in the directory that nothing else uses.
    pub fn fresh(&self, kind: &str) -> PathBuf {
        self.names.set(self.names.get() + 1);
        self.path().join(format!("{kind}-{}", self.names.get()))
    }

    /// Tells the guard which process group is running.
    pub(super) fn watch(&self, group: Option<Pid>) {
        if let Some(mut pipe) = self.guard.as_ref().and_then(|guard| guard.0.stdin.as_ref()) {
            _ = pipe.write_all(format!("{}\n", Pid::as_raw(group)).as_bytes());
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The body of [`Config::guard_command`](crate::pipeline::Config::guard_command). Waits for its parent to die, which closes its standard
/// input, then kills the tool that was running and removes `directory`.
pub fn guard(directory: &Path) -> io::Result<()> {
    if !is_scratch(directory) {
        return Err(io::Error::other("not a render's directory"));
    }
    let last = io::stdin().lock().lines().map_while(Result::ok).last();
    let group = last.and_then(|line| line.parse().ok()).filter(|&group| group > 1);
    if let Some(group) = group.and_then(Pid::from_raw) {
        _ = kill_process_group(group, Signal::KILL);
    }
    // The dying tool may still finish a write.
    fs::remove_dir_all(directory).or_else(|_| {
        std::thread::sleep(Duration::from_millis(200));
        fs::remove_dir_all(directory)
    })
}

/// Cleans up after a killed container, whose guards died with it but whose volumes remain.
fn remove_abandoned(parent: &Path) {
    let is_abandoned = |path: &Path| {
        let directory = File::open(path).ok()?;
        let age = directory.metadata().ok()?.modified().ok()?.elapsed().ok()?;
        (age > Duration::from_secs(10)).then(|| directory.try_lock().ok())?
    };
    for path in fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if is_scratch(&path) && is_abandoned(&path).is_some() {
            _ = fs::remove_dir_all(path);
        }
    }
}

fn is_scratch(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

/// Writes a file that is not executable, making its directories.
pub(crate) fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    let retry = |error: io::Error| {
        if error.kind() == io::ErrorKind::AlreadyExists {
            refuse_other_spelling(path)?;
        }
        // Private, since this may make the render's own directory again.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
        File::create(path)
    };
    let file = File::create_new(path).or_else(retry);
    file.and_then(|mut file| file.write_all(content)).map_err(disk_error)
}

/// Where the disk ignores case, as on macOS, one file of a repository must not replace another.
fn refuse_other_spelling(path: &Path) -> io::Result<()> {
    let stored = path.canonicalize()?;
    let pairs = path.iter().rev().zip(stored.iter().rev());
    match pairs.map(|(own, stored)| [own, stored]).find(|[own, stored]| own != stored) {
        Some([own, stored]) => Err(io::Error::other(format!(
            "its file system takes {} and {} for the same name",
            own.display(),
            stored.display()
        ))),
        None => Ok(()),
    }
}

pub(crate) fn disk_error(error: io::Error) -> Diagnostic {
    Diagnostic::new(Code::Tool, format!("cannot use the temporary directory: {error}"))
        .interrupted_if(error.kind() == io::ErrorKind::NotFound)
}

#[test]
fn a_file_is_never_replaced_through_another_spelling() {
    let scratch = Scratch::new(&std::env::temp_dir(), &[]).unwrap();
    let [lower, upper] = ["a/x.yaml", "A/x.yaml"].map(|name| scratch.path().join(name));
    write_file(&lower, b"first").unwrap();
    write_file(&lower, b"second").unwrap();
    // It fails where the disk ignores case.
    _ = write_file(&upper, b"other");
    std::os::unix::fs::symlink("a", scratch.path().join("b")).unwrap();
    let error = write_file(&scratch.path().join("b/x.yaml"), b"other").unwrap_err();
    assert!(error.message.ends_with("takes b and a for the same name"));
    assert_eq!(fs::read(lower).unwrap(), b"second");
}
