//! The files that a render may read.

use std::io;

use bytes::Bytes;

/// A tree of files, read on demand.
///
/// Every `path` is relative to the root, which is `""`. It has `/` separators and no `.`, `..` or
/// empty part, and each of its parents is a [`Entry::Directory`]. An implementation never follows
/// a link: the engine does, and keeps them inside the repository.
pub trait Repository {
    /// What is at `path`, if anything.
    fn entry(&self, path: &str) -> io::Result<Option<Entry>>;

    /// The names in a directory, in any order.
    fn list(&self, path: &str) -> io::Result<Vec<String>>;

    /// The content of a file.
    fn read(&self, path: &str) -> io::Result<Bytes>;

    /// Whether the directory at `path` is a Git submodule. False where that is not known.
    fn is_submodule(&self, _path: &str) -> bool {
        false
    }
}

/// What a path in a [`Repository`] names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File,
    Directory,
    /// A symbolic link, with its target as written.
    Link(String),
}
