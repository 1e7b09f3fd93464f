//! `ytt-cmp migrate` and `ytt-cmp completions`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, assert_contains, files};

const ARGOCD_CM: &str = r#"apiVersion: v1
kind: ConfigMap
data:
  url: https://argocd.example.com
  configManagementPlugins: |
    - name: charts
      lockRepo: true
      init:
        command: [./fetch.sh]
      generate:
        command: [sh, -c]
        args:
          - |
            for file in *.env; do extra=$file; done
            helm template $ARGOCD_APP_NAME . $HELM_ARGS -f ${VALUES:-values.yaml} -f $extra --kube-version $KUBE_VERSION
    - name: "no"
      generate: {command: [echo, "1.0", "a: b # c"]}
"#;

/// Whether it succeeded, and its standard output and error.
fn migrate(input: &str, args: &[&str]) -> (bool, String, String) {
    let directory = files(&[("old.yaml", input)]);
    let output = Command::new(BINARY)
        .current_dir(&directory)
        .args(["migrate", "old.yaml"])
        .args(args)
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn old_plugins_become_definitions_or_chart_values() {
    let (_, definitions, notes) = migrate(ARGOCD_CM, &[]);
    let definitions: Vec<Value> = serde_saphyr::from_str_multiple(&definitions).unwrap();
    let second = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ConfigManagementPlugin",
        "metadata": {"name": "no"},
        "spec": {"generate": {"command": ["echo", "1.0", "a: b # c"]}},
    });
    assert_eq!(definitions[1], second);
    assert_eq!(definitions[0]["spec"]["preserveFileMode"], true);
    let script = definitions[0]["spec"]["generate"]["args"][0].as_str().unwrap();
    assert_eq!(
        script.lines().collect::<Vec<_>>(),
        ARGOCD_CM.lines().skip(13).take(2).map(str::trim).collect::<Vec<_>>()
    );
    assert_contains(
        &notes,
        &[
            "$HELM_ARGS to $ARGOCD_ENV_HELM_ARGS",
            "$VALUES to $ARGOCD_ENV_VALUES",
            "lockRepo is left out",
        ],
    );
    assert_eq!(notes.lines().count(), 4, "{notes}");

    let values: Value = serde_saphyr::from_str(&migrate(ARGOCD_CM, &["--to", "chart"]).1).unwrap();
    assert_eq!(
        values,
        json!({"plugins": {"charts": definitions[0]["spec"], "no": second["spec"]}})
    );
}

#[test]
fn the_list_is_found_in_an_installers_values() {
    let values = "configs:\n  cm:\n    configManagementPlugins:\n    - {name: a, generate: {command: [cat]}}\n";
    assert_contains(&migrate(values, &[]).1, &["name: a"]);
}

#[test]
fn bad_input_prints_nothing() {
    for (input, error) in [
        ("data: {}", "there is no plugin under a key configManagementPlugins"),
        ("configManagementPlugins: '[{name: a}]'", "generate"),
        (
            "configManagementPlugins: [{name: a/b, generate: {command: [cat]}}]",
            "cannot hold a slash",
        ),
        (
            "configManagementPlugins: [&a {name: a, generate: {command: [cat]}}, *a]",
            "two plugins named a",
        ),
        ("a: [", "old.yaml"),
    ] {
        let (succeeded, output, errors) = migrate(input, &[]);
        assert!(!succeeded && output.is_empty());
        assert_contains(&errors, &[error]);
    }
}

#[test]
fn completions_offer_only_the_public_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let script = String::from_utf8(
            Command::new(BINARY).args(["completions", shell]).output().unwrap().stdout,
        )
        .unwrap();
        assert_contains(&script, &["migrate", "http-addr"]);
        assert!(!script.contains("guard"));
    }
}

#[test]
fn argo_helms_plugins_are_read_as_they_are() {
    let values = "argo-cd:\n  configs:\n    cmp:\n      create: true\n      plugins:\n        \
        charts: {version: v1, discover: {fileName: Chart.yaml}, generate: {command: [sh, -c, 'helm template $NAME']}}\n";
    let spec = json!({"version": "v1", "discover": {"fileName": "Chart.yaml"}, "generate": {"command": ["sh", "-c", "helm template $NAME"]}});
    let (succeeded, definitions, notes) = migrate(values, &[]);
    assert!(succeeded, "{notes}");
    let definition: Value = serde_saphyr::from_str(&definitions).unwrap();
    assert_eq!((&definition["metadata"]["name"], &definition["spec"]), (&json!("charts"), &spec));
    assert_contains(&notes, &["charts: its old sidecar"]);
    let (_, chart, _) = migrate(values, &["--to", "chart"]);
    assert_eq!(
        serde_saphyr::from_str::<Value>(&chart).unwrap(),
        json!({"plugins": {"charts": spec}})
    );
}
