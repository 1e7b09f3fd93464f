//! What one render's code shares: the heap, the limits and the stacks.

use std::any::Any;
use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::time::Instant;

use bytes::Bytes;
use foldhash::HashSet;
use num_bigint::BigInt;
use smol_str::SmolStr;
use starlark::values::Heap;
use starlark::values::tuple::AllocTuple;

use super::annotations::Annotation;
use super::builder::Builder;
use super::heap::OnHeap;
use super::object::{Builtin, Functions, Module, Mutable, Object, Struct, Table, Text};
use super::{Inspect, Value};
use crate::source::error::{Error, Limit, Result, fail};
use crate::source::{Pos, Sources};
use crate::yaml::Aliases;
use crate::ytt::input::Messages;
use crate::ytt::{Input, Limits, STACK_BYTES};

/// Longer strings are shared with the YAML tree instead of being copied to the heap.
pub(super) const SHORT_TEXT: usize = 256;
const TICKS_PER_CHECK: u32 = 4096;
pub(super) const ELEMENT_BYTES: usize = size_of::<Value>();
pub(super) const ENTRY_BYTES: usize = 6 * ELEMENT_BYTES;

pub(crate) struct State<'v> {
    heap: Heap<'v>,
    pub limits: Limits,
    pub sources: RefCell<Sources>,
    pub aliases: RefCell<Aliases>,
    messages: Option<Messages>,
    warned: RefCell<HashSet<(Pos, SmolStr)>>,
    /// Memory that values hold outside the heap.
    held: Cell<usize>,
    ticks: Cell<u32>,
    pub(super) depth: Cell<usize>,
    stack_start: usize,
    /// What each running function or file is building, the innermost last.
    pub(super) builders: RefCell<Vec<Builder<'v>>>,
    /// The collections that running loops go through.
    pub(super) loops: RefCell<Vec<Value<'v>>>,
    pub(super) annotations: RefCell<Vec<Rc<[Annotation<'v>]>>>,
    /// Our error, while the starlark crate unwinds with its own.
    pub(super) failure: Cell<Option<Error>>,
    /// The crate's own, kept for the next level. Making one can record a backtrace of the whole stack.
    pub(super) unwinding: Cell<Option<starlark::Error>>,
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl<'v> State<'v> {
    pub(super) fn new(heap: Heap<'v>, input: &Input) -> Self {
        Self {
            heap,
            limits: input.limits,
            sources: RefCell::default(),
            aliases: RefCell::default(),
            messages: input.messages.clone(),
            warned: RefCell::default(),
            held: Cell::new(0),
            ticks: Cell::new(0),
            depth: Cell::new(0),
            stack_start: stack_position(),
            builders: RefCell::default(),
            loops: RefCell::default(),
            annotations: RefCell::default(),
            failure: Cell::new(None),
            unwinding: Cell::new(None),
        }
    }

    pub fn print(&self, message: &str) {
        self.messages.iter().for_each(|print| print(message));
    }

    /// Prints a warning, once for its place.
    pub fn warn(&self, pos: Pos, warning: &str) {
        if self.messages.is_some() && self.warned.borrow_mut().insert((pos, warning.into())) {
            let warning = Error::new(warning).at(pos).located(&self.sources.borrow());
            self.print(&format!("Warning: {warning:#}"));
        }
    }

    /// Counts a step of work that might go on for long, and now and then checks the limits.
    #[inline]
    pub fn tick(&self) -> Result<()> {
        self.ticks.set(self.ticks.get().wrapping_add(1));
        if self.ticks.get().is_multiple_of(TICKS_PER_CHECK) { self.check_limits() } else { Ok(()) }
    }

    pub fn check_limits(&self) -> Result<()> {
        if self.limits.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::new("the render ran out of time").exceeding(Limit::Deadline));
        }
        self.check_memory(self.heap.allocated_bytes())
    }

    /// Fails unless there is room for `bytes` more. Call it before making anything large.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        if bytes < 1 << 16 {
            return Ok(());
        }
        self.check_limits()?;
        self.check_memory(bytes.saturating_add(self.heap.allocated_bytes()))
    }

    fn check_memory(&self, bytes: usize) -> Result<()> {
        if self.held.get().saturating_add(bytes) <= self.limits.memory {
            return Ok(());
        }
        let megabytes = self.limits.memory >> 20;
        Err(Error::new(format!("the render needs more than {megabytes} MiB of memory"))
            .exceeding(Limit::Memory))
    }

    /// Counts memory that is held outside the heap.
    pub fn hold(&self, bytes: usize) {
        self.held.set(self.held.get().saturating_add(bytes));
    }

    /// Calls within deep expressions can fill the stack before they reach the limit on their depth.
    /// The last quarter is left for the deepest expression or value within one call.
    pub(super) fn is_short_of_stack(&self) -> bool {
        self.stack_start.abs_diff(stack_position()) > STACK_BYTES / 4 * 3
    }

    pub fn check_nesting(&self, depth: usize) -> Result<()> {
        if depth <= self.limits.nesting {
            return self.tick();
        }
        let levels = self.limits.nesting;
        let message = format!("this value contains itself, or nests deeper than {levels} levels");
        Err(Error::new(message).exceeding(Limit::Nesting))
    }

    /// The content of the list or dict `owner`, if it may change. `verb` says how it would.
    pub(super) fn change<T>(
        &self,
        owner: Value<'v>,
        mutable: &'v Mutable<T>,
        verb: &str,
    ) -> Result<RefMut<'v, T>> {
        if mutable.frozen.get() {
            return Err(Error::new(format!("cannot {verb} frozen {}", owner.type_name()))
                .hint("a file's globals cannot change once that file has run"));
        }
        match mutable.content.try_borrow_mut() {
            Ok(content) if !self.loops.borrow().iter().any(|it| it.ptr_eq(owner)) => Ok(content),
            _ => fail!("cannot {verb} {} during iteration", owner.type_name()),
        }
    }

    pub fn object(&self, object: Object<'v>) -> Value<'v> {
        self.heap.alloc_complex_no_freeze(OnHeap(object))
    }

    pub fn int(&self, number: i64) -> Value<'v> {
        i32::try_from(number).map_or_else(|_| self.heap.alloc(number), |it| self.heap.alloc(it))
    }

    pub fn big(&self, number: BigInt) -> Value<'v> {
        self.hold(number.bits() as usize / 8);
        self.heap.alloc(number)
    }

    pub fn float(&self, number: f64) -> Value<'v> {
        self.heap.alloc(number)
    }

    pub fn str(&self, text: &str) -> Value<'v> {
        self.heap.alloc_str(text).to_value()
    }

    pub fn shared_str(&self, text: &SmolStr) -> Value<'v> {
        match text.len() {
            ..=SHORT_TEXT => self.str(text),
            _ => self.object(Object::Text(Text::Shared(text.clone()))),
        }
    }

    pub fn string(&self, bytes: &[u8]) -> Value<'v> {
        match str::from_utf8(bytes) {
            Ok(text) => self.str(text),
            Err(_) => {
                self.hold(bytes.len());
                self.shared_bytes(Bytes::copy_from_slice(bytes))
            }
        }
    }

    pub fn shared_bytes(&self, bytes: Bytes) -> Value<'v> {
        self.object(Object::Text(Text::Bytes(bytes)))
    }

    pub fn tuple(&self, elements: &[Value<'v>]) -> Value<'v> {
        self.heap.alloc(AllocTuple(elements.iter().copied()))
    }

    pub fn list(&self, elements: Vec<Value<'v>>) -> Value<'v> {
        self.hold(elements.capacity() * ELEMENT_BYTES);
        self.object(Object::List(elements.into()))
    }

    pub(super) fn dict(&self, entries: Table<'v>) -> Value<'v> {
        self.hold((entries.capacity() + 2) * ENTRY_BYTES);
        self.object(Object::Dict(Box::new(entries.into())))
    }

    pub(super) fn set(&self, elements: Table<'v>) -> Value<'v> {
        self.hold((elements.capacity() + 2) * ENTRY_BYTES);
        self.object(Object::Set(Box::new(elements)))
    }

    pub fn structure<K: Into<SmolStr>>(
        &self,
        type_name: &'static str,
        fields: impl IntoIterator<Item = (K, Value<'v>)>,
    ) -> Value<'v> {
        let fields = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let fields = Struct { type_name, fields };
        self.hold((fields.fields.len() + 2) * ENTRY_BYTES);
        self.object(Object::Struct(Box::new(fields)))
    }

    /// A value of a library's own type: its `fields`, then its `methods` bound to `this`.
    pub fn library_value<const N: usize>(
        &self,
        type_name: &'static str,
        methods: Functions,
        this: Value<'v>,
        fields: [(&str, Value<'v>); N],
    ) -> Value<'v> {
        let owner = type_name.trim_start_matches("@ytt:");
        let methods = methods
            .iter()
            .map(|&(name, run)| (name, self.builtin(Builtin { owner, name, run, this })));
        self.structure(type_name, fields.into_iter().chain(methods))
    }

    pub fn fragment(&self, value: crate::yaml::Value) -> Value<'v> {
        self.object(Object::Fragment(RefCell::new(value)))
    }

    /// A module of `functions` bound to `this`, and of the fields of the struct `values`.
    pub fn module(
        &self,
        owner: &'static str,
        functions: Functions,
        this: Value<'v>,
        values: Value<'v>,
    ) -> Value<'v> {
        self.object(Object::Module(Module { owner, functions, this, values }))
    }

    pub fn builtin(&self, builtin: Builtin<'v>) -> Value<'v> {
        self.object(Object::Builtin(builtin))
    }

    /// Wraps `data` for a builtin to be bound to.
    pub fn native(&self, data: impl Any) -> Value<'v> {
        self.object(Object::Native(Rc::new(data)))
    }
}
