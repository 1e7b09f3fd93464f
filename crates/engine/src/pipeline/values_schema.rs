//! An app's data values as a JSON Schema.

use bytes::Bytes;
use serde_json::Value as Json;

use super::driver::Renderer;
use super::request::Request;
use crate::diagnostics::Result;
use crate::repository::Repository;

impl Renderer {
    /// A JSON Schema for the values files of the request's `ytt` steps, or none if no step has a
    /// data values schema. Of two steps that declare one value, the first counts. Runs no step.
    pub fn json_schema(
        &self,
        repository: &dyn Repository,
        request: &Request,
    ) -> Result<Option<Json>> {
        self.with_context(repository, request, &mut |_| {}, |steps, mut context| {
            let mut merged: Option<Json> = None;
            for listed in steps.iter() {
                context.is_only_of_kind = steps.count(listed.kind) == 1;
                if let Some(schema) = listed.step.json_schema(&mut context)? {
                    add_properties(merged.get_or_insert_with(|| schema.clone()), &schema);
                }
                if let Some(path) = &listed.save_as {
                    context.workspace.save(path, Bytes::new())?;
                }
            }
            merged
                .iter_mut()
                .for_each(|it| it["$schema"] = "http://json-schema.org/draft-07/schema#".into());
            Ok(merged)
        })
    }
}

fn add_properties(schema: &mut Json, other: &Json) {
    if let Some(Json::Object(own)) = schema.get_mut("properties") {
        for (key, property) in other["properties"].as_object().into_iter().flatten() {
            add_properties(own.entry(key).or_insert_with(|| property.clone()), property);
        }
    }
}
