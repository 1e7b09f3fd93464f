//! `apps` and `render` beside all of Argo CD.

use serde_json::{Value, json};

use super::application_set::{start_controllers, wait_for_sync};
use super::cluster::{Cluster, isolated};
use crate::repo_server::{RepoServer, Repository};
use crate::support::fleet::{self, essentials};
use crate::support::sidecar::Sidecar;
use crate::support::{config_map, write};

const SET: &str = r#"
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shops, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - matrix:
        generators:
          - git: {repoURL: REPOSITORY, revision: HEAD, directories: [path: apps/*]}
          - clusters: {selector: {matchExpressions: [{key: size, operator: Exists}]}}
  template:
    metadata: {name: "{{ .path.basename }}-{{ .name }}"}
    spec:
      project: default
      destination: {name: "{{ .name }}", namespace: previews}
      syncPolicy: {automated: {}}
      source:
        repoURL: REPOSITORY
        path: "{{ .path.path }}"
        plugin:
          name: ytt
          env:
            - {name: SIZE, value: "{{ .metadata.labels.size }} for $ARGOCD_APP_NAME"}
"#;

/// Both names lead to the test's one API server.
fn cluster_secret(name: &str, server: &str, config: Value) -> Value {
    let labels =
        json!({"argocd.argoproj.io/secret-type": "cluster", "size": name.len().to_string()});
    let data = json!({"name": name, "server": server, "config": config.to_string()});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "labels": labels}, "stringData": data})
}

#[test]
fn apps_and_render_print_what_the_controllers_created_and_synced() {
    isolated(|| {
        let template = format!(
            "#@ load('@argocd:app', 'app')\n{}data:\n  size: #@ app.env.SIZE\n  commit: #@ app.revision\n",
            config_map("#@ app.name")
        );
        let repository = Repository::of(&[
            ("apps/cart/app.yml", &template),
            ("apps/search/app.yml", &template),
            (
                "apps/search/.argocd-source-search-second.yaml",
                "plugin: {env: [{name: SIZE, value: own}]}",
            ),
        ]);
        repository.change(&[("set.yaml", &SET.replace("REPOSITORY", &repository.url()))]);

        let cluster = Cluster::start("");
        cluster.add_namespace("previews");
        cluster.add_custom_resources();
        cluster.apply(include_str!("argocd.yaml"));
        let credentials = json!({"bearerToken": "token", "tlsClientConfig": {"insecure": true}});
        cluster.apply(
            &cluster_secret("first", "https://kubernetes.default.svc", json!({})).to_string(),
        );
        cluster.apply(&cluster_secret("second", "https://127.0.0.1:6443", credentials).to_string());
        cluster.run(&format!("kubectl apply -f {}/set.yaml", repository.path().display()));
        let sidecar = Sidecar::with(&[], |_| {});
        let repo_server = RepoServer::start(&sidecar.path("sockets"));
        let _controllers = start_controllers(&cluster, &repo_server);

        let clusters = cluster.path("clusters.yaml");
        write(
            &clusters,
            &cluster.run("kubectl get secrets -l argocd.argoproj.io/secret-type=cluster -o yaml"),
        );
        let ours = |arguments: &str| {
            let output = fleet::run(
                repository.path(),
                &format!("{arguments} --clusters {}", clusters.display()),
                "",
            );
            assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        let rendered: Vec<Value> = serde_saphyr::from_multiple(&ours("render --app .")).unwrap();
        assert_eq!(rendered.len(), 4);
        let data = rendered
            .iter()
            .map(|it| (it["metadata"]["name"].as_str().unwrap(), it["data"].clone()));
        wait_for_sync(&cluster, &data.collect());

        let listed: Vec<Value> = serde_json::from_str(&ours("apps --output json")).unwrap();
        let created = cluster.get("applications").unwrap();
        assert_eq!(essentials(&listed), essentials(created["items"].as_array().unwrap()));
    });
}
