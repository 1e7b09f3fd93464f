//! What a chart repository and an OCI registry serve.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::output;
use super::web::{Reply, reply};
use crate::support::files;

/// `reader:open sesame`
const AUTHORIZATION: &str = "Basic cmVhZGVyOm9wZW4gc2VzYW1l";
const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const TEMPLATE: &str = "{apiVersion: v1, kind: Test, metadata: {name: {{ .Chart.Name }} }, \
    version: {{ .Chart.Version }}, text: {{ .Values.text }} }";
const VERSIONS: [&str; 4] = ["1.0.0", "1.1.0", "2.0.0", "3.0.0-rc.1"];

/// The chart `lib` under /charts, and as an OCI registry under /registry, by path.
#[derive(Clone)]
pub struct Served(pub BTreeMap<String, Vec<u8>>);

impl Served {
    pub fn new() -> Self {
        let directory = files(&[
            ("lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 0.0.0}"),
            ("lib/values.yaml", "text: default"),
            ("lib/values-big.yaml", "text: big"),
            ("lib/templates/a.yaml", TEMPLATE),
        ]);
        let helm = |arguments: &[&str]| {
            output(Command::new("helm").args(arguments).current_dir(&directory))
        };
        let read = |name: &str| fs::read(directory.path().join(name)).unwrap();
        let mut served = BTreeMap::new();
        for version in VERSIONS {
            helm(&["package", "lib", "--version", version]);
            let chart = read(&format!("lib-{version}.tgz"));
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
        served.insert(
            "/v2/registry/lib/tags/list".into(),
            json!({"tags": VERSIONS}).to_string().into(),
        );
        helm(&["repo", "index", "."]);
        served.insert("/charts/index.yaml".into(), read("index.yaml"));
        Self(served)
    }

    /// A proxy is asked for a whole URL, and answers here as any host.
    pub fn answer(&self, target: &str) -> Reply {
        let url = target.strip_prefix("http://").unwrap_or(target);
        let path = &url[url.find('/').unwrap_or_default()..];
        match self.0.get(path) {
            Some(body) if path.contains("/manifests/") => {
                let digest = digest(body);
                let headers =
                    format!("Content-Type: {MANIFEST_TYPE}\r\nDocker-Content-Digest: {digest}\r\n");
                Reply { headers, ..reply(200, body.clone()) }
            }
            Some(body) => reply(200, body.clone()),
            None => reply(404, ""),
        }
    }

    pub fn answer_with_password(&self, target: &str, head: &str) -> Reply {
        let headers = "WWW-Authenticate: Basic realm=\"charts\"\r\n".into();
        if head.contains(AUTHORIZATION) {
            self.answer(target)
        } else {
            Reply { headers, ..reply(401, "") }
        }
    }
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".to_owned(), |text, it| format!("{text}{it:02x}"))
}
