//! Tests of the binary that need no other program than Git.

mod apps;
mod check;
mod diff;
mod docs;
mod fleet_limits;
mod lock;
mod migrate;
mod parameters;
mod released;
mod render;
mod schema;
mod secrets;
mod serve;
#[path = "../support/mod.rs"]
mod support;
