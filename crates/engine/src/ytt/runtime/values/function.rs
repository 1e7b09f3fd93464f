//! Functions as values, and how to call one. What a function does is up to the layers above.

use std::cell::RefCell;
use std::mem;
use std::ops::Deref;
use std::rc::Rc;

use smol_str::SmolStr;

use super::args::Args;
use super::memory::{Charge, Contents, Cyclic, VALUE_BYTES, drop_nested};
use super::output::PartialOutput;
use super::state::State;
use super::value::Value;
use crate::diagnostics::source::error::{Result, fail};
use crate::ytt::lang::{OutputKind, Signature};
use crate::ytt::runtime::control_flow::Machine;

/// The running render: its [`State`], and the means to call functions.
pub(crate) struct Vm<'a> {
    pub(in crate::ytt::runtime) state: &'a Rc<State>,
    pub(in crate::ytt::runtime) machine: &'a mut dyn Machine,
}

/// A builtin's code.
pub(crate) type Run = fn(&mut Vm, Args) -> Result<Value>;
pub(crate) type Functions = &'static [(&'static str, Run)];

pub(crate) struct Builtin {
    /// The module or type that qualifies its name. Empty for a global function or a method.
    pub owner: &'static str,
    /// Starts its error messages, unless it is empty.
    pub name: &'static str,
    pub run: Run,
    /// A method's receiver, or whatever else the function is bound to.
    pub this: Value,
}

/// A [`Builtin`] that a template holds as a value.
pub(crate) struct BuiltinValue {
    builtin: Builtin,
    _charge: Charge,
}

pub(crate) struct Module {
    /// Its name, unless a template made it. Then `this` is the name.
    pub owner: &'static str,
    pub functions: Functions,
    /// What its functions are bound to.
    pub this: Value,
    /// A struct of its other members, or `None`.
    pub values: Value,
}

/// A `def` or a `lambda`.
pub(crate) struct Function {
    file: Rc<dyn DefiningFile>,
    /// The number of its signature in that file.
    pub(in crate::ytt::runtime) number: usize,
    /// Its parameters' defaults, and the variables that it captured.
    bound: Contents<(Vec<Value>, Vec<Rc<Variable>>)>,
}

/// A local variable that a closure has captured. It is empty until it is assigned.
pub(in crate::ytt::runtime) type Variable = RefCell<Option<Value>>;

/// The run of a file, as the functions that it defined need it.
pub(in crate::ytt::runtime) trait DefiningFile {
    fn signature(&self, number: usize) -> &Signature;

    fn call(self: Rc<Self>, vm: &mut Vm, function: &Function, args: Args) -> Result<Value>;
}

impl Cyclic for Variable {
    fn clear(&self) {
        self.take();
    }
}

impl Function {
    pub(in crate::ytt::runtime) fn new(
        file: Rc<dyn DefiningFile>,
        number: usize,
        defaults: Vec<Value>,
        captured: Vec<Rc<Variable>>,
    ) -> Self {
        let bytes = (defaults.len() + 3 * captured.len()) * VALUE_BYTES;
        Self { file, number, bound: Contents::new((defaults, captured), bytes) }
    }

    pub fn signature(&self) -> &Signature {
        self.file.signature(self.number)
    }

    pub fn defaults(&self) -> &[Value] {
        &self.bound.0
    }

    pub(in crate::ytt::runtime) fn captured(&self) -> &[Rc<Variable>] {
        &self.bound.1
    }
}

impl Builtin {
    pub fn qualified_name(&self) -> String {
        match self.owner {
            "" => self.name.to_owned(),
            owner => format!("{owner}.{}", self.name),
        }
    }

    pub fn into_value(self) -> Value {
        let _charge = Charge::of_object(size_of::<Self>());
        Value::Builtin(Rc::new(BuiltinValue { builtin: self, _charge }))
    }
}

impl Deref for BuiltinValue {
    type Target = Builtin;

    fn deref(&self) -> &Builtin {
        &self.builtin
    }
}

impl Drop for BuiltinValue {
    fn drop(&mut self) {
        drop_nested(mem::take(&mut self.builtin.this));
    }
}

impl Deref for Vm<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state
    }
}

impl Vm<'_> {
    pub fn call(&mut self, function: &Value, positional: &[Value]) -> Result<Value> {
        self.call_named(function, positional, &[])
    }

    pub fn call_named(
        &mut self,
        function: &Value,
        positional: &[Value],
        named: &[(SmolStr, Value)],
    ) -> Result<Value> {
        match function {
            // Builtins such as the results of `struct.bind` can call one another without end.
            Value::Builtin(builtin) => {
                self.enter(None, |vm| vm.call_builtin(builtin, positional, named))
            }
            Value::Function(function) => {
                let args = Args { this: &Value::None, positional, named };
                function.file.clone().call(self, function, args)
            }
            _ => fail!("invalid call of non-function ({})", function.type_name()),
        }
    }

    pub(in crate::ytt::runtime) fn call_builtin(
        &mut self,
        builtin: &Builtin,
        positional: &[Value],
        named: &[(SmolStr, Value)],
    ) -> Result<Value> {
        (builtin.run)(self, Args { this: &builtin.this, positional, named }).map_err(|error| {
            if error.is_located() || builtin.name.is_empty() {
                error
            } else {
                error.context(builtin.qualified_name())
            }
        })
    }

    /// Runs `body` one call deeper, with an output of its own if it `builds` one.
    pub(in crate::ytt::runtime) fn enter<T>(
        &mut self,
        builds: Option<OutputKind>,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let state = self.state;
        let (depth, outputs) = (state.descend()?, state.outputs.borrow().len());
        if let Some(format) = builds {
            state.outputs.borrow_mut().push(PartialOutput::new(format));
        }
        let result = body(self);
        state.call_depth.set(depth);
        state.outputs.borrow_mut().truncate(outputs);
        result
    }
}
