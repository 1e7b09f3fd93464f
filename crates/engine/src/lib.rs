//! Rendering: ytt templates, and pipelines of steps over an in-memory repository.
//!
//! Start at [`pipeline::Renderer`] for an application, or at [`ytt::render`] for ytt alone.

mod charts;
mod deadline;
mod encoding;
mod error;
pub mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod messages;
mod parallel;
pub mod pipeline;
mod repository;
mod secrets;
mod source;
mod tools;
mod yaml;
pub mod ytt;
