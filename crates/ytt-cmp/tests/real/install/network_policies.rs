//! The metrics port is opened where an installer's policy closes it, and no other port is ever closed.

use std::fs;

use serde_json::{Value, json};

use super::chart::install;
use super::cluster::{Cluster, isolated};
use super::{command, project, run, yaml};
use crate::support::files;

fn rule() -> Value {
    json!({"from": [{"namespaceSelector": {}}], "ports": [{"port": 8099, "protocol": "TCP"}]})
}

fn policy(name: &str) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": name},
        "spec": {"podSelector": {"matchLabels": {"of": name}}, "ingress": [{"ports": [{"port": 8081}]}]},
    })
}

fn snippet(file: &str) -> String {
    fs::read_to_string(project("deploy").join(file)).unwrap()
}

#[test]
fn the_chart_selects_only_what_the_installers_policy_does() {
    isolated(|| {
        let cluster = Cluster::start("");
        let installed = |flags: &str| {
            run(&mut install(&cluster, &format!("--set inject=false {flags}")));
            cluster.get("networkpolicy ytt-cmp")
        };
        cluster.create("", &policy("argocd-server"));
        assert!(installed("").is_err());
        let labelled = installed("--set networkPolicy.podLabels.a=b").unwrap();
        assert_eq!(labelled["spec"]["podSelector"], json!({"matchLabels": {"a": "b"}}));

        let theirs = cluster.create("", &policy("argocd-repo-server-network-policy"));
        let ours = installed("--reset-values").unwrap();
        assert_eq!(ours["spec"]["podSelector"], theirs["spec"]["podSelector"]);
        assert_eq!(ours["spec"]["ingress"], json!([rule()]));
        assert_eq!(ours["metadata"]["ownerReferences"][0]["uid"], theirs["metadata"]["uid"]);
        assert!(installed("--set networkPolicy.enabled=false").is_err());
    });
}

#[test]
fn argo_helm_gets_a_policy_only_beside_its_own() {
    let chart = files(&[
        ("Chart.yaml", "{apiVersion: v2, name: argo-cd, version: 1.0.0}"),
        ("values.yaml", "{global: {networkPolicy: {}}, repoServer: {name: repo-server}}"),
        (
            "templates/_labels.tpl",
            r#"{{ define "argo-cd.selectorLabels" }}of: {{ .name }}{{ end }}"#,
        ),
        ("templates/extra.yaml", "{{ range .Values.extraObjects }}{{ tpl . $ }}{{ end }}"),
        ("snippet.yaml", &snippet("argo-helm-values.yaml")),
    ]);
    let template = |setting: &str| {
        let mut helm = command(&format!("helm template . --values snippet.yaml --set {setting}"));
        run(helm.current_dir(&chart))
    };
    assert_eq!(template("global.networkPolicy.create=false").trim(), "");
    for scope in ["global", "repoServer"] {
        let made = yaml(&template(&format!("{scope}.networkPolicy.create=true")));
        assert_eq!(made["spec"]["podSelector"], json!({"matchLabels": {"of": "repo-server"}}));
        assert_eq!(made["spec"]["ingress"], json!([rule()]));
    }
}

#[test]
fn kustomize_and_bitnami_add_a_rule_to_the_installers_policy() {
    let directory = files(&[
        ("component/kustomization.yaml", &snippet("kustomize/kustomization.yaml")),
        ("policy.yaml", &policy("argocd-repo-server-network-policy").to_string()),
        ("kustomization.yaml", "resources: [policy.yaml]\ncomponents: [component]\n"),
    ]);
    let patched = yaml(&run(command("kustomize build").arg(directory.path())));
    assert_eq!(patched["spec"]["ingress"], json!([{"ports": [{"port": 8081}]}, rule()]));

    let values = yaml(&snippet("bitnami-values.yaml"));
    assert_eq!(values["repoServer"]["networkPolicy"]["extraIngress"], json!([rule()]));
}
