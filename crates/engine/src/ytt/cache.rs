//! Parsed and compiled files, kept between renders by their content.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use foldhash::HashMap;

use super::template::{Syntax, Template};
use crate::source::Source;
use crate::source::error::Result;

/// About how much memory a byte of a file takes once it is parsed and compiled.
const EXPANSION: usize = 6;
const ENTRY_BYTES: usize = 4096;

/// Keeps parsed and compiled files between renders, up to a size in bytes. The default keeps none.
#[derive(Clone, Default)]
pub struct Cache {
    capacity: usize,
    shelf: Arc<Mutex<Shelf>>,
}

#[derive(Default)]
struct Shelf {
    entries: HashMap<u64, Entry>,
    bytes: usize,
    clock: u64,
}

struct Entry {
    syntax: Syntax,
    template: Arc<Template>,
    used: u64,
}

fn weight(content: &[u8]) -> usize {
    content.len().saturating_mul(EXPANSION).saturating_add(ENTRY_BYTES)
}

impl Cache {
    /// A cache that drops the least recently used files beyond about `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { capacity: bytes, ..Self::default() }
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A file is found only by its whole name and content, so no render can learn of another's.
    pub(crate) fn template(
        &self,
        name: &str,
        content: &Bytes,
        syntax: Syntax,
    ) -> Result<Arc<Template>> {
        if weight(content) > self.capacity {
            return Template::read(Source::new(name, content.clone()), syntax).map(Arc::new);
        }
        let mut shelf = self.shelf();
        let key = shelf.entries.hasher().hash_one((name, content, syntax));
        shelf.clock += 1;
        let now = shelf.clock;
        if let Some(entry) = shelf.entries.get_mut(&key)
            && let Source { name: known, content: text, .. } = &*entry.template.source
            && (entry.syntax, known.as_str(), text) == (syntax, name, content)
        {
            entry.used = now;
            return Ok(entry.template.clone());
        }
        drop(shelf);

        // A copy, because `content` may be a small part of an archive that it would keep alive.
        let source = Source::new(name, Bytes::copy_from_slice(content));
        let template = Arc::new(Template::read(source, syntax)?);
        self.shelf().insert(
            key,
            Entry { syntax, template: template.clone(), used: now },
            self.capacity,
        );
        Ok(template)
    }
}

impl Shelf {
    fn insert(&mut self, key: u64, entry: Entry, capacity: usize) {
        self.remove(key);
        self.bytes += weight(&entry.template.source.content);
        self.entries.insert(key, entry);
        if self.bytes <= capacity {
            return;
        }
        // Making more room than is needed spreads the cost of sorting over many insertions.
        let mut by_age: Vec<_> =
            self.entries.iter().map(|(&key, entry)| (entry.used, key)).collect();
        by_age.sort_unstable();
        for (_, key) in by_age {
            if self.bytes <= capacity - capacity / 8 {
                break;
            }
            self.remove(key);
        }
    }

    fn remove(&mut self, key: u64) {
        self.bytes -= self.entries.remove(&key).map_or(0, |it| weight(&it.template.source.content));
    }
}
