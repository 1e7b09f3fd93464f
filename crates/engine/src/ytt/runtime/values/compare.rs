//! Equality, order and hashing.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::value::Value;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::ytt::lang::BinaryOp;

/// ytt compares no deeper, which also ends the comparison of values that contain themselves.
const MAX_DEPTH: usize = 10;
const MAX_KEY_PARTS: usize = 10_000;

pub(crate) fn equal(left: &Value, right: &Value) -> Result<bool> {
    equal_within(left, right, MAX_DEPTH)
}

/// `!=`. In ytt, an integer and NaN are neither equal nor unequal.
pub(in crate::ytt::runtime) fn unequal(left: &Value, right: &Value) -> Result<bool> {
    match (left, right) {
        (Value::Float(float), Value::Int(_) | Value::BigInt(_))
        | (Value::Int(_) | Value::BigInt(_), Value::Float(float))
            if float.is_nan() =>
        {
            Ok(false)
        }
        _ => equal(left, right).map(|equal| !equal),
    }
}

fn equal_within(left: &Value, right: &Value, depth: usize) -> Result<bool> {
    let Some(depth) = depth.checked_sub(1) else {
        fail!("comparison exceeded maximum recursion depth")
    };
    let same_elements = |a: &[Value], b: &[Value]| {
        Ok(a.len() == b.len() && first_difference(a, b, depth)?.is_none())
    };
    Ok(match (left, right) {
        (Value::Str(a), Value::Str(b)) => **a == **b,
        (Value::Int(a), Value::Int(b)) => a == b,
        (
            Value::Int(_) | Value::BigInt(_) | Value::Float(_),
            Value::Int(_) | Value::BigInt(_) | Value::Float(_),
        ) => order_numbers(left, right) == Some(Ordering::Equal),
        (Value::Tuple(a), Value::Tuple(b)) => return same_elements(a, b),
        (Value::List(a), Value::List(b)) => {
            return same_elements(&a.borrow(), &b.borrow());
        }
        (Value::Dict(a), Value::Dict(b)) => {
            let (a, b) = (a.borrow(), b.borrow());
            if a.len() != b.len() {
                return Ok(false);
            }
            for (key, value) in a.iter() {
                if !b.get(key).map_or(Ok(false), |other| equal_within(value, other, depth))? {
                    return Ok(false);
                }
            }
            true
        }
        (Value::Set(a), Value::Set(b)) => a.len() == b.len() && a.keys().all(|key| b.contains(key)),
        (Value::Range(a), Value::Range(b)) => {
            a.len() == b.len() && (0..a.len().min(2)).all(|at| a.at(at) == b.at(at))
        }
        (Value::Fragment(_), Value::Fragment(_)) => {
            return Err(Error::new("YAML fragments cannot be compared")
                .hint("compare their yaml.encode(...)"));
        }
        (Value::Builtin(a), Value::Builtin(b)) if a.this.is_none() && b.this.is_none() => {
            (a.owner, a.name) == (b.owner, b.name)
        }
        (Value::None, Value::None) | (Value::Noop, Value::Noop) => true,
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Struct(a), Value::Struct(b)) => Rc::ptr_eq(a, b),
        (Value::Module(a), Value::Module(b)) => Rc::ptr_eq(a, b),
        (Value::Function(a), Value::Function(b)) => Rc::ptr_eq(a, b),
        (Value::Builtin(a), Value::Builtin(b)) => Rc::ptr_eq(a, b),
        (Value::Pieces(a), Value::Pieces(b)) => Rc::ptr_eq(a, b),
        _ => false,
    })
}

