//! Starlark's global functions and the methods of its types, as ytt has them.

mod collections;
mod functions;
mod numbers;
mod strings;

pub(super) use collections::{DICT_METHODS, LIST_METHODS, SET_METHODS};
pub(super) use functions::FUNCTIONS;
pub(super) use strings::STRING_METHODS;

use super::{Builtin, Value};

pub(super) fn function<'v>(number: usize) -> Builtin<'v> {
    let (name, run) = FUNCTIONS[number];
    Builtin { owner: "", name, run, this: Value::new_none() }
}
