//! Charts, beside the repo-server's own Helm source.

mod values;

use fastrand::Rng;

use super::oracle::{Helm, Oracle};
use super::{Case, compare, one_in};

/// Shows what a chart was given, both as Helm holds it and as Helm's output is read.
const TEMPLATE: &str = r#"apiVersion: v1
kind: Test
metadata:
  name: {{ .Template.BasePath | replace "/" "." }}
  namespace: {{ .Release.Namespace }}
chart: {{ .Release.Name }} {{ .Chart.Version }}
files: {{ range $name, $_ := .Files }}{{ $name }} {{ end }}.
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

#[test]
fn values() {
    compare("Helm values", 10, &Oracle::start(&[], |_| {}), chart_with_values, |_| false);
}
