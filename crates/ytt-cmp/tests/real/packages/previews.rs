//! The commands that read fetched files without rendering one app.

use super::*;
use crate::git::application;
use crate::git::servers::{Behaviour, HttpServer};

#[test]
fn diff_shows_what_a_new_pin_does() {
    let (repository, server) = (library("old"), HttpServer::plain());
    let mut checkout = Checkout::fetching(&[&from_git(&server.url(&repository), "main")]);
    checkout.write("apps.yaml", &application("shop", "app", "HEAD"));
    checkout.run("lock", 0);
    fleet::commit(checkout.root.path(), "base");
    repository.change(&[("config/a.yml", &config_map("new"))]);
    checkout.run("diff base", 0);
    checkout.run("lock --update", 0);
    for arguments in ["diff base", "diff base --offline"] {
        assert_contains(&checkout.run(arguments, 1), &["-  name: old", "+  name: new"]);
    }
    checkout.empty_cache();
    server.behave(Behaviour::Refuse);
    let report = checkout.run("diff base --output json", 1);
    assert_contains(&report, &["\"unknown\"", "app/ytt-cmp.lock changes"]);
}

#[test]
fn diff_sees_a_new_pin_through_helm_and_kustomize_and_their_kept_renders() {
    let (chart, base) = ("chart/templates/a.yaml", "base/a.yaml");
    let repository = Repository::of(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        (chart, &config_map("old-chart")),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        (base, &config_map("old-base")),
    ]);
    let (server, checkout) = (HttpServer::plain(), Checkout::fetching(&[]));
    for (app, step) in [("helm", "{chart: upstream/chart}"), ("kustomize", "{}")] {
        let fetch = format!("{{git: '{}', into: upstream}}", server.url(&repository));
        let steps = format!("[fetch: {fetch}, {app}: {step}]");
        checkout.write(&format!("{app}/ytt-cmp.yaml"), &steps);
        checkout.write(&format!("{app}.yaml"), &application(app, app, "HEAD"));
    }
    checkout.write("kustomize/kustomization.yaml", "resources: [upstream/base]");
    checkout.run("lock", 0);
    fleet::commit(checkout.root.path(), "base");
    for age in ["new", "newer"] {
        let [in_chart, in_base] = ["chart", "base"].map(|kind| format!("{age}-{kind}"));
        repository.change(&[(chart, &config_map(&in_chart)), (base, &config_map(&in_base))]);
        checkout.run("lock --update", 0);
        let report = checkout.run("diff base", 1);
        assert_contains(&report, &["old-chart", "old-base", &in_chart, &in_base]);
    }
    assert_eq!(server.packs_sent(), 3);
}

#[test]
fn a_package_may_bring_a_schema_and_applications() {
    let repository = Repository::of(&[
        ("config/schema.yml", "#@data/values-schema\n---\nreplicas: 3\n"),
        ("config/child.yml", &application("child", "child", "HEAD")),
    ]);
    let server = HttpServer::plain();
    let checkout = Checkout::fetching(&[&from_git(&server.url(&repository), &repository.head())]);
    checkout.write("apps.yaml", &application("parent", "app", "HEAD"));
    checkout.write("child/a.yml", &config_map("a"));
    assert_contains(&checkout.run("schema app", 0), &["replicas"]);
    assert_contains(&checkout.run("apps", 0), &["parent", "child"]);
    checkout.run("check --app apps.yaml", 0);
}
