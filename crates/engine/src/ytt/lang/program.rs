//! A compiled file.

use smol_str::SmolStr;

use super::{Directive, Expr, Format};
use crate::source::Pos;

#[derive(Debug)]
pub(crate) struct Program {
    /// Any position in the file.
    pub file: Pos,
    pub main: Body,
    pub signatures: Vec<Signature>,
    /// Each is compiled when it first runs.
    pub units: Vec<Unit>,
    /// Expressions that run in turn, giving the last one's value.
    pub sites: Vec<Vec<Expr>>,
    pub directives: Vec<Directive>,
    pub globals: Vec<Global>,
    /// The name that the user gave the variable that a unit calls `v0`, `v1`...
    pub locals: Vec<SmolStr>,
}

#[derive(Debug)]
pub(crate) struct Global {
    pub name: SmolStr,
    /// Bound by `load`, and so neither exported nor frozen.
    pub loaded: bool,
}

/// Standard Starlark that defines `f`. Like every function in it, `f` takes the file's sites, as a
/// function of a site's number and its passed values, and then its parameters by position.
#[derive(Debug, Default)]
pub(crate) struct Unit {
    pub text: String,
    /// The line of the file that each line of the text comes from.
    pub lines: Vec<u32>,
}

#[derive(Debug)]
pub(crate) enum Body {
    /// A body without control flow or variables: one site, and the parameters to pass to it.
    Site(usize, Vec<usize>),
    Unit(usize),
    /// Within the unit of the enclosing function.
    Closure,
}

/// A function. Its parameters are `names`, then `*args` and `**kwargs` if it has them.
#[derive(Debug)]
pub(crate) struct Signature {
    pub name: SmolStr,
    pub pos: Pos,
    pub names: Vec<SmolStr>,
    /// How many of `names` can be given by position.
    pub positional: usize,
    /// The parameters that have a default.
    pub optional: Vec<usize>,
    pub takes_rest: bool,
    pub takes_keywords: bool,
    pub builds: Format,
    pub body: Body,
}
