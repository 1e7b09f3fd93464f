//! All of Argo CD in front of the sidecar: both controllers, the repo-server and an API server.

use std::fs;

use serde_json::{Value, json};

use super::chart::{install, wait_for_injection};
use super::cluster::{Cluster, WITH_POLICIES, eventually, isolated};
use super::installers::{deployment, one, pod, sidecar};
use super::{project, run};
use crate::git::servers::HttpServer;
use crate::repo_server::{RepoServer, Repository, argocd};
use crate::support::sidecar::{Server, Sidecar};
use crate::support::{assert_contains, config_map, files, write};

const SCHEMA: &str = "#@data/values-schema\n---\nname: ''\nreplicas: 1\ndatabase: small\n";

/// Two ConfigMaps, of which the second has `greeting`, a template expression.
fn template(greeting: &str) -> String {
    format!(
        "#@ load('@ytt:data', 'data')\n---\n{}data:\n  replicas: #@ str(data.values.replicas)\n  \
         database: #@ data.values.database\n---\n{}data:\n  text: #@ {greeting}\n",
        config_map("#@ data.values.name"),
        config_map("#@ data.values.name + '-greeting'"),
    )
}

pub(super) fn start_controllers(cluster: &Cluster, repo_server: &RepoServer) -> [Server; 2] {
    let RepoServer { address, redis_address, .. } = repo_server;
    let flags =
        format!("--repo-server {address} --redis {redis_address} --commit-server 127.0.0.1:8086");
    [start(cluster, "application-controller", &flags), start_set_controller(cluster, repo_server)]
}

pub(super) fn start_set_controller(cluster: &Cluster, repo_server: &RepoServer) -> Server {
    let flags = format!(
        "--argocd-repo-server {} --enable-scm-providers=false --metrics-addr 127.0.0.1:8090 \
         --probe-addr 127.0.0.1:8091 --webhook-addr 127.0.0.1:8092",
        repo_server.address
    );
    start(cluster, "applicationset-controller", &flags)
}

fn start(cluster: &Cluster, name: &str, flags: &str) -> Server {
    let mut controller = cluster.configure(argocd(name));
    controller.arg("--repo-server-plaintext").args(flags.split_whitespace());
    // The destination https://kubernetes.default.svc then means the kubeconfig's cluster.
    controller.env("ARGOCD_FAKE_IN_CLUSTER", "true");
    Server::start(&mut controller, cluster.path(&format!("{name}.log")))
}

/// The branches `main` and `big-db`, with the second checked out.
fn two_branches() -> Repository {
    let repository =
        Repository::of(&[("shop/schema.yml", SCHEMA), ("shop/app.yml", &template("'hello'"))]);
    repository.git("switch --create big-db");
    repository.change(&[("shop/big-db/data.yml", "database: large\n")]);
    repository
}

/// Waits for the first sync, and for that of a commit to `big-db`. Returns what is then synced.
fn sync_and_follow_a_commit(cluster: &Cluster, repository: &Repository) -> Value {
    let mut expected = json!({
        "shop-main": {"replicas": "2", "database": "small"},
        "shop-main-greeting": {"text": "hello"},
        "shop-big-db": {"replicas": "2", "database": "large"},
        "shop-big-db-greeting": {"text": "hello"},
    });
    wait_for_sync(cluster, &expected);

    repository.change(&[("shop/app.yml", &template("'welcome'"))]);
    refresh(cluster);
    expected["shop-big-db-greeting"]["text"] = "welcome".into();
    wait_for_sync(cluster, &expected);
    expected
}

/// The data of each synced ConfigMap, by name.
fn synced(cluster: &Cluster) -> Value {
    let list = cluster.get("configmaps -n previews").unwrap();
    let items = list["items"].as_array().unwrap().iter();
    // With no garbage collector to remove its finalizer, a pruned object stays.
    let items = items.filter(|it| it["metadata"]["deletionTimestamp"].is_null());
    items.map(|it| (it["metadata"]["name"].as_str().unwrap(), it["data"].clone())).collect()
}

#[track_caller]
pub(super) fn wait_for_sync(cluster: &Cluster, expected: &Value) {
    eventually(&format!("the cluster has {expected}"), || {
        let found = synced(cluster);
        if found == *expected {
            return Ok(());
        }
        Err(format!("{found}\n{:#}", cluster.get("applicationsets,applications")?))
    });
}

/// The error in the conditions of `app`, once it has `part`.
#[track_caller]
fn wait_for_error(cluster: &Cluster, app: &str, part: &str) -> String {
    eventually(&format!("{app} has the error {part}"), || {
        let status = &cluster.get(&format!("application {app}"))?["status"];
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        let error = conditions.find(|it| it["type"] == "ComparisonError");
        let message = error.and_then(|it| it["message"].as_str()).filter(|it| it.contains(part));
        message.map(str::to_owned).ok_or_else(|| status.to_string())
    })
}

/// Waits until the controller has taken the request, since it would lose a second one until then.
fn refresh(cluster: &Cluster) {
    const REQUEST: &str = "argocd.argoproj.io/refresh";
    cluster.run(&format!("kubectl annotate applications shop-main shop-big-db {REQUEST}=normal"));
    eventually("the applications are refreshed", || {
        let applications = cluster.get("applications")?.to_string();
        if applications.contains(REQUEST) { Err(applications) } else { Ok(()) }
    });
}

