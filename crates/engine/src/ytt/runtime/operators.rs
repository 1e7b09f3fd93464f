//! Unary and binary operators.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Zero};

use super::compare::{Key, unequal};
use super::heap::Growing;
use super::object::{Object, Table, Text};
use super::state::{ELEMENT_BYTES, SHORT_TEXT};
use super::{Inspect, Kind, State, Value, access, compare, elements, equal, format, iterate};
use crate::source::error::{Error, Result, fail};
use crate::ytt::lang::{BinaryOp, UnaryOp};

/// Multiplying larger integers would outlast a deadline.
const MAX_INTEGER_BITS: u64 = 1 << 22;

pub(super) fn unary<'v>(
    state: &State<'v>,
    operator: UnaryOp,
    operand: Value<'v>,
) -> Result<Value<'v>> {
    let big = || operand.to_big().unwrap_or_default();
    Ok(match (operator, operand.kind()) {
        (UnaryOp::Not, _) => Value::new_bool(!operand.to_bool()),
        (UnaryOp::Plus, Kind::Int(_) | Kind::BigInt | Kind::Float(_)) => operand,
        (UnaryOp::Minus, Kind::Int(number)) if number != i64::MIN => state.int(-number),
        (UnaryOp::Minus, Kind::Int(_) | Kind::BigInt) => state.big(-big()),
        (UnaryOp::Minus, Kind::Float(number)) => state.float(-number),
        (UnaryOp::Invert, Kind::Int(_) | Kind::BigInt) => state.big(!big()),
        (UnaryOp::Minus, _) => fail!("unknown unary op: - {}", operand.type_name()),
        (UnaryOp::Plus, _) => fail!("unknown unary op: + {}", operand.type_name()),
        (UnaryOp::Invert, _) => fail!("unknown unary op: ~ {}", operand.type_name()),
    })
}

pub(super) fn add_in_place<'v>(
    state: &State<'v>,
    left: Value<'v>,
    right: Value<'v>,
) -> Result<Value<'v>> {
    match left.kind() {
        Kind::List(list) if iterate::iterable(right).is_ok() => {
            let more = elements(state, right)?;
            state.hold(2 * ELEMENT_BYTES * more.len());
            state.change(left, list, "apply += to")?.extend(more);
            Ok(left)
        }
        _ => binary(state, BinaryOp::Add, left, right),
    }
}

pub(super) fn binary<'v>(
    state: &State<'v>,
    operator: BinaryOp,
    left: Value<'v>,
    right: Value<'v>,
) -> Result<Value<'v>> {
    use BinaryOp as Op;
    let (left_kind, right_kind) = (left.kind(), right.kind());
    if let (Kind::Int(a), Kind::Int(b)) = (left_kind, right_kind)
        && let Some(result) = small_integers(state, operator, a, b)
    {
        return Ok(result);
    }
    let result = match (operator, left_kind, right_kind) {
        (Op::Equal, ..) => Some(Value::new_bool(equal(left, right)?)),
        (Op::NotEqual, ..) => Some(Value::new_bool(unequal(left, right)?)),
        (Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual, ..) => {
            Some(Value::new_bool(compare(operator, left, right)?))
        }
        (Op::In, ..) => Some(Value::new_bool(contains(state, right, left)?)),
        (Op::NotIn, ..) => Some(Value::new_bool(!contains(state, right, left)?)),
        (Op::Add, Kind::Str(a), Kind::Str(b)) => Some(concatenate(state, left, a, b)?),
        (Op::Add, Kind::Tuple(a), Kind::Tuple(b)) => Some(state.tuple(&joined(state, a, b)?)),
        (Op::Add, Kind::List(a), Kind::List(b)) => {
            Some(state.list(joined(state, &a.content.borrow(), &b.content.borrow())?))
        }
        (Op::Remainder, Kind::Str(template), _) => {
            Some(format::interpolate(state, template, right)?)
        }
        (_, Kind::Int(_) | Kind::BigInt, Kind::Int(_) | Kind::BigInt) if operator != Op::Divide => {
            Some(integers(state, operator, left, right)?)
        }
        (
            Op::Multiply,
            Kind::Str(_) | Kind::List(_) | Kind::Tuple(_),
            Kind::Int(_) | Kind::BigInt,
        ) => Some(repeat(state, left, right)?),
        (
            Op::Multiply,
            Kind::Int(_) | Kind::BigInt,
            Kind::Str(_) | Kind::List(_) | Kind::Tuple(_),
        ) => Some(repeat(state, right, left)?),
        (_, Kind::Set(a), Kind::Set(b)) => sets(operator, a, b).map(|set| state.set(set)),
        _ => match (left.to_float(), right.to_float()) {
            (Some(a), Some(b)) => floats(operator, a, b)?.map(|number| state.float(number)),
            _ => None,
        },
    };
    result.ok_or_else(|| unknown(operator, left, right))
}

fn unknown<'v>(operator: BinaryOp, left: Value<'v>, right: Value<'v>) -> Error {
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

fn joined<T: Copy>(state: &State<'_>, a: &[T], b: &[T]) -> Result<Vec<T>> {
    state.reserve(size_of_val(a) + size_of_val(b))?;
    Ok([a, b].concat())
}

