//! How deep and how large a tree is.
//!
//! Trees share their subtrees, so one that is small in memory can be too deep to walk or too large
//! to print. Whatever builds trees measures them before it does either.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Item, Value};
use crate::diagnostics::source::error::{Error, Limit, Result};

/// The greatest extent that is allowed.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub nesting: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    /// The most maps and arrays within one another.
    depth: usize,
    lines: usize,
    /// An estimate of the printed size, from below.
    pub bytes: usize,
}

/// A map's extent once it has been measured, packed into one word, or 0. With it, a shared subtree
/// is walked only once.
#[derive(Debug, Default)]
pub(super) struct KnownExtent(AtomicU64);

impl Extent {
    /// Measures `value`, which is `depth` levels down in a tree. It stops as soon as it passes a bound.
    #[inline]
    pub fn of(value: &Value, depth: usize, bounds: Bounds) -> Result<Self> {
        match value {
            Value::Map(map) => match map.extent.get() {
                Some(known) => known.check(depth, bounds),
                None => Self::of_items(map.items(), true, depth, bounds)
                    .inspect(|&extent| map.extent.set(extent)),
            },
            Value::Array(items) => Self::of_items(items, true, depth, bounds),
            Value::Documents(documents) => Self::of_items(documents, false, depth, bounds),
            _ => Ok(Self::of_scalar(value)),
        }
    }

    #[inline]
    pub fn of_scalar(value: &Value) -> Self {
        /// Line breaks in shorter strings hardly change the estimate.
        const LONG: usize = 256;
        let text = value.as_bytes().unwrap_or_default();
        let breaks = if text.len() > LONG { memchr::memchr_iter(b'\n', text).count() } else { 0 };
        Self { depth: 0, lines: 1 + breaks, bytes: text.len() }
    }

    /// The extent of an empty map or array.
    pub fn of_empty() -> Self {
        Self { depth: 1, ..Self::default() }
    }

    pub fn of_documents<'a>(
        documents: impl IntoIterator<Item = &'a Item>,
        bounds: Bounds,
    ) -> Result<Self> {
        documents.into_iter().try_fold(Self::default(), |mut total, document| {
            let locate = |error: Error| error.at(document.pos);
            total.add(
                Self::default(),
                Self::of(&document.value, 0, bounds).map_err(locate)?,
                false,
            );
            total.check(0, bounds).map_err(locate)
        })
    }

    /// Measures the items of a map or an array if they are `nested`, and otherwise documents.
    fn of_items(items: &[Item], nested: bool, depth: usize, bounds: Bounds) -> Result<Self> {
        let mut extent = if nested { Self::of_empty() } else { Self::default() };
        let depth = extent.check(depth, bounds)?.depth + depth;
        for item in items {
            let key = match &item.key {
                Value::Str(text) => Self { bytes: text.len(), ..Self::default() },
                Value::Null | Value::Int(_) => Self::default(),
                other => Self::of(other, depth, bounds)?,
            };
            let value = Self::of(&item.value, depth, bounds).map_err(|it| it.at(item.pos))?;
            extent.add(key, value, nested);
            if extent.bytes > bounds.bytes {
                return Err(bounds.too_large().at(item.pos));
            }
        }
        Ok(extent)
    }

    /// Adds an item. Each level of nesting indents its lines by at least one column on average.
    #[inline]
    pub fn add(&mut self, key: Self, value: Self, nested: bool) {
        let lines = value.lines.max(1);
        self.depth = self.depth.max(key.depth.max(value.depth) + usize::from(nested));
        self.lines += lines;
        self.bytes += key.bytes + value.bytes + if nested { lines } else { 0 };
    }

    /// Fails if a tree of this extent passes a bound when it is `depth` levels down in another.
    #[inline]
    pub fn check(self, depth: usize, bounds: Bounds) -> Result<Self> {
        if self.depth + depth > bounds.nesting {
            Err(bounds.too_deep())
        } else if self.bytes > bounds.bytes {
            Err(bounds.too_large())
        } else {
            Ok(self)
        }
    }
}

impl Bounds {
    pub const NONE: Self = Self { nesting: usize::MAX, bytes: usize::MAX };

    #[cold]
    fn too_deep(self) -> Error {
        Error::new(format!("maps and arrays are nested more than {} deep", self.nesting))
            .exceeding(Limit::Nesting)
    }

    #[cold]
    pub fn too_large(self) -> Error {
        Error::new(format!("this would print more than {} bytes", self.bytes))
            .exceeding(Limit::Output)
    }
}

impl KnownExtent {
    const DEPTH_BITS: u32 = 10;
    const LINE_BITS: u32 = 24;
    const BYTE_BITS: u32 = 30;

    fn get(&self) -> Option<Extent> {
        let packed = self.0.load(Ordering::Relaxed);
        let field = |shift: u32, bits: u32| (packed >> shift & ((1 << bits) - 1)) as usize;
        (packed != 0).then(|| Extent {
            depth: field(0, Self::DEPTH_BITS),
            lines: field(Self::DEPTH_BITS, Self::LINE_BITS),
            bytes: field(Self::DEPTH_BITS + Self::LINE_BITS, Self::BYTE_BITS),
        })
    }

    /// An extent that does not fit stays unknown.
    fn set(&self, Extent { depth, lines, bytes }: Extent) {
        if (depth >> Self::DEPTH_BITS | lines >> Self::LINE_BITS | bytes >> Self::BYTE_BITS) == 0 {
            let sizes = (bytes as u64) << Self::LINE_BITS | lines as u64;
            self.0.store(sizes << Self::DEPTH_BITS | depth as u64, Ordering::Relaxed);
        }
    }
}

/// A map is cloned only to be changed.
impl Clone for KnownExtent {
    fn clone(&self) -> Self {
        Self::default()
    }
}
