//! What one render is asked for.

use std::time::Instant;

use super::Steps;

/// An application and its settings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// The app directory, relative to the repository's root. It need not be checked.
    pub app_path: String,
    /// The steps for an app that names none of its own.
    pub plugin_steps: Steps,
    pub deadline: Option<Instant>,
}
