//! Checks a manifest against the fields in `shape.yaml`, as the API server does against a CRD.

use std::sync::LazyLock;

use serde_json::Value as Json;

use super::documents::{self, invalid};
use crate::diagnostics::Result;

static SHAPES: LazyLock<Json> = LazyLock::new(|| {
    documents::first("shape.yaml", include_bytes!("shape.yaml")).expect("it is valid YAML")
});

/// What to do with a field that the shape does not have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    Keep,
    Drop,
}

/// Checks the types in `value` against the top-level key `shape`, and drops nulls, which Kubernetes
/// takes for absent fields. Returns the paths of the unknown fields, each starting with `path`.
pub(super) fn conform(
    value: &mut Json,
    shape: &str,
    path: &str,
    unknown: Unknown,
) -> Result<Vec<String>> {
    let mut checker = Checker { path: path.to_owned(), unknown, found: Vec::new() };
    checker.check(value, &SHAPES[shape], None)?;
    Ok(checker.found)
}

/// Checks the types in a patch, where a null deletes a field and so must stay.
pub(super) fn check_patch(patch: &Json, shape: &str) -> Result<()> {
    conform(&mut patch.clone(), shape, "", Unknown::Keep).map(drop)
}

pub(super) fn unknown_field(path: &str) -> String {
    format!("Argo CD has no field {path}, and ignores it")
}

struct Checker {
    path: String,
    unknown: Unknown,
    found: Vec<String>,
}

impl Checker {
    /// `owner` is the `name` beside this value, as in an entry of `plugin.env`.
    fn check(&mut self, value: &mut Json, shape: &Json, owner: Option<&str>) -> Result<()> {
        let length = self.path.len();
        match (shape, value) {
            (Json::Array(shapes), Json::Array(items)) => {
                for (at, item) in items.iter_mut().enumerate() {
                    self.path += &format!("[{at}]");
                    self.check(item, &shapes[0], owner)?;
                    self.path.truncate(length);
                }
            }
            (Json::Object(shapes), Json::Object(members)) => {
                members.retain(|_, member| !member.is_null());
                let is_entry = self.path.ends_with(']');
                let name = members.get("name").and_then(Json::as_str).filter(|_| is_entry);
                let name = name.or(owner).map(str::to_owned);
                for (key, member) in members.iter_mut() {
                    self.path.extend([if length > 0 { "." } else { "" }, key]);
                    match shapes.get(key).or(shapes.get("*")) {
                        Some(shape) => self.check(member, shape, name.as_deref())?,
                        None => self.found.push(self.path.clone()),
                    }
                    self.path.truncate(length);
                }
                if self.unknown == Unknown::Drop && !shapes.contains_key("*") {
                    members.retain(|key, _| shapes.contains_key(key));
                }
            }
            (_, value) if shape == "any" || shape == type_name(value) => {}
            (_, value) => return Err(self.mistyped(value, shape, owner)),
        }
        Ok(())
    }

    fn mistyped(
        &self,
        value: &Json,
        shape: &Json,
        owner: Option<&str>,
    ) -> crate::diagnostics::Diagnostic {
        let (expected, found) = (shape.as_str().unwrap_or(type_name(shape)), type_name(value));
        let place = if self.path.is_empty() { "the document" } else { &self.path };
        let error = invalid(format!("{place}: invalid type: expected {expected}, found {found}"));
        match owner {
            _ if expected != "string" || value.is_array() || value.is_object() => error,
            Some(name) => {
                error.hint(format_args!("the value of {name} must be a string: put it in quotes"))
            }
            None => error.hint("put it in quotes"),
        }
    }
}

fn type_name(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_f64() => "float",
        Json::Number(_) => "integer",
        Json::String(_) => "string",
        Json::Array(_) => "list",
        Json::Object(_) => "map",
    }
}
