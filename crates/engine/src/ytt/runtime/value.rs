//! One view of a value, whether the starlark crate's or ours.

use std::any::Any;
use std::cell::RefCell;

use num_bigint::BigInt;
use num_traits::ToPrimitive;
use starlark::values::float::StarlarkFloat;
use starlark::values::tuple::TupleRef;
use starlark::values::{UnpackValue, ValueLike};

use super::Value;
use super::heap::OnHeap;
use super::object::{Builtin, Dict, Function, List, Module, Object, Range, Struct, Table};
use crate::source::error::{Error, Result};
use crate::yaml;

#[derive(Clone, Copy)]
pub(crate) enum Kind<'v> {
    None,
    Bool(bool),
    Int(i64),
    /// Beyond `i64`: see [`Inspect::to_big`].
    BigInt,
    Float(f64),
    /// Any bytes.
    Str(&'v [u8]),
    Tuple(&'v [Value<'v>]),
    List(&'v List<'v>),
    Dict(&'v Dict<'v>),
    Set(&'v Table<'v>),
    Range(&'v Range),
    Struct(&'v Struct<'v>),
    Module(&'v Module<'v>),
    Fragment(&'v RefCell<yaml::Value>),
    Function(&'v Function<'v>),
    Builtin(&'v Builtin<'v>),
    Other(&'v Object<'v>),
}

pub(crate) trait Inspect<'v>: Copy {
    fn kind(self) -> Kind<'v>;
    fn object(self) -> Option<&'v Object<'v>>;
    fn to_big(self) -> Option<BigInt>;

    /// What `type()` says.
    fn type_name(self) -> &'static str {
        match self.kind() {
            Kind::None => "NoneType",
            Kind::Bool(_) => "bool",
            Kind::Int(_) | Kind::BigInt => "int",
            Kind::Float(_) => "float",
            Kind::Str(_) => "string",
            Kind::Tuple(_) => "tuple",
            Kind::List(_) => "list",
            Kind::Dict(_) => "dict",
            Kind::Set(_) => "set",
            Kind::Range(_) => "range",
            Kind::Struct(fields) => fields.type_name,
            Kind::Module(_) => "module",
            Kind::Fragment(_) => "yamlfragment",
            Kind::Function(_) => "function",
            Kind::Builtin(_) => "builtin_function_or_method",
            Kind::Other(Object::Pieces { method: "elems" | "elem_ords", .. }) => "elems",
            Kind::Other(Object::Pieces { .. }) => "codepoints",
            Kind::Other(_) => "noop",
        }
    }

    fn is_callable(self) -> bool {
        matches!(self.object(), Some(Object::Function(_) | Object::Builtin(_)))
    }

    fn to_float(self) -> Option<f64> {
        match self.kind() {
            Kind::Int(number) => Some(number as f64),
            Kind::BigInt => self.to_big()?.to_f64(),
            Kind::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The data that [`State::native`](super::State::native) was given.
    fn native<T: Any>(self) -> Result<&'v T> {
        match self.object() {
            Some(Object::Native(data)) => data.downcast_ref(),
            _ => None,
        }
        .ok_or_else(|| self.mismatch("a builtin's own data"))
    }

    fn mismatch(self, wanted: &str) -> Error {
        Error::new(format!("got {}, want {wanted}", self.type_name()))
    }

    fn expect_bytes(self) -> Result<&'v [u8]> {
        match self.kind() {
            Kind::Str(bytes) => Ok(bytes),
            _ => Err(Error::new(format!("expected a string, but was {}", self.type_name()))),
        }
    }

    fn expect_str(self) -> Result<&'v str> {
        str::from_utf8(self.expect_bytes()?).map_err(|_| Error::new("expected a string in UTF-8"))
    }

    fn expect_bool(self) -> Result<bool> {
        match self.kind() {
            Kind::Bool(flag) => Ok(flag),
            _ => Err(self.mismatch("bool")),
        }
    }

    /// An index or a count, which ytt keeps to 32 bits.
    fn expect_small_int(self) -> Result<i64> {
        match self.kind() {
            Kind::Int(number) if i32::try_from(number).is_ok() => Ok(number),
            Kind::Int(_) | Kind::BigInt => {
                Err(Error::new(format!("{} out of range", self.to_big().unwrap_or_default())))
            }
            _ => Err(self.mismatch("int")),
        }
    }

    fn expect_callable(self) -> Result<Self> {
        if self.is_callable() { Ok(self) } else { Err(self.mismatch("a function")) }
    }
}

impl<'v> Inspect<'v> for Value<'v> {
    #[inline]
    fn kind(self) -> Kind<'v> {
        if let Some(number) = self.unpack_i32() {
            return Kind::Int(number.into());
        }
        if let Some(text) = self.unpack_str() {
            return Kind::Str(text.as_bytes());
        }
        let Some(object) = self.object() else { return scalar_or_tuple(self) };
        match object {
            Object::Text(text) => Kind::Str(text.bytes()),
            Object::List(list) => Kind::List(list),
            Object::Dict(dict) => Kind::Dict(dict),
            Object::Set(set) => Kind::Set(set),
            Object::Range(range) => Kind::Range(range),
            Object::Struct(fields) => Kind::Struct(fields),
            Object::Module(module) => Kind::Module(module),
            Object::Fragment(fragment) => Kind::Fragment(fragment),
            Object::Function(function) => Kind::Function(function),
            Object::Builtin(builtin) => Kind::Builtin(builtin),
            other => Kind::Other(other),
        }
    }

    #[inline]
    fn object(self) -> Option<&'v Object<'v>> {
        self.downcast_ref::<OnHeap<'v>>().map(|object| &object.0)
    }

    fn to_big(self) -> Option<BigInt> {
        BigInt::unpack_value(self).ok().flatten()
    }
}

fn scalar_or_tuple(value: Value<'_>) -> Kind<'_> {
    if value.is_none() {
        Kind::None
    } else if let Some(flag) = value.unpack_bool() {
        Kind::Bool(flag)
    } else if let Some(tuple) = TupleRef::from_value(value) {
        Kind::Tuple(tuple.content())
    } else if let Some(number) = value.downcast_ref::<StarlarkFloat>() {
        Kind::Float(number.0)
    } else {
        value.to_big().and_then(|number| number.to_i64()).map_or(Kind::BigInt, Kind::Int)
    }
}
