//! What the starlark heap needs that only `unsafe` can give. The engine has no other.
//!
//! Two facts make it sound. A render's heap is never garbage collected or frozen: [`run`] turns
//! collection off and drops the heap at its end, so nothing moves and nothing needs tracing. And
//! the heap lives and dies within that one call, so no object ever reaches another thread.
//!
//! [`run`]: super::run
#![allow(unsafe_code)]

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use allocative::Allocative;
use starlark::any::ProvidesStaticType;
use starlark::eval::{Arguments, Evaluator};
use starlark::values::{Heap, NoSerialize, StarlarkValue, Trace, Tracer, Value, starlark_value};

use super::backend;
use super::object::Object;

/// An [`Object`] as the starlark crate sees it.
#[derive(NoSerialize, Allocative)]
pub(super) struct OnHeap<'v>(#[allocative(skip)] pub Object<'v>);

pub(super) struct OnHeapType;

// SAFETY: `OnHeapType` identifies this type alone, and `'v` is its only lifetime. The marker is
// `Send` where the object is not, which holds as the module's comment says.
unsafe impl<'v> ProvidesStaticType<'v> for OnHeap<'v> {
    type StaticType = OnHeapType;
}

// SAFETY: never called, as the module's comment says.
unsafe impl<'v> Trace<'v> for OnHeap<'v> {
    fn trace(&mut self, _: &Tracer<'v>) {}
}

impl fmt::Debug for OnHeap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for OnHeap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("object")
    }
}

#[starlark_value(type = "object")]
impl<'v> StarlarkValue<'v> for OnHeap<'v> {
    type Canonical = Self;

    fn to_bool(&self) -> bool {
        self.0.truth()
    }

    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        evaluator: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        backend::call_site(me, arguments, evaluator)
    }

    // The iteration methods are `unsafe` for their caller's sake: these bodies need no promise.

    unsafe fn iterate(&self, me: Value<'v>, _: Heap<'v>) -> starlark::Result<Value<'v>> {
        Ok(me)
    }

    unsafe fn iter_next(&self, index: usize, _: Heap<'v>) -> Option<Value<'v>> {
        match &self.0 {
            Object::Loop(running) => running.element(index),
            _ => None,
        }
    }

    unsafe fn iter_stop(&self) {
        if let Object::Loop(running) = &self.0 {
            running.stop();
        }
    }
}

/// A prefix of a buffer that only grows. Appending to the longest prefix copies nothing, so a
/// string built in a loop takes linear memory on a heap that frees none.
pub(crate) struct Growing {
    buffer: Rc<Buffer>,
    length: usize,
}

struct Buffer {
    bytes: Box<[Cell<u8>]>,
    written: Cell<usize>,
}

impl Growing {
    pub fn with_capacity(capacity: usize) -> Self {
        let bytes = vec![Cell::new(0); capacity].into();
        Self { buffer: Rc::new(Buffer { bytes, written: Cell::new(0) }), length: 0 }
    }

    /// This text followed by `more`, if that fits in place.
    pub fn extended(&self, more: &[u8]) -> Option<Self> {
        let length = self.length + more.len();
        let free = self.buffer.bytes.get(self.length..length)?;
        if self.buffer.written.get() != self.length {
            return None;
        }
        free.iter().zip(more).for_each(|(cell, &byte)| cell.set(byte));
        self.buffer.written.set(length);
        Some(Self { buffer: self.buffer.clone(), length })
    }

    pub fn bytes(&self) -> &[u8] {
        let prefix = &self.buffer.bytes[..self.length];
        // SAFETY: `Cell<u8>` has the layout of `u8`, and these cells are never set again:
        // `extended` writes only from `written` on, which is at least any prefix's length.
        unsafe { std::slice::from_raw_parts(prefix.as_ptr().cast(), prefix.len()) }
    }
}
