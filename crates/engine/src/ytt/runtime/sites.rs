//! Runs a file, and evaluates its sites.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;
use starlark::values::list::ListRef;

use super::builder::{self, Built};
use super::call::Arguments;
use super::compare::Key;
use super::iterate::{self, Loop};
use super::object::{Function, Object, Table};
use super::{
    Code, Inspect, Kind, Maps, State, Value, Vm, access, builtins, operators, repr, to_starlark,
};
use crate::source::Pos;
use crate::source::error::{Error, Result, fail};
use crate::yaml;
use crate::ytt::lang::{Argument, Body, Expr, ExprKind, Format, Import, Operation};

/// The public globals of a file or module.
pub(crate) type Exports<'v> = Vec<(SmolStr, Value<'v>)>;

/// Answers a file's `load` statements.
pub(crate) trait Loader<'v> {
    fn load(&self, vm: &mut Vm<'v, '_>, module: &str) -> Result<Exports<'v>>;
}

/// One run of a file.
pub(crate) struct Instance<'v> {
    pub(super) state: &'v State<'v>,
    pub(super) code: Arc<Code>,
    /// This instance, as the `R` of its units.
    me: Cell<Value<'v>>,
    globals: Box<[Cell<Option<Value<'v>>>]>,
    loader: Rc<dyn Loader<'v> + 'v>,
}

type Passed<'v, 'a> = std::slice::Iter<'a, Value<'v>>;
type Operands<'v> = SmallVec<[Value<'v>; 6]>;

/// Runs a file that builds `format`.
pub(crate) fn evaluate<'v>(
    vm: &mut Vm<'v, '_>,
    code: &Arc<Code>,
    format: Format,
    loader: Rc<dyn Loader<'v> + 'v>,
) -> Result<(Built, Exports<'v>)> {
    let globals = code.program.globals.iter().map(|_| Cell::new(None)).collect();
    let me = Cell::new(Value::new_none());
    let instance = Instance { state: vm.state, code: code.clone(), me, globals, loader };
    let me = vm.object(Object::Instance(Box::new(instance)));
    let instance = Instance::of(me)?;
    instance.me.set(me);
    let built = vm.enter(Some(format), |vm| {
        instance.run_body(vm, &code.program.main, &Cell::new(None), &[me])?;
        Ok(builder::finish(vm))
    })?;

    let mut exports = Exports::with_capacity(instance.globals.len());
    for (global, value) in code.program.globals.iter().zip(&instance.globals) {
        let Some(value) = value.get().filter(|_| !global.loaded) else { continue };
        freeze(vm, value)?;
        if !global.name.starts_with('_') {
            exports.push((global.name.clone(), value));
        }
    }
    Ok((built, exports))
}

fn freeze<'v>(state: &State<'v>, value: Value<'v>) -> Result<()> {
    let mut waiting = Operands::from_slice(&[value]);
    while let Some(value) = waiting.pop() {
        state.tick()?;
        match value.kind() {
            Kind::List(list) if !list.frozen.replace(true) => {
                waiting.extend_from_slice(&list.content.borrow())
            }
            Kind::Dict(dict) if !dict.frozen.replace(true) => {
                waiting.extend(dict.content.borrow().values().copied())
            }
            Kind::Tuple(elements) => waiting.extend_from_slice(elements),
            Kind::Function(function) => waiting.extend_from_slice(&function.defaults),
            _ => {}
        }
    }
    Ok(())
}

