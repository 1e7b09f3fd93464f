//! `diff`, and each form of its report. `cargo insta review` updates the snapshots.

use std::fs;

use crate::support::fleet::{self, URL, commit};
use crate::support::{assert_contains, files, write};

#[test]
fn cases() {
    fleet::run_cases("diff.txt");
}

#[test]
fn directory_and_kustomize_sources() {
    fleet::run_cases("diff-sources.txt");
}

#[test]
fn objects() {
    fleet::run_cases("diff-objects.txt");
}

#[test]
fn statuses_and_reports() {
    fleet::run_cases("report.txt");
}

#[test]
fn fleet_file() {
    fleet::run_cases("fleet-file.txt");
}

#[test]
fn init_and_the_first_diff() {
    fleet::run_cases("init.txt");
}

#[test]
fn a_comment_keeps_its_limit_and_every_kind_of_news() {
    let object = |name: &str, text: &str| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{a: '{text}'}}}}\n"
        )
    };
    let objects = |word: &str| {
        let long = format!("{0}{word}-middle{0}", "`x".repeat(50_000));
        object("long", &long) + &object("short", &format!("{word}-image"))
    };
    let broken: Vec<_> = (0..30).map(|at| format!("broken{at}")).collect();
    let apps: Vec<_> =
        broken.iter().map(|name| (&**name, &**name)).chain([("web", "web")]).collect();
    let directory = files(&[("apps.yaml", &applications(&apps)), ("web/app.yml", &objects("old"))]);
    let root = directory.path();
    for (at, name) in broken.iter().enumerate() {
        write(&root.join(name).join("app.yml"), &format!("a: #@ fail('{at} ' * 300)\n"));
    }
    commit(root, "base");
    write(&root.join("web/app.yml"), &objects("new"));
    (0..300).for_each(|at| write(&root.join(format!("notes/{at}.md")), ""));
    for limit in [2000, 65_000] {
        let output =
            fleet::run(root, &format!("diff base -o markdown --max-comment-size {limit}"), "");
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.len() <= limit, "{text}");
        assert_contains(&text, &["30 failed", "new-middle", "new-image", "300 changed files"]);
    }
}

#[test]
fn no_temporary_file_is_left() {
    // Git needs a work tree to apply these attributes.
    let directory = files(&[
        (".gitattributes", "*.yml eol=crlf\n"),
        ("apps.yaml", &applications(&[("web", "web")])),
        ("web/app.yml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}\n"),
    ]);
    let (root, temporary) = (directory.path(), files(&[]));
    commit(root, "base");
    let arguments = format!("TMPDIR={} diff base base", temporary.path().display());
    assert_eq!(fleet::run(root, &arguments, "").status.code(), Some(0));
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
}

#[test]
fn revisions() {
    fleet::run_cases("revisions.txt");
}

fn application(name: &str, source: &str) -> String {
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec:\n  \
         project: default\n  destination: {{name: in-cluster, namespace: shop}}\n  \
         syncPolicy: {{automated: {{prune: true}}}}\n  source: {{repoURL: '{URL}', {source}}}\n"
    )
}

fn applications(names: &[(&str, &str)]) -> String {
    let ours = |(name, path): &(&str, &str)| {
        application(name, &format!("path: {path}, plugin: {{name: ytt}}"))
    };
    names.iter().map(ours).collect::<String>()
        + &application("theirs", "path: same, plugin: {name: other}")
        + &application("foreign", "path: helmfile, plugin: {name: helmfile}")
}

/// A change that gives an app of each status.
fn report(format: &str) -> String {
    let web = "#@ load('@argocd:app', 'app')\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  \
               name: #@ app.name\nspec: {replicas: 1, paused: false}\n";
    let login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: plum-tree}}\n";
    let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n";
    let kept = [
        ("east", "web"),
        ("west", "web"),
        ("store", "store"),
        ("same", "same"),
        ("broken", "broken"),
    ];
    let directory = files(&[
        ("apps.yaml", &applications(&[&kept[..], &[("old", "same")]].concat())),
        ("web/web.yml", web),
        ("store/login.yml", login),
        ("store/settings.yml", settings),
        ("same/settings.yml", settings),
        ("broken/settings.yml", settings),
    ]);
    let root = directory.path();
    commit(root, "base");
    write(&root.join("apps.yaml"), &applications(&[&kept[..], &[("new", "same")]].concat()));
    write(&root.join("web/web.yml"), &web.replace("replicas: 1", "replicas: 3"));
    write(&root.join("store/login.yml"), &login.replace("plum", "pear"));
    fs::remove_file(root.join("store/settings.yml")).unwrap();
    write(&root.join("broken/settings.yml"), "kind: #@ missing\n");
    write(&root.join("helmfile/helmfile.yaml"), "releases: []\n");
    write(&root.join("README.md"), "The shop.\n");
    let output = fleet::run(root, &format!("diff base --title Staging --output {format}"), "");
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn text() {
    insta::assert_snapshot!(report("text"));
}

#[test]
fn markdown() {
    insta::assert_snapshot!(report("markdown"));
}

#[test]
fn json() {
    insta::assert_snapshot!(report("json"));
}
