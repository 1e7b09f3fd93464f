//! Rendering: ytt templates, and pipelines of steps over an in-memory repository.

pub mod pipeline;
pub mod ytt;