impl<'v> Instance<'v> {
    pub(super) fn of(value: Value<'v>) -> Result<&'v Self> {
        match value.object() {
            Some(Object::Instance(instance)) => Ok(instance),
            _ => Err(value.mismatch("a running file")),
        }
    }

    /// `arguments` are this instance, then the parameters.
    pub(super) fn run_body(
        &'v self,
        vm: &mut Vm<'v, '_>,
        body: &Body,
        compiled: &Cell<Option<Value<'v>>>,
        arguments: &[Value<'v>],
    ) -> Result<Value<'v>> {
        let function = match (body, compiled.get()) {
            (Body::Site(site, parameters), _) => {
                let passed: Operands = parameters.iter().map(|at| arguments[at + 1]).collect();
                return self.run_site(vm, *site, &passed);
            }
            (Body::Unit(unit), None) => vm.unit(&self.code, *unit)?,
            (_, function) => function.unwrap_or_else(Value::new_none),
        };
        compiled.set(Some(function));
        vm.call_compiled(&self.code, function, arguments)
    }

    pub(super) fn run_site(
        &'v self,
        vm: &mut Vm<'v, '_>,
        site: usize,
        passed: &[Value<'v>],
    ) -> Result<Value<'v>> {
        let (mut passed, mut result) = (passed.iter(), Value::new_none());
        for expression in &self.code.program.sites[site] {
            vm.tick().map_err(|error| error.at(self.pos(expression)))?;
            result = self.eval(vm, expression, &mut passed)?;
        }
        Ok(result)
    }

    fn pos(&self, expression: &Expr) -> Pos {
        self.code.program.file.with_line(expression.line)
    }

    /// Most operands are variables, which need no call.
    #[inline]
    fn eval(
        &'v self,
        vm: &mut Vm<'v, '_>,
        expression: &'v Expr,
        passed: &mut Passed<'v, '_>,
    ) -> Result<Value<'v>> {
        match expression.kind {
            ExprKind::Passed => Ok(passed.next().copied().unwrap_or_else(Value::new_none)),
            ExprKind::Constant(yaml::Value::Int(number)) => Ok(vm.int(number)),
            _ => self.compute(vm, expression, passed),
        }
    }

