//! Parsed and compiled files, kept between renders by their content.

use std::hash::BuildHasher;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::fast::RandomState;
use lru::LruCache;
use parking_lot::Mutex;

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

struct Store {
    entries: LruCache<u64, (Syntax, Arc<Template>), RandomState>,
    hasher: RandomState,
    bytes: usize,
}

impl Default for Store {
    fn default() -> Self {
        let entries = LruCache::unbounded_with_hasher(RandomState::default());
        Self { entries, hasher: RandomState::default(), bytes: 0 }
    }
}

fn weight(content: &[u8]) -> usize {
    content.len().saturating_mul(EXPANSION).saturating_add(OVERHEAD_BYTES)
}

impl Cache {
    /// A cache that drops the least recently used files beyond about `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { capacity: bytes, ..Self::default() }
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
        let mut store = self.store.lock();
        let key = store.hasher.hash_one((name, content, syntax));
        if let Some((known_syntax, template)) = store.entries.get(&key)
            && let SourceFile { name: known_name, content: text, .. } = &*template.source
            && (*known_syntax, known_name.as_str(), text) == (syntax, name, content)
        {
            return Ok(template.clone());
        }
        drop(store);

        // A copy, because `content` may be a small part of an archive that it would keep alive.
        let source = SourceFile::new(name, Bytes::copy_from_slice(content));
        let template = Arc::new(Template::read(source, syntax)?);
        let mut store = self.store.lock();
        store.bytes += weight(content);
        if let Some((_, replaced)) = store.entries.put(key, (syntax, template.clone())) {
            store.bytes -= weight(&replaced.source.content);
        }
        while store.bytes > self.capacity
            && let Some((_, (_, oldest))) = store.entries.pop_lru()
        {
            store.bytes -= weight(&oldest.source.content);
        }
        Ok(template)
    }
}
