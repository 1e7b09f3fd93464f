//! Runs the loops that have jumps on the starlark crate. No other file names the crate.
//!
//! The crate frees nothing while a function runs, so no value of a template is ever on its heap.
//! A unit sees only small integers and its two arguments: `R`, which evaluates a site, and `FOREVER`.
#![allow(unsafe_code, reason = "the crate's macros, and signatures that its trait dictates")]

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;
use std::sync::{LazyLock, OnceLock};

use allocative::Allocative;
use foldhash::HashMap;
use parking_lot::Mutex;
use starlark::any::ProvidesStaticType;
use starlark::environment::{Globals, Module};
use starlark::errors::Frame;
use starlark::eval::{Arguments, CallStack, Evaluator};
use starlark::static_starlark_value;
use starlark::syntax::{AstModule, Dialect};
use starlark::values::{Heap, NoSerialize, OwnedFrozenValue, StarlarkValue, Value, starlark_value};

use crate::diagnostics::source::error::{Error, Result};

/// The crate stacks three frames for each of our calls: an empty one, the unit's and a site's.
const FRAMES_PER_CALL: usize = 3;
/// An evaluator allocates its call stack whole, so deeper calls go on to another evaluator.
const CALLS_PER_EVALUATOR: usize = 128;
/// How many compiled units are kept for other bodies of the same shape, and their longest text.
const SHARED_UNITS: usize = 128;
const SHARED_UNIT_BYTES: usize = 1024;

static_starlark_value!(CALL_SITE: CallSite = CallSite);
static_starlark_value!(FOREVER: Forever = Forever);

/// Standard Starlark that defines `f(R, FOREVER)`. It is compiled when it first runs.
pub(super) struct Unit {
    text: String,
    compiled: OnceLock<Result<OwnedFrozenValue>>,
}

/// What a running unit calls.
pub(super) trait Sites {
    /// Evaluates a site, and gives the number that the unit branches on. `None` stops the unit.
    fn evaluate(&self, machine: &mut dyn Machine, site: usize) -> Option<i32>;
}

/// The crate's evaluator, without its lifetimes.
pub(super) trait Machine {
    /// Fails if one of the `sites` does, with an error that says nothing of why.
    fn run(&mut self, unit: &Unit, sites: Rc<dyn Sites>) -> Result<()>;
}

/// What `R` finds through the evaluator.
#[derive(Default, ProvidesStaticType)]
struct Host {
    /// Those of the innermost running unit.
    sites: RefCell<Option<Rc<dyn Sites>>>,
    running_units: Cell<usize>,
    /// The error that stopped an inner unit, for the outer ones to reuse. Making one can record a
    /// backtrace of the whole stack.
    stop: Cell<Option<starlark::Error>>,
}

/// Calls `render` with a new machine.
#[inline(never)]
pub(super) fn with_machine<T>(render: impl FnOnce(&mut dyn Machine) -> Result<T>) -> Result<T> {
    let host = Host::default();
    Module::with_temp_heap(|module| {
        let mut evaluator = Evaluator::new(&module);
        evaluator.extra = Some(&host);
        let frames = (CALLS_PER_EVALUATOR + 2) * FRAMES_PER_CALL;
        evaluator.set_max_callstack_size(frames).map_err(internal)?;
        render(&mut evaluator)
    })
}

fn internal(cause: impl fmt::Display) -> Error {
    Error::new(format!("internal error: {cause}"))
}

fn host<'a>(evaluator: &Evaluator<'_, 'a, '_>) -> Option<&'a Host> {
    evaluator.extra?.downcast_ref()
}

impl Unit {
    pub fn new(text: String) -> Self {
        Self { text, compiled: OnceLock::new() }
    }

    pub fn compile(&self) -> Result<&OwnedFrozenValue> {
        self.compiled.get_or_init(|| shared(&self.text)).as_ref().map_err(Error::clone)
    }
}

