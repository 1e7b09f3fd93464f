//! What a secret store has to do.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::deadline::Deadline;
use crate::diagnostics::Result;
use crate::yaml::{Value, from_json, to_json};

/// A place that holds secrets. Policy, caching and redaction are its caller's.
pub(super) trait Store: Send + Sync {
    /// No error quotes a value.
    fn read(&self, reference: &Reference, deadline: Deadline) -> Result<Secret>;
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

/// A secret's values by their keys.
pub(super) type Secret = BTreeMap<String, Stored>;

/// A value of a secret, or one that was made from it.
#[derive(Clone)]
pub(crate) struct Stored {
    pub value: Value,
    /// Its JSON, if that has a number that `value` would print with other digits, such as `2.50`.
    pub(super) exact_text: Option<String>,
}

impl Stored {
    pub fn from_json(json: &Json) -> Self {
        let exact_text = has_other_digits(json).then(|| json.to_string());
        let value = match (json, &exact_text) {
            // Only a string holds an integer of more than 64 bits.
            (Json::Number(_), Some(text)) if !text.contains(['.', 'e', 'E']) => {
                text.as_str().into()
            }
            _ => from_json(json),
        };
        Self { value, exact_text }
    }

    /// A string as it is, and anything else as JSON.
    pub fn text(&self) -> Result<Vec<u8>> {
        Ok(match (&self.exact_text, self.value.as_bytes()) {
            (Some(text), _) => text.clone().into_bytes(),
            (None, Some(text)) => text.to_vec(),
            (None, None) => to_json(&self.value)?.into_bytes(),
        })
    }
}

impl From<Value> for Stored {
    fn from(value: Value) -> Self {
        Self { value, exact_text: None }
    }
}

fn has_other_digits(json: &Json) -> bool {
    match json {
        Json::Number(number) => to_json(&from_json(json)).ok() != Some(number.to_string()),
        Json::Array(items) => items.iter().any(has_other_digits),
        Json::Object(members) => members.values().any(has_other_digits),
        _ => false,
    }
}
