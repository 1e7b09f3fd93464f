//! Applications whose source is in the real registry.

use std::process::Command;

use serde_json::{Value, json};

use super::{Case, compare};
use crate::pipelines::output;
use crate::registry::servers::{PASSWORD, Storage};
use crate::support::{assert_contains, config_map, files, fleet, write};

const TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n\
    data:\n  version: {{ .Chart.Version }}\n  note: {{ .Values.note | quote }}\n";

fn push_chart(storage: &Storage, version: &str) {
    let metadata = format!("{{apiVersion: v2, name: web, version: {version}}}");
    let chart = files(&[("web/Chart.yaml", &metadata), ("web/templates/a.yaml", TEMPLATE)]);
    let push = format!("push web-{version}.tgz oci://{}/charts --plain-http", storage.open.host);
    for arguments in ["package web", &push] {
        let mut helm = Command::new("helm3");
        output(helm.args(arguments.split(' ')).current_dir(&chart).env("HOME", chart.path()));
    }
}

#[test]
fn sources_agree_with_the_repo_server() {
    let storage = Storage::new();
    ["1.0.0", "1.2.0", "2.0.0+b"].into_iter().for_each(|version| push_chart(&storage, version));
    let [a, b] = ["a", "b"].map(config_map);
    let contents = [
        ("a.yaml", &*a),
        ("base/b.yaml", &b),
        ("base/kustomization.yaml", "{resources: [b.yaml], namePrefix: k-}"),
        ("chart/Chart.yaml", "{apiVersion: v2, name: inner, version: 3.0.0}"),
        ("chart/templates/a.yaml", TEMPLATE),
        ("chart/.argocd-source.yaml", "helm: {releaseName: overridden}"),
    ];
    let digest = storage.push("files:latest,1.x", ".", &contents);
    storage.push("files:1.5.0", "base", &contents);
    storage.push("files:two-layers", "base chart", &contents);
    storage.push("files:no-archive", "a.yaml", &contents);

    let revision = json!({"parameters": [{"name": "note", "value": "$ARGOCD_APP_REVISION"}]});
    let values = json!({"valueFiles": ["$git/{CASE}/values.yaml"]});
    let sources = [
        ("charts/web", "1.0.0", json!({"path": "."})),
        ("charts/web", "1.0.0", json!({"chart": "ignored", "helm": revision})),
        ("charts/web", "1.*", json!({"chart": "web", "helm": revision})),
        ("charts/web", "2.0.0_b", json!({"path": ".", "helm": values})),
        ("files", "latest", json!({"path": "."})),
        ("files", "1.x", json!({"path": ".", "directory": {"include": "a.yaml"}})),
        ("files", "~1.5", json!({"path": "base", "kustomize": {"nameSuffix": "-s"}})),
        ("files", &digest, json!({"path": "chart", "helm": revision})),
        ("files", "latest", json!({"chart": "ignored"})),
        // Both refuse the rest.
        ("charts", "1.0.0", json!({"chart": "web"})),
        ("charts/web", "1.0", json!({"path": "."})),
        ("charts/web", "2.*", json!({"path": "."})),
        ("charts/web", "", json!({"path": "."})),
        ("files", "latest", json!({"path": "missing"})),
        ("files", "two-layers", json!({"path": "base"})),
        ("files", "no-archive", json!({"path": "."})),
    ];
    compare("oci", sources.len() as u64, "", |rng| {
        let (name, revision, mut source) = sources[rng.get_seed() as usize % sources.len()].clone();
        source["repoURL"] = format!("oci://{}/{name}", storage.open.host).into();
        source["targetRevision"] = revision.into();
        let git = (source["helm"] == values).then(|| json!({"ref": "git"}));
        let mut case =
            Case { sources: [source].into_iter().chain(git).collect(), ..Case::default() };
        case.add("values.yaml", "note: from Git");
        case
    });
}

#[test]
fn diff_shows_a_new_version_or_says_why_not() {
    let storage = Storage::new();
    ["1.0.0", "1.2.0"].into_iter().for_each(|version| push_chart(&storage, version));
    let registry = storage.serve(json!({"auth": storage.basic_auth()}));
    let host = registry.host.clone();
    let login = [("username", "alice"), ("password", PASSWORD), ("insecureOCIForceHttp", "true")];
    let outside = files(&[&login[..], &[("url", &*host)]].concat());

    let repository = files(&[]);
    let commit = |version: &str| {
        let application = |(name, mut source): (&str, Value)| {
            source["targetRevision"] = version.into();
            let spec =
                json!({"project": "default", "destination": {"name": "a"}, "source": source});
            let application = json!({
                "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
                "metadata": {"name": name}, "spec": spec,
            });
            write(&repository.path().join(format!("{name}.yaml")), &application.to_string());
        };
        application((
            "source",
            json!({"repoURL": format!("oci://{host}/charts/web"), "path": "."}),
        ));
        application(("chart", json!({"repoURL": format!("{host}/charts"), "chart": "web"})));
        fleet::commit(repository.path(), &format!("v{version}"));
    };
    let diff = |flags: &[&str]| {
        let mut command = fleet::command(repository.path());
        command.env("XDG_CACHE_HOME", outside.path().join("cache"));
        let result = command.args(["diff", "v1.0.0"]).args(flags).output().unwrap();
        (
            result.status.code().unwrap(),
            String::from_utf8([result.stdout, result.stderr].concat()).unwrap(),
        )
    };
    let with_login = format!("--helm-credentials={}", outside.path().display());
    commit("1.0.0");
    commit("1.2.0");
    for flags in [&[&*with_login][..], &[&with_login, "--offline"]] {
        let (status, report) = diff(flags);
        assert_eq!((status, report.matches("+  version: 1.2.0").count()), (1, 2), "{report}");
    }
    let (_, report) = diff(&["--select=source"]);
    assert_contains(&report, &["unknown", "wants a login"]);

    commit("9.0.0");
    let (status, report) = diff(&[&with_login, "--select=source"]);
    assert!(status == 2 && report.contains("does not have the manifest"), "{report}");
    drop(registry);
    let (status, report) = diff(&[&with_login, "--select=source"]);
    assert!(status == 1 && report.contains("cannot be reached"), "{report}");
}

#[test]
fn a_plugin_renders_an_artifact() {
    let storage = Storage::new();
    storage.push("app:1", ".", &[("a.yml", &config_map("#@ 'from-' + 'ytt'"))]);
    let url = format!("oci://{}/app", storage.open.host);
    let source = format!("repoURL: '{url}', targetRevision: '1', path: ., plugin: {{name: ytt}}");
    let directory = files(&[("app.yaml", &fleet::expanded(&format!("@app shop {source}")))]);
    let mut command = fleet::command(directory.path());
    command.env("XDG_CACHE_HOME", directory.path().join("cache"));
    assert_contains(&output(command.args(["render", "--app", "app.yaml"])), &["name: from-ytt"]);
}
