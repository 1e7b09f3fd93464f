//! Reads JSON with serde_json, whatever its keys are.
//!
//! The starlark crate turns on serde_json's `arbitrary_precision`, under which a number reaches a
//! visitor as a map with one private key. serde_json's own `Value` takes any such map for a number.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub(crate) fn read_json(text: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(text).map(Read::into_value)
}

enum Read {
    Value(Value),
    /// The text of a number. It is the only string that serde_json hands over by value.
    Number(serde_json::Number),
}

impl Read {
    fn into_value(self) -> Value {
        match self {
            Self::Value(value) => value,
            Self::Number(number) => Value::Number(number),
        }
    }
}

impl<'de> Deserialize<'de> for Read {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, scalar: $type) -> Result<Read, E> {
            Ok(Read::Value(scalar.into()))
        })*
    };
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Read;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Read, E> {
        Ok(Read::Value(Value::Null))
    }

    fn visit_string<E: de::Error>(self, number: String) -> Result<Read, E> {
        number.parse().map(Read::Number).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Read, A::Error> {
        let items = std::iter::from_fn(|| array.next_element().transpose());
        items.map(|item| item.map(Read::into_value)).collect::<Result<_, _>>().map(Read::Value)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Read, A::Error> {
        let mut members = Map::new();
        while let Some((key, value)) = object.next_entry()? {
            match value {
                Read::Number(number) => return Ok(Read::Value(number.into())),
                Read::Value(value) => members.insert(key, value),
            };
        }
        Ok(Read::Value(members.into()))
    }
}
