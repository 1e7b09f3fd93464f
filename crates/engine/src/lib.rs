//! Rendering: ytt templates, and pipelines of steps over an in-memory repository.

pub mod pipeline;
mod source;
mod yaml;
pub mod ytt;
