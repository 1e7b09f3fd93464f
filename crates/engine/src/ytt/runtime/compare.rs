//! Equality, order and hashing.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::{Inspect, Kind, Value};
use crate::source::error::{Error, Result, fail};
use crate::ytt::lang::BinaryOp;

/// ytt compares no deeper, which also ends the comparison of values that contain themselves.
const MAX_DEPTH: usize = 10;
const MAX_KEY_PARTS: usize = 10_000;

pub(crate) fn equal<'v>(left: Value<'v>, right: Value<'v>) -> Result<bool> {
    equal_within(left, right, MAX_DEPTH)
}

/// `!=`. In ytt, an integer and NaN are neither equal nor unequal.
pub(super) fn unequal<'v>(left: Value<'v>, right: Value<'v>) -> Result<bool> {
    match (left.kind(), right.kind()) {
        (Kind::Float(float), Kind::Int(_) | Kind::BigInt)
        | (Kind::Int(_) | Kind::BigInt, Kind::Float(float))
            if float.is_nan() =>
        {
            Ok(false)
        }
        _ => equal(left, right).map(|equal| !equal),
    }
}

fn equal_within<'v>(left: Value<'v>, right: Value<'v>, depth: usize) -> Result<bool> {
    let Some(depth) = depth.checked_sub(1) else {
        fail!("comparison exceeded maximum recursion depth")
    };
    let same_elements = |a: &[Value<'v>], b: &[Value<'v>]| {
        Ok(a.len() == b.len() && first_difference(a, b, depth)?.is_none())
    };
    Ok(match (left.kind(), right.kind()) {
        (Kind::Str(a), Kind::Str(b)) => a == b,
        (Kind::Int(a), Kind::Int(b)) => a == b,
        (
            Kind::Int(_) | Kind::BigInt | Kind::Float(_),
            Kind::Int(_) | Kind::BigInt | Kind::Float(_),
        ) => order_numbers(left, right) == Some(Ordering::Equal),
        (Kind::Tuple(a), Kind::Tuple(b)) => return same_elements(a, b),
        (Kind::List(a), Kind::List(b)) => {
            return same_elements(&a.content.borrow(), &b.content.borrow());
        }
        (Kind::Dict(a), Kind::Dict(b)) => {
            let (a, b) = (a.content.borrow(), b.content.borrow());
            if a.len() != b.len() {
                return Ok(false);
            }
            for (key, &value) in a.iter() {
                if !b.get(key).map_or(Ok(false), |&other| equal_within(value, other, depth))? {
                    return Ok(false);
                }
            }
            true
        }
        (Kind::Set(a), Kind::Set(b)) => {
            a.len() == b.len() && a.keys().all(|key| b.contains_key(key))
        }
        (Kind::Range(a), Kind::Range(b)) => {
            a.len() == b.len() && (0..a.len().min(2)).all(|at| a.at(at) == b.at(at))
        }
        (Kind::Fragment(_), Kind::Fragment(_)) => {
            return Err(Error::new("YAML fragments cannot be compared")
                .hint("compare their yaml.encode(...)"));
        }
        (Kind::Builtin(a), Kind::Builtin(b)) if a.this.is_none() && b.this.is_none() => {
            (a.owner, a.name) == (b.owner, b.name)
        }
        _ => left.ptr_eq(right),
    })
}