#[test]
fn an_application_set_syncs_two_branches_follows_a_commit_and_survives_a_broken_template() {
    isolated(|| {
        let repository = two_branches();

        let cluster = Cluster::start("");
        cluster.add_namespace("previews");
        cluster.add_custom_resources();
        cluster.apply(include_str!("argocd.yaml"));
        cluster
            .apply(&include_str!("application-set.yaml").replace("REPOSITORY", &repository.url()));
        let sidecar = Sidecar::with(&[], |serve| _ = serve.arg("--enable=ytt-auto"));
        let repo_server = RepoServer::start(&sidecar.path("sockets"));
        let _controllers = start_controllers(&cluster, &repo_server);

        let mut expected = sync_and_follow_a_commit(&cluster, &repository);

        let objects = || cluster.get("configmaps -n previews").unwrap()["items"].clone();
        let before = objects();
        repository.change(&[("shop/app.yml", &template("data.values.greeting"))]);
        refresh(&cluster);
        let error = wait_for_error(&cluster, "shop-big-db", "app.yml:16");
        assert_contains(&error, &["greeting"]);
        assert_is_documented(&error, "error generating manifests in cmp");
        other_errors_are_as_documented(&cluster, &repository);
        assert_eq!(objects(), before);

        // Pruning was on all along: a template that drops an object does remove it.
        let one_object = config_map("shop-big-db") + "data: {replicas: '0'}\n";
        repository.change(&[("shop/app.yml", &one_object)]);
        refresh(&cluster);
        expected["shop-big-db"] = json!({"replicas": "0"});
        expected.as_object_mut().unwrap().remove("shop-big-db-greeting");
        wait_for_sync(&cluster, &expected);
    });
}

#[track_caller]
fn assert_is_documented(error: &str, text: &str) {
    assert_contains(error, &[text]);
    assert_contains(&fs::read_to_string(project("docs/troubleshooting.md")).unwrap(), &[text]);
}

fn other_errors_are_as_documented(cluster: &Cluster, repository: &Repository) {
    let not_found = "could not find cmp-server plugin with name";
    let cases = [
        ("no-socket", json!({"plugin": {"name": "ytt-v1"}}), "error dialing to cmp-server"),
        ("no-match", json!({"plugin": {"name": "ytt-auto"}}), not_found),
        ("no-name", json!({"plugin": {}}), "could not find plugin supporting the given repository"),
    ];
    for (name, source, _) in &cases {
        let mut source = source.clone();
        (source["repoURL"], source["path"]) = (repository.url().into(), "shop".into());
        let destination =
            json!({"server": "https://kubernetes.default.svc", "namespace": "previews"});
        let spec = json!({"project": "default", "source": source, "destination": destination});
        let metadata = json!({"name": name});
        cluster.create("", &json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}));
    }
    for (name, _, text) in cases {
        assert_is_documented(&wait_for_error(cluster, name, ""), text);
    }
}

/// Runs both containers of a Pod that the chart's policy made, with their variables and mounts.
#[test]
fn an_application_set_syncs_with_the_charts_fetch_repositories() {
    isolated(|| {
        let repository = two_branches();
        let git = HttpServer::plain();
        git.require(&crate::git::basic("reader", "password"));

        let cluster = Cluster::start(WITH_POLICIES);
        cluster.add_namespace("previews");
        cluster.add_custom_resources();
        let url = git.url(&repository);
        let keys =
            json!({"url": url, "project": "default", "username": "reader", "password": "password"});
        let metadata =
            json!({"name": "monorepo", "labels": {"argocd.argoproj.io/secret-type": "repository"}});
        cluster.create("", &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": keys}));
        cluster.apply(include_str!("argocd.yaml"));
        cluster.apply(&include_str!("application-set.yaml").replace("REPOSITORY", &url));
        let notes = run(&mut install(
            &cluster,
            "--set fetchRepositories=true,git.repositorySecrets={monorepo}",
        ));
        assert_contains(&notes, &["to ANY of its plugin sidecars"]);
        wait_for_injection(&cluster, true);
        let pod = cluster.create("", &pod(&deployment("kustomize", None)));

        let root = files(&[("run/ytt-cmp-askpass/.keep", "")]);
        let volumes = pod["spec"]["volumes"].as_array().unwrap();
        let secret = volumes.iter().find(|it| it["secret"]["secretName"] == "monorepo").unwrap();
        let mount = one(&sidecar(&pod)["volumeMounts"], "name", secret["name"].as_str().unwrap());
        for (key, value) in keys.as_object().unwrap() {
            let directory = root.path().join(&mount["mountPath"].as_str().unwrap()[1..]);
            write(&directory.join(key), value.as_str().unwrap());
        }
        let [server_env, sidecar_env] = [&pod["spec"]["containers"][0], sidecar(&pod)].map(|it| {
            let variables = it["env"].as_array().unwrap().iter().filter_map(|variable| {
                let value = variable["value"].as_str()?;
                let prefix = if value.starts_with('/') { root.path().to_str()? } else { "" };
                Some((variable["name"].as_str()?, format!("{prefix}{value}")))
            });
            variables.collect::<Vec<_>>()
        });
        let sidecar = Sidecar::with(&[], |serve| _ = serve.envs(sidecar_env));
        let server_env: Vec<_> = server_env.iter().map(|(name, value)| (*name, &**value)).collect();
        let repo_server = RepoServer::with(&sidecar.path("sockets"), &server_env);
        let _controllers = start_controllers(&cluster, &repo_server);

        sync_and_follow_a_commit(&cluster, &repository);
        assert_eq!(sidecar.metric(r#"git_fetches_total{result="ok"}"#), 3.0);
        assert!(sidecar.logged("render").iter().all(|it| it["archive_bytes"].as_u64() < Some(500)));
    });
}