fn first_difference(a: &[Value], b: &[Value], depth: usize) -> Result<Option<usize>> {
    for (at, (a, b)) in a.iter().zip(b).enumerate() {
        if !equal_within(a, b, depth)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

/// `<`, `<=`, `>` or `>=`.
pub(crate) fn compare(operator: BinaryOp, left: &Value, right: &Value) -> Result<bool> {
    Ok(order(operator, left, right, MAX_DEPTH)?.is_some_and(|order| match operator {
        BinaryOp::Less => order.is_lt(),
        BinaryOp::LessOrEqual => order.is_le(),
        BinaryOp::Greater => order.is_gt(),
        _ => order.is_ge(),
    }))
}

/// `None` if the first elements that differ include a NaN.
fn order(
    operator: BinaryOp,
    left: &Value,
    right: &Value,
    depth: usize,
) -> Result<Option<Ordering>> {
    let by_elements = |a: &[Value], b: &[Value]| match first_difference(a, b, depth - 1)? {
        Some(at) => order(operator, &a[at], &b[at], depth - 1),
        None => Ok(Some(a.len().cmp(&b.len()))),
    };
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Ok(Some(a.cmp(b))),
        (Value::Str(a), Value::Str(b)) => Ok(Some(a.cmp(b))),
        (Value::None, Value::None) => Ok(Some(Ordering::Equal)),
        (Value::Bool(a), Value::Bool(b)) => Ok(Some(a.cmp(b))),
        (
            Value::Int(_) | Value::BigInt(_) | Value::Float(_),
            Value::Int(_) | Value::BigInt(_) | Value::Float(_),
        ) => Ok(order_numbers(left, right)),
        (Value::Tuple(a), Value::Tuple(b)) => by_elements(a, b),
        (Value::List(a), Value::List(b)) => by_elements(&a.borrow(), &b.borrow()),
        _ => fail!(
            "{} {} {} not implemented",
            left.type_name(),
            operator.symbol(),
            right.type_name()
        ),
    }
}

/// Exact, also between an integer and a float that is near it.
fn order_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        // ytt orders an infinity and an integer the wrong way round, and we must print what it does.
        (Value::Float(infinite), _) if infinite.is_infinite() => 0.0.partial_cmp(infinite),
        (Value::Float(_), _) => order_numbers(right, left).map(Ordering::reverse),
        (_, Value::Float(float)) => match BigInt::from_f64(float.trunc()) {
            Some(whole) => Some(left.to_big()?.cmp(&whole).then(0.0.partial_cmp(&float.fract())?)),
            None => 0.0.partial_cmp(float),
        },
        _ => Some(left.to_big()?.cmp(&right.to_big()?)),
    }
}

/// A value that can be a dict's key.
#[derive(Clone)]
pub(crate) struct Key(Value);

impl Key {
    pub fn new(value: Value) -> Result<Self> {
        fn check(value: &Value, parts: &mut usize) -> Result<()> {
            *parts += 1;
            match value {
                _ if *parts > MAX_KEY_PARTS => {
                    fail!("a key may have at most {MAX_KEY_PARTS} parts")
                }
                Value::Tuple(elements) => elements.iter().try_for_each(|it| check(it, parts)),
                Value::None
                | Value::Bool(_)
                | Value::Int(_)
                | Value::BigInt(_)
                | Value::Float(_) => Ok(()),
                Value::Str(_) | Value::Function(_) | Value::Builtin(_) => Ok(()),
                _ => fail!("unhashable type: {}", value.type_name()),
            }
        }
        check(&value, &mut 0).map(|()| Self(value))
    }

    pub fn value(&self) -> &Value {
        &self.0
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        fn hash(value: &Value, state: &mut impl Hasher) {
            match value {
                Value::Str(bytes) => state.write(bytes),
                Value::Tuple(elements) => elements.iter().for_each(|it| hash(it, state)),
                Value::Function(function) => Rc::as_ptr(function).hash(state),
                // An int and a float that are equal must hash alike, and so must 0.0 and -0.0.
                _ => value.to_float().map(|number| (number + 0.0).to_bits()).hash(state),
            }
        }
        hash(&self.0, state);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        equal(&self.0, &other.0).unwrap_or(false)
    }
}

impl Eq for Key {}