fn first_difference<'v>(a: &[Value<'v>], b: &[Value<'v>], depth: usize) -> Result<Option<usize>> {
    for (at, (&a, &b)) in a.iter().zip(b).enumerate() {
        if !equal_within(a, b, depth)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

/// `<`, `<=`, `>` or `>=`.
pub(crate) fn compare<'v>(operator: BinaryOp, left: Value<'v>, right: Value<'v>) -> Result<bool> {
    Ok(order(operator, left, right, MAX_DEPTH)?.is_some_and(|order| match operator {
        BinaryOp::Less => order.is_lt(),
        BinaryOp::LessOrEqual => order.is_le(),
        BinaryOp::Greater => order.is_gt(),
        _ => order.is_ge(),
    }))
}

/// `None` where a NaN decides.
fn order<'v>(
    operator: BinaryOp,
    left: Value<'v>,
    right: Value<'v>,
    depth: usize,
) -> Result<Option<Ordering>> {
    let by_elements = |a: &[Value<'v>], b: &[Value<'v>]| match first_difference(a, b, depth - 1)? {
        Some(at) => order(operator, a[at], b[at], depth - 1),
        None => Ok(Some(a.len().cmp(&b.len()))),
    };
    match (left.kind(), right.kind()) {
        (Kind::Int(a), Kind::Int(b)) => Ok(Some(a.cmp(&b))),
        (Kind::Str(a), Kind::Str(b)) => Ok(Some(a.cmp(b))),
        (Kind::None, Kind::None) => Ok(Some(Ordering::Equal)),
        (Kind::Bool(a), Kind::Bool(b)) => Ok(Some(a.cmp(&b))),
        (
            Kind::Int(_) | Kind::BigInt | Kind::Float(_),
            Kind::Int(_) | Kind::BigInt | Kind::Float(_),
        ) => Ok(order_numbers(left, right)),
        (Kind::Tuple(a), Kind::Tuple(b)) => by_elements(a, b),
        (Kind::List(a), Kind::List(b)) => by_elements(&a.content.borrow(), &b.content.borrow()),
        _ => fail!(
            "{} {} {} not implemented",
            left.type_name(),
            operator.symbol(),
            right.type_name()
        ),
    }
}

/// Exact, also between an integer and a float that is near it.
fn order_numbers<'v>(left: Value<'v>, right: Value<'v>) -> Option<Ordering> {
    match (left.kind(), right.kind()) {
        (Kind::Float(a), Kind::Float(b)) => a.partial_cmp(&b),
        // ytt has these the wrong way round, and its output must be kept.
        (Kind::Float(infinite), _) if infinite.is_infinite() => 0.0.partial_cmp(&infinite),
        (Kind::Float(_), _) => order_numbers(right, left).map(Ordering::reverse),
        (_, Kind::Float(float)) => match BigInt::from_f64(float.trunc()) {
            Some(whole) => Some(left.to_big()?.cmp(&whole).then(0.0.partial_cmp(&float.fract())?)),
            None => 0.0.partial_cmp(&float),
        },
        _ => Some(left.to_big()?.cmp(&right.to_big()?)),
    }
}

/// A value that can be a dict's key.
#[derive(Clone, Copy)]
pub(crate) struct Key<'v>(Value<'v>);

impl<'v> Key<'v> {
    pub fn new(value: Value<'v>) -> Result<Self> {
        fn check(value: Value<'_>, parts: &mut usize) -> Result<()> {
            *parts += 1;
            match value.kind() {
                _ if *parts > MAX_KEY_PARTS => {
                    fail!("a key may have at most {MAX_KEY_PARTS} parts")
                }
                Kind::Tuple(elements) => elements.iter().try_for_each(|&it| check(it, parts)),
                Kind::None | Kind::Bool(_) | Kind::Int(_) | Kind::BigInt | Kind::Float(_) => Ok(()),
                Kind::Str(_) | Kind::Function(_) | Kind::Builtin(_) => Ok(()),
                _ => fail!("unhashable type: {}", value.type_name()),
            }
        }
        check(value, &mut 0).map(|()| Self(value))
    }

    pub fn value(self) -> Value<'v> {
        self.0
    }
}

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0.kind() {
            Kind::Str(bytes) => state.write(bytes),
            Kind::Tuple(elements) => elements.iter().for_each(|&element| Key(element).hash(state)),
            // Equal numbers of either type make the same float; adding zero unites the two zeros.
            _ => self.0.to_float().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        equal(self.0, other.0).unwrap_or(false)
    }
}

impl Eq for Key<'_> {}
