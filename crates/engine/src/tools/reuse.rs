//! Reuses a program's output when nothing that it depends on has changed.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::process::Command;

use bytes::{Buf, Bytes};
use sha2::{Digest, Sha256};

/// Keeps what Helm and Kustomize printed, under a hash of all that they were given.
///
/// An output may hold secrets. An implementation may forget any entry at any time.
pub trait OutputCache: Send + Sync + RefUnwindSafe {
    fn get(&self, key: &[u8; 32]) -> Option<Bytes>;
    fn put(&self, key: &[u8; 32], output: Bytes);
}

/// All that a run depends on besides its command.
pub(super) struct Dependencies<'a> {
    /// The app and its project, since a chart may generate a password.
    pub owner: [&'a str; 2],
    /// The programs that it starts.
    pub programs: &'a [PathBuf],
    pub search_path: &'a OsStr,
    /// The files and directories that it reads, with the names that they have in its messages.
    pub inputs: &'a [(String, String)],
    pub scratch: &'a Path,
}

impl Dependencies<'_> {
    pub fn key(&self, command: &Command) -> io::Result<[u8; 32]> {
        let mut hash = Sha256::new();
        // With its length, so that no two lists of parts hash alike.
        let mut add = |part: &[u8]| {
            hash.update(part.len().to_le_bytes());
            hash.update(part);
        };
        self.owner.iter().for_each(|part| add(part.as_bytes()));
        let programs = self.programs.iter().map(PathBuf::as_path);
        for program in programs.chain([Path::new(command.get_program())]) {
            add(self.version_of(program)?.as_bytes());
        }
        add(&command.get_args().len().to_le_bytes());
        command.get_args().for_each(|argument| add(self.portable(argument).as_bytes()));
        for (name, value) in command.get_envs() {
            add(name.as_bytes());
            add(self.portable(value.unwrap_or_default()).as_bytes());
        }
        for (path, label) in self.inputs {
            add(b"input");
            add(label.as_bytes());
            for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
                let entry = entry?;
                add(self.portable(entry.path().as_os_str()).as_bytes());
                if entry.path_is_symlink() {
                    add(b"link");
                    add(self.portable(fs::read_link(entry.path())?.as_os_str()).as_bytes());
                } else if entry.file_type().is_file() {
                    add(b"file");
                    add(&fs::read(entry.path())?);
                }
            }
        }
        Ok(hash.finalize().into())
    }

    /// `text` with the scratch paths, which differ between renders, replaced by numbers.
    fn portable(&self, text: &OsStr) -> String {
        let mut text = text.to_string_lossy().into_owned();
        // The longest that matches, so that `values-1` does not take the start of `values-10`.
        let found = self.inputs.iter().enumerate().filter(|(_, (path, _))| text.contains(path));
        if let Some((number, (path, _))) = found.max_by_key(|(_, (path, _))| path.len()) {
            text = text.replace(path, &format!("\0{number}\0"));
        }
        text.replace(&*self.scratch.to_string_lossy(), "\0")
    }

    /// Tells one build of a program from another without running it.
    fn version_of(&self, program: &Path) -> io::Result<String> {
        let file =
            fs::metadata(find_program(self.search_path, program).ok_or(io::ErrorKind::NotFound)?)?;
        Ok(format!("{:?}", (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    }
}

/// The file that would be run for `program`.
pub(crate) fn find_program(search_path: &OsStr, program: &Path) -> Option<PathBuf> {
    let is_executable = |file: fs::Metadata| file.is_file() && file.mode() & 0o111 != 0;
    let mut candidates = std::env::split_paths(search_path).map(|place| place.join(program));
    candidates.find(|path| fs::metadata(path).is_ok_and(is_executable))
}

/// A cache entry. The warnings are kept so that every render shows them.
pub(super) fn pack(stdout: &[u8], stderr: &str) -> Bytes {
    [&(stderr.len() as u64).to_be_bytes(), stderr.as_bytes(), stdout].concat().into()
}

pub(super) fn unpack(mut entry: Bytes) -> Option<(Vec<u8>, String)> {
    let length = usize::try_from(entry.try_get_u64().ok()?).ok()?;
    let (stderr, stdout) = entry.split_at_checked(length)?;
    Some((stdout.to_vec(), String::from_utf8(stderr.to_vec()).ok()?))
}
