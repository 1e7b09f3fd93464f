//! A render's private copy of the repository, and the one place where paths are confined to it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bytes::Bytes;

use super::added::{AddedFiles, FileTree};
use super::files::{Entry, Repository};
use super::path::{confine, is_within, join, split};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};

/// As Linux's own limit.
const MAX_LINKS: usize = 40;
/// Links to directories can multiply a small tree without end.
pub(super) const MAX_WALKED_ENTRIES: usize = 200_000;

pub(crate) struct Workspace<'a> {
    repository: &'a dyn Repository,
    /// The app directory, free of links.
    pub app: String,
    /// Whether the last part of the app's path, as it was given, is a link.
    pub is_app_a_link: bool,
    written: BTreeMap<String, Written>,
    made_directories: BTreeSet<String>,
    added: AddedFiles,
    /// The repository's files that were read, in order.
    reads: RefCell<Vec<String>>,
    decrypter: Option<Rc<dyn Decrypter + 'a>>,
    /// The files and directories that it applies to.
    decrypted: Vec<String>,
}

pub(crate) trait Decrypter {
    /// `content` itself if it is not encrypted. The cause of an error is [`Code::Setting`] if
    /// there is no key for the file.
    fn plain_text(&self, path: &str, content: Bytes) -> Result<Bytes>;
}

struct Written {
    content: Bytes,
    is_output: bool,
}

/// Something that exists, by its path from the root with every link resolved.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub path: String,
    pub is_directory: bool,
}

/// A file below a directory.
pub(crate) struct Walked {
    /// Its path from that directory.
    pub name: String,
    /// Its path from the root, with every link resolved.
    pub path: String,
}

impl<'a> Workspace<'a> {
    pub fn new(repository: &'a dyn Repository, app_path: &str) -> Result<Self> {
        let mut workspace = Self {
            repository,
            app: String::new(),
            is_app_a_link: false,
            written: BTreeMap::new(),
            made_directories: BTreeSet::new(),
            added: AddedFiles::default(),
            reads: RefCell::default(),
            decrypter: None,
            decrypted: Vec::new(),
        };
        workspace.app = workspace.directory(app_path).map_err(|it| it.context("the app path"))?;
        let given = confine("", app_path)?;
        if given != workspace.app {
            let (parent, name) = split(&given);
            let parent = workspace.require_from("", &format!("./{parent}"))?.path;
            workspace.is_app_a_link = join(&parent, name) != workspace.app;
        }
        Ok(workspace)
    }

    /// What `path` names when read from the directory `base`.
    pub fn find_from(&self, base: &str, path: &str) -> Result<Option<Found>> {
        self.follow("", &confine(base, path)?, &mut 0)
    }

    pub fn require_from(&self, base: &str, path: &str) -> Result<Found> {
        if let Some(found) = self.find_from(base, path)? {
            return Ok(found);
        }
        let full = confine(base, path)?;
        let place = if full == path { String::new() } else { format!(" (looked for {full})") };
        let error = Diagnostic::new(Code::Path, format!("{path} is not in the repository{place}"));
        if !base.is_empty() && matches!(self.find_from("", path), Ok(Some(_))) {
            return Err(error.hint(format_args!("the path is relative to {base}, not to the root")));
        }
        Err(error)
    }

    pub fn find(&self, path: &str) -> Result<Option<Found>> {
        self.find_from(&self.app, path)
    }

    pub fn require(&self, path: &str) -> Result<Found> {
        self.require_from(&self.app, path)
    }

    /// The resolved path of a file, given relative to the app.
    pub fn file(&self, path: &str) -> Result<String> {
        match self.require(path)? {
            Found { is_directory: true, .. } => refuse!(Path, "{path} is a directory, not a file"),
            found => Ok(found.path),
        }
    }

    /// The resolved path of a directory, given relative to the app.
    pub fn directory(&self, path: &str) -> Result<String> {
        match self.require(path)? {
            Found { is_directory: false, .. } => refuse!(Path, "{path} is a file, not a directory"),
            found => Ok(found.path),
        }
    }

    /// From here on, the encrypted files within these resolved paths read as their plain text.
    pub fn decrypt_within(&mut self, paths: Vec<String>, decrypter: Rc<dyn Decrypter + 'a>) {
        self.decrypted.extend(paths);
        self.decrypter = Some(decrypter);
    }