    fn compute(
        &'v self,
        vm: &mut Vm<'v, '_>,
        expression: &'v Expr,
        passed: &mut Passed<'v, '_>,
    ) -> Result<Value<'v>> {
        let result = match &expression.kind {
            ExprKind::Constant(value) => to_starlark(vm, value, Maps::Dicts),
            ExprKind::BigInt(number) => Ok(vm.big((**number).clone())),
            ExprKind::Global(slot) => self.global(*slot as usize),
            ExprKind::Builtin(number) => Ok(vm.builtin(builtins::function(*number))),
            ExprKind::Apply(Operation::Call(kinds), operands) => {
                return self.call(vm, expression, kinds, operands, passed);
            }
            ExprKind::Apply(operation, operands) => {
                let pos = self.pos(expression);
                match operands.as_slice() {
                    [only] => {
                        let values = [self.eval(vm, only, passed)?];
                        self.apply(vm, operation, &values, pos)
                    }
                    [left, right] => {
                        let values = [self.eval(vm, left, passed)?, self.eval(vm, right, passed)?];
                        self.apply(vm, operation, &values, pos)
                    }
                    _ => {
                        let values = self.eval_all(vm, operands, passed)?;
                        self.apply(vm, operation, &values, pos)
                    }
                }
            }
            ExprKind::Passed | ExprKind::Name(_) | ExprKind::Local(_) | ExprKind::Control(_) => {
                Err(Error::new("internal error: this expression was not lowered"))
            }
        };
        result.map_err(|error| error.called_from(self.pos(expression)))
    }

    fn eval_all(
        &'v self,
        vm: &mut Vm<'v, '_>,
        operands: &'v [Expr],
        passed: &mut Passed<'v, '_>,
    ) -> Result<Operands<'v>> {
        let mut values = Operands::with_capacity(operands.len());
        for operand in operands {
            values.push(self.eval(vm, operand, passed)?);
        }
        Ok(values)
    }

    fn global(&self, slot: usize) -> Result<Value<'v>> {
        self.globals[slot].get().ok_or_else(|| {
            let name = &self.code.program.globals[slot].name;
            Error::new(format!("global variable {name} referenced before assignment"))
        })
    }

    /// Calls builtins and methods without making values of them.
    fn call(
        &'v self,
        vm: &mut Vm<'v, '_>,
        call: &'v Expr,
        kinds: &[Argument],
        operands: &'v [Expr],
        passed: &mut Passed<'v, '_>,
    ) -> Result<Value<'v>> {
        let callee = match &operands[0].kind {
            ExprKind::Builtin(number) => access::Member::Method(builtins::function(*number)),
            ExprKind::Apply(Operation::Attribute(name), owner) => {
                let owner = self.eval(vm, &owner[0], passed)?;
                access::expect_member(owner, name)
                    .map_err(|error| error.at(self.pos(&operands[0])))?
            }
            _ => access::Member::Value(self.eval(vm, &operands[0], passed)?),
        };
        let values = self.eval_all(vm, &operands[1..], passed)?;
        Arguments::gather(vm, kinds, &values)
            .and_then(|Arguments { positional, named }| match callee {
                access::Member::Method(builtin) => vm.call_builtin(&builtin, &positional, &named),
                access::Member::Value(function) => vm.call_named(function, &positional, &named),
            })
            .map_err(|error| error.called_from(self.pos(call)))
    }

    fn apply(
        &'v self,
        vm: &mut Vm<'v, '_>,
        operation: &Operation,
        values: &[Value<'v>],
        pos: Pos,
    ) -> Result<Value<'v>> {
        match (operation, values) {
            (Operation::Attribute(name), &[owner]) => {
                Ok(access::expect_member(owner, name)?.value(vm))
            }
            (Operation::Binary(operator), &[left, right]) => {
                operators::binary(vm, *operator, left, right)
            }
            (Operation::Unary(operator), &[operand]) => operators::unary(vm, *operator, operand),
            (Operation::AddInPlace, &[left, right]) => operators::add_in_place(vm, left, right),
            (Operation::Index, &[container, index]) => access::index(vm, container, index),
            (Operation::Slice, &[of, start, end, step]) => access::slice(vm, of, start, end, step),
            (Operation::List, _) => Ok(vm.list(values.to_vec())),
            (Operation::Tuple, _) => Ok(vm.tuple(values)),
            (Operation::Dict, _) => dict_literal(vm, values),
            (Operation::CollectList, &[elements]) => Ok(vm.list(collected(elements).to_vec())),
            (Operation::CollectDict, &[pairs]) => {
                let mut entries = Table::default();
                for pair in collected(pairs) {
                    if let Kind::Tuple(&[key, value]) = pair.kind() {
                        entries.insert(Key::new(key)?, value);
                    }
                }
                Ok(vm.dict(entries))
            }
            (Operation::Function(number), _) => {
                let signature = &self.code.program.signatures[*number];
                let (defaults, closure) = values.split_at(signature.optional.len());
                let (defaults, compiled) = (defaults.into(), Cell::new(closure.first().copied()));
                Ok(vm.object(Object::Function(Function {
                    instance: self.me.get(),
                    signature,
                    defaults,
                    compiled,
                })))
            }
            (Operation::Iterate, _) => {
                Ok(vm.object(Object::Loop(Loop::start(vm.state, values.first().copied())?)))
            }
            (Operation::Unpack(count), &[value]) => iterate::unpack(vm, value, *count),
            (Operation::SetGlobal(slot), &[value]) => {
                self.globals[*slot as usize].set(Some(value));
                Ok(value)
            }
            (Operation::SetIndex, &[value, container, index]) => {
                access::set_index(vm, container, index, value).map(|()| value)
            }
            (Operation::SetAttribute(name), &[_, owner]) => {
                fail!("can't assign to .{name} field of {}", owner.type_name())
            }
            (Operation::Load(import), _) => self.load(vm, import).map(|()| Value::new_none()),
            (Operation::Directive(number, kinds), _) => {
                let directive = &self.code.program.directives[*number];
                builder::follow(vm, directive, kinds, values, pos).map(|()| Value::new_none())
            }
            (Operation::Built, _) => Ok(match builder::finish(vm) {
                Built::Text(text) => vm.string(&text),
                Built::Yaml(value) => vm.fragment(value),
            }),
            _ => fail!("internal error: {operation:?} has {} operands", values.len()),
        }
    }

    fn load(&self, vm: &mut Vm<'v, '_>, Import { module, names }: &Import) -> Result<()> {
        let exports = self.loader.load(vm, module).map_err(|error| match error.is_located() {
            true => error,
            false => error.context(format_args!("cannot load {module}")),
        })?;
        for (name, slot) in names {
            let Some((_, value)) = exports.iter().find(|export| export.0 == *name) else {
                let error = Error::new(format!("{module} has no '{name}' to load"));
                return Err(error.suggest(name, exports.iter().map(|export| &export.0)));
            };
            self.globals[*slot as usize].set(Some(*value));
        }
        Ok(())
    }
}

/// The elements of the crate's list that a comprehension made.
fn collected(list: Value<'_>) -> &[Value<'_>] {
    ListRef::from_value(list).map_or(&[], ListRef::content)
}

fn dict_literal<'v>(state: &State<'v>, values: &[Value<'v>]) -> Result<Value<'v>> {
    let mut entries = Table::with_capacity_and_hasher(values.len() / 2, Default::default());
    for &[key, value] in values.as_chunks().0 {
        if entries.insert(Key::new(key)?, value).is_some() {
            fail!("duplicate key: {}", repr(state, key)?);
        }
    }
    Ok(state.dict(entries))
}
