//! What all the code of one render shares: its limits, its messages and its unfinished outputs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Instant;

use foldhash::HashSet;
use smol_str::SmolStr;

use super::annotations::{Annotation, AnnotationTable, Annotations};
use super::collections::{Fragment, Growable, Mutable};
use super::memory::{self, Charge, Cycles, Cyclic};
use super::output::PartialOutput;
use crate::diagnostics::source::error::{Error, Limit, Result};
use crate::diagnostics::source::{Pos, Sources};
use crate::yaml::{Aliases, AnnotationsId, Extent, Item};
use crate::ytt::input::{Input, Messages};
use crate::ytt::limits::{STACK_BYTES, TemplateLimits};

const TICKS_PER_CHECK: u32 = 1024;

pub(crate) struct State {
    pub limits: TemplateLimits,
    pub sources: RefCell<Sources>,
    pub aliases: RefCell<Aliases>,
    /// For YAML that is kept until the render ends.
    pub retained: Charge,
    /// What each running function or file is building, the innermost last.
    pub(in crate::ytt::runtime) outputs: RefCell<Vec<PartialOutput>>,
    pub(super) call_depth: Cell<usize>,
    annotations: AnnotationTable,
    messages: Option<Messages>,
    warnings: Option<Messages>,
    warned: RefCell<HashSet<(Pos, SmolStr)>>,
    ticks: Cell<u32>,
    /// The thread's memory in use and its stack position when the render started.
    memory_at_start: usize,
    stack_at_start: usize,
    cycles: Cycles,
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl State {
    pub(in crate::ytt::runtime) fn new(input: &Input) -> Self {
        Self {
            limits: input.limits,
            sources: RefCell::default(),
            aliases: RefCell::default(),
            retained: Charge::default(),
            outputs: RefCell::default(),
            call_depth: Cell::new(0),
            annotations: AnnotationTable::default(),
            messages: input.messages.clone(),
            warnings: input.warnings.clone().or_else(|| input.messages.clone()),
            warned: RefCell::default(),
            ticks: Cell::new(0),
            memory_at_start: memory::in_use(),
            stack_at_start: stack_position(),
            cycles: Cycles::default(),
        }
    }

    pub fn print(&self, message: &str) {
        self.messages.iter().for_each(|print| print(message));
    }

    /// Prints a warning, unless it has been printed for that position.
    pub fn warn(&self, pos: Pos, warning: &str) {
        if let Some(warn) = &self.warnings
            && self.warned.borrow_mut().insert((pos, warning.into()))
        {
            let message = match self.sources.borrow().get(pos).filter(|_| pos.is_known()) {
                Some(source) => format!("Warning: {}:{}: {warning}", source.name, pos.line),
                None => format!("Warning: {warning}"),
            };
            warn(&message);
        }
    }

    pub fn annotations_of(&self, item: &Item) -> Annotations {
        self.annotations.get(item.annotations)
    }

    pub fn store_annotations(&self, annotations: Vec<Annotation>) -> Option<AnnotationsId> {
        self.annotations.store(annotations)
    }

    /// Counts a step of work that might go on for long, and now and then checks the limits.
    #[inline]
    pub fn tick(&self) -> Result<()> {
        self.ticks.set(self.ticks.get().wrapping_add(1));
        if self.ticks.get().is_multiple_of(TICKS_PER_CHECK) { self.check_limits() } else { Ok(()) }
    }

    pub fn check_limits(&self) -> Result<()> {
        self.check_room_for(0)
    }

    /// Fails unless there is room for `bytes` more. Call it before making anything large.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        if bytes < 1 << 16 { Ok(()) } else { self.check_room_for(bytes) }
    }

    fn check_room_for(&self, bytes: usize) -> Result<()> {
        if self.limits.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::new("the render ran out of time").exceeding(Limit::Deadline));
        }
        if (memory::in_use() - self.memory_at_start).saturating_add(bytes) <= self.limits.memory {
            return Ok(());
        }
        let megabytes = self.limits.memory >> 20;
        Err(Error::new(format!("the render needs more than {megabytes} MiB of memory"))
            .exceeding(Limit::Memory))
    }

    /// Counts one more call, and returns the depth to go back to when it ends.
    pub(super) fn descend(&self) -> Result<usize> {
        self.tick()?;
        let depth = self.call_depth.get();
        // Calls within deep expressions can fill the stack before they reach the limit. A quarter
        // of the stack is left for the deepest expression or value within the last call.
        let stack_used = self.stack_at_start.abs_diff(stack_position());
        if depth >= self.limits.call_depth || stack_used > STACK_BYTES / 4 * 3 {
            let message = format!("calls and loads nest deeper than {depth} levels");
            return Err(Error::new(message).exceeding(Limit::CallDepth));
        }
        self.call_depth.set(depth + 1);
        Ok(depth)
    }

    /// For a walk through a Starlark value that is `depth` levels down.
    pub fn check_nesting(&self, depth: usize) -> Result<()> {
        if depth <= self.limits.nesting {
            return self.tick();
        }
        let levels = self.limits.nesting;
        let message = format!("this value contains itself, or nests deeper than {levels} levels");
        Err(Error::new(message).exceeding(Limit::Nesting))
    }

    /// Fails if these documents, taken together, pass the limit on nesting or on output.
    pub fn check_documents<'a>(&self, documents: impl IntoIterator<Item = &'a Item>) -> Result<()> {
        Extent::of_documents(documents, self.limits.bounds()).map(drop)
    }

    /// Fails if a text template's result passes the limit on output.
    pub(in crate::ytt::runtime) fn check_text(&self, text: &[u8]) -> Result<()> {
        if text.len() > self.limits.output { Err(self.limits.bounds().too_large()) } else { Ok(()) }
    }

    pub(in crate::ytt::runtime) fn extent_of(&self, fragment: &Fragment) -> Result<Extent> {
        if let Some(known) = fragment.extent.get() {
            return Ok(known);
        }
        let extent = Extent::of(&fragment.borrow(), 0, self.limits.bounds())?;
        fragment.extent.set(Some(extent));
        Ok(extent)
    }

    /// Edits a list or a dict, unless it is frozen or a loop is going through it. `verb` names the
    /// edit in the error.
    pub(in crate::ytt::runtime) fn change<T: Growable, R>(
        &self,
        mutable: &Rc<Mutable<T>>,
        verb: &str,
        edit: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        mutable.change(&self.cycles, verb, edit)
    }

    /// Has `object` cleared when the render ends, in case it refers to itself by then.
    pub(in crate::ytt::runtime) fn watch_for_cycles(&self, object: &Rc<impl Cyclic + 'static>) {
        self.cycles.watch(object);
    }
}
