//! The tree that one or more archives build, within limits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;

use bytes::Bytes;

use super::{MAX_PATH_BYTES, PackageFiles, entry_names, refused, text_of};
use crate::diagnostics::{Code, Diagnostic, Result, size};
use crate::repository::path::{ancestors, join, split};
use crate::repository::tree::TreeLimits;
use crate::repository::{Entry, Repository, Workspace};

#[derive(Clone)]
pub(crate) enum Member {
    Directory,
    File(Bytes),
    /// With its target, which is relative to its directory.
    Link(String),
    /// With the path of an earlier entry.
    HardLink(String),
}

pub(crate) struct Unpacked {
    /// Each one's parent is here too, as a directory.
    members: BTreeMap<String, Member>,
    /// For what is read.
    pub(super) budget: Budget,
    /// For the directories that only a longer path names.
    implied: Budget,
}

/// What is left of the limits.
pub(super) struct Budget {
    limits: TreeLimits,
    left: TreeLimits,
}

impl Budget {
    fn new(limits: &TreeLimits) -> Self {
        Self { limits: *limits, left: *limits }
    }

    pub fn bytes_left(&self) -> u64 {
        self.left.bytes as u64
    }

    pub fn spend_bytes(&mut self, bytes: usize) -> Result<()> {
        self.left.bytes = self.left.bytes.checked_sub(bytes).ok_or_else(|| self.too_large())?;
        Ok(())
    }

    pub fn spend_entry(&mut self, path: &str) -> Result<()> {
        let limit = self.limits.entries;
        self.left.entries = self.left.entries.checked_sub(1).ok_or_else(|| {
            Diagnostic::public(Code::Limit, format!("it has more than {limit} entries"))
        })?;
        self.spend_bytes(path.len())
    }

    pub fn too_large(&self) -> Diagnostic {
        let limit = size(self.limits.bytes);
        Diagnostic::public(Code::Limit, format!("it unpacks to more than {limit}"))
    }
}

impl Unpacked {
    pub fn new(limits: &TreeLimits) -> Self {
        Self { members: BTreeMap::new(), budget: Budget::new(limits), implied: Budget::new(limits) }
    }

    /// Replaces what is at `written`, except that a directory keeps its content.
    pub fn insert(&mut self, written: &str, member: Member) -> Result<()> {
        let path = clean(written)?;
        let member = match member {
            Member::Directory if self.is_directory(&path) => return Ok(()),
            _ if path.is_empty() => return Err(refused(written, "has no name")),
            Member::Link(target) if target.is_empty() || target.len() > MAX_PATH_BYTES => {
                return Err(refused(written, "is a link without a valid target"));
            }
            Member::HardLink(target) => match clean(&target).map(|path| self.members.get(&path)) {
                Ok(Some(file @ Member::File(_))) => file.clone(),
                _ => return Err(refused(written, "is a hard link to no file of the archive")),
            },
            member => member,
        };
        for parent in ancestors(&path).skip(1) {
            match self.members.get(parent) {
                Some(Member::Directory) => break,
                Some(_) => return Err(refused(written, "uses a file or a link as a directory")),
                None => {
                    self.implied.spend_entry(parent)?;
                    self.members.insert(parent.to_owned(), Member::Directory);
                }
            }
        }
        self.remove_below(&path)?;
        self.members.insert(path, member);
        Ok(())
    }

    /// Removes what is at `written`, with all that it holds.
    pub fn remove(&mut self, written: &str) -> Result<()> {
        self.members.remove(&clean(written)?);
        self.remove_below(written)
    }

    pub fn remove_below(&mut self, written: &str) -> Result<()> {
        let paths: Vec<_> = self.below(&clean(written)?).cloned().collect();
        paths.iter().for_each(|path| _ = self.members.remove(path));
        Ok(())
    }

    /// Links are followed as in a repository, and the copies that they make count against the limits.
    pub fn into_files(self) -> Result<PackageFiles> {
        let budget = RefCell::new(Ok(Budget::new(&self.budget.limits)));
        let fits = |name: &str, _: &str| {
            let mut budget = budget.borrow_mut();
            if let Ok(Err(error)) = budget.as_mut().map(|budget| budget.spend_entry(name)) {
                *budget = Err(error);
            }
            budget.is_ok()
        };
        let workspace = Workspace::new(&self, "")?;
        let found = workspace.walk("", &fits).map_err(|error| {
            error.because(Code::Tool).map_text(|text| text.replace("the repository", "the archive"))
        })?;
        let (mut budget, mut files) = (budget.into_inner()?, PackageFiles::new());
        for file in found {
            let content = workspace.read(&file.path)?;
            budget.spend_bytes(content.len())?;
            files.insert(file.name, content);
        }
        if files.is_empty() {
            return Err(Diagnostic::public(Code::Tool, "it holds no files"));
        }
        Ok(files)
    }

    fn is_directory(&self, path: &str) -> bool {
        path.is_empty() || matches!(self.members.get(path), Some(Member::Directory))
    }

    fn below(&self, directory: &str) -> impl Iterator<Item = &String> + use<'_> {
        let prefix = join(directory, "");
        let paths = self.members.range(prefix.clone()..).map(|(path, _)| path);
        paths.take_while(move |path| path.starts_with(&prefix))
    }
}

impl Repository for Unpacked {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        Ok(self.members.get(path).map(|member| match member {
            Member::Directory => Entry::Directory,
            Member::File(_) | Member::HardLink(_) => Entry::File,
            Member::Link(target) => Entry::Link(target.clone()),
        }))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let children = self.below(path).map(|child| split(child));
        Ok(children.filter(|(parent, _)| *parent == path).map(|(_, name)| name.into()).collect())
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        match self.members.get(path) {
            Some(Member::File(content)) => Ok(content.clone()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

/// A path from the root, without `.` or empty parts.
fn clean(written: &str) -> Result<String> {
    let names = entry_names(written.as_bytes(), "archive").map_err(|why| refused(written, &why))?;
    text_of(&names.join(&b'/'))
}
