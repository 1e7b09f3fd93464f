//! What `diff` says is deleted, beside what Argo CD's and Kubernetes' controllers delete.

mod manifests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use self::manifests::Line;
use super::application_set::start_controllers;
use super::cluster::{Cluster, eventually, isolated};
use super::{project, run_with};
use crate::repo_server::{RepoServer, Repository};
use crate::support::sidecar::{Server, Sidecar};
use crate::support::{fleet, write};

const REFRESH: &str = "argocd.argoproj.io/refresh";
/// What a report says of an object that waits for each of the test's later steps.
const CONFIRMED: &str = "once that is confirmed";
const SYNCED: &str = "by the next sync that prunes";

#[test]
fn the_list_of_built_in_kinds_is_the_api_servers() {
    isolated(|| {
        let cluster = Cluster::start(
            "--runtime-config api/all=true --feature-gates AllAlpha=true,AllBeta=true",
        );
        let line = |row: &str| {
            let [.., version, is_namespaced, kind] = row.split_whitespace().collect::<Vec<_>>()[..]
            else {
                panic!("{row}")
            };
            let group = version.split_once('/').map(|(group, _)| format!(".{group}"));
            let scope = if is_namespaced == "true" { "Namespaced" } else { "Cluster" };
            format!("{kind}{} {scope}\n", group.unwrap_or_default())
        };
        let served = cluster.run("kubectl api-resources --no-headers");
        let served: BTreeSet<_> = served.lines().map(line).collect();
        let ours = fs::read_to_string(project("crates/engine/src/argocd/fleet/compare/kinds.txt"));
        assert_eq!(ours.unwrap(), String::from_iter(served));
    });
}

#[test]
fn the_controllers_delete_what_diff_says_and_when_it_says() {
    isolated(|| {
        let repository = Repository::of(&[("README", "")]);
        let lines = manifests::read(&repository.url());
        let cluster = prepared_cluster(&lines);
        let _collector = Server::start(
            &mut cluster.command(&format!(
                "kube-controller-manager --kubeconfig {} --controllers garbagecollector,namespace \
                 --leader-elect=false --secure-port 0 --kube-api-qps 200",
                cluster.path("kubeconfig").display()
            )),
            cluster.path("kube-controller-manager.log"),
        );
        let sidecar = Sidecar::with(&[], |_| {});
        let repo_server = RepoServer::start(&sidecar.path("sockets"));
        let apply = format!("kubectl apply -f {}/roots", repository.path().display());

        commit(&repository, &lines, 0);
        cluster.run(&apply);
        let controllers = start_controllers(&cluster, &repo_server);
        eventually("the base is synced", || is_synced(&cluster, &lines));
        let before = objects(&cluster, &lines).unwrap();

        // The commit and the changes by hand take effect together.
        drop(controllers);
        commit(&repository, &lines, 1);
        cluster.run(&apply);
        delete_roots(&cluster, &lines);
        cluster.run(&format!("kubectl annotate applications --all --overwrite {REFRESH}=normal"));
        let _controllers = start_controllers(&cluster, &repo_server);

        let (pruned, head) = (pruned(&cluster, &repository), repository.head());
        let expect_all_gone_but = |waiting: &[&str]| {
            let is_due = |(_, outcome): &&(String, String)| {
                !waiting.iter().any(|words| outcome.contains(words))
            };
            let expected: BTreeSet<_> =
                pruned.iter().filter(is_due).map(|(name, _)| name).collect();
            eventually(&format!("only what waits for {waiting:?} is left"), || {
                let is_at_rest = is_at_rest(&cluster, &head, waiting.contains(&CONFIRMED));
                let now = objects(&cluster, &lines)?;
                let gone = before.iter().filter(|(uid, _)| !now.contains_key(*uid));
                let gone: BTreeSet<_> = gone.map(|(_, name)| name).collect();
                if gone == expected {
                    return is_at_rest;
                }
                let (kept, lost) = (&expected - &gone, &gone - &expected);
                Err(format!("not deleted: {kept:?}\ndeleted unannounced: {lost:?}\n{is_at_rest:?}"))
            });
        };
        expect_all_gone_but(&[CONFIRMED, SYNCED]);
        cluster.run(
            "kubectl annotate applications asks app-asks asks-to-delete asks-to-prune \
             argocd.argoproj.io/deletion-approved=2100-01-01T00:00:00Z",
        );
        expect_all_gone_but(&[SYNCED]);
        sync_with_pruning(&cluster);
        expect_all_gone_but(&[]);
        assert!(pruned.len() > 20, "{pruned:?}");
    });
}

fn prepared_cluster(lines: &[Line]) -> Cluster {
    let cluster = Cluster::start("");
    cluster.add_custom_resources();
    for name in ["shop", "moved", "far"] {
        cluster.add_namespace(name);
    }
    cluster.apply(include_str!("../argocd.yaml"));
    cluster.apply(include_str!("settings.yaml"));
    // So that no app has to wait for another's.
    let definitions = lines.iter().filter(|line| line.object["kind"] == "CustomResourceDefinition");
    cluster.apply(&stream(definitions));
    cluster
}

fn stream<'a>(lines: impl Iterator<Item = &'a Line>) -> String {
    lines.map(|line| format!("---\n{}\n", line.object)).collect()
}

fn commit(repository: &Repository, lines: &[Line], side: usize) {
    for directory in lines.iter().map(|line| line.directory).collect::<BTreeSet<_>>() {
        let objects = lines.iter().filter(|line| line.directory == directory && line.sides[side]);
        write(&repository.path().join(directory).join("objects.yaml"), &stream(objects));
    }
    repository.change(&[]);
}