/// A unit holds nothing of its template but the shape of the loops, and few shapes are common.
fn shared(text: &str) -> Result<OwnedFrozenValue> {
    static UNITS: LazyLock<Mutex<HashMap<String, OwnedFrozenValue>>> =
        LazyLock::new(Mutex::default);
    if let Some(known) = UNITS.lock().get(text) {
        return Ok(known.clone());
    }
    let (unit, mut units) = (compile(text)?, UNITS.lock());
    if units.len() < SHARED_UNITS && text.len() <= SHARED_UNIT_BYTES {
        units.insert(text.to_owned(), unit.clone());
    }
    Ok(unit)
}

fn compile(text: &str) -> Result<OwnedFrozenValue> {
    // `R` is no global: compiling a call of one makes the crate build its whole standard library.
    static GLOBALS: LazyLock<Globals> = LazyLock::new(Globals::new);
    let ast = AstModule::parse("unit", text.to_owned(), &Dialect::Standard).map_err(internal)?;
    Module::with_temp_heap(|module| {
        Evaluator::new(&module).eval_module(ast, &GLOBALS).map_err(internal)?;
        let module = module.freeze().map_err(|error| internal(format!("{error:?}")))?;
        module.get("f").map_err(internal)
    })
}

impl Machine for Evaluator<'_, '_, '_> {
    fn run(&mut self, unit: &Unit, sites: Rc<dyn Sites>) -> Result<()> {
        let host = host(self).ok_or_else(|| internal("the evaluator has no host"))?;
        let running = host.running_units.get();
        if running == CALLS_PER_EVALUATOR {
            return with_machine(|machine| machine.run(unit, sites));
        }
        let function = self.heap().access_owned_frozen_value(unit.compile()?);
        let arguments =
            [CALL_SITE.to_frozen_value(), FOREVER.to_frozen_value()].map(|it| it.to_value());
        let outer = host.sites.replace(Some(sites));
        host.running_units.set(running + 1);
        let result = self.eval_function(function, &arguments, &[]);
        host.running_units.set(running);
        host.sites.replace(outer);
        result.map(drop).map_err(|stop| {
            let error = internal(stop.without_diagnostic());
            host.stop.set(Some(stop));
            error
        })
    }
}

/// `R`
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
struct CallSite;

#[starlark_value(type = "call_site")]
impl<'v> StarlarkValue<'v> for CallSite {
    fn invoke(
        &self,
        _: Value<'v>,
        arguments: &Arguments<'v, '_>,
        evaluator: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let site = arguments.positional1(evaluator.heap())?.unpack_i32();
        let (Some(host), Some(site)) = (host(evaluator), site) else { return Err(stop()) };
        let sites = host.sites.borrow().clone();
        match sites.and_then(|sites| sites.evaluate(evaluator, site as usize)) {
            Some(branch) => Ok(evaluator.heap().alloc(branch)),
            None => Err(host.stop.take().unwrap_or_else(stop)),
        }
    }
}

/// An error for the crate to unwind with. It has a call stack already, or the crate would copy its
/// own into it at each level of ours.
fn stop() -> starlark::Error {
    let mut error = starlark::Error::new_other(fmt::Error);
    error.set_call_stack(|| CallStack {
        frames: vec![Frame { name: String::new(), location: None }],
    });
    error
}

/// `FOREVER`: an iterable without an end. A site decides when the loop over it breaks.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
struct Forever;

#[starlark_value(type = "forever")]
impl<'v> StarlarkValue<'v> for Forever {
    unsafe fn iterate(&self, me: Value<'v>, _: Heap<'v>) -> starlark::Result<Value<'v>> {
        Ok(me)
    }

    unsafe fn iter_next(&self, _: usize, _: Heap<'v>) -> Option<Value<'v>> {
        Some(Value::new_none())
    }

    unsafe fn iter_stop(&self) {}
}

impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("R")
    }
}

impl fmt::Display for Forever {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FOREVER")
    }
}
