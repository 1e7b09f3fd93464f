//! Strings. As in ytt, they hold any bytes.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use bytes::Bytes;
use smol_str::SmolStr;

use super::memory::Charge;

/// A `SmolStr` holds this many bytes without allocating.
const INLINE_BYTES: usize = 23;
/// A longer concatenation is put where more can be appended to it.
const SHORT_BYTES: usize = 256;

#[derive(Clone)]
pub(crate) enum Str {
    /// Inline, or shared with a YAML tree.
    Text(SmolStr),
    Heap(Rc<HeapStr>),
}

pub(crate) enum HeapStr {
    Owned(Vec<u8>, #[expect(dead_code, reason = "it is held for its drop")] Charge),
    /// The content of an input file.
    Input(Bytes),
    /// The start of a buffer, by its length. Appending to the longest prefix copies nothing, so
    /// building a string in a loop takes linear time.
    Prefix(Rc<AppendOnly>, usize),
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Heap(heap) => match &**heap {
                HeapStr::Owned(bytes, _) => bytes,
                HeapStr::Input(bytes) => bytes,
                HeapStr::Prefix(buffer, length) => &buffer.written()[..*length],
            },
        }
    }
}

impl Str {
    fn inline(bytes: &[u8]) -> Option<Self> {
        let text = (bytes.len() <= INLINE_BYTES).then(|| str::from_utf8(bytes).ok())??;
        Some(Self::Text(SmolStr::new_inline(text)))
    }

    fn on_heap(bytes: Vec<u8>) -> Self {
        let charge = Charge::of_object(bytes.capacity());
        Self::Heap(Rc::new(HeapStr::Owned(bytes, charge)))
    }

    pub fn copied(bytes: &[u8]) -> Self {
        Self::inline(bytes).unwrap_or_else(|| Self::on_heap(bytes.to_vec()))
    }

    pub fn owned(bytes: Vec<u8>) -> Self {
        Self::inline(&bytes).unwrap_or_else(|| Self::on_heap(bytes))
    }

    pub fn input(bytes: Bytes) -> Self {
        Self::Heap(Rc::new(HeapStr::Input(bytes)))
    }

    /// `None` if it is not UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Heap(_) => str::from_utf8(self).ok(),
        }
    }

    /// This string followed by `more`. `reserve` may refuse the size of a large allocation.
    pub fn concatenated<E>(
        &self,
        more: &[u8],
        reserve: impl FnOnce(usize) -> Result<(), E>,
    ) -> Result<Self, E> {
        let length = self.len() + more.len();
        if length <= INLINE_BYTES {
            let mut bytes = [0; INLINE_BYTES];
            bytes[..self.len()].copy_from_slice(self);
            bytes[self.len()..length].copy_from_slice(more);
            return Ok(Self::copied(&bytes[..length]));
        }
        if length <= SHORT_BYTES {
            return Ok(Self::owned([self, more].concat()));
        }
        let mut capacity = length;
        if let Self::Heap(heap) = self
            && let HeapStr::Prefix(buffer, prefix) = &**heap
        {
            if buffer.written().len() == *prefix && buffer.append(more) {
                return Ok(Self::Heap(Rc::new(HeapStr::Prefix(buffer.clone(), length))));
            }
            // Only a string that has grown before is likely to grow again.
            capacity += length / 2;
        }
        reserve(capacity)?;
        let buffer = AppendOnly::with_capacity(capacity);
        buffer.append(self);
        buffer.append(more);
        Ok(Self::Heap(Rc::new(HeapStr::Prefix(Rc::new(buffer), length))))
    }
}

/// A buffer that can be appended to while its written part is borrowed.
pub(crate) struct AppendOnly {
    cells: Box<[Cell<u8>]>,
    length: Cell<usize>,
    _charge: Charge,
}

impl AppendOnly {
    fn with_capacity(capacity: usize) -> Self {
        let cells = vec![Cell::new(0); capacity].into();
        Self { cells, length: Cell::new(0), _charge: Charge::of_object(capacity) }
    }

    /// Returns whether `more` fitted.
    fn append(&self, more: &[u8]) -> bool {
        let start = self.length.get();
        let Some(free) = self.cells.get(start..start + more.len()) else { return false };
        free.iter().zip(more).for_each(|(cell, &byte)| cell.set(byte));
        self.length.set(start + more.len());
        true
    }

    #[allow(unsafe_code)]
    fn written(&self) -> &[u8] {
        let cells = &self.cells[..self.length.get()];
        // SAFETY: `Cell<u8>` has the layout of `u8`, and these cells are never set again: `append`
        // writes only from `length` on, and `length` never shrinks.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
    }
}
