//! `diff`, and each form of its report. `cargo insta review` updates the snapshots.

use std::fs;

use crate::support::fleet::{self, URL, commit};
use crate::support::{files, write};

#[test]
fn cases() {
    fleet::run_cases("diff.txt");
}

#[test]
fn objects() {
    fleet::run_cases("diff-objects.txt");
}

fn application(name: &str, source: &str) -> String {
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec:\n  \
         project: default\n  destination: {{name: in-cluster, namespace: shop}}\n  \
         syncPolicy: {{automated: {{prune: true}}}}\n  source: {{repoURL: '{URL}', {source}}}\n"
    )
}

fn applications(names: &[(&str, &str)]) -> String {
    let ours = |(name, path): &(&str, &str)| {
        application(name, &format!("path: {path}, plugin: {{name: ytt}}"))
    };
    names.iter().map(ours).collect::<String>()
        + &application("theirs", "path: same, plugin: {name: other}")
}

/// A change that gives an app of each status.
fn report(format: &str) -> String {
    let web = "#@ load('@argocd:app', 'app')\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  \
               name: #@ app.name\nspec: {replicas: 1, paused: false}\n";
    let login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: plum-tree}}\n";
    let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n";
    let kept = [
        ("east", "web"),
        ("west", "web"),
        ("store", "store"),
        ("same", "same"),
        ("broken", "broken"),
    ];
    let directory = files(&[
        ("apps.yaml", &applications(&[&kept[..], &[("old", "same")]].concat())),
        ("web/web.yml", web),
        ("store/login.yml", login),
        ("store/settings.yml", settings),
        ("same/settings.yml", settings),
        ("broken/settings.yml", settings),
    ]);
    let root = directory.path();
    commit(root, "base");
    write(&root.join("apps.yaml"), &applications(&[&kept[..], &[("new", "same")]].concat()));
    write(&root.join("web/web.yml"), &web.replace("replicas: 1", "replicas: 3"));
    write(&root.join("store/login.yml"), &login.replace("plum", "pear"));
    fs::remove_file(root.join("store/settings.yml")).unwrap();
    write(&root.join("broken/settings.yml"), "kind: #@ missing\n");
    let output = fleet::run(root, &format!("diff base --output {format}"), "");
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn text() {
    insta::assert_snapshot!(report("text"));
}

#[test]
fn markdown() {
    insta::assert_snapshot!(report("markdown"));
}

#[test]
fn json() {
    insta::assert_snapshot!(report("json"));
}
