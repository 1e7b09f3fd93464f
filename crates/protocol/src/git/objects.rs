//! Reads objects through one long-lived `git cat-file --batch`.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::{cannot_start, failure, git_in};
use crate::{Failure, lock};

/// A Git command that answers each request on its standard input. Killed on drop.
pub(super) struct BatchProcess {
    child: Child,
    pub input: ChildStdin,
    pub output: BufReader<ChildStdout>,
}

pub(super) struct Objects {
    pub git_dir: PathBuf,
    /// Started on first use, and again after an error.
    process: Mutex<Option<BatchProcess>>,
    is_damaged: AtomicBool,
}

pub(super) struct Object {
    /// In hexadecimal.
    pub id: String,
    pub data: Vec<u8>,
}

impl BatchProcess {
    pub fn start(command: &mut Command) -> Result<Self, Failure> {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(cannot_start)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { child, input, output: BufReader::with_capacity(64 << 10, output) })
    }
}

impl Drop for BatchProcess {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Objects {
    pub fn new(git_dir: PathBuf) -> Self {
        Self { git_dir, process: Mutex::default(), is_damaged: AtomicBool::new(false) }
    }

    /// The object that `name` names, if `admit` accepts its size.
    pub fn read(
        &self,
        name: &str,
        admit: impl FnOnce(usize) -> Result<(), Failure>,
    ) -> Result<Object, Failure> {
        let mut slot = lock(&self.process);
        let mut process = match slot.take() {
            Some(process) => process,
            None => BatchProcess::start(git_in(&self.git_dir).args(["cat-file", "--batch"]))?,
        };
        let object = request(&mut process, name, admit).map_err(|_| self.damaged(name))?;
        // An object that was not admitted is still in the pipe, so that process cannot be reused.
        *slot = object.is_ok().then_some(process);
        object
    }

    /// Records that `name` cannot be read.
    pub fn damaged(&self, name: &str) -> Failure {
        self.is_damaged.store(true, Ordering::Relaxed);
        failure(format!("the Git object {name} is missing or damaged"))
    }

    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }
}

fn request(
    process: &mut BatchProcess,
    name: &str,
    admit: impl FnOnce(usize) -> Result<(), Failure>,
) -> io::Result<Result<Object, Failure>> {
    process.input.write_all(format!("{name}\n").as_bytes())?;
    read_reply(&mut process.output, admit)
}

pub(super) fn read_reply(
    reply: &mut impl BufRead,
    admit: impl FnOnce(usize) -> Result<(), Failure>,
) -> io::Result<Result<Object, Failure>> {
    let mut header = String::new();
    reply.read_line(&mut header)?;
    let [id, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
        return Err(io::ErrorKind::NotFound.into());
    };
    let size: usize = size.parse().map_err(io::Error::other)?;
    if let Err(refusal) = admit(size) {
        return Ok(Err(refusal));
    }
    let mut data = vec![0; size + 1];
    reply.read_exact(&mut data)?;
    data.pop();
    // `cat-file` does not check that the content matches the id.
    let prefix = format!("{kind} {size}\0");
    let actual = match id.len() {
        40 => hex::encode(Sha1::new_with_prefix(prefix).chain_update(&data).finalize()),
        _ => hex::encode(Sha256::new_with_prefix(prefix).chain_update(&data).finalize()),
    };
    if actual != id {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok(Ok(Object { id: actual, data }))
}
