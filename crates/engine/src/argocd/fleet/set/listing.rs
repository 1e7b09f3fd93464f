//! The repositories that git generators read. Each directory is walked once for the whole fleet,
//! since a matrix runs its second generator for every row.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use crate::argocd::fleet::files;
use crate::diagnostics::{Diagnostic, Result};
use crate::repository::path::{join, split};
use crate::repository::{Entry, Repository};

const WILDCARDS: [char; 4] = ['*', '?', '[', '\\'];

/// Gives a repository by its URL and a revision, or says why it cannot.
type Open<'a> = &'a dyn Fn(&str, &str) -> Result<Arc<dyn Repository>, String>;

pub(in crate::argocd::fleet) struct Repositories<'a> {
    open: Open<'a>,
    opened: RefCell<HashMap<[String; 2], Rc<Listings>>>,
}

impl<'a> Repositories<'a> {
    pub fn new(open: Open<'a>) -> Self {
        Self { open, opened: RefCell::default() }
    }

    pub(super) fn get(&self, url: &str, revision: &str) -> Result<Rc<Listings>, String> {
        let key = [url, revision].map(str::to_owned);
        if let Some(listings) = self.opened.borrow().get(&key) {
            return Ok(listings.clone());
        }
        let repository = (self.open)(url, revision)?;
        let listings = Rc::new(Listings { repository, known: RefCell::default() });
        self.opened.borrow_mut().insert(key, listings.clone());
        Ok(listings)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Wanted {
    /// What `git ls-files` gives: files, links and submodules, at any depth.
    Files,
    /// Directories that are not hidden, with at most this many `/` in their paths.
    Directories(usize),
}

pub(super) struct Listings {
    pub repository: Arc<dyn Repository>,
    known: RefCell<HashMap<(String, Wanted), Rc<Listing>>>,
}

#[derive(Default)]
pub(super) struct Listing {
    pub paths: Paths,
    /// Each directory that could not be read. It matters only to a pattern that can match below it.
    pub unreadable: Vec<(String, Diagnostic)>,
}

impl Listings {
    /// What is at or below `base`. No link is followed.
    pub fn get(&self, base: &str, wanted: Wanted) -> Result<Rc<Listing>> {
        let key = (base.to_owned(), wanted);
        if let Some(listing) = self.known.borrow().get(&key) {
            return Ok(listing.clone());
        }
        let listing = Rc::new(self.list(base, wanted)?);
        self.known.borrow_mut().insert(key, listing.clone());
        Ok(listing)
    }

    fn list(&self, base: &str, wanted: Wanted) -> Result<Listing> {
        let is_directory = |path: &str, entry: &Entry| {
            *entry == Entry::Directory
                && !(wanted == Wanted::Files && self.repository.is_submodule(path))
        };
        let (mut path, mut entry) = (String::new(), Entry::Directory);
        for name in base.split('/').filter(|_| !base.is_empty()) {
            let is_seen = !matches!(name, "" | "." | ".." | ".git") && !is_hidden(name, wanted);
            if !is_directory(&path, &entry) || !is_seen {
                return Ok(Listing::default());
            }
            path = join(&path, name);
            let Some(found) = files::entry(&*self.repository, &path)? else {
                return Ok(Listing::default());
            };
            entry = found;
        }
        let (mut paths, mut unreadable) = (Vec::new(), Vec::new());
        let mut pending = vec![(is_directory(&path, &entry), path)];
        while let Some((has_children, path)) = pending.pop() {
            let (is_listed, is_entered) = match wanted {
                Wanted::Files => (!has_children, has_children),
                Wanted::Directories(_) if path.is_empty() => (false, true),
                Wanted::Directories(most) => {
                    (has_children, has_children && path.matches('/').count() < most)
                }
            };
            let mut note = |child: &str, entry: &Entry| {
                if !is_hidden(split(child).1, wanted) {
                    pending.push((is_directory(child, entry), child.to_owned()));
                }
                Ok(false)
            };
            if is_entered && let Err(error) = files::walk(&*self.repository, &path, &mut note) {
                unreadable.push((path.clone(), error));
            }
            paths.extend(is_listed.then_some(path));
        }
        Ok(Listing { paths: Paths::new(paths), unreadable })
    }
}

fn is_hidden(name: &str, wanted: Wanted) -> bool {
    wanted != Wanted::Files && name.starts_with('.')
}

/// The start of a pattern, up to its first wildcard.
pub(super) fn literal_start(pattern: &str) -> &str {
    pattern.split(WILDCARDS).next().unwrap_or_default()
}

/// Paths, indexed so that a pattern need not be tried on them all.
#[derive(Default)]
pub(super) struct Paths {
    sorted: Vec<String>,
    /// For each run of letters and digits, the paths that have it.
    by_word: HashMap<String, Vec<usize>>,
}

impl Paths {
    pub fn new(mut sorted: Vec<String>) -> Self {
        sorted.sort_unstable();
        let mut by_word: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, path) in sorted.iter().enumerate() {
            for word in path.split(|character: char| !character.is_alphanumeric()) {
                let places = by_word.entry(word.to_owned()).or_default();
                places.extend((places.last() != Some(&at)).then_some(at));
            }
        }
        Self { sorted, by_word }
    }

    /// All that `pattern` can match, or name a parent of, and perhaps others: those that start
    /// as it does, or else those that have its rarest word.
    pub fn candidates(&self, pattern: &str) -> Vec<&str> {
        let start = literal_start(pattern);
        let first = self.sorted.partition_point(|path| path.as_str() < start);
        let count = self.sorted[first..].partition_point(|path| path.starts_with(start));

        // What a class or an escape matches is not worth working out.
        let simple = pattern.split_inclusive(['[', '\\']).next().unwrap_or_default();
        let ends_word =
            |character: char| !character.is_alphanumeric() && !WILDCARDS.contains(&character);
        let words =
            simple.split(ends_word).filter(|word| !word.is_empty() && !word.contains(WILDCARDS));
        let places = words.map(|word| self.by_word.get(word).map_or(&[][..], Vec::as_slice));
        match places.min_by_key(|places| places.len()).filter(|places| places.len() < count) {
            Some(places) => places.iter().map(|at| self.sorted[*at].as_str()).collect(),
            None => self.sorted[first..first + count].iter().map(String::as_str).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Paths;
    use crate::argocd::fleet::files::git_pattern;

    #[test]
    fn candidates_hold_every_match() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |parts: &[&str]| -> String {
            (0..random.usize(1..6)).map(|_| parts[random.usize(..parts.len())]).collect()
        };
        let paths: Vec<_> = (0..300).map(|_| text(&["a", "b", "é", "/", "-", "*"])).collect();
        let index = Paths::new(paths.clone());
        for _ in 0..500 {
            let pattern = text(&["a", "b", "é", "/", "-", "*", "?", "[a-]", "[!a]", "\\a"]);
            let (matcher, candidates) =
                (git_pattern(&pattern).unwrap(), index.candidates(&pattern));
            for path in paths.iter().filter(|path| matcher.is_match(path)) {
                assert!(candidates.contains(&path.as_str()), "{pattern} matches {path}");
            }
        }
    }

    #[test]
    fn one_name_among_many_has_few_candidates() {
        let paths =
            Paths::new((0..1000).map(|at| format!("apps/a{at}/values-c{at}.yaml")).collect());
        for pattern in ["apps/a7/*", "*/a7/*.yaml", "apps/*/values-c7.yaml", "apps/a777*"] {
            assert_eq!(paths.candidates(pattern).len(), 1, "{pattern}");
        }
    }
}
