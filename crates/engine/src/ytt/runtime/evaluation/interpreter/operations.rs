//! Expressions that evaluate all of their operands.

use std::rc::Rc;

use super::Interpreter;
use crate::diagnostics::source::error::{Error, Result};
use crate::ytt::lang::{Argument, BinaryOp, Expr, ExprKind, Operation};
use crate::ytt::runtime::operations::arguments::Arguments;
use crate::ytt::runtime::operations::attributes::{Member, expect_member};
use crate::ytt::runtime::operations::iterate::Iteration;
use crate::ytt::runtime::operations::{builder, functions, index, operators, repr};
use crate::ytt::runtime::values::{Function, Key, Table, Value};

impl Interpreter<'_, '_> {
    #[inline(never)]
    pub(super) fn apply(
        &mut self,
        expression: &Expr,
        operation: &Operation,
        operands: &[Expr],
    ) -> Result<Value> {
        let result = match (operation, operands) {
            (Operation::Attribute(name), [owner]) => {
                expect_member(&self.evaluate(owner)?, name).map(Member::into_value)
            }
            (Operation::Index, [container, key]) => {
                let (container, key) = (self.evaluate(container)?, self.evaluate(key)?);
                index::index(self.vm, &container, &key)
            }
            (Operation::Unary(operator), [operand]) => {
                operators::unary(*operator, &self.evaluate(operand)?)
            }
            (Operation::Call(kinds), [callee, operands @ ..]) => {
                return self.call(expression, callee, kinds, operands);
            }
            (Operation::Directive(number, kinds), _) => {
                return self.directive(expression, *number, kinds, operands);
            }
            (Operation::Return, [value]) => {
                let result = self.evaluate(value);
                self.frame.has_returned = true;
                return result;
            }
            (Operation::StartLoop, [iterable]) => Iteration::new(&self.evaluate(iterable)?)
                .map(|iteration| self.frame.loops.push(iteration))
                .map(|()| Value::None),
            (Operation::EndLoop, []) => {
                self.frame.loops.pop();
                Ok(Value::None)
            }
            _ => {
                let values = self.evaluate_all(operands)?;
                self.apply_to(expression, operation, values)
            }
        };
        self.locate(expression, result)
    }

    #[inline(never)]
    pub(super) fn binary(
        &mut self,
        expression: &Expr,
        operator: BinaryOp,
        operands: &[Expr],
    ) -> Result<Value> {
        let [left, right] = operands else { return Err(self.not_lowered(expression)) };
        if let (Some(a), Some(b)) = (self.plain_integer(left), self.plain_integer(right))
            && let Some(result) = operators::small_integers(operator, a, b)
        {
            return Ok(result);
        }
        // The operands are read where they were returned, which spares two copies.
        let left = self.evaluate(left);
        let Ok(a) = &left else { return left };
        let right = self.evaluate(right);
        let Ok(b) = &right else { return right };
        self.locate(expression, operators::binary(self.vm, operator, a, b))
    }

    #[inline(never)]
    fn evaluate_all(&mut self, operands: &[Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(operands.len());
        for operand in operands {
            values.push(self.evaluate(operand)?);
        }
        Ok(values)
    }

    #[inline(never)]
    fn apply_to(
        &mut self,
        expression: &Expr,
        operation: &Operation,
        values: Vec<Value>,
    ) -> Result<Value> {
        match (operation, values.as_slice()) {
            (Operation::Slice, [of, start, end, step]) => index::slice(of, start, end, step),
            (Operation::List, _) => Ok(Value::list(values)),
            (Operation::Tuple, _) => Ok(Value::tuple(values)),
            (Operation::Dict, _) => self.dict(values),
            (Operation::Function(number), _) => Ok(self.function(*number, values)),
            (Operation::Load(import), []) => {
                self.instance.load(self.vm, import).map(|()| Value::None)
            }
            (Operation::Built, []) => Ok(builder::finish_as_value(self.vm)),
            _ => Err(self.not_lowered(expression)),
        }
    }

    /// `values` are keys and values in turn.
    fn dict(&self, values: Vec<Value>) -> Result<Value> {
        let mut entries = Table::with_capacity(values.len() / 2);
        let mut values = values.into_iter();
        while let (Some(key), Some(value)) = (values.next(), values.next()) {
            if entries.insert(Key::new(key.clone())?, value).is_some() {
                return Err(Error::new(format!("duplicate key: {}", repr(self.vm, &key)?)));
            }
        }
        Ok(Value::dict(entries))
    }

    fn function(&mut self, number: usize, defaults: Vec<Value>) -> Value {
        let captures = &self.instance.code.program.signatures[number].routine.frame.captures;
        let captured = captures.iter().map(|it| self.frame.capture(self.vm, it.outer)).collect();
        Value::Function(Rc::new(Function::new(self.instance.clone(), number, defaults, captured)))
    }

    #[inline]
    fn gather(
        &mut self,
        call: &Expr,
        kinds: &[Argument],
        operands: &[Expr],
        arguments: &mut Arguments,
    ) -> Result<()> {
        for (kind, operand) in kinds.iter().zip(operands) {
            let value = self.evaluate(operand)?;
            self.locate(call, arguments.add(self.vm, kind, value))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn call(
        &mut self,
        call: &Expr,
        callee: &Expr,
        kinds: &[Argument],
        operands: &[Expr],
    ) -> Result<Value> {
        let function = match &callee.kind {
            ExprKind::Builtin(number) => Member::Method(functions::function(*number)),
            ExprKind::Apply(Operation::Attribute(name), owner) => {
                let owner = self.evaluate(&owner[0])?;
                self.locate(callee, expect_member(&owner, name))?
            }
            _ => Member::Value(self.evaluate(callee)?),
        };
        let mut arguments = Arguments::default();
        self.gather(call, kinds, operands, &mut arguments)?;
        let Arguments { positional, named } = &arguments;
        let result = match &function {
            Member::Method(builtin) => self.vm.call_builtin(builtin, positional, named),
            Member::Value(function) => self.vm.call_named(function, positional, named),
        };
        self.locate(call, result)
    }

    #[inline(never)]
    fn directive(
        &mut self,
        expression: &Expr,
        number: usize,
        kinds: &[Argument],
        operands: &[Expr],
    ) -> Result<Value> {
        let mut arguments = Arguments::default();
        self.gather(expression, kinds, operands, &mut arguments)?;
        let directive = &self.instance.code.program.directives[number];
        let result = builder::follow(self.vm, directive, &mut arguments, self.pos(expression));
        self.locate(expression, result).map(|()| Value::None)
    }
}
