//! Where our code and the starlark crate's evaluator call one another.

use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

use smallvec::SmallVec;
use starlark::environment::{Globals, Module};
use starlark::errors::Frame;
use starlark::eval::{Arguments, CallStack, Evaluator};
use starlark::syntax::{AstModule, Dialect};
use starlark::values::OwnedFrozenValue;

use super::heap::OnHeap;
use super::object::Object;
use super::sites::Instance;
use super::{Inspect, State, Value, builtins};
use crate::source::error::{Error, Result};
use crate::ytt::Input;
use crate::ytt::lang::{self, Program, Tokens};

/// The crate stacks three frames for each of our calls: ours, the function's and a site's.
const FRAMES_PER_CALL: usize = 3;

/// A compiled file. It holds nothing of a render, so renders can share it.
pub(crate) struct Code {
    pub(super) program: Program,
    units: Box<[OnceLock<Result<OwnedFrozenValue>>]>,
}

/// The running render.
pub(crate) struct Vm<'v, 'a> {
    pub(super) state: &'v State<'v>,
    machine: &'a mut dyn Machine<'v>,
}

/// The evaluator, less its other lifetimes.
trait Machine<'v> {
    fn call(&mut self, function: Value<'v>, arguments: &[Value<'v>])
    -> starlark::Result<Value<'v>>;
    fn adopt(&self, function: &OwnedFrozenValue) -> Value<'v>;
}

impl<'v> Machine<'v> for Evaluator<'v, '_, '_> {
    fn call(
        &mut self,
        function: Value<'v>,
        arguments: &[Value<'v>],
    ) -> starlark::Result<Value<'v>> {
        self.eval_function(function, arguments, &[])
    }

    fn adopt(&self, function: &OwnedFrozenValue) -> Value<'v> {
        self.heap().access_owned_frozen_value(function)
    }
}

impl<'v> Deref for Vm<'v, '_> {
    type Target = State<'v>;

    fn deref(&self) -> &State<'v> {
        self.state
    }
}

/// Runs `render` on a heap of its own, and locates its error.
pub(crate) fn run<T>(
    input: &Input,
    render: impl for<'v> FnOnce(&mut Vm<'v, '_>) -> Result<T>,
) -> Result<T> {
    Module::with_temp_heap(|module| {
        let heap = module.heap();
        let state = Object::State(Box::new(State::new(heap, input)));
        let Some(Object::State(state)) = heap.alloc_complex_no_freeze(OnHeap(state)).object()
        else {
            return Err(internal("the heap lost the render's state"));
        };
        let mut evaluator = Evaluator::new(&module);
        evaluator.disable_gc();
        let frames = input.limits.call_depth.saturating_add(2).saturating_mul(FRAMES_PER_CALL);
        evaluator.set_max_callstack_size(frames).map_err(internal)?;
        // The crate asks after every function call and every thousand turns of a loop.
        evaluator.set_check_cancelled(Box::new(|| {
            (0..16)
                .try_for_each(|_| state.tick())
                .map_err(|error| state.failure.set(Some(error)))
                .is_err()
        }));
        let result = render(&mut Vm { state, machine: &mut evaluator });
        result.map_err(|error| error.located(&state.sources.borrow()))
    })
}

fn internal(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("internal error: {cause}"))
}

impl Code {
    pub fn compile(tokens: Tokens) -> Result<Self> {
        static NAMES: LazyLock<Vec<&str>> =
            LazyLock::new(|| builtins::FUNCTIONS.iter().map(|function| function.0).collect());
        let program = lang::compile(tokens, &NAMES)?;
        Ok(Self { units: program.units.iter().map(|_| OnceLock::new()).collect(), program })
    }

    /// Compiles now what a render compiles only when it runs.
    #[cfg(any(test, fuzzing))]
    pub fn compile_units(&self) -> Result<()> {
        (0..self.units.len()).try_for_each(|number| self.compile_unit(number).map(drop))
    }

    fn compile_unit(&self, number: usize) -> Result<OwnedFrozenValue> {
        // With no globals the crate has no constant to fold, and never builds its own library.
        static GLOBALS: LazyLock<Globals> = LazyLock::new(Globals::new);
        let text = self.program.units[number].text.clone();
        let ast = AstModule::parse(&number.to_string(), text, &Dialect::Standard);
        let ast = ast.map_err(|error| self.explain(&error))?;
        Module::with_temp_heap(|module| {
            Evaluator::new(&module)
                .eval_module(ast, &GLOBALS)
                .map_err(|error| self.explain(&error))?;
            let module = module.freeze().map_err(|error| internal(format!("{error:?}")))?;
            module.get("f").map_err(internal)
        })
    }

    /// One of the crate's own errors, in the user's names.
    fn explain(&self, error: &starlark::Error) -> Error {
        let message = error.without_diagnostic().to_string();
        let variable =
            message.split('`').nth(1).and_then(|name| name.strip_prefix('v')?.parse().ok());
        let explained = match variable.and_then(|number: usize| self.program.locals.get(number)) {
            Some(name) => Error::new(format!("local variable {name} referenced before assignment")),
            None => internal(message),
        };
        self.locate(explained, error)
    }

    fn locate(&self, error: Error, cause: &starlark::Error) -> Error {
        let line = cause.span().and_then(|span| {
            let unit = self.program.units.get(span.filename().parse::<usize>().ok()?)?;
            unit.lines.get(span.resolve_span().begin.line)
        });
        error.at(self.program.file.with_line(line.copied().unwrap_or(0)))
    }
}

impl<'v> Vm<'v, '_> {
    /// The function that a unit defines.
    pub(super) fn unit(&self, code: &Code, number: usize) -> Result<Value<'v>> {
        let compiled = code.units[number].get_or_init(|| code.compile_unit(number));
        Ok(self.machine.adopt(compiled.as_ref().map_err(Error::clone)?))
    }

    /// Calls one of `code`'s Starlark functions.
    pub(super) fn call_compiled(
        &mut self,
        code: &Code,
        function: Value<'v>,
        arguments: &[Value<'v>],
    ) -> Result<Value<'v>> {
        self.machine.call(function, arguments).map_err(|cause| match self.failure.take() {
            Some(error) if error.is_located() => {
                self.unwinding.set(Some(cause));
                error
            }
            Some(error) => code.locate(error, &cause),
            None => code.explain(&cause),
        })
    }
}

/// `R(site, passed...)`, called by a unit.
pub(super) fn call_site<'v>(
    instance: Value<'v>,
    arguments: &Arguments<'v, '_>,
    evaluator: &mut Evaluator<'v, '_, '_>,
) -> starlark::Result<Value<'v>> {
    let arguments: SmallVec<[Value<'v>; 8]> = arguments.positions(evaluator.heap())?.collect();
    let site = arguments.first().and_then(|site| site.unpack_i32());
    let (Ok(instance), Some(site)) = (Instance::of(instance), site) else { return Err(unwind()) };
    let vm = &mut Vm { state: instance.state, machine: evaluator };
    instance.run_site(vm, site as usize, &arguments[1..]).map_err(|error| {
        vm.failure.set(Some(error));
        vm.unwinding.take().unwrap_or_else(unwind)
    })
}

/// An error for the crate to unwind with. It has a call stack, or the crate would record the whole
/// of its own at each level of ours.
fn unwind() -> starlark::Error {
    let mut error = starlark::Error::new_other(std::fmt::Error);
    error.set_call_stack(|| CallStack {
        frames: vec![Frame { name: String::new(), location: None }],
    });
    error
}
