//! Counts the memory that values take, and frees what reference counts alone cannot.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem;
use std::ops::Deref;
use std::rc::{Rc, Weak};

/// The size of a value without what it points to.
pub(in crate::ytt::runtime) const VALUE_BYTES: usize = 24;
/// What an object costs beside its content: its counts, its header and the allocator's rounding.
const OBJECT_BYTES: usize = 64;
const MAX_DROP_DEPTH: usize = 64;

thread_local! {
    static IN_USE: Cell<usize> = const { Cell::new(0) };
    static DROP_DEPTH: Cell<usize> = const { Cell::new(0) };
    static HAS_DEFERRED: Cell<bool> = const { Cell::new(false) };
    static DEFERRED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// The bytes of all of this thread's [`Charge`]s. Values never leave their thread.
pub(super) fn in_use() -> usize {
    IN_USE.get()
}

/// Bytes that count towards the memory limit until this is dropped.
#[derive(Default)]
pub(crate) struct Charge(Cell<usize>);

impl Charge {
    /// For an object whose content takes `bytes`.
    pub fn of_object(bytes: usize) -> Self {
        let charge = Self::default();
        charge.set_object(bytes);
        charge
    }

    pub fn set_object(&self, bytes: usize) {
        let bytes = bytes + OBJECT_BYTES;
        IN_USE.set(IN_USE.get() + bytes - self.0.replace(bytes));
    }

    pub fn add(&self, bytes: usize) {
        self.0.set(self.0.get() + bytes);
        IN_USE.set(IN_USE.get() + bytes);
    }

    /// Takes over the bytes of `other`.
    pub fn absorb(&self, other: &Self) {
        self.0.set(self.0.get() + other.0.take());
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        IN_USE.set(IN_USE.get() - self.0.get());
    }
}

/// Content that holds other values. It is charged for, and dropping it needs little stack however
/// deep those values nest.
pub(crate) struct Contents<T: Default + 'static> {
    content: T,
    pub(super) charge: Charge,
}

impl<T: Default> Contents<T> {
    pub(super) fn new(content: T, bytes: usize) -> Self {
        Self { content, charge: Charge::of_object(bytes) }
    }
}

impl<T: Default> Deref for Contents<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.content
    }
}

impl<T: Default> Drop for Contents<T> {
    fn drop(&mut self) {
        drop_nested(mem::take(&mut self.content));
    }
}

/// Drops `content` now or, deep within other drops, when the outermost of them ends.
pub(super) fn drop_nested<T: 'static>(content: T) {
    let depth = DROP_DEPTH.get();
    if depth == MAX_DROP_DEPTH {
        HAS_DEFERRED.set(true);
        return DEFERRED.with_borrow_mut(|deferred| deferred.push(Box::new(content)));
    }
    DROP_DEPTH.set(depth + 1);
    drop(content);
    if depth == 0 && HAS_DEFERRED.get() {
        while let Some(deferred) = DEFERRED.with_borrow_mut(Vec::pop) {
            drop(deferred);
        }
        HAS_DEFERRED.set(false);
    }
    DROP_DEPTH.set(depth);
}

/// Something that can change after it is made, and so can come to refer to itself.
pub(in crate::ytt::runtime) trait Cyclic {
    /// Drops every value that it holds.
    fn clear(&self);
}

/// Everything that may be part of a reference cycle. Dropping this breaks those cycles.
#[derive(Default)]
pub(super) struct Cycles(RefCell<Vec<Weak<dyn Cyclic>>>);

impl Cycles {
    pub fn watch(&self, object: &Rc<impl Cyclic + 'static>) {
        let mut watched = self.0.borrow_mut();
        if watched.len() == watched.capacity() {
            watched.retain(|object| object.strong_count() > 0);
            // At least half of the capacity is then free, so sweeps are rare.
            let alive = watched.len();
            watched.reserve(alive.max(32));
        }
        watched.push(Rc::downgrade(object) as Weak<dyn Cyclic>);
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        self.0.get_mut().iter().filter_map(Weak::upgrade).for_each(|object| object.clear());
    }
}
