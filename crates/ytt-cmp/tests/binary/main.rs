//! Tests of the binary that need no other program.

mod check;
mod migrate;
mod serve;
#[path = "../support/mod.rs"]
mod support;