fn name_of(object: &Value) -> String {
    format!("{} {}", object["kind"], object["metadata"]["name"]).replace('"', "")
}

fn delete_roots(cluster: &Cluster, lines: &[Line]) {
    let at_head: BTreeSet<_> =
        lines.iter().filter(|line| line.sides[1]).map(|line| name_of(&line.object)).collect();
    let removed = lines
        .iter()
        .filter(|line| line.directory == "roots" && !at_head.contains(&name_of(&line.object)));
    run_with(&mut cluster.command("kubectl delete --wait=false -f -"), &stream(removed));
}

/// The names of the live objects that `lines` have, by their UIDs. Applications show by what they hold.
fn objects(cluster: &Cluster, lines: &[Line]) -> Result<BTreeMap<String, String>, String> {
    let names: BTreeSet<_> = lines.iter().map(|line| name_of(&line.object)).collect();
    let kinds = "configmaps,namespaces,limitranges,leases,serviceaccounts,clusterroles,crds,tenants,clusterplans";
    let mut found = items(cluster.get(&format!("{kinds} --all-namespaces"))?);
    if found.iter().any(|object| object["spec"]["names"]["kind"] == "Gadget") {
        found.extend(items(cluster.get("gadgets --all-namespaces")?));
    }
    let found = found.iter().map(|object| (object["metadata"]["uid"].to_string(), name_of(object)));
    Ok(found.filter(|(_, name)| names.contains(name)).collect())
}

fn items(mut list: Value) -> Vec<Value> {
    serde_json::from_value(list["items"].take()).unwrap()
}

/// Each object that `diff` says is pruned, with its words.
fn pruned(cluster: &Cluster, repository: &Repository) -> Vec<(String, String)> {
    let [settings, clusters] = ["configmap argocd-cm", "secret second"].map(|object| {
        let path = cluster.path(&format!("{}.yaml", object.replace(' ', "-")));
        write(&path, &cluster.run(&format!("kubectl get {object} -o yaml")));
        path.display().to_string()
    });
    let arguments =
        format!("diff HEAD^ HEAD --output json --argocd-cm {settings} --clusters {clusters}");
    let output = fleet::run(repository.path(), &arguments, "");
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let applications = report["applications"].as_array().unwrap().iter();
    let resources =
        applications.flat_map(|application| application["resources"].as_array().unwrap());
    let text = |resource: &Value, key: &str| resource[key].as_str().unwrap().to_owned();
    resources
        .filter(|resource| {
            resource["pruned"] == true && !text(resource, "kind").starts_with("Application")
        })
        .map(|resource| {
            (
                format!("{} {}", text(resource, "kind"), text(resource, "name")),
                text(resource, "outcome"),
            )
        })
        .collect()
}

/// Whether every directory's Application exists, and has finished a sync.
fn is_synced(cluster: &Cluster, lines: &[Line]) -> Result<(), String> {
    let mut waiting: BTreeSet<_> =
        lines.iter().map(|line| line.directory).filter(|name| *name != "roots").collect();
    let mut states = String::new();
    for application in items(cluster.get("applications")?) {
        let (name, status) =
            (application["metadata"]["name"].as_str().unwrap(), &application["status"]);
        // One whose objects were all there already has nothing to sync.
        let is_done = match status.get("operationState") {
            Some(operation) => operation["phase"] == "Succeeded",
            None => status["sync"]["status"] == "Synced",
        };
        if is_done {
            waiting.remove(name);
        } else {
            states += &format!(
                "{name}: {} {}\n",
                status["conditions"], status["operationState"]["message"]
            );
        }
    }
    if waiting.is_empty() { Ok(()) } else { Err(format!("{waiting:?}\n{states}")) }
}

/// Whether the controllers have seen `head` and have nothing more to do, so that what is left stays.
fn is_at_rest(cluster: &Cluster, head: &str, awaits_confirmation: bool) -> Result<(), String> {
    for object in items(cluster.get("applications,applicationsets")?) {
        let (metadata, status) = (&object["metadata"], &object["status"]);
        let name = metadata["name"].as_str().unwrap();
        let has_seen_head = object["kind"] == "ApplicationSet"
            || status["sync"]["revision"] == head && metadata["annotations"][REFRESH].is_null();
        let is_busy =
            object.get("operation").is_some() || metadata.get("deletionTimestamp").is_some();
        // Nothing removes a finalizer that only looks like Argo CD's.
        let is_held = awaits_confirmation && name.contains("asks") || name == "no-finalizer";
        if !is_held && (is_busy || !has_seen_head) {
            return Err(format!("{name} is not at rest: {object}"));
        }
    }
    Ok(())
}

/// As `argocd app sync --prune`, for each Application that has something left to prune.
fn sync_with_pruning(cluster: &Cluster) {
    for application in items(cluster.get("applications").unwrap()) {
        let mut resources = application["status"]["resources"].as_array().into_iter().flatten();
        if resources.any(|resource| resource["requiresPruning"] == true) {
            let options = &application["spec"]["syncPolicy"]["syncOptions"];
            let patch = json!({"operation": {"sync": {"prune": true, "syncOptions": options}}});
            let name = application["metadata"]["name"].as_str().unwrap();
            cluster.run(&format!("kubectl patch application {name} --type merge --patch {patch}"));
        }
    }
}
