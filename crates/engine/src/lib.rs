//! All that needs neither async nor gRPC: ytt, steps, sources, secrets and Argo CD's model.
//!
//! Start at [`pipeline::Renderer`] for one app, at [`argocd::preview::Preview`] for a fleet, or at
//! [`ytt::render`] for ytt alone.
//!
//! The Rust API is unstable: only the command line, the settings and the stored formats are kept.

pub mod argocd;
mod deadline;
pub mod diagnostics;
pub mod encoding;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod go_regex;
mod parallel;
pub mod pipeline;
pub mod repository;
mod secrets;
pub mod sources;
pub mod tools;
mod yaml;
pub mod ytt;
