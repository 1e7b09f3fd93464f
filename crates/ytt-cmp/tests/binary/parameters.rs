//! What Argo CD's UI is offered, and that it is accepted back.

use serde_json::json;

use crate::support::client::{Parameter, Upload};
use crate::support::sidecar::Sidecar;
use crate::support::{assert_contains, config_map, definition};

const SCHEMA: &str = r#"#@data/values-schema
---
#@schema/desc "How many Pods"
replicas: 1
db:
  tls: true
  example.com/tag: "1.0"
#@schema/default ["a"]
hosts: [""]
ports: [0]
#@schema/nullable
note: ""
"#;
const TEMPLATE: &str =
    "#@ load(\"@ytt:data\", \"data\")\napiVersion: v1\nkind: Test\nvalues: #@ data.values\n";

fn summary(it: &Parameter) -> String {
    format!(
        "{} {}/{} {}{}",
        it.name,
        it.collection_type,
        it.item_type,
        it.string,
        it.array.join(",")
    )
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn the_schema_is_announced_and_accepted_back() {
    let sidecar = Sidecar::start();
    let upload = || Upload::of(&[("schema.yml", SCHEMA), ("out.yml", TEMPLATE)]);
    let announced = sidecar.client("ytt").parameters(&upload()).unwrap();
    assert_eq!(
        announced.iter().take(8).map(summary).collect::<Vec<_>>(),
        [
            "values.replicas string/number 1",
            "values.db.tls string/boolean true",
            r"values.db.example\.com/tag string/string 1.0",
            "values.hosts array/string a",
            "values.ports string/string []",
            "values.note string/string ",
            "values map/string ",
            "ytt-files array/string ",
        ]
    );
    assert_eq!(announced[0].tooltip, "How many Pods");

    let edits =
        [json!("2"), json!("false"), json!("1.10"), json!(["b"]), json!("[80]"), json!("7")];
    let edited = announced
        .iter()
        .zip(edits)
        .map(|(it, edit)| json!({"name": it.name, &it.collection_type: edit}));
    // The settings come back untouched, as when a user saves the whole form.
    let untouched = announced.iter().skip(6).map(|it| match it.collection_type.as_str() {
        "string" => json!({"name": it.name, "string": it.string}),
        "array" => json!({"name": it.name, "array": it.array}),
        _ => json!({"name": it.name, "map": it.map}),
    });
    let parameters = json!(edited.chain(untouched).collect::<Vec<_>>()).to_string();
    let rendered =
        sidecar.client("ytt").generate(&upload().env("ARGOCD_APP_PARAMETERS", &parameters));
    let db = json!({"tls": false, "example.com/tag": "1.10"});
    assert_eq!(
        rendered.unwrap()[0]["values"],
        json!({"replicas": 2, "db": db, "hosts": ["b"], "ports": [80], "note": "7"})
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn a_parameter_that_the_plugin_declares_reaches_templates() {
    let spec = "{parameters: {static: [{name: tier}]}, steps: [ytt]}";
    let sidecar = Sidecar::with(&[definition("tiered", spec)], |_| {});
    let template =
        "#@ load(\"@argocd:app\", \"app\")\n".to_owned() + &config_map("#@ app.parameters.tier");
    let upload = Upload::of(&[("a.yml", &template)])
        .env("ARGOCD_APP_PARAMETERS", r#"[{"name": "tier", "string": "gold"}]"#);
    assert_eq!(sidecar.client("tiered").names(&upload), ["gold"]);
    let error = sidecar.client("ytt").generate(&upload).unwrap_err();
    assert_contains(error.message(), &["there is no parameter tier"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn a_broken_app_still_gets_the_settings() {
    let upload = Upload::of(&[("schema.yml", "#@data/values-schema\n---\na: [")]);
    let announced = Sidecar::start().client("ytt").parameters(&upload).unwrap();
    assert!(announced.iter().any(|parameter| parameter.name == "ytt-files"));
}

#[test]
fn what_is_supplied_is_used_or_refused() {
    crate::support::cases::run("parameters.txt", &[]);
}
