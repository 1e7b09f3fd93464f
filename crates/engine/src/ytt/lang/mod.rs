//! The front end for ytt's Starlark dialect: text and template directives in, a [`Program`] out.
//!
//! A program is standard Starlark for control flow, local variables and closures, which calls
//! numbered *sites* for everything whose result must be ytt's. Nothing here runs code.

mod ast;
mod directive;
mod expressions;
mod lexer;
mod literals;
mod lower;
mod names;
mod program;
mod statements;

pub(crate) use ast::{Argument, BinaryOp, Expr, ExprKind, Import, Operation, UnaryOp};
pub(crate) use directive::{Collection, Directive, Format, Shape};
pub(crate) use lexer::Tokens;
pub(crate) use program::{Body, Program, Signature};

use crate::source::error::Result;

/// Compiles a file. `builtins` are the names that need no definition.
pub(crate) fn compile(tokens: Tokens, builtins: &[&str]) -> Result<Program> {
    let Tokens { tokens, directives, file } = tokens;
    let mut statements = statements::parse(tokens, &directives, file)?;
    let names = names::resolve(&mut statements, builtins, file)?;
    Ok(lower::lower(statements, names, directives, file))
}
