//! Runs programs on the starlark crate, with ytt's values and operators.
//!
//! This is the only module that names the crate's types; the others see them through its exports.

mod access;
mod annotations;
mod args;
mod backend;
mod builder;
mod builtins;
mod call;
mod compare;
mod convert;
mod format;
mod heap;
mod iterate;
mod object;
mod operators;
mod repr;
mod sites;
mod state;
mod unicode;
mod value;

pub(crate) use access::attribute;
pub(crate) use annotations::{Annotation, Annotations};
pub(crate) use args::Args;
pub(crate) use backend::{Code, Vm, run};
pub(crate) use builder::{Built, replace};
pub(crate) use compare::{compare, equal};
pub(crate) use convert::{Fragments, Maps, item_value, plain, set_value, to_starlark, to_yaml};
pub(crate) use iterate::{elements, length};
pub(crate) use object::{Builtin, Functions, Object, Run};
pub(crate) use operators::{contains, to_integer};
pub(crate) use repr::{repr, write_str};
pub(crate) use sites::{Exports, Loader, evaluate};
pub(crate) use starlark::values::Value;
pub(crate) use state::State;
pub(crate) use unicode::runes;
pub(crate) use value::{Inspect, Kind};
