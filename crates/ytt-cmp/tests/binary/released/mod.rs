//! The names that users' scripts, Applications and dashboards rely on. A release may add lines to
//! the files beside this one, but never change or drop one.

use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::support::client::Upload;
use crate::support::sidecar::{Sidecar, send};
use crate::support::{BINARY, assert_contains, config_map, definition, files, fleet, wait_until};

/// The columns of each line that is not a comment. A missing column is empty.
fn rows<const COLUMNS: usize>(table: &str) -> Vec<[&str; COLUMNS]> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let rows: Vec<_> = lines
        .map(|line| std::array::from_fn(|column| line.split(" | ").nth(column).unwrap_or("")))
        .collect();
    assert!(!rows.is_empty());
    rows
}

/// The output of a command line that must succeed.
#[track_caller]
fn run(arguments: &str) -> String {
    let output = Command::new(BINARY).env_clear().args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn app() -> Upload {
    Upload::of(&[("app.yml", &config_map("shop")), ("values.yml", ""), ("main/data.yml", "")])
}

#[test]
fn commands() {
    for [arguments] in rows(include_str!("commands.txt")) {
        run(arguments);
    }
}

#[test]
fn flags_and_their_variables() {
    for [commands, flag, variable] in rows(include_str!("flags.txt")) {
        for command in commands.split(' ') {
            // Arguments are parsed in order, so a wrong one fails before the help is reached.
            let help = run(&format!("{command} {flag} --help"));
            assert_contains(&help, &["Usage:"]);
            if !variable.is_empty() {
                let name = flag.split(' ').next();
                let mut entries = help.split("\n      --").map(|entry| format!("--{entry}"));
                let entry = entries.find(|entry| entry.split_whitespace().next() == name);
                assert_contains(&entry.expect(flag), &[&format!("[env: {variable}=")]);
            }
        }
    }
}

#[test]
fn the_fleet_file_with_every_key() {
    let text = include_str!("fleet.yaml");
    let schema = include_str!("../../../../../docs/fleet.schema.json");
    let schema: serde_json::Value = serde_json::from_str(schema).unwrap();
    for key in schema["properties"].as_object().unwrap().keys() {
        assert_contains(text, &[&format!("\n{key}:")]);
    }
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "shop", "labels": {"tier": "prod"}},
        "spec": {"source": {"repoURL": fleet::URL, "path": "shop", "plugin": {"name": "ytt"}}},
    });
    let directory = files(&[
        (".ytt-cmp/fleet.yaml", text),
        (".argocd/shop.yaml", &application.to_string()),
        ("shop/app.yml", &config_map("shop")),
        ("argocd/cm.yaml", "configs: {cm: {}}"),
        ("argocd/clusters.yaml", ""),
        ("argocd/parameters.yaml", ""),
        ("argocd/plugins/own.yaml", &definition("own", "{steps: [ytt]}")),
    ]);
    fleet::commit(directory.path(), "base");
    for arguments in ["diff base", "apps", "render --app .argocd", "check --app .argocd"] {
        let output = fleet::run(directory.path(), arguments, "");
        let said = [output.stdout, output.stderr].concat();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&said));
    }
}

#[test]
fn the_lock_with_every_key() {
    let (steps, lock) = (include_str!("fetch-steps.yaml"), include_str!("ytt-cmp.lock"));
    let unused = format!("- url: https://example.com/unused\n  sha256: {}\n", "a".repeat(64));
    for (stored, status) in [
        (lock.to_owned(), 0),
        (format!("\u{feff}---\n{lock}---\n").replace('\n', "\r\n"), 0),
        (format!("{lock}{unused}"), 1),
    ] {
        let app = files(&[("ytt-cmp.yaml", steps), ("ytt-cmp.lock", &stored)]);
        let status_of = |arguments| fleet::run(app.path(), arguments, "").status.code();
        assert_eq!([status_of("lock --check"), status_of("lock")], [Some(status), Some(0)]);
        let written = std::fs::read_to_string(app.path().join("ytt-cmp.lock")).unwrap();
        assert_eq!(written, if status == 0 { &stored } else { lock });
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn settings() {
    let sidecar = Sidecar::start();
    let client = sidecar.client("ytt");
    let announced = client.parameters(&app()).unwrap();
    for [variable, name, collection, text] in rows(include_str!("settings.txt")) {
        let parameter = announced.iter().find(|it| it.name == name).expect(name);
        assert_eq!([&parameter.title, &parameter.collection_type], [variable, collection]);

        let value = if collection == "array" { json!([text]) } else { json!(text) };
        let parameters = json!([{"name": name, collection: value}]).to_string();
        let in_env = app().env(&format!("ARGOCD_ENV_{variable}"), text);
        for upload in [app().env("ARGOCD_APP_PARAMETERS", &parameters), in_env] {
            // These tests have no Helm, so its values show only that they are known.
            if variable.starts_with("HELM_") && !variable.ends_with("VERSION") {
                let expected = format!("{variable} is unused: the pipeline has no helm step");
                assert_contains(client.generate(&upload).unwrap_err().message(), &[&expected]);
            } else {
                assert_eq!(client.names(&upload), ["shop"]);
            }
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn single_data_values() {
    let sidecar = Sidecar::start();
    let template = format!("#@ load('@ytt:data', 'data')\n{}", config_map("#@ data.values.a.b"));
    for (variable, value) in [
        ("ARGOCD_ENV_YTT_VALUE_a__b", "shop"),
        ("ARGOCD_APP_PARAMETERS", r#"[{"name": "values", "map": {"a.b": "shop"}}]"#),
        ("ARGOCD_APP_PARAMETERS", r#"[{"name": "values.a.b", "string": "shop"}]"#),
    ] {
        let upload = Upload::of(&[("app.yml", &template)]).env(variable, value);
        assert_eq!(sidecar.client("ytt").names(&upload), ["shop"], "{value}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn bundled_plugins() {
    let names: Vec<_> = rows(include_str!("plugins.txt")).into_iter().map(|[name]| name).collect();
    let sidecar = Sidecar::with(&[], |serve| _ = serve.args(["--enable", &names.join(",")]));
    for name in names {
        sidecar.client(name).check().expect(name);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn metrics_and_their_labels() {
    // A series with labels appears only after its first event.
    let sidecar = Sidecar::start();
    let client = sidecar.client("ytt");
    client.generate(&Upload::of(&[("app.yml", "a: #@ undefined")])).unwrap_err();
    sidecar.workers().into_iter().for_each(|worker| send(Signal::KILL, worker));
    wait_until("a worker's death is counted", || {
        let _ = client.generate(&app());
        sidecar.metric(r#"worker_restarts_total{reason="died"}"#) > 0.0
    });

    let metrics = sidecar.get("/metrics").1;
    for [name, kind, labels] in rows(include_str!("metrics.txt")) {
        let family = name.strip_suffix("_total").unwrap_or(name);
        assert_contains(&metrics, &[&format!("# TYPE {family} {kind}\n")]);
        let series = if kind == "histogram" { format!("{name}_count") } else { name.to_owned() };
        let sample = metrics.lines().find(|line| line.split(['{', ' ']).next() == Some(&series));
        let pairs = sample.expect(name).split(['{', ',']);
        let mut found: Vec<_> = pairs.filter_map(|pair| Some(pair.split_once('=')?.0)).collect();
        found.sort();
        assert_eq!(found.join(" "), labels, "{name}");
    }
}
