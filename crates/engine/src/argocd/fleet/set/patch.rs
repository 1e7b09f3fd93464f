//! The two ways to vary a set's template: a generator's own template, and `templatePatch`.

use std::collections::HashSet;

use serde_json::Value as Json;

use crate::argocd::fleet::documents::{self, invalid, items, members};
use crate::argocd::fleet::shape;
use crate::argocd::fleet::source::merge_patch;
use crate::diagnostics::Result;

/// Gives each empty field of a generator's template the value that it has in the set's.
pub(super) fn fill_gaps(own: &mut Json, shared: &Json) {
    match (own, shared) {
        (_, Json::Null) => {}
        (Json::Object(own), Json::Object(shared)) => {
            // The controller holds `valuesObject` as unparsed text, so it is never merged.
            for (key, value) in shared {
                if key != "valuesObject" || !own.contains_key(key) {
                    fill_gaps(own.entry(key).or_insert(Json::Null), value);
                }
            }
        }
        (own, _) => {
            let is_empty = own.is_null() || *own == "" || *own == false || *own == 0;
            if is_empty || own.as_array().is_some_and(Vec::is_empty) {
                *own = shared.clone();
            }
        }
    }
}

/// Applies a filled `templatePatch` as a strategic merge patch. It cannot change the project.
pub(super) fn apply(application: &mut Json, text: &str) -> Result<()> {
    let mut patch = documents::first("the patch", text.as_bytes())?;
    if patch.is_null() {
        return Ok(());
    }
    shape::check_patch(&patch, "Application")?;
    refuse_directives(&patch)?;
    const VALUES: &str = "/spec/source/helm/valuesObject";
    let old_values = application.pointer(VALUES).unwrap_or(&Json::Null);
    for (key, new) in members(patch.pointer(VALUES).unwrap_or(&Json::Null)) {
        let old = &old_values[key];
        if old.is_object() && new.is_object() || old.is_array() && new.is_array() {
            return Err(invalid(format!(
                "Argo CD cannot merge into valuesObject.{key}, which the template has too"
            )));
        }
    }
    // Finalizers are the only list that is merged: the patch's come first.
    if let Some(Json::Array(finalizers)) = patch.pointer_mut("/metadata/finalizers") {
        let mut known: HashSet<_> = finalizers.iter().cloned().collect();
        for old in items(&application["metadata"]["finalizers"]) {
            if known.insert(old.clone()) {
                finalizers.push(old.clone());
            }
        }
    }
    let project = application["spec"]["project"].clone();
    merge_patch(application, patch);
    application["spec"]["project"] = project;
    Ok(())
}

fn refuse_directives(patch: &Json) -> Result<()> {
    let directives = ["$patch", "$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"];
    for (key, value) in members(patch) {
        if directives.iter().any(|directive| key.starts_with(directive)) {
            return Err(invalid(format!("the directive {key} is not supported")));
        }
        refuse_directives(value)?;
    }
    items(patch).iter().try_for_each(refuse_directives)
}
