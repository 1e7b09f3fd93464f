//! The objects that fleet.txt stands for.

use serde_json::{Value, json};

use crate::install::yaml;

pub struct Line {
    pub directory: &'static str,
    /// Whether the base has it, and whether the head does.
    pub sides: [bool; 2],
    pub object: Value,
}

pub fn read(repository: &str) -> Vec<Line> {
    let lines = include_str!("fleet.txt").lines();
    let line = |text: &'static str| {
        let words: Vec<_> = text.splitn(5, ' ').collect();
        let fields = yaml(words.get(4).unwrap_or(&"{}"));
        let object = object(words[2], words[3], &fields, repository);
        Line { directory: words[0], sides: [words[1] != "+", words[1] != "-"], object }
    };
    lines.filter(|text| !text.is_empty() && !text.starts_with('#')).map(line).collect()
}

fn object(kind: &str, name: &str, fields: &Value, repository: &str) -> Value {
    let mut metadata = json!({"name": name});
    for key in ["namespace", "annotations", "finalizers"] {
        if let Some(value) = fields.get(key) {
            metadata[key] = value.clone();
        }
    }
    if let Some(options) = fields.get("options") {
        metadata["annotations"]["argocd.argoproj.io/sync-options"] = options.clone();
    }
    if kind.starts_with("Application") {
        metadata["namespace"] = "argocd".into();
    }
    let (version, spec) = match kind {
        "Application" => {
            if fields.get("finalizers").is_none() {
                metadata["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io"]);
            }
            ("argoproj.io/v1alpha1", Some(application(name, fields, repository)))
        }
        "ApplicationSet" => ("argoproj.io/v1alpha1", Some(set(fields, repository))),
        "CustomResourceDefinition" => ("apiextensions.k8s.io/v1", Some(definition(name, fields))),
        "ClusterRole" => ("rbac.authorization.k8s.io/v1", None),
        "Lease" => ("coordination.k8s.io/v1", None),
        "ClusterPlan" | "Gadget" | "Tenant" => ("example.com/v1", None),
        _ => ("v1", None),
    };
    let mut object = json!({"apiVersion": version, "kind": kind, "metadata": metadata});
    if let Some(spec) = spec {
        object["spec"] = spec;
    }
    object
}

fn application(path: &str, fields: &Value, repository: &str) -> Value {
    let mut policy = json!({"automated": {"prune": true}});
    for (key, value) in fields["policy"].as_object().into_iter().flatten() {
        policy[key] = value.clone();
    }
    json!({
        "project": "default",
        "source": {"repoURL": repository, "path": path, "plugin": {"name": "ytt"}},
        "destination": {
            "name": fields["cluster"].as_str().unwrap_or("in-cluster"),
            "namespace": fields["into"].as_str().unwrap_or("shop"),
        },
        "syncPolicy": policy,
    })
}

fn set(fields: &Value, repository: &str) -> Value {
    let names = fields["apps"].as_array().unwrap().iter();
    let elements: Value = names.map(|name| json!({"name": name})).collect();
    let spec = application("{{name}}", &json!({"into": fields["into"]}), repository);
    json!({
        "generators": [{"list": {"elements": elements}}],
        "template": {"metadata": {"name": "{{name}}"}, "spec": spec},
        "syncPolicy": fields.get("policy").unwrap_or(&json!({})),
    })
}

fn definition(name: &str, fields: &Value) -> Value {
    let (plural, group) = name.split_once('.').unwrap();
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    json!({
        "group": group,
        "scope": fields["scope"],
        "names": {"kind": fields["defines"], "plural": plural},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    })
}