    pub fn decrypts(&self, path: &str) -> bool {
        self.decrypted.iter().any(|scope| is_within(path, scope))
    }

    pub fn decrypts_any(&self) -> bool {
        self.decrypter.is_some()
    }

    /// The content at a resolved path.
    pub fn read(&self, path: &str) -> Result<Bytes> {
        let content = self.read_undecrypted(path)?;
        match &self.decrypter {
            Some(decrypter) if self.decrypts(path) => decrypter.plain_text(path, content),
            _ => Ok(content),
        }
    }

    /// For a file that a template may or may not ask for: it stays encrypted if there is no key.
    pub fn read_in_case(&self, path: &str) -> Result<Bytes> {
        match self.read(path) {
            Err(error) if error.code == Code::Setting => self.read_undecrypted(path),
            result => result,
        }
    }

    pub fn read_undecrypted(&self, path: &str) -> Result<Bytes> {
        if let Some(written) = self.written.get(path) {
            return Ok(written.content.clone());
        }
        self.reads.borrow_mut().push(path.to_owned());
        let read = || self.repository.read(path).map_err(|error| unreadable(path, &error));
        self.added.read(path).map_or_else(read, Ok)
    }

    /// The repository's files that were read since the last call, in order.
    pub fn take_reads(&self) -> Vec<String> {
        self.reads.take()
    }

    /// Whether a step's output was saved at this resolved path.
    pub fn is_output(&self, path: &str) -> bool {
        self.written.get(path).is_some_and(|written| written.is_output)
    }

    /// Replaces the content at a resolved path.
    pub fn replace(&mut self, path: String, content: Bytes) {
        let is_output = self.is_output(&path);
        self.written.insert(path, Written { content, is_output });
    }

    /// Saves a step's output at a path relative to the app.
    pub fn save(&mut self, path: &str, content: Bytes) -> Result<()> {
        let full = confine(&self.app, path)?;
        let (parents, name) = split(&full);
        let directory = self.make_directories(parents)?;
        let target = match self.follow(&directory, name, &mut 0)? {
            Some(Found { is_directory: true, .. }) => refuse!(Path, "{path} is a directory"),
            Some(file) => file.path,
            None => join(&directory, name),
        };
        self.written.insert(target, Written { content, is_output: true });
        Ok(())
    }

    /// Adds files at a path relative to the app. Directories are merged, and no file is replaced.
    pub fn add(&mut self, path: &str, tree: &FileTree) -> Result<()> {
        let full = confine(&self.app, path)?;
        let (parents, name) = split(&full);
        let mut pending = vec![(self.make_directories(parents)?, name, tree)];
        while let Some((directory, name, tree)) = pending.pop() {
            let place = join(&directory, name);
            match (self.follow(&directory, name, &mut 0)?, tree) {
                (None, _) if self.entry(&place)?.is_none() => {
                    self.added.insert(place, tree.clone(), path);
                }
                (Some(Found { path, is_directory: true }), FileTree::Directory(children)) => {
                    pending
                        .extend(children.iter().map(|(name, tree)| (path.clone(), &**name, tree)));
                }
                _ => refuse!(Path, "{place} exists already, and is never replaced"),
            }
        }
        Ok(())
    }

    /// In place of files that could not be had, so that later steps get as far as their other files.
    pub fn add_stand_in(&mut self, path: &str) {
        self.added.stand_ins.insert(path.to_owned());
        _ = self.add(path, &FileTree::Directory(Default::default()));
    }

    /// The paths given to [`Self::add`] from which no file has been read.
    pub fn unread_additions(&self) -> BTreeSet<String> {
        self.added.unread()
    }

    /// The resolved path of a directory, given from the root.
    fn make_directories(&mut self, path: &str) -> Result<String> {
        let mut directory = String::new();
        for part in path.split('/').filter(|part| !part.is_empty()) {
            directory = match self.follow(&directory, part, &mut 0)? {
                Some(Found { path, is_directory: true }) => path,
                Some(file) => refuse!(Path, "{} is a file, not a directory", file.path),
                None => {
                    self.made_directories.insert(join(&directory, part));
                    join(&directory, part)
                }
            };
        }
        Ok(directory)
    }

