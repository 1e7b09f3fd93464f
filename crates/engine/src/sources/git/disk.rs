//! A repository that is checked out on disk.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::repository::{Entry, Repository};

pub struct Disk {
    root: PathBuf,
}

impl Disk {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    fn refuse_absent_submodule(&self, directory: &Path) -> io::Result<()> {
        super::directory::refuse_absent_submodule(&self.root, directory).map_err(io::Error::other)
    }
}

impl Repository for Disk {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        let (parent, path) = (Path::new(path).parent(), self.root.join(path));
        match fs::symlink_metadata(&path).map(|found| found.file_type()) {
            // macOS finds a name in any case, and the sidecar would not.
            Ok(_) if cfg!(target_os = "macos") && parent.is_some() && !is_listed(&path)? => {
                Ok(None)
            }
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

fn is_listed(path: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(path.parent().unwrap_or(path))? {
        if Some(&*entry?.file_name()) == path.file_name() {
            return Ok(true);
        }
    }
    Ok(false)
}

#[test]
fn a_name_is_found_only_in_its_own_case() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("values.yml"), "").unwrap();
    let entry = |path| Disk::new(directory.path()).entry(path).unwrap();
    assert_eq!(
        ["", "values.yml", "Values.yml"].map(entry),
        [Some(Entry::Directory), Some(Entry::File), None]
    );
}
