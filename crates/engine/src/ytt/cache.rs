//! Parsed and compiled files, kept between renders by their content.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use foldhash::HashMap;

use super::template::{Syntax, Template};
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::Result;

/// About how many bytes of memory a byte of a file takes once it is parsed and compiled.
const EXPANSION: usize = 6;
const OVERHEAD_BYTES: usize = 4096;

/// Keeps parsed and compiled files between renders, up to a size in bytes. The default keeps none.
#[derive(Clone, Default)]
pub struct Cache {
    capacity: usize,
    store: Arc<Mutex<Store>>,
}

#[derive(Default)]
struct Store {
    entries: HashMap<u64, CachedTemplate>,
    bytes: usize,
    clock: u64,
}

struct CachedTemplate {
    syntax: Syntax,
    template: Arc<Template>,
    used: u64,
}

fn weight(content: &[u8]) -> usize {
    content.len().saturating_mul(EXPANSION).saturating_add(OVERHEAD_BYTES)
}

impl Cache {
    /// A cache that drops the least recently used files beyond about `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { capacity: bytes, ..Self::default() }
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A hit needs the same name and the same content, so no render can see another's files.
    pub(crate) fn template(
        &self,
        name: &str,
        content: &Bytes,
        syntax: Syntax,
    ) -> Result<Arc<Template>> {
        if weight(content) > self.capacity {
            return Template::read(SourceFile::new(name, content.clone()), syntax).map(Arc::new);
        }
        let mut store = self.store();
        let key = store.entries.hasher().hash_one((name, content, syntax));
        store.clock += 1;
        let now = store.clock;
        if let Some(entry) = store.entries.get_mut(&key)
            && let SourceFile { name: known, content: text, .. } = &*entry.template.source
            && (entry.syntax, known.as_str(), text) == (syntax, name, content)
        {
            entry.used = now;
            return Ok(entry.template.clone());
        }
        drop(store);

        // A copy, because `content` may be a small part of an archive that it would keep alive.
        let source = SourceFile::new(name, Bytes::copy_from_slice(content));
        let template = Arc::new(Template::read(source, syntax)?);
        self.store().insert(
            key,
            CachedTemplate { syntax, template: template.clone(), used: now },
            self.capacity,
        );
        Ok(template)
    }
}

impl Store {
    fn insert(&mut self, key: u64, entry: CachedTemplate, capacity: usize) {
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
