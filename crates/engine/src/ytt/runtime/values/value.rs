//! A Starlark value: how to make one, and how to ask for one of a certain type.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bytes::Bytes;
use indexmap::IndexMap;
use num_bigint::BigInt;
use num_traits::ToPrimitive;
use smol_str::SmolStr;

use super::collections::{Dict, Fragment, List, Mutable, Pieces, Range, Struct};
use super::function::{Builtin, BuiltinValue, Function, Functions, Module, Run};
use super::memory::{Charge, Contents, VALUE_BYTES};
use super::string::Str;
use super::table::{ENTRY_BYTES, Table};
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml;

#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// What `template.replace` returns: it leaves the item alone.
    Noop,
    Str(Str),
    /// Only for integers beyond `i64`.
    BigInt(Rc<Contents<BigInt>>),
    Tuple(Rc<Contents<Vec<Value>>>),
    List(Rc<List>),
    Dict(Rc<Dict>),
    /// A table of its elements. It cannot change.
    Set(Rc<Contents<Table>>),
    Range(Rc<Range>),
    Struct(Rc<Struct>),
    Module(Rc<Module>),
    Fragment(Rc<Fragment>),
    Function(Rc<Function>),
    Builtin(Rc<BuiltinValue>),
    Pieces(Rc<Pieces>),
    /// Rust data that a builtin is bound to. No template sees it.
    Native(Rc<dyn Any>),
}

const _: () = assert!(size_of::<Value>() <= VALUE_BYTES);

impl Value {
    pub fn big(number: BigInt) -> Self {
        let bytes = number.bits() as usize / 8;
        number
            .to_i64()
            .map_or_else(|| Self::BigInt(Rc::new(Contents::new(number, bytes))), Self::Int)
    }

    pub fn str(text: &str) -> Self {
        Self::string(text.as_bytes())
    }

    pub fn string(bytes: &[u8]) -> Self {
        Self::Str(Str::copied(bytes))
    }

    pub fn owned_string(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Str(Str::owned(bytes.into()))
    }

    pub fn shared_str(text: &SmolStr) -> Self {
        Self::Str(Str::Text(text.clone()))
    }

    /// The content of an input file, which is not copied.
    pub fn input_string(bytes: Bytes) -> Self {
        Self::Str(Str::input(bytes))
    }

    pub fn tuple(elements: impl Into<Vec<Value>>) -> Self {
        let elements = elements.into();
        let bytes = elements.capacity() * VALUE_BYTES;
        Self::Tuple(Rc::new(Contents::new(elements, bytes)))
    }

    pub fn list(elements: Vec<Value>) -> Self {
        Self::List(Mutable::new(elements))
    }

    pub fn dict(entries: Table) -> Self {
        Self::Dict(Mutable::new(entries))
    }

    pub fn set(elements: Table) -> Self {
        let bytes = elements.bytes();
        Self::Set(Rc::new(Contents::new(elements, bytes)))
    }

    pub fn structure<K: Into<SmolStr>>(
        type_name: &'static str,
        fields: impl IntoIterator<Item = (K, Value)>,
    ) -> Self {
        let fields: IndexMap<_, _, _> =
            fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let bytes = (fields.len() + 1) * ENTRY_BYTES;
        Self::Struct(Rc::new(Struct {
            type_name,
            fields: Contents::new(fields, bytes),
            watcher: None,
        }))
    }

    /// If this is a new struct, `watcher` is told the name of each field that is read.
    pub fn watched(mut self, watcher: impl Fn(&str) + 'static) -> Self {
        if let Self::Struct(shared) = &mut self
            && let Some(new) = Rc::get_mut(shared)
        {
            new.watcher = Some(Box::new(watcher));
        }
        self
    }

    /// A value of a library's own type: its `fields`, then its `methods` bound to `this`.
    pub fn library_value<const N: usize>(
        type_name: &'static str,
        methods: Functions,
        this: Value,
        fields: [(&str, Value); N],
    ) -> Self {
        let owner = type_name.trim_start_matches("@ytt:");
        let methods = methods
            .iter()
            .map(|&(name, run)| (name, Self::builtin(owner, name, run, this.clone())));
        Self::structure(type_name, fields.into_iter().chain(methods))
    }

    pub fn fragment(tree: yaml::Value) -> Self {
        Self::charged_fragment(tree, Charge::default())
    }

    /// A fragment of a tree that was made for it, at the cost of `charge`.
    pub fn charged_fragment(tree: yaml::Value, charge: Charge) -> Self {
        let (tree, extent) = (RefCell::new(tree), Cell::new(None));
        charge.add(size_of::<Fragment>());
        Self::Fragment(Rc::new(Fragment { tree, extent, charge }))
    }

