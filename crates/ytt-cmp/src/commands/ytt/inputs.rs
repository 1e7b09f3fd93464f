//! What `-f` names: files, directories, URLs and standard input.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use walkdir::WalkDir;
use ytt_cmp_engine::tools::http::HttpClient;
use ytt_cmp_engine::ytt::{File, FileType};

use super::directory::clean;
use super::flags::Flags;

/// An input file that has not been read, since a mark may yet exclude it.
pub struct Candidate {
    pub file: File,
    /// The path before any renaming, which is what file marks match.
    pub original_path: String,
    unread: Option<Place>,
}

enum Place {
    Disk(PathBuf),
    Url(String),
}

impl Candidate {
    pub fn in_memory(path: &str, content: impl Into<Bytes>) -> Self {
        Self { file: File::new(path, content), original_path: path.into(), unread: None }
    }

    fn at(path: &str, place: Place) -> Self {
        Self { unread: Some(place), ..Self::in_memory(path, Bytes::new()) }
    }

    pub fn is_yaml(&self) -> bool {
        self.file.path.ends_with(".yml") || self.file.path.ends_with(".yaml")
    }

    /// Whether only `data.read` would look at the content.
    pub fn is_data(&self) -> bool {
        let path = &self.file.path;
        let by_name = !(self.is_yaml() || path.ends_with(".txt") || path.ends_with(".star"));
        self.file.file_type.map_or(by_name, |marked| marked == FileType::Data)
    }

    pub fn read(mut self) -> Result<File> {
        let content = match &self.unread {
            None => return Ok(self.file),
            Some(Place::Disk(path)) => fs::read(path).with_context(|| cannot_read(path))?,
            Some(Place::Url(url)) => HttpClient::from_environment()
                .get(url, None, u64::MAX)
                .with_context(|| format!("cannot fetch {url}"))?,
        };
        self.file.content = content.into();
        Ok(self.file)
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

pub struct Finder<'a> {
    flags: &'a Flags,
    stdin_is_used: bool,
}

impl<'a> Finder<'a> {
    pub fn new(flags: &'a Flags) -> Self {
        Self { flags, stdin_is_used: false }
    }

    pub fn find_all(&mut self, arguments: &[String]) -> Result<Vec<Candidate>> {
        let mut found = Vec::new();
        for argument in arguments {
            found.extend(self.find(argument)?);
        }
        Ok(found)
    }

    /// The files that one `[name=]place` stands for, sorted by path.
    pub fn find(&mut self, argument: &str) -> Result<Vec<Candidate>> {
        let renamed = argument.split_once('=').filter(|_| !is_url(argument));
        let (name, place) = renamed.unwrap_or(("", argument));
        let mut candidate = if is_url(place) {
            let path = place.split('?').next().unwrap_or(place);
            Candidate::at(base_name(path), Place::Url(place.into()))
        } else if place.contains('=') {
            bail!("'{argument}' has more than one '='; the form is NAME=PATH");
        } else if place == "-" {
            Candidate::in_memory("stdin.yml", self.read_stdin()?)
        } else {
            let path = Path::new(place);
            let kind = fs::symlink_metadata(path).with_context(|| cannot_read(path))?.file_type();
            if kind.is_dir() {
                return self.walk(path);
            }
            self.check(path, kind)?;
            Candidate::at(base_name(place), Place::Disk(path.into()))
        };
        if !name.is_empty() {
            candidate.file.path = name.into();
        }
        Ok(vec![candidate])
    }

    fn read_stdin(&mut self) -> Result<Vec<u8>> {
        ensure!(!self.stdin_is_used, "standard input (-) is named in more than one flag");
        self.stdin_is_used = true;
        let mut content = Vec::new();
        io::stdin().read_to_end(&mut content).context("cannot read standard input")?;
        Ok(content)
    }

    fn walk(&self, directory: &Path) -> Result<Vec<Candidate>> {
        let mut found = Vec::new();
        for entry in WalkDir::new(directory).min_depth(1) {
            let entry = entry.with_context(|| cannot_read(directory))?;
            if !entry.file_type().is_dir() {
                if !entry.file_type().is_file() {
                    self.check(entry.path(), fs::symlink_metadata(entry.path())?.file_type())?;
                }
                let relative = entry.path().strip_prefix(directory)?.to_string_lossy();
                found.push(Candidate::at(&relative, Place::Disk(entry.path().into())));
            }
        }
        found.sort_by(|a, b| a.file.path.cmp(&b.file.path));
        Ok(found)
    }

    fn check(&self, path: &Path, kind: fs::FileType) -> Result<()> {
        use std::os::unix::fs::FileTypeExt;
        if !kind.is_symlink() {
            ensure!(kind.is_file() || kind.is_fifo(), "{} is not a regular file", path.display());
            return Ok(());
        }
        if self.flags.dangerous_allow_all_symlink_destinations {
            return Ok(());
        }
        let destination = match fs::canonicalize(path) {
            Ok(destination) => destination,
            // The shell's <(command) and /dev/stdin lead to a pipe, which has no path.
            Err(_) if fs::metadata(path).is_ok_and(|it| it.file_type().is_fifo()) => return Ok(()),
            Err(error) => return Err(error).context(cannot_read(path)),
        };
        for allowed in self.flags.allow_symlink_destination.iter().filter(|it| !it.is_empty()) {
            if destination.starts_with(clean(&std::path::absolute(allowed)?)) {
                return Ok(());
            }
        }
        bail!(
            "{} is a symbolic link to {}; allow it with --allow-symlink-destination",
            path.display(),
            destination.display()
        )
    }
}

fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}
