//! Values, and what the values of one render share. Values are reference counted, so each is freed
//! when the last reference to it goes. Nothing here evaluates an expression or applies an operator.

mod annotations;
mod args;
mod collections;
mod compare;
mod function;
mod memory;
mod output;
mod state;
mod string;
mod table;
mod value;

pub(crate) use annotations::{Annotation, Annotations};
pub(crate) use args::Args;
pub(super) use collections::{Dict, List, Pieces, Range};
pub(super) use compare::{Key, unequal};
pub(crate) use compare::{compare, equal};
pub(super) use function::{Builtin, DefiningFile, Function, Variable};
pub(crate) use function::{Functions, Run, Vm};
pub(crate) use memory::Charge;
pub(super) use memory::{Cyclic, VALUE_BYTES};
pub(super) use output::{OpenCollection, PartialOutput, PartialYaml};
pub(crate) use state::State;
pub(super) use string::Str;
pub(super) use table::{ENTRY_BYTES, Table};
pub(crate) use value::Value;
