//! Charts, beside the repo-server's own Helm source.

mod dependencies;
pub mod values;

use std::env;
use std::os::unix::fs::symlink;
use std::process::Command;

use fastrand::Rng;
use tempfile::TempDir;

use self::dependencies::REPOSITORY;
use super::oracle::Oracle;
use super::{Case, compare, one_in};
use crate::pipelines::HELMS;
use crate::pipelines::chart_server::Served;
use crate::pipelines::web::Web;
use crate::repo_server::Helm;
use crate::support::files;

/// Shows what a chart was given, both as Helm holds it and as Helm's output is read. The file that
/// it skips is the repo-server's note of a build.
const TEMPLATE: &str = r#"apiVersion: v1
kind: Test
metadata:
  name: {{ .Template.BasePath | replace "/" "." }}
  namespace: {{ .Release.Namespace }}
chart: {{ .Release.Name }} {{ .Chart.Version }}
files: {{ range $name, $_ := .Files }}{{ if ne $name ".argocd-helm-dep-up" }}{{ $name }} {{ end }}{{ end }}.
json: {{ toJson .Values | b64enc }}
yaml: {{ toYaml .Values | nindent 2 }}
"#;

/// Gives the app values from a file, and inline in one of the ways that a step takes them.
fn add_values(rng: &mut Rng, case: &mut Case, subcharts: &[&str]) {
    let mut helm = Helm::default();
    let mut steps = "- helm:\n    includeCrds: true\n".to_owned();
    if one_in(rng, 2) {
        let text = values::map(rng, subcharts, 0);
        case.add("shared.yaml", values::saved(rng, &text));
        helm.value_files.push("../shared.yaml".into());
        steps += "    valuesFiles: [../shared.yaml]\n";
    }
    helm.values = values::map(rng, subcharts, 0);
    let indented: String = helm.values.lines().map(|line| format!("      {line}\n")).collect();
    match rng.u8(..4) {
        0 => case.env.push(("HELM_VALUES", helm.values.clone())),
        1 => steps += &format!("    values: |+\n{indented}"),
        _ => steps += &format!("    values:\n{indented}"),
    }
    case.env.push(("STEPS", steps));
    case.native.helm = Some(helm);
}

fn chart_with_values(rng: &mut Rng) -> Case {
    let mut case = Case::default();
    for (directory, name) in [("app", "web"), ("app/charts/sub", "sub")] {
        let metadata = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
        case.add(format!("{directory}/Chart.yaml"), values::saved(rng, &metadata));
        let defaults = values::map(rng, &[], 0);
        case.add(format!("{directory}/values.yaml"), values::saved(rng, &defaults));
        case.add(format!("{directory}/templates/test.yaml"), TEMPLATE);
    }
    add_values(rng, &mut case, &["sub", "global"]);
    case
}

/// A repo-server whose own Helm is `helm`, as that of Argo CD 3.4 is Helm 3.
fn oracle_with(helm: &str, configure: impl FnOnce(&mut Command)) -> (Oracle, TempDir) {
    let (directory, path) = (files(&[]), env::var("PATH").unwrap());
    let program = env::split_paths(&path).map(|it| it.join(helm)).find(|it| it.exists());
    symlink(program.expect("it is installed"), directory.path().join("helm")).unwrap();
    let path = format!("{}:{path}", directory.path().display());
    let oracle = Oracle::start(&[("PATH", &path)], |sidecar| {
        configure(sidecar.args(["--helm-binary", helm]));
    });
    (oracle, directory)
}

#[test]
fn values() {
    for helm in HELMS {
        let (oracle, _programs) = oracle_with(helm, |_| {});
        compare(&format!("values, {helm}"), 8, &oracle, chart_with_values, |_| false);
    }
}

#[test]
fn dependencies() {
    let served = Served::new();
    let copy = served.clone();
    let url = format!("{}/charts", Web::start(None, move |path, _| copy.answer(path)).url());
    let secret = files(&[("url", &url), ("name", REPOSITORY)]);
    for helm in HELMS {
        let (mut oracle, _programs) =
            oracle_with(helm, |sidecar| _ = sidecar.arg("--helm-credentials").arg(secret.path()));
        oracle.chart_repositories.push((REPOSITORY.into(), url.clone()));
        let generate = |rng: &mut Rng| dependencies::generate(rng, &url, &served);
        compare(&format!("dependencies, {helm}"), 8, &oracle, generate, dependencies::is_listed);
    }
}
