//! The repo-server as each of Argo CD's installers shapes it, and what a correct sidecar in it is.

use std::path::Path;

use serde_json::{Value, json};

use super::{command, fixture, run, yaml};

pub const SOCKETS: &str = "/home/argocd/cmp-server/plugins";

/// Each by the name of its snippet, with its repo-server's user.
pub const INSTALLERS: [(&str, u64); 4] =
    [("kustomize", 999), ("argo-helm", 2000), ("bitnami", 1001), ("operator", 1_000_660_000)];

/// The Deployment that `installer` makes from its own `values`.
pub fn deployment(installer: &str, values: Option<&Path>) -> Value {
    let mut helm = command(&format!("helm template --show-only templates/{installer}.yaml"));
    helm.arg(fixture("installers"));
    if let Some(values) = values {
        helm.arg("--values").arg(values);
    }
    yaml(&run(&mut helm))
}

pub fn pod(deployment: &Value) -> Value {
    let template = &deployment["spec"]["template"];
    let metadata = json!({"generateName": "pod-", "labels": template["metadata"]["labels"]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
}

/// The items of `list` whose `key` is `value`.
pub fn all<'a>(list: &'a Value, key: &str, value: &str) -> Vec<&'a Value> {
    list.as_array().into_iter().flatten().filter(|item| item[key] == value).collect()
}

#[track_caller]
pub fn one<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = all(list, key, value);
    assert_eq!(found.len(), 1, "items whose {key} is {value} in {list:#}");
    found[0]
}

pub fn has_sidecar(pod: &Value) -> bool {
    !all(&pod["spec"]["containers"], "name", "ytt-cmp").is_empty()
}

/// The Pod's only sidecar, which must share its sockets with the repo-server, and not its /tmp.
#[track_caller]
pub fn sidecar(pod: &Value) -> &Value {
    let (containers, volumes) = (&pod["spec"]["containers"], &pod["spec"]["volumes"]);
    let (server, sidecar) = (&containers[0], one(containers, "name", "ytt-cmp"));
    assert!(server["name"].as_str().unwrap().ends_with("repo-server"));

    let sockets = one(&sidecar["volumeMounts"], "mountPath", SOCKETS);
    assert_eq!(sockets, one(&server["volumeMounts"], "mountPath", SOCKETS));
    let tmp = one(&sidecar["volumeMounts"], "mountPath", "/tmp");
    let [sockets, tmp] = [sockets, tmp].map(|mount| mount["name"].as_str().unwrap());
    assert!(all(&server["volumeMounts"], "name", tmp).is_empty());
    for volume in [sockets, tmp] {
        assert!(one(volumes, "name", volume)["emptyDir"].is_object());
    }
    sidecar
}
