//! The values that hold other values.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::memory::{Charge, Contents, Cycles, Cyclic, VALUE_BYTES};
use super::table::Table;
use super::value::Value;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Extent};

/// A list or a dict.
pub(crate) struct Mutable<T: Growable> {
    content: Contents<RefCell<T>>,
    /// Set when the file that holds it in a global has run.
    pub frozen: Cell<bool>,
    /// The number of loops that are going through it.
    pub loops: Cell<u32>,
    has_changed: Cell<bool>,
}

pub(crate) type List = Mutable<Vec<Value>>;
pub(crate) type Dict = Mutable<Table>;

/// The content of a [`Mutable`].
pub(crate) trait Growable: Default + 'static {
    const TYPE_NAME: &str;

    fn bytes(&self) -> usize;
}

impl Growable for Vec<Value> {
    const TYPE_NAME: &str = "list";

    fn bytes(&self) -> usize {
        self.capacity() * VALUE_BYTES
    }
}

impl Growable for Table {
    const TYPE_NAME: &str = "dict";

    fn bytes(&self) -> usize {
        Table::bytes(self)
    }
}

impl<T: Growable> Mutable<T> {
    pub(super) fn new(content: T) -> Rc<Self> {
        let bytes = content.bytes();
        let (frozen, loops, has_changed) = Default::default();
        let content = Contents::new(RefCell::new(content), bytes);
        Rc::new(Self { content, frozen, loops, has_changed })
    }

    pub fn borrow(&self) -> Ref<'_, T> {
        self.content.borrow()
    }

    pub(super) fn change<R>(
        self: &Rc<Self>,
        cycles: &Cycles,
        verb: &str,
        edit: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        if self.frozen.get() {
            return Err(Error::new(format!("cannot {verb} frozen {}", T::TYPE_NAME))
                .hint("a file's globals cannot change once that file has run"));
        }
        let (Ok(mut content), 0) = (self.content.try_borrow_mut(), self.loops.get()) else {
            fail!("cannot {verb} {} during iteration", T::TYPE_NAME)
        };
        if !self.has_changed.replace(true) {
            cycles.watch(self);
        }
        let result = edit(&mut content);
        self.content.charge.set_object(content.bytes());
        Ok(result)
    }
}

impl<T: Growable> Cyclic for Mutable<T> {
    fn clear(&self) {
        self.content.take();
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

impl Range {
    pub fn len(self) -> usize {
        let span = i128::from(self.stop) - i128::from(self.start);
        let step = i128::from(self.step);
        usize::try_from((span + step - step.signum()) / step).unwrap_or(0)
    }

    pub fn at(self, index: usize) -> i64 {
        self.start.saturating_add(self.step.saturating_mul(index as i64))
    }
}

pub(crate) struct Struct {
    /// `struct`, or the name of a library's own type, which does not convert to YAML.
    pub type_name: &'static str,
    pub fields: Contents<IndexMap<SmolStr, Value, RandomState>>,
    /// Is told the name of each field whose value is read.
    pub(super) watcher: Option<Watcher>,
}

type Watcher = Box<dyn Fn(&str)>;

impl Struct {
    #[inline]
    pub fn read(&self, name: &str) -> Option<&Value> {
        let value = self.fields.get(name)?;
        self.watcher.iter().for_each(|watcher| watcher(name));
        Some(value)
    }

    pub fn read_all(&self) -> impl ExactSizeIterator<Item = (&SmolStr, &Value)> {
        self.watcher.iter().for_each(|watcher| self.fields.keys().for_each(|name| watcher(name)));
        self.fields.iter()
    }
}

/// The result of a string's `elems`, `codepoints`, `elem_ords` or `codepoint_ords`.
pub(crate) struct Pieces {
    pub method: &'static str,
    pub string: Value,
    pub list: Value,
}

/// A YAML tree as a value. It changes only as the left side of `overlay.apply`.
pub(crate) struct Fragment {
    pub(in crate::ytt::runtime) tree: RefCell<yaml::Value>,
    /// Known once the tree has been measured.
    pub(super) extent: Cell<Option<Extent>>,
    /// For the items that were made for this tree, until it becomes part of another.
    pub charge: Charge,
}

impl Fragment {
    pub fn borrow(&self) -> Ref<'_, yaml::Value> {
        self.tree.borrow()
    }

    pub fn set(&self, tree: yaml::Value) {
        self.tree.replace(tree);
        self.extent.set(None);
    }
}
