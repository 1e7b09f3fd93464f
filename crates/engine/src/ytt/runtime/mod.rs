//! Runs compiled files with ytt's values and operators. Each layer imports only those below it:
//!
//! - `evaluation` runs files, functions and expressions.
//! - `operations` has operators, builtins, conversions and the builder of a template's output.
//! - `values` has the values, and what one render's values share.
//! - `control_flow` runs loops and jumps on the starlark crate, and never sees a value.

mod control_flow;
mod evaluation;
mod operations;
mod values;

pub(crate) use evaluation::{Code, Exports, Loader, evaluate, run};
pub(crate) use operations::{
    Built, Conversion, Maps, attribute, contains, elements, item_value, plain, replace, repr,
    runes, set_value, to_integer, to_measured_yaml, to_starlark, to_yaml, write_str,
};
pub(crate) use values::{
    Annotation, Annotations, Args, Charge, Functions, Run, State, Value, Vm, compare,
};
