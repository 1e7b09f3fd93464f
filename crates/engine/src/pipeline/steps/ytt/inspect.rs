//! What a `ytt` step's data values are, and where each was set.

use super::attempt::Attempt;
use crate::diagnostics::Result;
use crate::diagnostics::source::Sources;
use crate::pipeline::context::Context;
use crate::pipeline::event::Event;
use crate::pipeline::kind::SchemaValue;
use crate::yaml::{Item, Value, to_json};
use crate::ytt::{self, Input, Product};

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

/// Reports the source of each final value. If there are none, the render itself will say why.
pub(super) fn explain(input: &Input, context: &mut Context<'_>) {
    let mut input = Input { product: Product::DataValues, ..input.clone() };
    input.options.skip_validation = true;
    let Ok(output) = ytt::render(&input, context.templates) else { return };
    for document in output.documents() {
        report(&document.value, "", &input, &output.sources, context);
    }
}

fn report(map: &Value, prefix: &str, input: &Input, sources: &Sources, context: &mut Context<'_>) {
    for item in map.items() {
        let name =
            item.key.as_str().map_or_else(|| to_json(&item.key).unwrap_or_default(), str::to_owned);
        let key = if prefix.is_empty() { name } else { format!("{prefix}.{name}") };
        if matches!(&item.value, Value::Map(map) if !map.items().is_empty()) {
            report(&item.value, &key, input, sources, context);
            continue;
        }
        context.report(Event::ValueSet { key: &key, source: &origin(item, input, sources) });
    }
}

/// Where `item` was set. Overlays append to an array, so that is each file that gave it items.
fn origin(item: &Item, input: &Input, sources: &Sources) -> String {
    let elements = item.value.items().iter();
    let mut places: Vec<_> =
        elements.map(|element| element.pos).filter(|pos| pos.is_known()).collect();
    places.dedup_by_key(|pos| pos.with_line(0));
    if places.is_empty() {
        places.push(item.pos);
    }
    let is_single = |name: &str| {
        input.values.iter().any(|values| !values.key.is_empty() && values.name == name)
    };
    let names = places.into_iter().map(|pos| match sources.location(pos) {
        Some(location) if is_single(&location.file) => location.file,
        Some(location) => location.to_string(),
        None => "a computed value".into(),
    });
    names.collect::<Vec<_>>().join(", ")
}
