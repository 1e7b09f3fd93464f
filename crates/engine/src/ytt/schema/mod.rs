//! Data values schemas: the types and defaults that a schema document implies, and validations.

mod assertions;
mod conform;
mod declare;
mod json_schema;
mod openapi;
mod validation;

pub(crate) use assertions::Assertion;
pub(crate) use declare::declare;
pub(crate) use json_schema::json_schema;
pub(crate) use openapi::openapi;
pub(crate) use validation::validate;

use self::validation::Validation;
use crate::diagnostics::source::Pos;
use crate::yaml::{Map, Value};

/// The type of a document or an item.
pub(crate) struct Type {
    shape: Shape,
    pub nullable: bool,
    pub default: Value,
    pub pos: Pos,
    documentation: Documentation,
    validation: Option<Box<Validation>>,
}

enum Shape {
    Any,
    /// By its [`Value::type_name`].
    Scalar(&'static str),
    /// The keys with their defaults, and their types in the same order.
    Map(Map, Vec<Type>),
    Array(Box<Type>),
}

#[derive(Default)]
struct Documentation {
    title: String,
    description: String,
    deprecated: bool,
    /// The first example, with its description.
    example: Option<(String, Value)>,
}

impl Type {
    /// The type of the values where there is no schema.
    pub fn any() -> Self {
        let (default, pos, documentation) = Default::default();
        Self { shape: Shape::Any, nullable: false, default, pos, documentation, validation: None }
    }

    /// The type of an item of this map or array.
    pub fn child(&self, key: &Value) -> Option<&Self> {
        match &self.shape {
            Shape::Map(keys, types) => keys.position(key).map(|at| &types[at]),
            Shape::Array(element) => Some(element),
            Shape::Any | Shape::Scalar(_) => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self.shape {
            Shape::Any => "any",
            Shape::Scalar(name) => name,
            Shape::Map(..) => "map",
            Shape::Array(_) => "array",
        }
    }
}
