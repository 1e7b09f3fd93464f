//! Rendering: ytt templates, and pipelines of steps over an in-memory repository.
#![allow(dead_code, unused_imports)]

pub mod pipeline;
pub mod ytt;
