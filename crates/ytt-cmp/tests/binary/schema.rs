//! `ytt-cmp schema`.

use serde_json::{Value, json};

use crate::support::{assert_contains, config_map, files, fleet};

const SCHEMA: &str = r#"#@data/values-schema
---
#@schema/title "Replicas"
#@schema/desc "How many"
#@schema/examples ("few", 2)
#@schema/validation min=1, max=9
replicas: 1
#@schema/nullable
#@schema/validation one_of=["gold", "tin"]
tier: ""
#@schema/nullable
#@schema/validation not_null=True, min_len=3
host: ""
#@schema/deprecated "unused"
#@schema/validation min=2.0, when=lambda it: it > 0
ratio: 0.0
#@schema/validation max_len=2
ports:
#@schema/validation max=65535
- 80
#@schema/type any=True
extra: {}
#@schema/validation one_not_null=True
store:
  #@schema/nullable
  disk: true
  #@schema/nullable
  bucket: ""
"#;

fn schema(app: &[(&str, &str)]) -> Result<Value, String> {
    let output = fleet::run(files(app).path(), "schema", "");
    serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8(output.stderr).unwrap())
}

#[test]
fn types_documentation_and_validations_become_a_json_schema() {
    let is_set = json!({"not": {"type": "null"}});
    let expected = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "replicas": {
                "title": "Replicas", "description": "How many", "examples": [2],
                "type": "integer", "default": 1, "minimum": 1, "maximum": 9,
            },
            "tier": {"type": ["string", "null"], "default": null, "enum": ["gold", "tin", null]},
            "host": {"type": "string", "default": null, "minLength": 3},
            "ratio": {"type": "number", "default": 0, "deprecated": true},
            "ports": {
                "type": "array", "default": [], "maxItems": 2,
                "items": {"type": "integer", "default": 80, "maximum": 65535},
            },
            "extra": {"default": {}},
            "store": {
                "type": "object",
                "additionalProperties": false,
                "properties": {
                    "disk": {"type": ["boolean", "null"], "default": null},
                    "bucket": {"type": ["string", "null"], "default": null},
                },
                "not": {
                    "type": "object",
                    "anyOf": [{"required": ["disk", "bucket"], "properties": {"disk": is_set, "bucket": is_set}}],
                },
            },
        },
    });
    assert_eq!(schema(&[("schema.yml", SCHEMA)]).unwrap(), expected);
}

#[test]
fn the_schemas_of_several_steps_are_joined() {
    let joined = schema(&[
        ("ytt-cmp.yaml", "steps: [ytt: {files: [a.yml]}, ytt: {files: [b.yml]}]"),
        ("a.yml", "#@data/values-schema\n---\ndb: {host: a}"),
        ("b.yml", "#@data/values-schema\n---\ndb: {host: b, port: 1}"),
    ]);
    let expected = json!({"host": {"type": "string", "default": "a"}, "port": {"type": "integer", "default": 1}});
    assert_eq!(joined.unwrap()["properties"]["db"]["properties"], expected);
}

#[test]
fn an_app_without_a_schema_is_an_error() {
    assert_contains(
        &schema(&[("a.yml", &config_map("a"))]).unwrap_err(),
        &["no #@data/values-schema"],
    );
}
