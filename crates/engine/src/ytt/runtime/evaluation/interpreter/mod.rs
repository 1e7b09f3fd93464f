//! Evaluates expressions by ytt's rules, and the bodies that are made of them.

mod control;
mod operations;

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::Rc;

use super::bind::bind;
use super::frame::Frame;
use super::instance::Instance;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml;
use crate::ytt::lang::{Body, Expr, ExprKind, Operation, OutputKind, Signature};
use crate::ytt::runtime::control_flow::{Machine, Sites};
use crate::ytt::runtime::operations::{Maps, functions, to_starlark};
use crate::ytt::runtime::values::{Args, DefiningFile, Function, State, Value, Vm};

struct Interpreter<'a, 'vm> {
    vm: &'a mut Vm<'vm>,
    instance: &'a Rc<Instance>,
    frame: &'a mut Frame,
}

/// A call whose control flow is running on the starlark crate.
struct UnitCall {
    state: Rc<State>,
    instance: Rc<Instance>,
    unit: usize,
    frame: RefCell<Frame>,
    /// What a site returned, or why it stopped the unit.
    outcome: Cell<Option<Result<Value>>>,
}

/// Runs the body of a function or of a file.
pub(super) fn run(
    vm: &mut Vm,
    instance: &Rc<Instance>,
    body: &Body,
    frame: &mut Frame,
) -> Result<Value> {
    let unit = match body {
        Body::Expression(body) => return Interpreter { vm, instance, frame }.evaluate(body),
        Body::Unit(number) => *number,
    };
    let call = Rc::new(UnitCall {
        state: vm.state.clone(),
        instance: instance.clone(),
        unit,
        frame: RefCell::new(mem::take(frame)),
        outcome: Cell::new(None),
    });
    let ended = vm.machine.run(&instance.code.units[unit], call.clone());
    call.outcome.take().unwrap_or_else(|| ended.map(|()| Value::None))
}

impl Sites for UnitCall {
    fn evaluate(&self, machine: &mut dyn Machine, site: usize) -> Option<i32> {
        let Self { state, instance, unit, frame, outcome } = self;
        let (vm, frame) = (&mut Vm { state, machine }, &mut *frame.borrow_mut());
        let (site, mut interpreter) =
            (&instance.code.program.sites[*unit][site], Interpreter { vm, instance, frame });
        match interpreter.locate(site, state.tick()).and_then(|()| interpreter.evaluate(site)) {
            Ok(result) if interpreter.frame.has_returned => {
                outcome.set(Some(Ok(result)));
                Some(0)
            }
            Ok(Value::Int(branch)) => Some(branch as i32),
            Ok(_) => Some(0),
            Err(error) => {
                outcome.set(Some(Err(error)));
                None
            }
        }
    }
}

impl DefiningFile for Instance {
    fn signature(&self, number: usize) -> &Signature {
        &self.code.program.signatures[number]
    }

    fn call(self: Rc<Self>, vm: &mut Vm, function: &Function, args: Args) -> Result<Value> {
        let signature = self.signature(function.number);
        let frame = &mut Frame::new(signature.routine.frame.slots);
        bind(function, signature, args, frame)
            .map_err(|error| error.note_at("function", "defined here", signature.pos))?;
        let builds = Some(signature.builds).filter(|it| *it != OutputKind::Code);
        vm.enter(builds, |vm| run(vm, &self, &signature.routine.body, frame))
    }
}

impl Interpreter<'_, '_> {
    fn pos(&self, expression: &Expr) -> Pos {
        self.instance.code.program.file.with_line(expression.line)
    }

    /// Adds the line of `expression` to the error of its own operation. The errors of its operands
    /// have their lines already.
    #[inline]
    fn locate<T>(&self, expression: &Expr, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.called_from(self.pos(expression)))
    }

    /// An integer in a constant or a local variable, which is read without a call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn plain_integer(&self, expression: &Expr) -> Option<i64> {
        match &expression.kind {
            ExprKind::Local(slot, _) if let Some(&Value::Int(number)) = self.frame.own(*slot) => {
                Some(number)
            }
            ExprKind::Constant(yaml::Value::Int(number)) => Some(*number),
            _ => None,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate(&mut self, expression: &Expr) -> Result<Value> {
        match &expression.kind {
            _ if let Some(number) = self.plain_integer(expression) => Ok(Value::Int(number)),
            ExprKind::Apply(Operation::Binary(operator), operands) => {
                self.binary(expression, *operator, operands)
            }
            ExprKind::Apply(operation, operands) => self.apply(expression, operation, operands),
            ExprKind::Control(control, operands) => self.control(expression, control, operands),
            _ => self.evaluate_other(expression),
        }
    }

    #[inline(never)]
    fn evaluate_other(&mut self, expression: &Expr) -> Result<Value> {
        match &expression.kind {
            ExprKind::Local(slot, name) => {
                self.frame.get(*slot).ok_or_else(|| self.unassigned(expression, "local", name))
            }
            ExprKind::Global(slot) => self.instance.global(*slot).ok_or_else(|| {
                let global = &self.instance.code.program.globals[*slot as usize];
                self.unassigned(expression, "global", &global.name)
            }),
            ExprKind::Constant(value) => to_starlark(self.vm, value, Maps::Dicts),
            ExprKind::BigInt(number) => Ok(Value::big((**number).clone())),
            ExprKind::Builtin(number) => Ok(functions::function(*number).into_value()),
            ExprKind::Comprehension(comprehension) => self.comprehension(expression, comprehension),
            _ => Err(self.not_lowered(expression)),
        }
    }

    #[cold]
    fn unassigned(&self, variable: &Expr, scope: &str, name: &str) -> Error {
        Error::new(format!("{scope} variable {name} referenced before assignment"))
            .at(self.pos(variable))
    }

    #[cold]
    fn not_lowered(&self, expression: &Expr) -> Error {
        Error::new("internal error: this expression was not lowered").at(self.pos(expression))
    }
}
