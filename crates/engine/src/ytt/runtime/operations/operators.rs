//! Unary and binary operators.

use std::rc::Rc;

use num_integer::Integer;
use num_traits::Zero;

use super::iterate::Iteration;
use super::numbers::to_integer;
use super::{format, index};
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::ytt::lang::{BinaryOp, UnaryOp};
use crate::ytt::runtime::values::{Key, List, State, Table, Value, compare, equal, unequal};

/// Multiplying larger integers would outlast a deadline.
const MAX_INTEGER_BITS: u64 = 1 << 22;

pub(in crate::ytt::runtime) fn unary(operator: UnaryOp, operand: &Value) -> Result<Value> {
    let big = || operand.to_big().unwrap_or_default();
    Ok(match (operator, operand) {
        (UnaryOp::Not, _) => Value::Bool(!operand.to_bool()),
        (UnaryOp::Plus, Value::Int(_) | Value::BigInt(_) | Value::Float(_)) => operand.clone(),
        (UnaryOp::Minus, &Value::Int(number)) if number != i64::MIN => Value::Int(-number),
        (UnaryOp::Minus, Value::Int(_) | Value::BigInt(_)) => Value::big(-big()),
        (UnaryOp::Minus, Value::Float(number)) => Value::Float(-number),
        (UnaryOp::Invert, Value::Int(_) | Value::BigInt(_)) => Value::big(!big()),
        (UnaryOp::Minus, _) => fail!("unknown unary op: - {}", operand.type_name()),
        (UnaryOp::Plus, _) => fail!("unknown unary op: + {}", operand.type_name()),
        (UnaryOp::Invert, _) => fail!("unknown unary op: ~ {}", operand.type_name()),
    })
}

pub(in crate::ytt::runtime) fn add_in_place(
    state: &State,
    left: &Value,
    right: &Value,
) -> Result<Value> {
    if let Value::List(list) = left
        && let Ok(more) = Iteration::new(right)
    {
        let more = more.into_elements(state)?;
        state.change(list, "apply += to", |elements| elements.extend(more))?;
        return Ok(left.clone());
    }
    binary(state, BinaryOp::Add, left, right)
}

pub(in crate::ytt::runtime) fn prepend(
    state: &State,
    front: &[Value],
    list: &Rc<List>,
) -> Result<()> {
    state.reserve(size_of_val(front))?;
    state.change(list, "add to", |elements| _ = elements.splice(..0, front.iter().cloned()))
}

#[inline]
pub(in crate::ytt::runtime) fn binary(
    state: &State,
    operator: BinaryOp,
    left: &Value,
    right: &Value,
) -> Result<Value> {
    if let (Value::Int(a), Value::Int(b)) = (left, right)
        && let Some(result) = small_integers(operator, *a, *b)
    {
        return Ok(result);
    }
    any_binary(state, operator, left, right)
}

fn any_binary(state: &State, operator: BinaryOp, left: &Value, right: &Value) -> Result<Value> {
    use BinaryOp as Op;
    let result = match (operator, left, right) {
        (Op::Equal, ..) => Some(Value::Bool(equal(left, right)?)),
        (Op::NotEqual, ..) => Some(Value::Bool(unequal(left, right)?)),
        (Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual, ..) => {
            Some(Value::Bool(compare(operator, left, right)?))
        }
        (Op::In, ..) => Some(Value::Bool(contains(state, right, left)?)),
        (Op::NotIn, ..) => Some(Value::Bool(!contains(state, right, left)?)),
        (Op::Add, Value::Str(a), Value::Str(b)) => {
            Some(Value::Str(a.concatenated(b, |bytes| state.reserve(bytes))?))
        }
        (Op::Add, Value::Tuple(a), Value::Tuple(b)) => Some(Value::tuple(joined(state, a, b)?)),
        (Op::Add, Value::List(a), Value::List(b)) => {
            Some(Value::list(joined(state, &a.borrow(), &b.borrow())?))
        }
        (Op::Remainder, Value::Str(template), _) => {
            Some(format::interpolate(state, template, right)?)
        }
        (_, Value::Int(_) | Value::BigInt(_), Value::Int(_) | Value::BigInt(_))
            if operator != Op::Divide =>
        {
            Some(integers(state, operator, left, right)?)
        }
        (
            Op::Multiply,
            Value::Str(_) | Value::List(_) | Value::Tuple(_),
            Value::Int(_) | Value::BigInt(_),
        ) => Some(repeat(state, left, right)?),
        (
            Op::Multiply,
            Value::Int(_) | Value::BigInt(_),
            Value::Str(_) | Value::List(_) | Value::Tuple(_),
        ) => Some(repeat(state, right, left)?),
        (_, Value::Set(a), Value::Set(b)) => sets(operator, a, b).map(Value::set),
        _ => match (left.to_float(), right.to_float()) {
            (Some(a), Some(b)) => floats(operator, a, b)?.map(Value::Float),
            _ => None,
        },
    };
    result.ok_or_else(|| unknown(operator, left, right))
}

