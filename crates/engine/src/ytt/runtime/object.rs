//! The values that the starlark crate lacks, or has with other rules than ytt's.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bytes::Bytes;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::compare::Key;
use super::heap::Growing;
use super::iterate::Loop;
use super::sites::Instance;
use super::{Args, State, Value, Vm};
use crate::source::error::Result;
use crate::yaml;
use crate::ytt::lang::Signature;

pub(crate) enum Object<'v> {
    Text(Text),
    List(List<'v>),
    Dict(Box<Dict<'v>>),
    /// A set is a table of its elements, and cannot change.
    Set(Box<Table<'v>>),
    Range(Range),
    Struct(Box<Struct<'v>>),
    Module(Module<'v>),
    /// YAML. It changes only as the left side of `overlay.apply`.
    Fragment(RefCell<yaml::Value>),
    Function(Function<'v>),
    Builtin(Builtin<'v>),
    /// The result of a string's `elems`, `codepoints`, `elem_ords` or `codepoint_ords`.
    Pieces {
        method: &'static str,
        of: Value<'v>,
        pieces: Value<'v>,
    },
    /// What `template.replace` returns: it leaves the item alone.
    Noop,
    /// Data that a builtin is bound to. Like the variants below, no template sees it.
    Native(Rc<dyn Any>),
    Loop(Loop<'v>),
    Instance(Box<Instance<'v>>),
    State(Box<State<'v>>),
}

/// A string that is not UTF-8, or is too long to copy.
pub(crate) enum Text {
    Shared(SmolStr),
    Bytes(Bytes),
    Growing(Growing),
}

/// A list's or dict's content, which freezes when the file that holds it in a global has run.
#[derive(Default)]
pub(crate) struct Mutable<T> {
    pub content: RefCell<T>,
    pub frozen: Cell<bool>,
}

pub(crate) type Table<'v> = IndexMap<Key<'v>, Value<'v>, RandomState>;
pub(crate) type List<'v> = Mutable<Vec<Value<'v>>>;
pub(crate) type Dict<'v> = Mutable<Table<'v>>;

#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

pub(crate) struct Struct<'v> {
    /// `struct`, or the name of a library's own type, which does not convert to YAML.
    pub type_name: &'static str,
    pub fields: IndexMap<SmolStr, Value<'v>, RandomState>,
}

/// A builtin's code.
pub(crate) type Run = for<'v> fn(&mut Vm<'v, '_>, Args<'v, '_>) -> Result<Value<'v>>;
pub(crate) type Functions = &'static [(&'static str, Run)];

pub(crate) struct Module<'v> {
    /// Its name, unless a template made it. Then `this` is the name.
    pub owner: &'static str,
    pub functions: Functions,
    /// What its functions are bound to.
    pub this: Value<'v>,
    /// A struct of its other members, or `None`.
    pub values: Value<'v>,
}

#[derive(Clone, Copy)]
pub(crate) struct Builtin<'v> {
    /// The module or type that qualifies its name. Empty for a global function or a method.
    pub owner: &'static str,
    /// Starts its error messages, unless it is empty.
    pub name: &'static str,
    pub run: Run,
    /// A method's receiver, or whatever else the function is bound to.
    pub this: Value<'v>,
}

pub(crate) struct Function<'v> {
    /// The run of the file that defined it.
    pub(super) instance: Value<'v>,
    pub signature: &'v Signature,
    pub(super) defaults: Box<[Value<'v>]>,
    /// The starlark crate's function, if it is a closure or has been called.
    pub(super) compiled: Cell<Option<Value<'v>>>,
}

impl Object<'_> {
    pub(super) fn truth(&self) -> bool {
        match self {
            Self::Text(text) => !text.bytes().is_empty(),
            Self::List(list) => !list.content.borrow().is_empty(),
            Self::Dict(dict) => !dict.content.borrow().is_empty(),
            Self::Set(set) => !set.is_empty(),
            Self::Range(range) => range.len() > 0,
            Self::Struct(fields) => !fields.fields.is_empty(),
            Self::Fragment(fragment) => !fragment.borrow().items().is_empty(),
            Self::Noop => false,
            _ => true,
        }
    }
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Shared(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
            Self::Growing(growing) => growing.bytes(),
        }
    }
}

impl<T> From<T> for Mutable<T> {
    fn from(content: T) -> Self {
        Self { content: RefCell::new(content), frozen: Cell::new(false) }
    }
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

impl Builtin<'_> {
    pub fn qualified_name(&self) -> String {
        match self.owner {
            "" => self.name.to_owned(),
            owner => format!("{owner}.{}", self.name),
        }
    }
}