    /// A module of `functions` bound to `this`, and of the fields of the struct `values`.
    pub fn module(owner: &'static str, functions: Functions, this: Value, values: Value) -> Self {
        Self::Module(Rc::new(Module { owner, functions, this, values }))
    }

    /// See [`Builtin`] for the parameters.
    pub fn builtin(owner: &'static str, name: &'static str, run: Run, this: Value) -> Self {
        Builtin { owner, name, run, this }.into_value()
    }

    /// Wraps `data` for a builtin to be bound to.
    pub fn native(data: impl Any) -> Self {
        Self::Native(Rc::new(data))
    }

    /// What `type()` returns.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::BigInt(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "string",
            Self::Tuple(_) => "tuple",
            Self::List(_) => "list",
            Self::Dict(_) => "dict",
            Self::Set(_) => "set",
            Self::Range(_) => "range",
            Self::Struct(fields) => fields.type_name,
            Self::Module(_) => "module",
            Self::Fragment(_) => "yamlfragment",
            Self::Function(_) => "function",
            Self::Builtin(_) => "builtin_function_or_method",
            Self::Pieces(pieces) if pieces.method.starts_with("elem") => "elems",
            Self::Pieces(_) => "codepoints",
            Self::Noop | Self::Native(_) => "noop",
        }
    }

    /// What `bool()` returns.
    pub fn to_bool(&self) -> bool {
        match self {
            Self::Bool(flag) => *flag,
            Self::None | Self::Noop => false,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            _ => self.length() != Some(0),
        }
    }

    /// What `len()` returns. Of the iterables, only a string's pieces have no length.
    pub fn length(&self) -> Option<usize> {
        Some(match self {
            Self::Str(bytes) => bytes.len(),
            Self::Tuple(elements) => elements.len(),
            Self::List(list) => list.borrow().len(),
            Self::Dict(dict) => dict.borrow().len(),
            Self::Set(set) => set.len(),
            Self::Range(range) => range.len(),
            Self::Struct(fields) => fields.fields.len(),
            Self::Fragment(fragment) => fragment.borrow().items().len(),
            _ => return None,
        })
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_callable(&self) -> bool {
        matches!(self, Self::Function(_) | Self::Builtin(_))
    }

    /// A string that is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { text.as_str() } else { None }
    }

    /// The elements of a tuple.
    pub fn as_tuple(&self) -> Option<&[Value]> {
        if let Self::Tuple(elements) = self { Some(elements) } else { None }
    }

    pub fn to_big(&self) -> Option<BigInt> {
        match self {
            Self::Int(number) => Some((*number).into()),
            Self::BigInt(number) => Some(BigInt::clone(number)),
            _ => None,
        }
    }

    pub fn to_float(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::BigInt(number) => number.to_f64(),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn mismatch(&self, wanted: &str) -> Error {
        Error::new(format!("got {}, want {wanted}", self.type_name()))
    }

    /// The data that [`Self::native`] was given.
    pub fn expect_native<T: Any>(&self) -> Result<&T> {
        let data = if let Self::Native(data) = self { data.downcast_ref() } else { None };
        data.ok_or_else(|| self.mismatch("a builtin's own data"))
    }

    pub fn expect_bytes(&self) -> Result<&[u8]> {
        match self {
            Self::Str(bytes) => Ok(bytes),
            _ => Err(Error::new(format!("expected a string, but was {}", self.type_name()))),
        }
    }

    pub fn expect_str(&self) -> Result<&str> {
        self.expect_bytes()?;
        self.as_str().ok_or_else(|| Error::new("expected a string in UTF-8"))
    }

    pub fn expect_bool(&self) -> Result<bool> {
        if let Self::Bool(flag) = self { Ok(*flag) } else { Err(self.mismatch("bool")) }
    }

    /// An index or a count, which ytt limits to 32 bits.
    pub fn expect_small_int(&self) -> Result<i64> {
        match self {
            &Self::Int(number) if i32::try_from(number).is_ok() => Ok(number),
            Self::Int(_) | Self::BigInt(_) => {
                Err(Error::new(format!("{} out of range", self.to_big().unwrap_or_default())))
            }
            _ => Err(self.mismatch("int")),
        }
    }

    pub fn expect_callable(&self) -> Result<&Self> {
        if self.is_callable() { Ok(self) } else { Err(self.mismatch("a function")) }
    }
}