fn unknown(operator: BinaryOp, left: &Value, right: &Value) -> Error {
    let (left, right) = (left.type_name(), right.type_name());
    let error = Error::new(format!("unknown binary op: {left} {} {right}", operator.symbol()));
    match operator {
        BinaryOp::BitOr => error.hint("for a logical or, use 'or'"),
        BinaryOp::BitAnd => error.hint("for a logical and, use 'and'"),
        BinaryOp::Add if left == "string" || right == "string" => {
            error.hint("convert with str(...)")
        }
        _ => error,
    }
}

fn joined<T: Clone>(state: &State, a: &[T], b: &[T]) -> Result<Vec<T>> {
    state.reserve(size_of_val(a) + size_of_val(b))?;
    Ok([a, b].concat())
}

fn repeat(state: &State, sequence: &Value, count: &Value) -> Result<Value> {
    let repeated = |size: usize| -> Result<usize> {
        let count = if size == 0 {
            0
        } else {
            count.expect_small_int().map_err(|it| it.context("repeat count"))?
        };
        let count = usize::try_from(count).unwrap_or(0);
        state.reserve(size.saturating_mul(count)).map(|()| count)
    };
    let repeat_elements = |elements: &[Value]| -> Result<Vec<Value>> {
        let length = elements.len() * repeated(size_of_val(elements))?;
        Ok(elements.iter().cycle().take(length).cloned().collect())
    };
    Ok(match sequence {
        Value::Str(bytes) => Value::owned_string(bytes.repeat(repeated(bytes.len())?)),
        Value::Tuple(elements) => Value::tuple(repeat_elements(elements)?),
        Value::List(list) => Value::list(repeat_elements(&list.borrow())?),
        _ => return Err(sequence.mismatch("a string, a list or a tuple")),
    })
}

/// The common operations on integers that fit 64 bits, which need no `BigInt`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::ytt::runtime) fn small_integers(operator: BinaryOp, a: i64, b: i64) -> Option<Value> {
    use BinaryOp as Op;
    Some(Value::Int(match operator {
        Op::Add => a.checked_add(b)?,
        Op::Subtract => a.checked_sub(b)?,
        Op::Multiply => a.checked_mul(b)?,
        Op::FloorDivide if b > 0 => a.div_euclid(b),
        Op::Remainder if b > 0 => a.rem_euclid(b),
        Op::Equal => return Some(Value::Bool(a == b)),
        Op::NotEqual => return Some(Value::Bool(a != b)),
        Op::Less => return Some(Value::Bool(a < b)),
        Op::LessOrEqual => return Some(Value::Bool(a <= b)),
        Op::Greater => return Some(Value::Bool(a > b)),
        Op::GreaterOrEqual => return Some(Value::Bool(a >= b)),
        Op::BitAnd => a & b,
        Op::BitOr => a | b,
        Op::BitXor => a ^ b,
        Op::ShiftRight if (0..64).contains(&b) => a >> b,
        _ => return None,
    }))
}

