//! The sidecar behind the real repo-server.

use std::process::Command;

use serde_json::json;

use crate::repo_server::{RepoServer, Repository, TUNED};
use crate::support::client::Parameter;
use crate::support::sidecar::Sidecar;
use crate::support::{BINARY, assert_contains, config_map, definition, files, two_stage};

fn behind_repo_server(definitions: &[String], flags: &[&str]) -> (Sidecar, RepoServer) {
    let sidecar = Sidecar::with(definitions, |serve| _ = serve.args(flags));
    let repo_server = RepoServer::start(&sidecar.path("sockets"));
    (sidecar, repo_server)
}

#[test]
fn a_two_stage_app_renders_by_name_and_by_discovery() {
    let steps = two_stage::STEPS;
    let plugins = [
        definition("named", &format!("{{steps: {steps}}}")),
        definition("found", &format!("{{steps: {steps}, discover: {{fileName: preview.yaml}}}}")),
    ];
    let (sidecar, repo_server) = behind_repo_server(&plugins, &[]);
    let repository = Repository::of(two_stage::FILES);
    for plugin in ["named", "found", ""] {
        for values in [two_stage::VALUES, two_stage::FOLDED_VALUES] {
            for (branch, replicas) in two_stage::BRANCHES {
                let source = repository.source(two_stage::PATH, plugin);
                let manifests = repo_server
                    .generate(&source.env("YTT_VALUES", values).env("BRANCH_NAME", branch));
                assert_eq!(manifests.unwrap(), two_stage::expected(replicas), "{plugin}, {branch}");
            }
        }
    }
    assert_eq!(sidecar.metric(r#"renders_total{plugin="found"}"#), 8.0);
    assert!(repo_server.generate(&repository.source("gitops", "")).is_err());
}

#[test]
fn the_two_stage_apps_expected_manifests_are_what_ytt_prints() {
    let directory = files(two_stage::FILES);
    for (branch, replicas) in two_stage::BRANCHES {
        let mut script = Command::new("sh");
        script.args(["-c", two_stage::SCRIPT]).current_dir(directory.path().join(two_stage::PATH));
        script
            .env("ARGOCD_ENV_YTT_VALUES", two_stage::VALUES)
            .env("ARGOCD_ENV_BRANCH_NAME", branch);
        let output = script.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let manifests: Vec<serde_json::Value> =
            serde_saphyr::from_bytes_multiple(&output.stdout).unwrap();
        assert_eq!(manifests, two_stage::expected(replicas));
    }
}

#[test]
fn without_git_the_apps_of_one_commit_share_one_unpacked_archive() {
    let sidecar = Sidecar::start();
    let repo_server = RepoServer::with(&sidecar.path("sockets"), TUNED);
    let repository =
        Repository::of(&[("a/app.yml", &config_map("a")), ("b/app.yml", &config_map("b"))]);
    for app in ["a", "b", "a", "b", "a"] {
        let manifests = repo_server.generate(&repository.source(app, "ytt")).unwrap();
        assert_eq!(manifests[0]["metadata"]["name"], app);
    }
    // The upload that follows the clone differs from all later ones.
    assert!(sidecar.metric("archive_cache_misses_total") <= 2.0);
}

#[test]
fn an_error_reaches_the_user_even_from_within_a_large_upload() {
    let (_sidecar, repo_server) = behind_repo_server(&[], &["--max-archive-size=1Mi"]);
    let small = Repository::of(&[("app.yml", "a: #@ nope\n")]);
    assert_contains(
        repo_server.generate(&small.source(".", "ytt")).unwrap_err().message(),
        &["app.yml:1", "nope"],
    );

    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = std::iter::repeat_with(|| random.alphanumeric()).take(8 << 20).collect();
    let large = Repository::of(&[("app.yml", &config_map("a")), ("noise", &noise)]);
    assert_contains(
        repo_server.generate(&large.source(".", "ytt")).unwrap_err().message(),
        &["--max-archive-size"],
    );
}

#[test]
fn an_apps_schema_is_offered_as_parameters_and_accepted_back() {
    let (_sidecar, repo_server) = behind_repo_server(&[], &[]);
    let schema = "#@data/values-schema\n---\ndb:\n  #@schema/desc \"Copies of the database\"\n  replicas: 2\n";
    let template =
        format!("#@ load('@ytt:data', 'data')\n---\n{}spec: #@ data.values.db\n", config_map("a"));
    let repository = Repository::of(&[("app/schema.yml", schema), ("app/app.yml", &template)]);
    let source = repository.source("app", "ytt");

    let parameters = repo_server.parameters(&source);
    assert!(parameters.iter().any(|parameter| parameter.name == "ytt-values"));
    let Parameter { name, item_type, string, tooltip, .. } = &parameters[0];
    assert_eq!(
        [name, item_type, string, tooltip],
        ["values.db.replicas", "number", "2", "Copies of the database"]
    );

    let manifests = repo_server.generate(&source.clone().string_parameter(name, "4"));
    assert_eq!(manifests.unwrap()[0]["spec"], json!({"replicas": 4}));
    let manifests = repo_server.generate(&source.map_parameter("values", &[("db.replicas", "5")]));
    assert_eq!(manifests.unwrap()[0]["spec"], json!({"replicas": 5}));
}

#[test]
fn a_legacy_kustomized_helm_plugin_migrates_and_renders() {
    let argocd_cm = r#"kind: ConfigMap
data:
  configManagementPlugins: |
    - name: kustomized-helm
      init:
        command: [sh, -c]
        args: ["helm dependency build"]
      generate:
        command: [sh, -c]
        args: ["helm template $ARGOCD_APP_NAME . --namespace $ARGOCD_APP_NAMESPACE > all.yaml && kustomize build"]
"#;
    let directory = files(&[("argocd-cm.yaml", argocd_cm)]);
    let output = Command::new(BINARY)
        .arg("migrate")
        .arg(directory.path().join("argocd-cm.yaml"))
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    let (_sidecar, repo_server) =
        behind_repo_server(&[String::from_utf8(output.stdout).unwrap()], &[]);
    let repository = Repository::of(&[
        ("app/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
        ("app/templates/a.yaml", &config_map("{{ .Release.Name }}-{{ .Release.Namespace }}")),
        ("app/kustomization.yaml", "namePrefix: staging-\nresources: [all.yaml]\n"),
    ]);
    let manifests = repo_server.generate(&repository.source("app", "kustomized-helm")).unwrap();
    assert_eq!(
        manifests,
        [
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "staging-shop-retail"}})
        ]
    );
}

