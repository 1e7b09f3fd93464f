//! What can be done with values: operators, builtins, conversions, and building a template's
//! output. Nothing here knows of frames, variables or expressions.

pub(super) mod arguments;
pub(super) mod attributes;
pub(super) mod builder;
mod floats;
mod format;
mod from_yaml;
pub(super) mod functions;
pub(super) mod index;
pub(super) mod iterate;
mod methods;
mod numbers;
pub(super) mod operators;
mod repr;
mod to_yaml;
mod unicode;

pub(crate) use attributes::attribute;
pub(crate) use builder::{Built, replace};
pub(crate) use from_yaml::{Maps, item_value, to_starlark};
pub(crate) use iterate::elements;
pub(crate) use numbers::to_integer;
pub(crate) use operators::contains;
pub(crate) use repr::{repr, write_str};
pub(crate) use to_yaml::{Conversion, plain, set_value, to_measured_yaml, to_yaml};
pub(crate) use unicode::runes;
