//! The front end for ytt's Starlark dialect: text and template directives in, a [`Program`] out.
//!
//! A program has standard Starlark for loops and jumps, which calls numbered expressions, its
//! *sites*, for everything that touches a value. Nothing here runs code.

mod ast;
mod directive;
mod expressions;
mod lexer;
mod literals;
mod lower;
mod names;
mod parser;
mod program;
mod statements;
mod token;

pub(crate) use ast::{
    Argument, BinaryOp, Clause, Comprehension, Control, Expr, ExprKind, Import, Operation, UnaryOp,
};
pub(crate) use directive::{Collection, Directive, OutputKind, Parent};
pub(crate) use lexer::Tokens;
pub(crate) use program::{Body, Program, Signature};

use crate::diagnostics::source::error::Result;

/// Compiles a file. `builtins` are the names that need no definition.
pub(crate) fn compile(tokens: Tokens, builtins: &[&str]) -> Result<Program> {
    let Tokens { tokens, directives, file } = tokens;
    let mut statements = statements::parse(tokens, &directives, file)?;
    let names = names::resolve(&mut statements, builtins, file)?;
    Ok(lower::lower(statements, names, directives, file))
}
