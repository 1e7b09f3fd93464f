//! What the operator decides. No request can change it.

use crate::ytt;

/// The operator's settings.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The deadline in here is ignored: each request has its own.
    pub limits: ytt::Limits,
    pub template_cache_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { limits: ytt::Limits::default(), template_cache_bytes: 64 << 20 }
    }
}
