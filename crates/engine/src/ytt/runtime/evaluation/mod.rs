//! Runs files, functions and expressions.

mod bind;
mod code;
mod frame;
mod instance;
mod interpreter;

use std::rc::Rc;
use std::sync::Arc;

use self::frame::Frame;
use self::instance::Instance;
use super::control_flow::with_machine;
use super::operations::builder::{self, Built};
use super::values::{State, Vm};
use crate::diagnostics::source::error::Result;
use crate::ytt::input::Input;
use crate::ytt::lang::OutputKind;

pub(crate) use self::code::Code;
pub(crate) use self::instance::{Exports, Loader};

/// Calls `render` with a new [`Vm`], and looks up the files and lines of its error.
pub(crate) fn run<T>(input: &Input, render: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
    let state = &Rc::new(State::new(input));
    if input.is_only_render {
        std::mem::forget(state.clone());
    }
    with_machine(|machine| render(&mut Vm { state, machine }))
        .map_err(|error| error.located(&state.sources.borrow()))
}

/// Runs a file that builds `format`.
pub(crate) fn evaluate(
    vm: &mut Vm,
    code: &Arc<Code>,
    format: OutputKind,
    loader: Box<dyn Loader>,
) -> Result<(Built, Exports)> {
    let instance = Instance::new(vm, code.clone(), loader);
    let built = vm.enter(Some(format), |vm| {
        let main = &code.program.main;
        interpreter::run(vm, &instance, &main.body, &mut Frame::new(main.frame.slots))?;
        Ok(builder::finish(vm, &vm.retained))
    })?;
    if let Built::Yaml(documents) = &built {
        vm.check_documents(documents.items())?;
    }
    Ok((built, instance.export(vm)?))
}
