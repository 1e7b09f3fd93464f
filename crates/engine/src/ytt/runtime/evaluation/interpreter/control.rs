//! Expressions that decide what is evaluated, and assignments.

use std::rc::Rc;

use super::Interpreter;
use crate::diagnostics::source::error::{Error, Result};
use crate::ytt::lang::{BinaryOp, Clause, Comprehension, Control, Expr, ExprKind, Operation};
use crate::ytt::runtime::operations::iterate::{Iteration, unpack};
use crate::ytt::runtime::operations::{index, operators};
use crate::ytt::runtime::values::{ENTRY_BYTES, Key, List, Table, VALUE_BYTES, Value};

/// The result of a comprehension so far.
enum Collected {
    List(Vec<Value>),
    Dict(Table),
}

impl Interpreter<'_, '_> {
    #[inline(never)]
    pub(super) fn control(
        &mut self,
        expression: &Expr,
        control: &Control,
        operands: &[Expr],
    ) -> Result<Value> {
        match (control, operands) {
            (Control::Sequence, [statements @ .., last]) => {
                for statement in statements {
                    self.locate(statement, self.vm.tick())?;
                    let result = self.evaluate(statement);
                    if result.is_err() || self.frame.has_returned {
                        return result;
                    }
                }
                self.evaluate(last)
            }
            (Control::Conditional, [branches @ .., otherwise]) => {
                for [condition, then] in branches.as_chunks().0 {
                    if self.holds(condition)? {
                        return self.evaluate(then);
                    }
                }
                self.evaluate(otherwise)
            }
            (Control::Loop, [condition, body]) => self.repeat(condition, body),
            (Control::And | Control::Or, [left, right]) => {
                let left = self.evaluate(left)?;
                let is_decided = left.to_bool() == matches!(control, Control::Or);
                if is_decided { Ok(left) } else { self.evaluate(right) }
            }
            (Control::Accumulate, [target, sum]) if self.plain_integer(target).is_none() => {
                self.accumulate(target, sum).map(|()| Value::None)
            }
            (Control::Assign | Control::Accumulate, [target, value]) => {
                match self.evaluate(value) {
                    Ok(Value::Int(number)) if let ExprKind::Local(slot, _) = target.kind => {
                        self.frame.set_integer(slot, number);
                        Ok(Value::None)
                    }
                    value => self.assign(target, value?).map(|()| Value::None),
                }
            }
            (Control::Update(operator), [target, value]) => {
                self.update(target, *operator, value).map(|()| Value::None)
            }
            _ => Err(self.not_lowered(expression)),
        }
    }

    fn repeat(&mut self, condition: &Expr, body: &Expr) -> Result<Value> {
        while self.holds(condition)? {
            self.locate(condition, self.vm.tick())?;
            let result = self.evaluate(body);
            if result.is_err() || self.frame.has_returned {
                return result;
            }
        }
        Ok(Value::None)
    }

    /// Whether a condition is true. Its value is read where it was returned, which spares a copy.
    #[inline]
    fn holds(&mut self, condition: &Expr) -> Result<bool> {
        if let ExprKind::Control(Control::NextElement, target) = &condition.kind {
            return self.next_element(condition, &target[0]);
        }
        match self.evaluate(condition) {
            Ok(ref value) => Ok(value.to_bool()),
            Err(error) => Err(error),
        }
    }

    #[inline(never)]
    fn next_element(&mut self, expression: &Expr, target: &Expr) -> Result<bool> {
        let Some(iteration) = self.frame.loops.last_mut() else { return Ok(false) };
        match iteration.next(self.vm) {
            Ok(Some(Value::Int(number))) if let ExprKind::Local(slot, _) = target.kind => {
                self.frame.set_integer(slot, number);
                Ok(true)
            }
            Ok(Some(element)) => self.assign(target, element).map(|()| true),
            Ok(None) => Ok(false),
            Err(error) => self.locate(expression, Err(error)),
        }
    }

    #[inline]
    fn assign(&mut self, target: &Expr, value: Value) -> Result<()> {
        match &target.kind {
            ExprKind::Local(slot, _) => self.frame.set(*slot, value),
            ExprKind::Global(slot) => self.instance.set_global(*slot, value),
            _ => return self.assign_within(target, value),
        }
        Ok(())
    }

    /// Assigns to several targets, an element or an attribute.
    #[inline(never)]
    fn assign_within(&mut self, target: &Expr, value: Value) -> Result<()> {
        let ExprKind::Apply(operation, operands) = &target.kind else {
            return Err(self.not_lowered(target));
        };
        match (operation, operands.as_slice()) {
            (Operation::Index, [container, key]) => {
                let (container, key) = (self.evaluate(container)?, self.evaluate(key)?);
                self.locate(target, index::set_index(self.vm, &container, &key, value))
            }
            (Operation::Attribute(name), [owner]) => {
                let owner = self.evaluate(owner)?.type_name();
                let message = format!("can't assign to .{name} field of {owner}");
                Err(Error::new(message).at(self.pos(target)))
            }
            (_, targets) => {
                let values = self.locate(target, unpack(self.vm, &value, targets.len()))?;
                targets.iter().zip(values).try_for_each(|(it, value)| self.assign(it, value))
            }
        }
    }

