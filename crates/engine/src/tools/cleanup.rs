//! Cleans up after a command that is ended by a signal, and so runs no destructor.
//!
//! The command tells a *guard* process of its temporary directories and process groups. The guard
//! acts when the command's end closes their pipe, so nothing is still being written by then.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, BufRead, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

// A message is `ADD` or `FORGET`, an entry, and a NUL. An entry is its kind, then a path or an id.
const ADD: u8 = b'+';
const FORGET: u8 = b'-';
const DIRECTORY: u8 = b'd';
const GROUP: u8 = b'g';

static GUARD: Mutex<Option<Guard>> = Mutex::new(None);

struct Guard {
    command: Command,
    process: Option<Child>,
}

/// Something that the guard cleans up, unless this is dropped first.
pub struct Guarded(Vec<u8>);

/// A private directory that is removed on drop, or else by the guard.
pub struct GuardedDir {
    // Dropped in this order.
    directory: tempfile::TempDir,
    _guarded: Guarded,
}

/// Turns guarding on. `command` must call [`run_guard`], and is started when first needed.
pub fn guard_with(mut command: Command) {
    // In its own group, since a terminal signals all of ours.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    *GUARD.lock() = Some(Guard { command, process: None });
}

/// Waits for the parent to end, then kills the groups and removes the directories that it left.
pub fn run_guard() -> io::Result<()> {
    let (mut left, mut input, mut message) = (BTreeSet::new(), io::stdin().lock(), Vec::new());
    while input.read_until(0, &mut message)? > 0 {
        // One that was cut short has no NUL, and would name another directory.
        match &message[..] {
            [ADD, entry @ .., 0] => _ = left.insert(entry.to_vec()),
            [FORGET, entry @ .., 0] => _ = left.remove(entry),
            _ => {}
        }
        message.clear();
    }
    let of_kind = |kind: u8| left.iter().filter_map(move |entry| entry.strip_prefix(&[kind]));
    let ids = of_kind(GROUP).filter_map(|id| str::from_utf8(id).ok()?.parse::<i32>().ok());
    for group in ids.filter(|id| *id > 1).filter_map(Pid::from_raw) {
        // It fails only if the group is gone already.
        _ = kill_process_group(group, Signal::KILL);
    }
    let removals = of_kind(DIRECTORY).map(|path| {
        let path = Path::new(OsStr::from_bytes(path));
        // A dying command may still finish a write.
        remove_tree(path).or_else(|_| {
            std::thread::sleep(Duration::from_millis(200));
            remove_tree(path)
        })
    });
    let errors: Vec<_> = removals.filter_map(Result::err).collect();
    errors.into_iter().next().map_or(Ok(()), Err)
}

/// Starts the guard, if there is to be one. Call it before making what will be [`Guarded`].
pub fn start_guard() -> io::Result<()> {
    if let Some(Guard { command, process: process @ None }) = &mut *GUARD.lock() {
        let _spawning = super::spawn_lock();
        *process = Some(command.spawn()?);
    }
    Ok(())
}

/// Has the guard clean up what was never dropped, and waits for that. Call it last.
pub fn finish() {
    if let Some(mut process) = GUARD.lock().take().and_then(|guard| guard.process) {
        // It closes the pipe first.
        _ = process.wait();
    }
}

impl Guarded {
    pub fn directory(path: &Path) -> Self {
        Self::new(DIRECTORY, path.as_os_str().as_bytes())
    }

    pub fn group(leader: u32) -> Self {
        Self::new(GROUP, leader.to_string().as_bytes())
    }

    fn new(kind: u8, name: &[u8]) -> Self {
        let guarded = Self([&[kind], name].concat());
        guarded.send(ADD);
        guarded
    }

    fn send(&self, action: u8) {
        let mut guard = GUARD.lock();
        if let Some(pipe) = guard.as_mut().and_then(|guard| guard.process.as_mut()?.stdin.as_mut())
        {
            // If the guard was killed, the destructors still clean up.
            _ = pipe.write_all(&[&[action], &self.0[..], &[0]].concat());
        }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        self.send(FORGET);
    }
}

impl GuardedDir {
    pub fn create(parent: &Path, prefix: &str) -> io::Result<Self> {
        start_guard()?;
        let private = Permissions::from_mode(0o700);
        let directory =
            tempfile::Builder::new().prefix(prefix).permissions(private).tempdir_in(parent)?;
        Ok(Self { _guarded: Guarded::directory(directory.path()), directory })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

/// Removes a tree, even one in which a command left read-only directories.
pub fn remove_tree(root: &Path) -> io::Result<()> {
    if fs::remove_dir_all(root).is_ok() {
        return Ok(());
    }
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            // What fails here is reported below.
            _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            pending.extend(entries.map(|entry| entry.path()));
        }
    }
    match fs::remove_dir_all(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
