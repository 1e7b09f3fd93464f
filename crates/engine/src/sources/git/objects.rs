//! Reads objects through long-lived `git cat-file --batch` processes.

use std::collections::hash_map::Entry;
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::loose::LooseObjects;
use super::processes::{BatchProcess, Permit};
use super::{failure, git_in};
use crate::diagnostics::Diagnostic;

/// Bounds a directory's listing, a link's target and a `.gitattributes`.
const MAX_METADATA_BYTES: usize = 64 << 20;

const MAX_AHEAD_BYTES: usize = 32 << 20;
/// An object's memory, without its content.
const AHEAD_OVERHEAD_BYTES: usize = 160;
/// This many ids fit in any pipe, so we can write them all while Git waits for us to read.
const IDS_PER_WRITE: usize = 60;

/// One commit's access to a repository.
pub struct ObjectStore {
    pub(super) git_dir: PathBuf,
    /// A commit keeps at most one process busy.
    reading: Mutex<()>,
    is_damaged: AtomicBool,
    loose: Option<LooseObjects>,
    /// What [`Self::read_ahead`] has read, and its size.
    ahead: Mutex<(HashMap<String, Object>, usize)>,
}

#[derive(Clone)]
pub(super) struct Object {
    /// In hexadecimal.
    pub id: String,
    pub is_commit: bool,
    pub data: Bytes,
}

pub(super) enum Reply {
    Found(Object),
    Missing,
    /// The object's size was not admitted, so its content is still in the pipe.
    Refused(Diagnostic),
}

impl ObjectStore {
    pub fn new(git_dir: PathBuf) -> Self {
        let (reading, is_damaged, loose, ahead) = Default::default();
        Self { git_dir, reading, is_damaged, loose, ahead }
    }

    /// For a user's own clone, whose recent commits are not packed yet.
    pub(super) fn of_clone(git_dir: PathBuf) -> Self {
        Self { loose: Some(LooseObjects::of(&git_dir)), ..Self::new(git_dir) }
    }

    /// A file's content, if `admit` accepts its size. `admit` may wait for memory, so this takes no
    /// permit. Only renders read files, and the workers bound those.
    pub(super) fn content(
        &self,
        id: &str,
        admit: impl Fn(usize) -> Result<(), Diagnostic>,
    ) -> Result<Bytes, Diagnostic> {
        if let Some(Object { data, .. }) = self.without_git(id) {
            return admit(data.len()).map(|()| data);
        }
        let _reading = self.reading.lock();
        Ok(self.request(id, admit)?.ok_or_else(|| self.damaged(id))?.data)
    }

    /// Any other object that must be there.
    pub(super) fn metadata(&self, name: &str) -> Result<Object, Diagnostic> {
        self.find(name)?.ok_or_else(|| self.damaged(name))
    }

    /// None only if Git says that it has no such object.
    pub(super) fn find(&self, name: &str) -> Result<Option<Object>, Diagnostic> {
        if let Some(object) = self.without_git(name) {
            return Ok(Some(object));
        }
        let (_reading, _permit) = (self.reading.lock(), Permit::wait());
        self.request(name, at_most(MAX_METADATA_BYTES, name))
    }

    /// Keeps these objects in memory, which takes far fewer round trips than a read of each. False
    /// if memory is full or Git fails. The read of such an object then reports the failure.
    pub(super) fn read_ahead(&self, ids: &[String]) -> bool {
        let mut packed = Vec::new();
        for id in ids {
            match self.without_git(id).map(|object| self.keep(object)) {
                Some(false) => return false,
                Some(true) => {}
                None => packed.push(id.as_str()),
            }
        }
        let (_reading, _permit) = (self.reading.lock(), Permit::wait());
        packed.chunks(IDS_PER_WRITE).all(|ids| {
            let exchange = |process: &mut BatchProcess| {
                process.input.write_all((ids.join("\n") + "\n").as_bytes())?;
                for id in ids {
                    let reply = read_reply(&mut process.output, at_most(MAX_AHEAD_BYTES, id))?;
                    let Reply::Found(object) = reply else { return Ok(false) };
                    if !self.keep(object) {
                        return Ok(false);
                    }
                }
                Ok(true)
            };
            let reply = BatchProcess::ask(&self.git_dir, || self.cat_file(), exchange, |all| *all);
            matches!(reply, Ok(Ok(true)))
        })
    }