fn integers(state: &State, operator: BinaryOp, left: &Value, right: &Value) -> Result<Value> {
    use BinaryOp as Op;
    let [a, b] = [left, right].map(|number| number.to_big().unwrap_or_default());
    if a.bits() + b.bits() > 1 << 16 {
        state.check_limits()?;
    }
    Ok(Value::big(match operator {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply if a.bits() + b.bits() > MAX_INTEGER_BITS => {
            fail!("this integer would have more than {MAX_INTEGER_BITS} bits")
        }
        Op::Multiply => a * b,
        Op::FloorDivide if b.is_zero() => fail!("floored division by zero"),
        Op::FloorDivide => a.div_floor(&b),
        Op::Remainder if b.is_zero() => fail!("integer modulo by zero"),
        Op::Remainder => a.mod_floor(&b),
        Op::BitOr => a | b,
        Op::BitAnd => a & b,
        Op::BitXor => a ^ b,
        _ => match (operator, right.expect_small_int()?) {
            (_, count @ ..0) => fail!("negative shift count: {count}"),
            (Op::ShiftLeft, count @ 512..) => fail!("shift count too large: {count}"),
            (Op::ShiftLeft, count) => a << count,
            (_, count) => a >> count,
        },
    }))
}

fn floats(operator: BinaryOp, a: f64, b: f64) -> Result<Option<f64>> {
    Ok(Some(match operator {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide if b == 0.0 => fail!("real division by zero"),
        BinaryOp::Divide => a / b,
        BinaryOp::FloorDivide if b == 0.0 => fail!("floored division by zero"),
        BinaryOp::FloorDivide => (a / b).floor(),
        BinaryOp::Remainder if b == 0.0 => fail!("float modulo by zero"),
        BinaryOp::Remainder => a % b,
        _ => return Ok(None),
    }))
}

fn sets(operator: BinaryOp, a: &Table, b: &Table) -> Option<Table> {
    let select = |from: &Table, other: &Table, shared: bool| -> Table {
        from.iter()
            .filter(|it| other.contains(it.0) == shared)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    };
    match operator {
        BinaryOp::BitOr => {
            Some(a.clone().into_entries().chain(select(b, a, false).into_entries()).collect())
        }
        BinaryOp::BitAnd if a.len() > b.len() => Some(select(b, a, true)),
        BinaryOp::BitAnd => Some(select(a, b, true)),
        BinaryOp::BitXor => Some(
            select(a, b, false).into_entries().chain(select(b, a, false).into_entries()).collect(),
        ),
        _ => None,
    }
}

pub(crate) fn contains(state: &State, container: &Value, wanted: &Value) -> Result<bool> {
    let any_equal = |elements: &[Value]| {
        let mut results =
            elements.iter().map(|element| state.tick().and_then(|()| equal(element, wanted)));
        results.find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
    };
    match (container, wanted) {
        (Value::List(list), _) => any_equal(&list.borrow()),
        (Value::Tuple(elements), _) => any_equal(elements),
        (Value::Set(set), _) => Ok(set.contains(&Key::new(wanted.clone())?)),
        (Value::Str(text), Value::Str(part)) => Ok(memchr::memmem::find(text, part).is_some()),
        (Value::Str(_), _) => {
            fail!("'in <string>' requires string as left operand, not {}", wanted.type_name())
        }
        (Value::Range(range), _) => {
            let Ok(number) = to_integer(wanted)?.expect_small_int() else {
                return Ok(false);
            };
            let offset = number.saturating_sub(range.start);
            Ok(offset % range.step == 0 && (0..range.len() as i64).contains(&(offset / range.step)))
        }
        _ if index::is_mapping(container) => match index::look_up(state, container, wanted) {
            Err(error) if error.exceeded().is_some() => Err(error),
            found => Ok(matches!(found, Ok(Some(_)))),
        },
        _ => Err(unknown(BinaryOp::In, wanted, container)),
    }
}
