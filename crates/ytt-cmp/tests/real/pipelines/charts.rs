//! Charts from a repository that needs a password and a private CA.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::output;
use super::vault::Vault;
use super::web::{Reply, Web, reply};
use crate::support::client::Upload;
use crate::support::sidecar::Sidecar;
use crate::support::{assert_contains, cases, files};

/// `reader:open sesame`
const AUTHORIZATION: &str = "Basic cmVhZGVyOm9wZW4gc2VzYW1l";
const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const TEMPLATE: &str = "{apiVersion: v1, kind: Test, metadata: {name: {{ .Chart.Name }} }, \
    version: {{ .Chart.Version }}, text: {{ .Values.text }} }";

/// Serves the chart `lib` under /charts, and as an OCI registry under /registry.
fn repository(certificates: &Vault) -> Web {
    let directory = files(&[
        ("lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 0.0.0}"),
        ("lib/values.yaml", "text: default"),
        ("lib/values-big.yaml", "text: big"),
        ("lib/templates/a.yaml", TEMPLATE),
    ]);
    let helm =
        |arguments: &[&str]| output(Command::new("helm").args(arguments).current_dir(&directory));
    let digest = |bytes: &[u8]| {
        Sha256::digest(bytes)
            .iter()
            .fold("sha256:".to_owned(), |text, it| format!("{text}{it:02x}"))
    };
    let mut served = BTreeMap::new();
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        helm(&["package", "lib", "--version", version]);
        let chart = fs::read(directory.path().join(format!("lib-{version}.tgz"))).unwrap();
        served.insert(format!("/charts/lib-{version}.tgz"), chart.clone());
        let mut blob = |media_type: &str, bytes: Vec<u8>| {
            let descriptor =
                json!({"mediaType": media_type, "digest": digest(&bytes), "size": bytes.len()});
            served.insert(format!("/v2/registry/lib/blobs/{}", digest(&bytes)), bytes);
            descriptor
        };
        let config = json!({"apiVersion": "v2", "name": "lib", "version": version}).to_string();
        let manifest = json!({
            "schemaVersion": 2,
            "config": blob("application/vnd.cncf.helm.config.v1+json", config.into()),
            "layers": [blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", chart)],
        });
        let manifest = manifest.to_string().into_bytes();
        for reference in [version, &digest(&manifest)] {
            served.insert(format!("/v2/registry/lib/manifests/{reference}"), manifest.clone());
        }
    }
    helm(&["repo", "index", "."]);
    served.insert(
        "/charts/index.yaml".into(),
        fs::read(directory.path().join("index.yaml")).unwrap(),
    );

    let tls = [certificates.file("vault-cert.pem"), certificates.file("vault-key.pem")];
    Web::start(Some([&tls[0], &tls[1]]), move |path, head| match served.get(path) {
        _ if !head.contains(AUTHORIZATION) => Reply {
            headers: "WWW-Authenticate: Basic realm=\"charts\"\r\n".into(),
            ..reply(401, "")
        },
        Some(body) if path.contains("/manifests/") => {
            let headers = format!(
                "Content-Type: {MANIFEST_TYPE}\r\nDocker-Content-Digest: {}\r\n",
                digest(body)
            );
            Reply { headers, ..reply(200, body.clone()) }
        }
        Some(body) => reply(200, body.clone()),
        None => reply(404, ""),
    })
}

#[test]
fn remote_charts() {
    let vault = Vault::start();
    let (web, ca) = (repository(&vault), vault.file("vault-ca.pem"));
    let directory = ca.parent().unwrap().to_str().unwrap();
    cases::run(
        "helm-remote.txt",
        &[("{HOST}", &web.host), ("{CA}", ca.to_str().unwrap()), ("{CA_DIRECTORY}", directory)],
    );
}

#[test]
fn a_private_dependency_is_downloaded_once_and_only_for_its_project() {
    let vault = Vault::start();
    let web = repository(&vault);
    let url = format!("https://{}/charts", web.host);
    let secret = files(&[
        ("url", &url),
        ("username", "reader"),
        ("password", "open sesame"),
        ("project", "shop"),
    ]);
    let sidecar = Sidecar::with(&[], |command| {
        command.args(["--workers", "4", "--helm-credentials"]).arg(secret.path());
        command.env("SSL_CERT_FILE", vault.file("vault-ca.pem"));
    });
    let chart = json!({
        "apiVersion": "v2", "name": "app", "version": "1.0.0",
        "dependencies": [{"name": "lib", "version": "1.0.0", "repository": url}],
    });
    let upload = |project| {
        let upload =
            Upload::of(&[("Chart.yaml", &chart.to_string()), ("ytt-cmp.yaml", "steps: [helm]")]);
        upload.env("ARGOCD_APP_PROJECT_NAME", project)
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let client = sidecar.client("ytt");
            scope.spawn(move || assert_eq!(client.names(&upload("shop")), ["lib"]));
        }
    });
    assert_eq!(web.count("lib-1.0.0.tgz"), 1);
    assert_contains(
        sidecar.client("ytt").generate(&upload("other")).unwrap_err().message(),
        &["401"],
    );
}