fn concatenate<'v>(state: &State<'v>, left: Value<'v>, a: &[u8], b: &[u8]) -> Result<Value<'v>> {
    let length = a.len() + b.len();
    if length <= SHORT_TEXT {
        let mut buffer = [0; SHORT_TEXT];
        buffer[..a.len()].copy_from_slice(a);
        buffer[a.len()..length].copy_from_slice(b);
        return Ok(state.string(&buffer[..length]));
    }
    let (in_place, capacity) = match left.object() {
        // Only a string that has grown before is likely to grow again.
        Some(Object::Text(Text::Growing(growing))) => (growing.extended(b), length + length / 2),
        _ => (None, length),
    };
    let grown = match in_place {
        Some(grown) => Some(grown),
        None => {
            state.reserve(capacity)?;
            state.hold(capacity);
            Growing::with_capacity(capacity).extended(a).and_then(|start| start.extended(b))
        }
    };
    let grown = grown.ok_or_else(|| Error::new("internal error: a string outgrew its buffer"))?;
    Ok(state.object(Object::Text(Text::Growing(grown))))
}

fn repeat<'v>(state: &State<'v>, sequence: Value<'v>, count: Value<'v>) -> Result<Value<'v>> {
    let repeated = |size: usize| -> Result<usize> {
        let count = if size == 0 {
            0
        } else {
            count.expect_small_int().map_err(|it| it.context("repeat count"))?
        };
        let count = usize::try_from(count).unwrap_or(0);
        state.reserve(size.saturating_mul(count)).map(|()| count)
    };
    Ok(match sequence.kind() {
        Kind::Str(bytes) => {
            let bytes = bytes.repeat(repeated(bytes.len())?);
            state.hold(bytes.len());
            state.shared_bytes(bytes.into())
        }
        Kind::Tuple(elements) => {
            state.tuple(&elements.repeat(repeated(2 * size_of_val(elements))?))
        }
        _ => {
            let elements = elements(state, sequence)?;
            state.list(elements.repeat(repeated(size_of_val(elements.as_slice()))?))
        }
    })
}

/// The common operations, where they fit 64 bits.
fn small_integers<'v>(state: &State<'v>, operator: BinaryOp, a: i64, b: i64) -> Option<Value<'v>> {
    use BinaryOp as Op;
    Some(state.int(match operator {
        Op::Add => a.checked_add(b)?,
        Op::Subtract => a.checked_sub(b)?,
        Op::Multiply => a.checked_mul(b)?,
        Op::FloorDivide if b > 0 => a.div_euclid(b),
        Op::Remainder if b > 0 => a.rem_euclid(b),
        Op::Equal => return Some(Value::new_bool(a == b)),
        _ => return None,
    }))
}

fn integers<'v>(
    state: &State<'v>,
    operator: BinaryOp,
    left: Value<'v>,
    right: Value<'v>,
) -> Result<Value<'v>> {
    use BinaryOp as Op;
    let [a, b] = [left, right].map(|number| number.to_big().unwrap_or_default());
    if a.bits() + b.bits() > 1 << 16 {
        state.check_limits()?;
    }
    Ok(state.big(match operator {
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

fn sets<'v>(operator: BinaryOp, a: &Table<'v>, b: &Table<'v>) -> Option<Table<'v>> {
    let select = |from: &Table<'v>, other: &Table<'v>, shared: bool| -> Table<'v> {
        from.iter()
            .filter(|it| other.contains_key(it.0) == shared)
            .map(|(&key, &value)| (key, value))
            .collect()
    };
    match operator {
        BinaryOp::BitOr => Some(a.clone().into_iter().chain(select(b, a, false)).collect()),
        BinaryOp::BitAnd if a.len() > b.len() => Some(select(b, a, true)),
        BinaryOp::BitAnd => Some(select(a, b, true)),
        BinaryOp::BitXor => {
            Some(select(a, b, false).into_iter().chain(select(b, a, false)).collect())
        }
        _ => None,
    }
}

pub(crate) fn contains<'v>(
    state: &State<'v>,
    container: Value<'v>,
    wanted: Value<'v>,
) -> Result<bool> {
    let any_equal = |elements: &[Value<'v>]| {
        let mut results =
            elements.iter().map(|&element| state.tick().and_then(|()| equal(element, wanted)));
        results.find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
    };
    match (container.kind(), wanted.kind()) {
        (Kind::List(list), _) => any_equal(&list.content.borrow()),
        (Kind::Tuple(elements), _) => any_equal(elements),
        (Kind::Set(set), _) => Ok(set.contains_key(&Key::new(wanted)?)),
        (Kind::Str(text), Kind::Str(part)) => Ok(memchr::memmem::find(text, part).is_some()),
        (Kind::Str(_), _) => {
            fail!("'in <string>' requires string as left operand, not {}", wanted.type_name())
        }
        (Kind::Range(range), _) => {
            let Ok(number) = to_integer(state, wanted)?.expect_small_int() else {
                return Ok(false);
            };
            let offset = number.saturating_sub(range.start);
            Ok(offset % range.step == 0 && (0..range.len() as i64).contains(&(offset / range.step)))
        }
        _ if access::is_mapping(container) => match access::look_up(state, container, wanted) {
            Err(error) if error.exceeded().is_some() => Err(error),
            found => Ok(matches!(found, Ok(Some(_)))),
        },
        _ => Err(unknown(BinaryOp::In, wanted, container)),
    }
}

/// An int, or a float without its fraction.
pub(crate) fn to_integer<'v>(state: &State<'v>, number: Value<'v>) -> Result<Value<'v>> {
    match number.kind() {
        Kind::Int(_) | Kind::BigInt => Ok(number),
        // As in ytt on x86-64, this one number wraps around.
        Kind::Float(float) if float == i64::MAX as f64 => Ok(state.int(i64::MIN)),
        Kind::Float(float) => match BigInt::from_f64(float.trunc()) {
            Some(whole) => Ok(state.big(whole)),
            None if float.is_nan() => fail!("cannot convert float NaN to integer"),
            None => fail!("cannot convert float infinity to integer"),
        },
        _ => fail!("cannot convert {} to int", number.type_name()),
    }
}