    /// `target = sum`, where that variable is an operand of the sum.
    #[inline(never)]
    fn accumulate(&mut self, target: &Expr, sum: &Expr) -> Result<()> {
        let ExprKind::Apply(_, operands) = &sum.kind else { return Err(self.not_lowered(sum)) };
        let (left, right) = (self.evaluate(&operands[0])?, self.evaluate(&operands[1])?);
        // Only the variable and the operand refer to the list, so nothing can tell it from a copy.
        let is_reusable = |list: &Rc<List>, operand: &Expr| {
            operand.is_same_variable(target) && Rc::strong_count(list) == 2 && !list.frozen.get()
        };
        let new = match (&left, &right) {
            (Value::List(list), Value::List(_)) if is_reusable(list, &operands[0]) => {
                operators::add_in_place(self.vm, &left, &right)
            }
            (Value::List(front), Value::List(list)) if is_reusable(list, &operands[1]) => {
                operators::prepend(self.vm, &front.borrow(), list).map(|()| right.clone())
            }
            _ => operators::binary(self.vm, BinaryOp::Add, &left, &right),
        };
        self.assign(target, self.locate(sum, new)?)
    }

    /// `target += value` and its like. The target's operands are evaluated once.
    #[inline(never)]
    fn update(&mut self, target: &Expr, operator: BinaryOp, value: &Expr) -> Result<()> {
        match &target.kind {
            ExprKind::Apply(Operation::Index, operands) => {
                let (container, key) = (self.evaluate(&operands[0])?, self.evaluate(&operands[1])?);
                let old = self.locate(target, index::index(self.vm, &container, &key))?;
                let new = self.updated(target, &old, operator, value)?;
                self.locate(target, index::set_index(self.vm, &container, &key, new))
            }
            // No attribute can be set, so this fails whatever the old value is.
            ExprKind::Apply(..) => self.evaluate(value).and_then(|it| self.assign(target, it)),
            ExprKind::Local(slot, _) if let Some(old) = self.plain_integer(target) => {
                let value = self.evaluate(value);
                if let Ok(Value::Int(number)) = value
                    && let Some(Value::Int(new)) = operators::small_integers(operator, old, number)
                {
                    self.frame.set_integer(*slot, new);
                    return Ok(());
                }
                let new = operators::binary(self.vm, operator, &Value::Int(old), &value?);
                self.assign(target, self.locate(target, new)?)
            }
            _ => {
                let old = self.evaluate(target)?;
                let new = self.updated(target, &old, operator, value)?;
                self.assign(target, new)
            }
        }
    }

    #[inline]
    fn updated(
        &mut self,
        target: &Expr,
        old: &Value,
        operator: BinaryOp,
        value: &Expr,
    ) -> Result<Value> {
        let value = self.evaluate(value)?;
        let new = match operator {
            BinaryOp::Add => operators::add_in_place(self.vm, old, &value),
            _ => operators::binary(self.vm, operator, old, &value),
        };
        self.locate(target, new)
    }

    #[inline(never)]
    pub(super) fn comprehension(&mut self, expression: &Expr, it: &Comprehension) -> Result<Value> {
        let mut collected = match it.key {
            Some(_) => Collected::Dict(Table::default()),
            None => Collected::List(Vec::new()),
        };
        self.collect(expression, it, &it.clauses, &mut collected)?;
        Ok(match collected {
            Collected::List(elements) => Value::list(elements),
            Collected::Dict(entries) => Value::dict(entries),
        })
    }

    /// Runs the remaining `clauses` of a comprehension.
    fn collect(
        &mut self,
        expression: &Expr,
        comprehension: &Comprehension,
        clauses: &[Clause],
        collected: &mut Collected,
    ) -> Result<()> {
        match clauses {
            [Clause::For { target, iterable }, rest @ ..] => {
                let over = self.evaluate(iterable)?;
                let mut iteration = self.locate(iterable, Iteration::new(&over))?;
                while let Some(element) = self.locate(iterable, iteration.next(self.vm))? {
                    self.assign(target, element)?;
                    self.collect(expression, comprehension, rest, collected)?;
                }
                Ok(())
            }
            [Clause::If(condition), rest @ ..] => match self.holds(condition)? {
                true => self.collect(expression, comprehension, rest, collected),
                false => Ok(()),
            },
            [] => {
                let key = comprehension.key.as_ref().map(|key| self.evaluate(key)).transpose()?;
                let element = self.evaluate(&comprehension.element)?;
                let added = self.add(collected, key.unwrap_or_default(), element);
                self.locate(expression, added)
            }
        }
    }

    /// The result is not charged for until it is a value, so room is checked each time it doubles.
    fn add(&self, collected: &mut Collected, key: Value, element: Value) -> Result<()> {
        let (length, element_bytes) = match collected {
            Collected::List(elements) => {
                elements.push(element);
                (elements.len(), VALUE_BYTES)
            }
            Collected::Dict(entries) => {
                entries.insert(Key::new(key)?, element);
                (entries.len(), ENTRY_BYTES)
            }
        };
        self.vm.reserve(if length.is_power_of_two() { 2 * length * element_bytes } else { 0 })
    }
}
