//! `diff`, with the real Git and Helm.

mod helm;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use fastrand::Rng;
use serde_json::Value;

use crate::support::fleet::{self, commit};
use crate::support::{assert_contains, config_map, files, write};

/// An ApplicationSet with an app for each directory in `apps`.
fn set(plugin: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all}}\nspec:\n  \
         generators: [git: {{repoURL: any, revision: HEAD, directories: [path: apps/*]}}]\n  \
         template: {{metadata: {{name: '{{{{path.basename}}}}'}}, spec: {{source: {{repoURL: any, path: '{{{{path}}}}', plugin: {{name: {plugin}}}}}}}}}\n"
    )
}

/// Each app's entry in the JSON report, by name.
fn diff(root: &Path, arguments: &str) -> BTreeMap<String, Value> {
    let output = fleet::run(root, &format!("diff {arguments} --output json"), "");
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let entries = report["applications"].as_array().unwrap().iter();
    entries.map(|entry| (entry["name"].as_str().unwrap().to_owned(), entry.clone())).collect()
}

#[test]
fn helm_runs_only_for_the_app_that_changed() {
    let chart = config_map("{{ .Release.Name }}") + "data: {size: '{{ .Values.size }}'}\n";
    let directory =
        files(&[("repo/set.yaml", &set("helm-ytt")), ("repo/chart/templates/a.yaml", &chart)]);
    let (root, helm, log) = (
        directory.path().join("repo"),
        directory.path().join("helm"),
        directory.path().join("log"),
    );
    write(&helm, &format!("#!/bin/sh\necho \"$1 $2\" >> {}\nexec helm \"$@\"\n", log.display()));
    fs::set_permissions(&helm, fs::Permissions::from_mode(0o755)).unwrap();
    write(&root.join("chart/Chart.yaml"), "{apiVersion: v2, name: chart, version: 1.0.0}");
    for app in ["one", "two", "three"] {
        write(
            &root.join(format!("apps/{app}/ytt-cmp.yaml")),
            "steps: [helm: {chart: ../../chart, valuesFiles: [values.yaml]}, ytt]",
        );
        write(&root.join(format!("apps/{app}/values.yaml")), "size: 1");
        let overlay = "#@ load('@ytt:overlay', 'overlay')\n#@overlay/match by=overlay.subset({'data': {}})\n---\nkind: ConfigMap\n";
        write(&root.join(format!("apps/{app}/overlay.yml")), overlay);
    }
    write(
        &root.join("apps/three/.argocd-source.yaml"),
        "plugin: {env: [{name: HELM_MAJOR_VERSION, value: v3}]}",
    );
    // This address refuses, so the chart is not at hand.
    write(
        &root.join("apps/remote/ytt-cmp.yaml"),
        "steps: [helm: {repo: 'http://127.0.0.1:1', chart: a, version: 1.0.0}]",
    );
    commit(&root, "base");
    write(&root.join("apps/two/values.yaml"), "size: 2");

    let report = diff(
        &root,
        &format!("base --enable helm-ytt --helm-binary {0} --helm3-binary {0}", helm.display()),
    );
    let statuses: Vec<_> = report
        .iter()
        .map(|(name, it)| format!("{name} {}", it["status"].as_str().unwrap()))
        .collect();
    assert_eq!(statuses, ["one unchanged", "remote skipped", "three unchanged", "two changed"]);
    assert_contains(
        report["two"]["resources"][0]["diff"].as_str().unwrap(),
        &["-  size: \"1\"", "+  size: \"2\""],
    );
    let runs = fs::read_to_string(log).unwrap();
    assert_eq!(
        runs.lines().filter(|run| run.starts_with("template")).collect::<Vec<_>>(),
        ["template two"; 2]
    );
}

#[test]
fn the_index_and_the_work_tree_are_left_alone() {
    let directory = files(&[("set.yaml", &set("ytt")), ("apps/a/a.yml", &config_map("a"))]);
    let root = directory.path();
    commit(root, "base");
    write(&root.join("apps/a/a.yml"), &config_map("b"));
    commit(root, "head");
    write(&root.join("apps/a/a.yml"), &config_map("c"));
    let snapshot = || {
        let entries =
            walkdir::WalkDir::new(root).sort_by_file_name().into_iter().map(Result::unwrap);
        entries
            .map(|it| (it.metadata().unwrap().modified().unwrap(), it.into_path()))
            .collect::<Vec<_>>()
    };
    let before = snapshot();
    for (arguments, added) in [("base head", "b"), ("base", "c")] {
        assert_eq!(diff(root, arguments)["a"]["resources"][1]["name"], added);
    }
    assert_eq!(snapshot(), before);
}

#[test]
fn markdown_fits_its_limit_and_says_what_it_left_out() {
    let directory = files(&[("set.yaml", &set("ytt"))]);
    let root = directory.path();
    commit(root, "base");
    for app in 0..120 {
        let data: String = (0..app * 3).map(|key| format!("  key{key}: '`{app}é'\n")).collect();
        write(
            &root.join(format!("apps/app-{app}/a.yml")),
            &format!("{}data:\n{data}", config_map("a")),
        );
    }
    for limit in [2000, 65_000] {
        let output = fleet::run(
            root,
            &format!("diff base --output markdown --max-comment-size {limit}"),
            "",
        );
        let text = String::from_utf8(output.stdout).unwrap();
        assert!((limit / 3..=limit).contains(&text.len()), "{} bytes", text.len());
        assert_contains(&text, &["**120 apps: 120 added.**", "more apps did not fit"]);
        assert_eq!(text.matches("<details").count(), text.matches("```\n\n</details>").count());
    }
}

/// Steps that between them read a repository in every way: listings, absent files, links, shared
/// files, and files that only a step after a tool reads.
const PIPELINES: [&str; 7] = [
    "[ytt]",
    "[ytt: {files: [., ../../lib]}]",
    "[helm: {chart: ../../chart}, ytt]",
    "[helm: {chart: ../../chart, valuesFiles: [../../lib/values.yaml]}, kustomize: {path: ../../overlay}]",
    "[kustomize: {path: ../../base}, ytt, envsubst: {from: [../../lib/names.env]}]",
    "[helm: {chart: ../../chart}, ytt: {files: [../../linked]}]",
    "[{helm: {chart: ../../chart}, saveAs: saved.yaml}, ytt]",
];

/// Changes one thing at random: a file's content, whether it exists, a link's target, or the steps.
fn change(root: &Path, rng: &mut Rng) {
    let (app, number) = (format!("apps/app-{}", rng.usize(..PIPELINES.len())), rng.u8(..3));
    let object =
        |name: &str| format!("{}data: {{v: '{number}', name: '${{NAME}}'}}\n", config_map(name));
    let choices = [
        (format!("{app}/extra.yml"), object("extra")),
        (format!("{app}/deep/er.yml"), object("deeper")),
        (format!("{app}/notes.md"), number.to_string()),
        (
            format!("{app}/ytt-cmp.yaml"),
            format!("steps: {}", PIPELINES[rng.usize(..PIPELINES.len())]),
        ),
        (
            format!("{app}/.argocd-source.yaml"),
            format!("plugin: {{env: [{{name: HELM_VALUES, value: 'size: {number}'}}]}}"),
        ),
        ("lib/shared.yml".into(), object("shared")),
        ("lib/names.env".into(), format!("NAME={number}")),
        ("chart/values.yaml".into(), format!("size: {number}")),
        ("chart/.helmignore".into(), ["more.yaml", "", "other"][usize::from(number)].into()),
        ("chart/templates/more.yaml".into(), object("more")),
        ("base/object.yaml".into(), object("base")),
        (
            "overlay/kustomization.yaml".into(),
            format!("{{resources: [all.yaml, ../base], namePrefix: p{number}-}}"),
        ),
        ("README.md".into(), number.to_string()),
        ("linked".into(), String::new()),
    ];
    let (path, text) = &choices[rng.usize(..choices.len())];
    if path == "linked" {
        _ = fs::remove_file(root.join(path));
        symlink(
            ["lib/shared.yml", "base/object.yaml", "lib/first.yml"][usize::from(number)],
            root.join(path),
        )
        .unwrap();
    } else if rng.u8(..4) > 0 || fs::remove_file(root.join(path)).is_err() {
        write(&root.join(path), text);
    }
}

/// `DIFFERENTIAL_CASES` sets the number of commits, and `DIFFERENTIAL_SEED` the seed.
#[test]
fn skipping_unchanged_apps_hides_no_change() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let mut rng = Rng::with_seed(setting("DIFFERENTIAL_SEED", 1));
    let directory = files(&[
        ("set.yaml", &set("ytt")),
        ("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
        ("chart/templates/a.yaml", &(config_map("chart") + "data: {size: '{{ .Values.size }}'}")),
        ("lib/first.yml", &config_map("first")),
        ("lib/values.yaml", "#@data/values\n---\nother: 1"),
        ("lib/names.env", "NAME=first"),
        ("base/kustomization.yaml", "resources: [object.yaml]"),
        ("base/object.yaml", &config_map("base")),
        ("overlay/kustomization.yaml", "resources: [all.yaml, ../base]"),
    ]);
    let root = directory.path();
    symlink("lib/first.yml", root.join("linked")).unwrap();
    for (at, steps) in PIPELINES.iter().enumerate() {
        write(&root.join(format!("apps/app-{at}/ytt-cmp.yaml")), &format!("steps: {steps}"));
        write(&root.join(format!("apps/app-{at}/own.yml")), &config_map("own"));
    }
    commit(root, "0");
    assert!(
        diff(root, "0 --render-all").values().all(|it| it["status"] == "unchanged"),
        "{:#?}",
        diff(root, "0 --render-all")
    );
    let mut changed = 0;
    for step in 1..=setting("DIFFERENTIAL_CASES", 8) {
        (0..rng.usize(1..3)).for_each(|_| change(root, &mut rng));
        commit(root, &step.to_string());
        let revisions = format!("refs/tags/{} refs/tags/{step}", step - 1);
        let (skipping, rendering) =
            (diff(root, &revisions), diff(root, &format!("{revisions} --render-all")));
        assert!(skipping.keys().eq(rendering.keys()));
        for (name, expected) in rendering {
            // An app that a tool refuses at both revisions has not changed.
            let was_broken = expected["message"]
                .as_str()
                .is_some_and(|it| it.ends_with("in the same way at the base."));
            changed += usize::from(expected["status"] == "changed");
            if !(was_broken && skipping[&name]["status"] == "unchanged") {
                assert_eq!(skipping[&name], expected, "after {}", fleet::git(root, "show"));
            }
        }
    }
    assert!(changed > 0);
}
