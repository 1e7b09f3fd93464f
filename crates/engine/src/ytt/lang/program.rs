//! A compiled file.

use smol_str::SmolStr;

use super::ast::{Expr, FrameLayout};
use super::directive::{Directive, OutputKind};
use crate::diagnostics::source::Pos;

#[derive(Debug)]
pub(crate) struct Program {
    /// Any position in the file.
    pub file: Pos,
    /// The file's top level.
    pub main: Routine,
    pub signatures: Vec<Signature>,
    /// The standard Starlark of each [`Body::Unit`].
    pub units: Vec<String>,
    /// For each unit, the expressions that it calls by number.
    pub sites: Vec<Vec<Expr>>,
    pub directives: Vec<Directive>,
    pub globals: Vec<Global>,
}

#[derive(Debug)]
pub(crate) struct Global {
    pub name: SmolStr,
    /// Bound by `load`, and so neither exported nor frozen.
    pub loaded: bool,
}

/// The code of a function or of a file's top level.
#[derive(Debug)]
pub(crate) struct Routine {
    pub frame: FrameLayout,
    pub body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    /// A body without `break` or `continue` is one expression.
    Expression(Expr),
    /// Any other is a unit: a function `f(R, FOREVER)` in standard Starlark with only the body's
    /// control flow. It evaluates site `n` by calling `R(n)`, and it loops over `FOREVER`.
    Unit(usize),
}

/// A function. Its parameters are `names`, then `*args` and `**kwargs` if it has them.
#[derive(Debug)]
pub(crate) struct Signature {
    pub name: SmolStr,
    pub pos: Pos,
    pub names: Vec<SmolStr>,
    /// How many of `names` can be given by position.
    pub positional: usize,
    /// The indexes of the parameters that have a default.
    pub optional: Vec<usize>,
    pub takes_rest: bool,
    pub takes_keywords: bool,
    pub builds: OutputKind,
    pub routine: Routine,
}