    /// Says whether there is room for more.
    fn keep(&self, object: Object) -> bool {
        let (objects, bytes) = &mut *self.ahead.lock();
        if let Entry::Vacant(entry) = objects.entry(object.id.clone()) {
            *bytes += AHEAD_OVERHEAD_BYTES + entry.insert(object).data.len();
        }
        *bytes < MAX_AHEAD_BYTES
    }

    fn without_git(&self, id: &str) -> Option<Object> {
        let kept = self.ahead.lock().0.get(id).cloned();
        kept.or_else(|| self.loose.as_ref()?.read(id))
    }

    fn cat_file(&self) -> Command {
        let mut command = git_in(&self.git_dir);
        command.args(["cat-file", "--batch"]);
        command
    }

    /// Records that `name` cannot be read.
    pub(super) fn damaged(&self, name: &str) -> Diagnostic {
        self.is_damaged.store(true, Ordering::Relaxed);
        failure(format!("the Git object {name} is missing or damaged"))
    }

    /// For a failure of another command, which is damage only if the repository is gone.
    pub(super) fn check_presence(&self) {
        if matches!(self.git_dir.join("HEAD").try_exists(), Ok(false)) {
            self.is_damaged.store(true, Ordering::Relaxed);
        }
    }

    /// Whether a read failed for a reason that a new copy of the repository would remove.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }

    fn request(
        &self,
        name: &str,
        admit: impl Fn(usize) -> Result<(), Diagnostic>,
    ) -> Result<Option<Object>, Diagnostic> {
        let exchange = |process: &mut BatchProcess| {
            process.input.write_all(format!("{name}\n").as_bytes())?;
            read_reply(&mut process.output, &admit)
        };
        let is_read = |reply: &Reply| !matches!(reply, Reply::Refused(_));
        match BatchProcess::ask(&self.git_dir, || self.cat_file(), exchange, is_read)? {
            Ok(Reply::Found(object)) => Ok(Some(object)),
            Ok(Reply::Missing) => Ok(None),
            Ok(Reply::Refused(refusal)) => Err(refusal),
            Err(_) => Err(self.damaged(name)),
        }
    }
}

fn at_most(limit: usize, name: &str) -> impl Fn(usize) -> Result<(), Diagnostic> {
    let too_large =
        move || failure(format!("the Git object {name} is larger than {} MiB", limit >> 20));
    move |size| (size <= limit).then_some(()).ok_or_else(too_large)
}

pub(super) fn read_reply(
    reply: &mut impl BufRead,
    admit: impl FnOnce(usize) -> Result<(), Diagnostic>,
) -> io::Result<Reply> {
    let mut header = String::new();
    reply.read_line(&mut header)?;
    if header.ends_with(" missing\n") || header.ends_with(" ambiguous\n") {
        return Ok(Reply::Missing);
    }
    let [id, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let size: usize = size.parse().map_err(io::Error::other)?;
    if let Err(refusal) = admit(size) {
        return Ok(Reply::Refused(refusal));
    }
    let mut data = vec![0; size + 1];
    reply.read_exact(&mut data)?;
    data.pop();
    // `cat-file` does not check that the content matches the id.
    let actual = object_id(kind, &data, id.len());
    if actual != id {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok(Reply::Found(Object { id: actual, is_commit: kind == "commit", data: data.into() }))
}

/// The id of `data`, by the hash whose ids have this many `digits`.
pub(super) fn object_id(kind: &str, data: &[u8], digits: usize) -> String {
    let prefix = format!("{kind} {}\0", data.len());
    match digits {
        40 => hex::encode(Sha1::new_with_prefix(prefix).chain_update(data).finalize()),
        _ => hex::encode(Sha256::new_with_prefix(prefix).chain_update(data).finalize()),
    }
}
