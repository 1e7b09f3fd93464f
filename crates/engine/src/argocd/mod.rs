//! Argo CD's model: plugins, Applications, the jobs that render them, and what a change does.

pub mod changes;
pub mod check;
pub mod definition;
pub mod fleet;
pub mod init;
pub mod job;
pub mod migrate;
pub mod preview;
pub mod settings;
