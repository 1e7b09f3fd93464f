//! What a `ytt` step's data values are.

use super::attempt::Attempt;
use crate::diagnostics::Result;
use crate::pipeline::context::Context;
use crate::pipeline::kind::SchemaValue;
use crate::yaml::{Value, to_json};
use crate::ytt::{Input, Product};

pub(super) fn schema(mut input: Input, context: &mut Context<'_>) -> Result<Vec<SchemaValue>> {
    input.product = Product::OpenApiSchema;
    input.values.clear();
    let output = Attempt::run(&mut input, context).report(&input, context)?;
    let mut values = Vec::new();
    for document in output.documents() {
        let path = ["components", "schemas", "dataValues"];
        if let Some(root) = path.into_iter().try_fold(&document.value, Value::get) {
            add_leaves(root, &mut Vec::new(), &mut values)?;
        }
    }
    Ok(values)
}

/// None if the step has no schema.
pub(super) fn json_schema(
    mut input: Input,
    context: &mut Context<'_>,
) -> Result<Option<serde_json::Value>> {
    input.product = Product::JsonSchema;
    input.values.clear();
    let output = Attempt::run(&mut input, context).report(&input, context)?;
    let schema = output.documents().map(|it| &it.value).find(|it| it.get("type").is_some());
    Ok(schema.map(to_json).transpose()?.and_then(|text| serde_json::from_str(&text).ok()))
}

fn add_leaves(schema: &Value, key: &mut Vec<String>, out: &mut Vec<SchemaValue>) -> Result<()> {
    for property in schema.get("properties").map_or(&[][..], Value::items) {
        let Some(name) = property.key.as_str() else { continue };
        let schema = &property.value;
        let text = |value: Option<&Value>| value.and_then(Value::as_str).unwrap_or("").to_owned();
        key.push(name.to_owned());
        if schema.get("properties").is_some() {
            add_leaves(schema, key, out)?;
        } else {
            let default = to_json(schema.get("default").unwrap_or(&Value::Null));
            out.push(SchemaValue {
                key: key.clone(),
                value_type: text(schema.get("type")),
                item_type: text(schema.get("items").and_then(|items| items.get("type"))),
                default: default
                    .ok()
                    .and_then(|it| serde_json::from_str(&it).ok())
                    .unwrap_or_default(),
                title: text(schema.get("title")),
                description: text(schema.get("description")),
            });
        }
        key.pop();
    }
    Ok(())
}
