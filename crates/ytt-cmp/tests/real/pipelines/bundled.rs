//! The examples under testdata, through the socket and with the real tools run by hand.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::output;
use super::vault::Vault;
use crate::support::client::Upload;
use crate::support::sidecar::{Sidecar, entries};
use crate::support::{examples, files};

const AGE_KEY: &str = "testdata/example-age-key.txt";
const CLUSTER: [(&str, &str); 2] =
    [("KUBE_VERSION", "1.31.2"), ("KUBE_API_VERSIONS", "v1,monitoring.coreos.com/v1")];

fn objects(yaml: &str) -> Vec<Value> {
    let objects: Vec<Value> = serde_saphyr::from_multiple(yaml).unwrap();
    assert!(!objects.is_empty());
    objects
}

fn by_hand(example: &str, argument: &str, vault: &Vault) -> Vec<Value> {
    let copy = files(&[]);
    output(Command::new("cp").arg("-R").arg(examples::root().join("testdata")).arg(copy.path()));
    let mut script = Command::new("sh");
    script.args(["by-hand.sh", argument]).current_dir(copy.path().join("testdata").join(example));
    script.env("SOPS_AGE_KEY_FILE", examples::root().join(AGE_KEY));
    objects(&output(vault.as_root(&mut script).envs(CLUSTER)))
}

fn upload(name: &str, path: &str) -> Upload {
    let upload = examples::upload()
        .app(path)
        .env("ARGOCD_APP_NAME", name)
        .env("ARGOCD_APP_NAMESPACE", "shop");
    CLUSTER.iter().fold(upload, |upload, (name, value)| upload.env(name, value))
}

/// What Argo CD sends for an example's Application.
fn application(example: &str) -> Upload {
    let text =
        fs::read_to_string(examples::root().join(format!("testdata/{example}/application.yaml")));
    let source = &objects(&text.unwrap())[0]["spec"]["source"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let upload = upload("shop", &text(&source["path"]))
        .env("ARGOCD_APP_PARAMETERS", &source["plugin"]["parameters"].to_string());
    let env = source["plugin"]["env"].as_array().into_iter().flatten();
    env.fold(upload, |upload, it| {
        upload.env(&format!("ARGOCD_ENV_{}", text(&it["name"])), &text(&it["value"]))
    })
}

#[test]
fn every_bundled_plugin_agrees_with_the_tools() {
    let plugins = entries(&examples::root().join("plugins"));
    let plugins: Vec<&str> =
        plugins.iter().map(|it| it.file_stem().unwrap().to_str().unwrap()).collect();
    assert_eq!(plugins.len(), 11);
    let vault = Vault::start();
    let sidecar = Sidecar::with(&[], |command| {
        command.arg("--plugins").arg(examples::root().join("testdata/two-stage/plugin.yaml"));
        command.arg(format!("--sops-age-keys=*={}", examples::root().join(AGE_KEY).display()));
        vault.configure(command.arg("--enable").arg(plugins.join(",")))
    });
    for plugin in plugins {
        let rendered = sidecar.client(plugin).generate(&application(plugin)).unwrap();
        if plugin == "show-env" {
            assert_eq!(rendered[0]["data"]["KUBE_VERSION"], "1.31.2");
            assert_eq!(rendered[0]["data"]["ARGOCD_ENV_GREETING"], "hello: $ARGOCD_APP_NAME");
        } else {
            assert_eq!(rendered, by_hand(plugin, "", &vault), "{plugin}");
        }
    }
    assert_eq!(
        sidecar.client("previews").generate(&application("two-stage")).unwrap(),
        by_hand("two-stage", "", &vault)
    );
}

#[test]
fn the_monorepo_agrees_with_the_tools() {
    let vault = Vault::start();
    let sidecar = Sidecar::with(&[], |command| vault.configure(command));
    for cluster in ["east", "west"] {
        let upload = upload(
            &format!("shop-{cluster}"),
            &format!("testdata/monorepo/clusters/{cluster}/shop"),
        );
        assert_eq!(
            sidecar.client("ytt").generate(&upload).unwrap(),
            by_hand("monorepo", cluster, &vault)
        );
    }
}