/// The repo-server pings all the while, and a server that objects to that drops the call.
#[test]
fn a_render_of_90_seconds_completes() {
    let helm = files(&[("helm", "#!/bin/sh\nsleep 90\nexec helm \"$@\"\n")]);
    let slow_helm = helm.path().join("helm");
    assert!(Command::new("chmod").arg("+x").arg(&slow_helm).status().unwrap().success());
    let plugins = [
        definition("steps", "{steps: [{helm: {chart: .}}, {ytt: {files: [overlay.yml]}}]}"),
        definition(
            "commands",
            "{init: {command: [sleep, '90']}, generate: {command: [cat, templates/a.yaml]}}",
        ),
    ];
    let (sidecar, repo_server) =
        behind_repo_server(&plugins, &["--helm-binary", slow_helm.to_str().unwrap()]);
    let chart = "apiVersion: v2\nname: a\nversion: 1.0.0\n";
    let render = |plugin| {
        let repository = Repository::of(&[
            ("Chart.yaml", chart),
            ("templates/a.yaml", &config_map("a")),
            ("overlay.yml", ""),
        ]);
        assert_eq!(
            repo_server.generate(&repository.source(".", plugin)).unwrap()[0]["metadata"]["name"],
            "a"
        );
        assert!(
            sidecar.metric(&format!(r#"render_duration_seconds_sum{{plugin="{plugin}"}}"#)) >= 90.0
        );
    };
    std::thread::scope(|scope| {
        scope.spawn(|| render("steps"));
        render("commands");
    });
}
