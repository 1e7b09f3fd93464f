//! The chart, installed on a real API server.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::cluster::{Cluster, WITH_POLICIES, eventually, isolated};
use super::installers::{INSTALLERS, SOCKETS, all, deployment, has_sidecar, one, pod, sidecar};
use super::{attempt, command, fixture, project, run, run_with, yaml};
use crate::support::client::Upload;
use crate::support::sidecar::{Sidecar, entries};
use crate::support::{BINARY, assert_contains, config_map, files};

const IMAGE: &str = "--set image.repository=registry.example.com/ytt-cmp";

pub fn install(cluster: &Cluster, flags: &str) -> Command {
    let mut helm = cluster.command(&format!("helm upgrade --install {IMAGE} {flags} ytt-cmp"));
    helm.arg(project("charts/ytt-cmp"));
    helm
}

/// A policy takes effect, and stops, a moment after it is written.
pub fn wait_for_injection(cluster: &Cluster, is_expected: bool) {
    let pod = pod(&deployment("kustomize", None));
    eventually("the policy's change takes effect", || {
        let made = cluster.create("--dry-run=server", &pod);
        if has_sidecar(&made) == is_expected { Ok(()) } else { Err(made.to_string()) }
    });
}

/// Checks what `every-value.yaml` gives a Pod.
#[track_caller]
pub fn assert_has_every_value(pod: &Value) {
    let expected = yaml(include_str!("every-value.expected.yaml"));
    let mut sidecar = sidecar(pod).clone();
    let mounts = sidecar.as_object_mut().unwrap().remove("volumeMounts").unwrap();
    assert_eq!(sidecar, expected["sidecar"]);
    for (path, source) in expected["mounts"].as_object().unwrap() {
        let name = one(&mounts, "mountPath", path)["name"].as_str().unwrap();
        let mut source = source.clone();
        source["name"] = name.into();
        assert_eq!(one(&pod["spec"]["volumes"], "name", name), &source);
    }
    let server = &pod["spec"]["containers"][0];
    for variable in expected["repoServer"].as_array().unwrap() {
        assert_eq!(one(&server["env"], "name", variable["name"].as_str().unwrap()), variable);
    }
    let askpass = |mounts| one(mounts, "mountPath", "/run/ytt-cmp-askpass");
    assert_eq!(askpass(&server["volumeMounts"]), askpass(&mounts));
    let binaries = &one(&mounts, "mountPath", "/opt/ytt-cmp/bin")["name"];
    for (image, command) in expected["binaries"].as_object().unwrap() {
        let copy = one(&pod["spec"]["initContainers"], "image", image);
        assert_eq!(&copy["command"], command);
        assert_eq!(copy["securityContext"], sidecar["securityContext"]);
        assert_eq!(&one(&copy["volumeMounts"], "mountPath", "/opt/ytt-cmp/bin")["name"], binaries);
    }
}

#[test]
fn repo_servers_and_no_other_pods_get_one_sidecar_until_the_chart_is_uninstalled() {
    isolated(|| {
        let cluster = Cluster::start(WITH_POLICIES);
        cluster.add_namespace("elsewhere");
        let binary = "--set extraBinaries.jq.image=jq,extraBinaries.jq.path=/jq";
        let notes = run(&mut install(&cluster, binary));
        assert_contains(&notes, &["kubectl -n argocd rollout restart deployment"]);
        wait_for_injection(&cluster, true);

        let pods = INSTALLERS.map(|(installer, _)| pod(&deployment(installer, None)));
        for (pod, (installer, user)) in pods.iter().zip(INSTALLERS) {
            let made = cluster.create("", pod);
            let sidecar = sidecar(&made);
            assert_eq!(
                sidecar["image"],
                format!("registry.example.com/ytt-cmp:{}", env!("CARGO_PKG_VERSION"))
            );
            assert_eq!(sidecar["securityContext"]["runAsUser"], user, "{installer}");
            assert_eq!(sidecar["securityContext"]["readOnlyRootFilesystem"], true);
            assert_eq!(sidecar["livenessProbe"]["httpGet"]["path"], "/live");
            let copy = one(&made["spec"]["initContainers"], "image", "jq");
            assert_eq!(copy["securityContext"], sidecar["securityContext"]);

            let mut clone = pod.clone();
            clone["spec"] = made["spec"].clone();
            assert_eq!(cluster.create("", &clone)["spec"], made["spec"], "{installer}");
            assert!(!has_sidecar(&cluster.create("-n elsewhere", pod)), "{installer}");
        }
        other_pods_get_none(&cluster, &pods[0]);
        unusual_repo_servers_get_one(&cluster, &pods[0]);

        cluster.run("helm uninstall ytt-cmp");
        wait_for_injection(&cluster, false);
        assert!(pods.iter().all(|pod| !has_sidecar(&cluster.create("", pod))));
        assert!(cluster.get("configmap ytt-cmp-plugins").is_err());
    });
}

