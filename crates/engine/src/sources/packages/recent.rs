//! The packages that this process used last. They are verified already, so a render that finds
//! one here starts no program and reads no package from disk.

use std::collections::BTreeSet;
use std::sync::Arc;

use lru::LruCache;

use super::contents::Contents;
use crate::diagnostics::Result;
use crate::repository::FileTree;

/// A file's memory, without its path and its content.
const FILE_BYTES: usize = 160;

pub(super) struct Package {
    pub files: FileTree,
    pub places: BTreeSet<String>,
    bytes: usize,
}

pub(super) struct RecentPackages {
    packages: LruCache<String, Arc<Package>>,
    bytes: usize,
    capacity: usize,
}

impl Package {
    pub fn new(Contents { files, places }: Contents) -> Result<Self> {
        let bytes = files.iter().map(|(path, file)| FILE_BYTES + path.len() + file.len()).sum();
        Ok(Self { files: FileTree::new(files)?, places, bytes })
    }
}

impl RecentPackages {
    pub fn new(capacity: usize) -> Self {
        Self { packages: LruCache::unbounded(), bytes: 0, capacity }
    }

    pub fn get(&mut self, key: &str) -> Option<Arc<Package>> {
        self.packages.get(key).cloned()
    }

    pub fn put(&mut self, key: String, package: Arc<Package>) {
        let size = |key: &str, package: &Package| key.len() + package.bytes;
        if size(&key, &package) > self.capacity {
            return;
        }
        self.bytes += size(&key, &package);
        let mut dropped = self.packages.push(key, package);
        loop {
            self.bytes -= dropped.map_or(0, |(key, package)| size(&key, &package));
            if self.bytes <= self.capacity {
                return;
            }
            dropped = self.packages.pop_lru();
        }
    }
}

#[test]
fn the_least_recently_used_go_first() {
    let mut recent = RecentPackages::new(2500);
    let mut put = |key: &str, length| {
        let files = [(String::new(), vec![0; length].into())].into();
        let package = Package::new(Contents { files, places: BTreeSet::new() });
        recent.put(key.into(), package.unwrap().into());
    };
    [("a", 1000), ("b", 1000), ("a", 1000), ("c", 1000), ("huge", 3000)]
        .into_iter()
        .for_each(|(key, length)| put(key, length));
    assert_eq!(
        ["a", "b", "c", "huge"].map(|key| recent.get(key).is_some()),
        [true, false, true, false]
    );
}
