//! Tests of the binary that need no other program.

mod check;
mod migrate;
mod parameters;
mod released;
mod render;
mod serve;
#[path = "../support/mod.rs"]
mod support;
