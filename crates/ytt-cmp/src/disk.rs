//! A repository that is checked out on disk.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bytes::Bytes;
use ytt_cmp_engine::pipeline::{Entry, Repository};

pub(crate) struct Disk {
    root: PathBuf,
}

impl Disk {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// A submodule that is not checked out is an empty directory here, but has files for Argo CD.
    fn refuse_absent_submodule(&self, directory: &Path) -> io::Result<()> {
        for checkout in directory.ancestors().skip(1) {
            let file = self.root.join(checkout).join(".gitmodules");
            if !file.try_exists()? {
                continue;
            }
            let is_empty = fs::read_dir(self.root.join(directory))?.next().is_none();
            if is_empty && submodules(&file)?.iter().any(|path| checkout.join(path) == directory) {
                return Err(io::Error::other(format!(
                    "the submodule {} is not checked out; run `git submodule update --init \
                     --recursive`",
                    directory.display()
                )));
            }
        }
        Ok(())
    }
}

/// The paths in a `.gitmodules` that `git submodule update --init` would check out.
fn submodules(file: &Path) -> io::Result<Vec<String>> {
    let unreadable = |reason: &str| io::Error::other(format!("{}: {reason}", file.display()));
    let mut git = Command::new("git");
    git.args(["config", "-z", "--list", "--no-includes", "--file"]).arg(file).stdin(Stdio::null());
    let output = git.output().map_err(|error| unreadable(&format!("cannot start git: {error}")))?;
    if !output.status.success() {
        return Err(unreadable(String::from_utf8_lossy(&output.stderr).trim()));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    let keys: HashMap<_, _> = text.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
    let paths = keys.iter().filter_map(|(key, path)| {
        let update = format!("{}.update", key.strip_suffix(".path")?);
        (keys.get(update.as_str()) != Some(&"none")).then(|| (*path).to_owned())
    });
    Ok(paths.collect())
}

impl Repository for Disk {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        let (parent, path) = (Path::new(path).parent(), self.root.join(path));
        match fs::symlink_metadata(&path).map(|found| found.file_type()) {
            Ok(kind) if kind.is_dir() => Ok(Some(Entry::Directory)),
            Ok(kind) if kind.is_file() => Ok(Some(Entry::File)),
            Ok(kind) if kind.is_symlink() => {
                Ok(Some(Entry::Link(fs::read_link(path)?.to_string_lossy().into_owned())))
            }
            Ok(_) => Err(io::Error::other("it is not a file, a directory or a link")),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) =>
            {
                parent.map_or(Ok(()), |parent| self.refuse_absent_submodule(parent)).map(|()| None)
            }
            Err(error) => Err(error),
        }
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let name = |entry: io::Result<fs::DirEntry>| {
            let name = entry?.file_name().into_string();
            name.map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")))
        };
        let names =
            fs::read_dir(self.root.join(path))?.map(name).collect::<io::Result<Vec<_>>>()?;
        if names.is_empty() {
            self.refuse_absent_submodule(Path::new(path))?;
        }
        Ok(names)
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        fs::read(self.root.join(path)).map(Bytes::from)
    }
}
