//! Files from elsewhere, which a render has added to its copy of the repository.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;

use super::path::{ancestors, split};
use super::tree::shown;
use crate::diagnostics::{Result, refuse};

/// Files in memory. Renders share them, so adding a tree costs the same whatever its size.
#[derive(Clone)]
pub(crate) enum FileTree {
    File(Bytes),
    Directory(Arc<BTreeMap<String, FileTree>>),
}

#[derive(Default)]
pub(super) struct AddedFiles {
    /// By resolved path, each with the path that was asked for. One may be below another.
    trees: BTreeMap<String, (FileTree, String)>,
    /// The paths that were asked for, until a file of theirs is read.
    unread: RefCell<BTreeSet<String>>,
    /// Those below which every path is an empty directory.
    pub stand_ins: BTreeSet<String>,
}

impl FileTree {
    /// A file whose path is empty is the whole tree.
    pub fn new(files: BTreeMap<String, Bytes>) -> Result<Self> {
        let mut root = Self::Directory(Arc::default());
        for (path, content) in files {
            let mut here = &mut root;
            for name in path.split_terminator('/') {
                let Self::Directory(children) = here else {
                    refuse!(Path, "{} is below a file", shown(path.as_bytes()))
                };
                let child = Arc::make_mut(children).entry(name.to_owned());
                here = child.or_insert_with(|| Self::Directory(Arc::default()));
            }
            *here = Self::File(content);
        }
        Ok(root)
    }

    pub fn any_file(&self, test: &dyn Fn(&[u8]) -> bool) -> bool {
        match self {
            Self::File(content) => test(content),
            Self::Directory(children) => children.values().any(|child| child.any_file(test)),
        }
    }

    fn child(&self, name: &str) -> Option<&Self> {
        match self {
            Self::File(_) => None,
            Self::Directory(children) => children.get(name),
        }
    }
}

impl AddedFiles {
    pub fn insert(&mut self, path: String, tree: FileTree, asked_for: &str) {
        self.trees.insert(path, (tree, asked_for.to_owned()));
        self.unread.get_mut().insert(asked_for.to_owned());
    }

    /// What is at `path`. The outer None means that it is outside every added tree.
    pub fn get(&self, path: &str) -> Option<Option<&FileTree>> {
        self.find(path).map(|(found, _)| found)
    }

    pub fn read(&self, path: &str) -> Option<Bytes> {
        let (Some(FileTree::File(content)), asked_for) = self.find(path)? else { return None };
        self.unread.borrow_mut().remove(asked_for);
        Some(content.clone())
    }

    /// The names of the trees that were added right in `directory`.
    pub fn names_in(&self, directory: &str) -> impl Iterator<Item = String> {
        let places = self.trees.keys().map(|path| split(path));
        places.filter(move |(parent, _)| *parent == directory).map(|(_, name)| name.to_owned())
    }

    pub fn unread(&self) -> BTreeSet<String> {
        self.unread.borrow().clone()
    }

    fn find(&self, path: &str) -> Option<(Option<&FileTree>, &str)> {
        if self.trees.is_empty() {
            return None;
        }
        let (root, (tree, asked_for)) =
            ancestors(path).find_map(|above| self.trees.get_key_value(above))?;
        if self.stand_ins.contains(asked_for) && !tree.any_file(&|_| true) {
            return Some((Some(tree), asked_for));
        }
        let mut names = path[root.len()..].split('/').skip(1);
        Some((names.try_fold(tree, FileTree::child), asked_for))
    }
}