    /// The files below a resolved directory, sorted by name. `wanted` gets each entry's name from
    /// there and its path from the root, and prunes what it refuses.
    pub fn walk(
        &self,
        directory: &str,
        wanted: &dyn Fn(&str, &str) -> bool,
    ) -> Result<Vec<Walked>> {
        let mut files = Vec::new();
        let mut entries = 0;
        let mut pending = vec![(String::new(), directory.to_owned(), 0)];
        while let Some((prefix, directory, links)) = pending.pop() {
            for child in self.list(&directory)? {
                let (name, place) = (join(&prefix, &child), join(&directory, &child));
                if child == ".git" || !wanted(&name, &place) {
                    continue;
                }
                entries += 1;
                if entries > MAX_WALKED_ENTRIES {
                    refuse!(Limit, "more than {MAX_WALKED_ENTRIES} files to read, at {place}");
                }
                let mut links = links;
                match self.follow(&directory, &child, &mut links)? {
                    None => refuse!(Path, "{place} is a link to nothing"),
                    Some(Found { path, is_directory: false }) => files.push(Walked { name, path }),
                    Some(Found { path, .. }) if is_within(&directory, &path) => {
                        refuse!(Path, "{place} is a link to a directory that holds it")
                    }
                    Some(Found { path, .. }) => pending.push((name, path, links)),
                }
            }
        }
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }

    /// The names in a resolved directory, sorted.
    pub fn list(&self, directory: &str) -> Result<Vec<String>> {
        let mut names = match self.added.get(directory) {
            Some(Some(FileTree::Directory(children))) => children.keys().cloned().collect(),
            _ if self.made_directories.contains(directory) => Vec::new(),
            _ => self.repository.list(directory).map_err(|error| unreadable(directory, &error))?,
        };
        names.extend(self.added.names_in(directory));
        let prefix = join(directory, "");
        let is_below = |path: &&String| path.starts_with(&prefix);
        let files = self.written.range(prefix.clone()..).map(|(path, _)| path).take_while(is_below);
        let directories = self.made_directories.range(prefix.clone()..).take_while(is_below);
        let own = files.chain(directories).map(|path| split(path));
        names.extend(own.filter(|(parent, _)| *parent == directory).map(|it| it.1.to_owned()));
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    /// What is at a path whose directory is resolved. A link is not followed.
    pub fn entry(&self, path: &str) -> Result<Option<Entry>> {
        if self.written.contains_key(path) {
            Ok(Some(Entry::File))
        } else if self.made_directories.contains(path) {
            Ok(Some(Entry::Directory))
        } else if let Some(added) = self.added.get(path) {
            Ok(added.map(|tree| match tree {
                FileTree::File(_) => Entry::File,
                FileTree::Directory(_) => Entry::Directory,
            }))
        } else if self.made_directories.contains(split(path).0) {
            Ok(None)
        } else {
            self.repository.entry(path).map_err(|error| unreadable(path, &error))
        }
    }

    /// Walks `path` from the resolved directory `start`, as the kernel would.
    fn follow(&self, start: &str, path: &str, links: &mut usize) -> Result<Option<Found>> {
        let mut here = Found { path: start.to_owned(), is_directory: true };
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if !here.is_directory {
                return Ok(None);
            }
            if part == ".." {
                if here.path.is_empty() {
                    refuse!(Path, "{path} leads out of the repository");
                }
                here.path.truncate(split(&here.path).0.len());
                continue;
            }
            let next = join(&here.path, part);
            here = match self.entry(&next)? {
                None => return Ok(None),
                Some(Entry::File) => Found { path: next, is_directory: false },
                Some(Entry::Directory) => Found { path: next, is_directory: true },
                Some(Entry::Link(target)) => {
                    *links += 1;
                    if *links > MAX_LINKS {
                        refuse!(Path, "{next} is part of a loop of links");
                    }
                    if target.starts_with('/') {
                        refuse!(Path, "the link {next} leads out of the repository");
                    }
                    let followed = self.follow(&here.path, &target, links);
                    match followed.map_err(|error| match *links > MAX_LINKS {
                        true => error,
                        false => error.context(format_args!("the link {next}")),
                    })? {
                        Some(found) => found,
                        None => return Ok(None),
                    }
                }
            };
        }
        Ok(Some(here))
    }
}

fn unreadable(path: &str, error: &std::io::Error) -> Diagnostic {
    Diagnostic::new(Code::Path, format!("cannot read {path}: {error}"))
}
