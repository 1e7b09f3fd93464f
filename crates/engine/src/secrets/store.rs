//! What a secret store has to do.

use crate::deadline::Deadline;
use crate::error::Result;
use crate::yaml::Value;

/// A place that holds secrets. Policy, caching and redaction are its caller's.
pub(super) trait Store: Send + Sync {
    /// The secret, as a map from keys to values. No error quotes a value.
    fn read(&self, reference: &Reference, deadline: Deadline) -> Result<Value>;
}

/// Names one secret.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    /// With no slash at either end.
    pub path: String,
    /// `None` is the latest.
    pub version: Option<String>,
    /// The version of Vault's KV engine, if it is not the operator's default.
    pub kv_version: Option<String>,
}
