//! The methods of Starlark's types, as ytt has them.

pub(super) mod collections;
pub(super) mod strings;