fn other_pods_get_none(cluster: &Cluster, repo_server: &Value) {
    for (labels, container) in [
        (json!({"app.kubernetes.io/name": "argocd-server"}), "argocd-server"),
        (
            json!({"app.kubernetes.io/name": "argo-cd", "app.kubernetes.io/component": "server"}),
            "server",
        ),
        (json!({"app.kubernetes.io/name": "argocd-repo-server"}), "debugger"),
        (Value::Null, "repo-server"),
    ] {
        let mut pod = repo_server.clone();
        pod["metadata"]["labels"] = labels;
        pod["spec"]["containers"][0]["name"] = container.into();
        assert!(!has_sidecar(&cluster.create("", &pod)), "{pod}");
    }
}

fn unusual_repo_servers_get_one(cluster: &Cluster, repo_server: &Value) {
    let mut bare = repo_server.clone();
    bare["spec"]["volumes"] = Value::Null;
    bare["spec"]["containers"][0]["volumeMounts"] = Value::Null;
    sidecar(&cluster.create("", &bare));

    // The socket directory is moved, and a proxy comes before the repo-server.
    for (directory, volume, sub_path) in [
        ("/tmp/cmp/sockets/", "tmp", json!("cmp/sockets")),
        ("/tmp", "tmp", Value::Null),
        ("/tmp-sockets", "plugins", Value::Null),
    ] {
        let mut pod = repo_server.clone();
        let mut server = pod["spec"]["containers"][0].clone();
        let proxy = json!({"name": "proxy", "image": "proxy", "securityContext": server["securityContext"]});
        server["env"] = json!([{"name": "ARGOCD_PLUGINSOCKFILEPATH", "value": directory}]);
        pod["spec"]["containers"] = json!([proxy, server]);
        let containers = &cluster.create("", &pod)["spec"]["containers"];
        let mount = one(&containers[2]["volumeMounts"], "mountPath", SOCKETS);
        assert_eq!((&mount["name"], &mount["subPath"]), (&volume.into(), &sub_path));
        let added = all(&containers[1]["volumeMounts"], "mountPath", "/tmp-sockets");
        assert_eq!(added.len(), usize::from(volume == "plugins"));
        assert_eq!(containers[0]["volumeMounts"], Value::Null);
    }
}

#[test]
fn every_value_reaches_the_pod_and_the_sidecar_starts_with_them() {
    isolated(|| {
        let cluster = Cluster::start(WITH_POLICIES);
        cluster.add_custom_resources();
        let old_plugins = "[{name: Old_one, generate: {command: [cat], args: [app.yml]}}]";
        let argocd_cm = format!(
            "{}data: {{configManagementPlugins: '{old_plugins}'}}",
            config_map("argocd-cm")
        );
        let mut migrate = Command::new(BINARY);
        let migrated = run_with(migrate.args(["migrate", "-", "--to", "chart"]), &argocd_cm);
        run_with(
            install(&cluster, "--values -").arg("--values").arg(fixture("every-value.yaml")),
            &migrated,
        );
        wait_for_injection(&cluster, true);

        let pods =
            INSTALLERS.map(|(installer, _)| cluster.create("", &pod(&deployment(installer, None))));
        for pod in &pods {
            assert_has_every_value(pod);
            assert_eq!(
                pod["spec"]["imagePullSecrets"],
                json!([{"name": "mirror"}, {"name": "private"}])
            );
        }
        let monitor = cluster.get("podmonitor ytt-cmp").unwrap();
        assert_eq!(monitor["metadata"]["labels"]["release"], "prometheus");
        assert_eq!(
            monitor["spec"]["podMetricsEndpoints"],
            json!([{"port": sidecar(&pods[0])["ports"][0]["name"], "path": "/metrics", "interval": "1m"}])
        );

        let definitions = &cluster.get("configmap ytt-cmp-plugins").unwrap()["data"];
        let definitions = ["previews.yaml", "Old_one.yaml"]
            .map(|key| definitions[key].as_str().unwrap().to_owned());
        let mounts = files(&[
            ("helm-secrets/charts.example.com/url", "https://charts.example.com"),
            ("git-secrets/monorepo/url", "https://git.example.com"),
            ("helm/repositories.yaml", "repositories: []"),
            ("age/0", ""),
            ("age/1", ""),
            ("secrets/retail/db/password", ""),
        ]);
        let running = Sidecar::with(&definitions, |serve| {
            for variable in sidecar(&pods[0])["env"].as_array().unwrap() {
                let value = variable["value"].as_str().unwrap_or_default();
                let value = value.replace("/etc/ytt-cmp", mounts.path().to_str().unwrap());
                serve.env(variable["name"].as_str().unwrap(), value);
            }
        });
        let upload = Upload::of(&[("app.yml", &config_map("from-a-command"))]);
        assert_eq!(running.client("Old_one").names(&upload), ["from-a-command"]);
        assert_eq!(running.client("show-env").names(&upload), ["app-env"]);
        assert!(running.client("previews-v1").names(&upload).contains(&"from-steps".to_owned()));
    });
}

