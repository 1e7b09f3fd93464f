//! Writes `docs/ytt-cmp.schema.json` from the table of kinds.

use serde_json::{Map, Value, json};

use super::keys::{Key, Shape};
use super::step_list::SAVE_AS;
use super::steps::KINDS;

fn schema() -> Value {
    let save_as = Key::new(
        SAVE_AS,
        Shape::Text,
        "Puts the step's output in this file for later steps, and leaves the stream as it was.",
    );
    let mut step = Map::from_iter([property(&save_as)]);
    let mut definitions = Map::new();
    for kind in KINDS {
        step.insert(kind.name.into(), json!({"$ref": format!("#/definitions/{}", kind.name)}));
        let definition = json!({
            "description": kind.summary,
            "type": ["object", "null"],
            "additionalProperties": false,
            "properties": Map::from_iter(kind.keys.iter().map(property)),
        });
        definitions.insert(kind.name.into(), definition);
    }
    let names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
    let one_kind: Vec<_> = names.iter().map(|name| json!({"required": [name]})).collect();
    let step = json!({"type": "object", "additionalProperties": false, "oneOf": one_kind, "properties": step});
    definitions.insert("step".into(), step);
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "ytt-cmp.yaml",
        "description": "The steps that render an app. Paths are relative to the app directory.",
        "type": "object",
        "required": ["steps"],
        "additionalProperties": false,
        "properties": {"steps": {
            "type": "array",
            "minItems": 1,
            "items": {"anyOf": [{"$ref": "#/definitions/step"}, {"enum": names}]},
        }},
        "definitions": definitions,
    })
}

pub(crate) fn property(key: &Key) -> (String, Value) {
    let text = json!({"type": "string", "minLength": 1});
    let mut schema = match key.shape {
        Shape::Text => text,
        Shape::Texts => json!({"type": ["array", "string"], "items": text}),
        Shape::Flag { default } => json!({"type": "boolean", "default": default}),
        Shape::Count => json!({"type": "integer", "minimum": 0}),
        Shape::OneOf(words) => json!({"enum": words}),
        Shape::Files => json!({"type": "object", "additionalProperties": {"type": "string"}}),
        Shape::Values => json!({"type": ["object", "string"]}),
    };
    schema["description"] = key.meaning.into();
    (key.name.into(), schema)
}

#[test]
fn the_published_schema_is_current() {
    assert_published("ytt-cmp.schema.json", &schema());
}

pub(crate) fn assert_published(name: &str, schema: &Value) {
    let path = &format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"));
    let expected = format!("{schema:#}\n");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap();
    assert!(published == expected, "run `UPDATE_DOCS=1 cargo test --workspace published`");
}