#[test]
fn without_policies_the_chart_points_to_the_snippets_and_can_still_hold_the_plugins() {
    isolated(|| {
        let cluster = Cluster::start("");
        let error = attempt(&mut install(&cluster, ""), "").unwrap_err();
        assert_contains(
            &error,
            &["does not serve MutatingAdmissionPolicy", "docs/install.md#snippets"],
        );
        run(&mut install(&cluster, "--set inject=false"));
        cluster.get("configmap ytt-cmp-plugins").unwrap();
    });
}

#[test]
fn a_bad_value_is_refused_by_name() {
    let template = |values: &str| {
        let api = "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy";
        let mut helm =
            command(&format!("helm template --api-versions {api} {IMAGE} --set {values}"));
        attempt(helm.arg(project("charts/ytt-cmp")), "")
    };
    assert_contains(
        &template("port=1").unwrap(),
        &["apiVersion: admissionregistration.k8s.io/v1\n"],
    );
    for (values, expected) in [
        ("image.repository=", "set image.repository"),
        ("imagePullSecrets={a}", "'imagePullSecrets' not allowed"),
        ("enable={helm}", "/enable/0"),
        ("plugins.mine.spec.steps={}", "/plugins/mine"),
        ("env[0].name=WORKERS,env[0].value=4", "/env/0/value"),
        ("securityContext.readOnlyRootFileSystem=false", "'readOnlyRootFileSystem' not allowed"),
        ("resources.limits.memory=1GB", "/resources/limits/memory"),
        (
            "sops.fillsPlaceholders=true,mountedSecrets.a.secret.secretName=a",
            "placeholders have one store",
        ),
        ("vault.address=https://vault", "set vault.role"),
        ("vault.address=https://vault,vault.authType=token", "set vault.credentialsSecret"),
        ("vault.address=https://vault,vault.role=a", r#"{"*": ["secret/data/{project}"]}"#),
        ("mountedSecrets.a.secret.secretName=a", "set vault.allowedPaths"),
    ] {
        assert_contains(&template(values).unwrap_err(), &[expected]);
    }
    for rule in ["vault.allowedPaths.*={*}", "env[0].name=AVP_PATH_VALIDATION,env[0].value=^a/"] {
        template(&format!("vault.address=https://vault,vault.role=a,{rule}")).unwrap();
    }
    // The store itself may come from `env` or `envFrom`.
    assert_contains(&template("vault.allowedPaths.shop={db}").unwrap(), &["shop=db"]);
}

#[test]
fn packages_get_the_git_secrets_and_known_hosts_but_leave_the_repo_server_alone() {
    let snippet = |values: &str| {
        let values = format!("snippet=argo-helm,git.repositorySecrets={{platform}},{values}");
        run(command(&format!("helm template {IMAGE} --set {values}"))
            .arg(project("charts/ytt-cmp")))
    };
    let parts =
        ["shop=https://git.example.com/a", "git-secrets/platform", "argocd-ssh-known-hosts-cm"];
    let fetching = snippet("packages.allowFetch.shop={https://git.example.com/a}");
    assert_contains(&fetching, &parts);
    assert!(!fetching.contains("askpass") && !fetching.contains("TAR_EXCLUSIONS"), "{fetching}");
    let closed = snippet("packages=null");
    assert!(!parts.iter().any(|part| closed.contains(part)), "{closed}");
}

#[test]
fn the_chart_knows_this_version_and_its_bundled_plugins() {
    let read = |file| yaml(&fs::read_to_string(project("charts/ytt-cmp").join(file)).unwrap());
    for key in ["version", "appVersion"] {
        assert_eq!(read("Chart.yaml")[key], env!("CARGO_PKG_VERSION"));
    }
    let files = entries(&project("plugins"));
    let mut bundled: Vec<_> =
        files.iter().map(|it| it.file_stem().unwrap().to_str().unwrap()).collect();
    bundled.sort_unstable();
    assert_eq!(read("values.schema.json")["properties"]["enable"]["items"]["enum"], json!(bundled));
    run(command(&format!("helm lint --strict {IMAGE} --set inject=false"))
        .arg(project("charts/ytt-cmp")));
}
