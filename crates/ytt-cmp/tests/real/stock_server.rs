//! Stock definitions give the same answers here as under Argo CD's own server.

use std::process::Command;

use serde_json::{Value, json};
use tar::EntryType;

use crate::cmp_server::StockServer;
use crate::repo_server::{RepoServer, Repository};
use crate::support::client::{Client, Tar, Upload};
use crate::support::sidecar::Sidecar;
use crate::support::{BINARY, assert_contains, config_map, definition, files};

const OWN_VARIABLE: (&str, &str) = ("FROM_SIDECAR", "operator");

/// What each app's `out.yaml` holds, for a plugin that prints it.
const OUTPUTS: &[&str] = &[
    "",
    "# nothing\n---\nnull\n---\n",
    "---\nkind: A\nb: 1\na: 2\n--- # comment\nkind: B\n...\n---\n",
    "kind: A\r\ntext: a\r\n---\r\nkind: B\r\n",
    "kind: A\nv: [0755, yes, 1.0, 1e3, 1.5, 0x1F, ~, 2001-01-01, '<&>', é, 12345678901234567890, 1e21]\n1: key\n",
    "kind: A\nbase: &b {a: 1}\nmerged: {<<: *b, c: 2}\ntwice: 1\ntwice: 2\n#@ comment: no template\n",
    "kind: A\ntext: |\n  ---\n  ends the output\n",
    "kind: A\ntext: |\n  has no line feed",
    "kind: A\ntext: |+\n  ends the output\n\n\n",
    "kind: A\ntext: |\n  ends a document\n---\nkind: B\nbinary: !!binary aGk=\n",
    "apiVersion: v1\nkind: List\nitems: [{kind: A}, {kind: B}]\n",
    "{\"kind\": \"A\", \"z\": 1.0, \"a\": 2}\n{\"kind\":\"B\"} null",
    "{\"kind\": \"A\"}\n---\nkind: B\n",
    "{kind: A, flow: style}\n",
    "kind: A\nv: .nan\n",
    "kind: A\n v: [\n",
];

fn shell(script: &str) -> Value {
    json!({"command": ["sh", "-c"], "args": [script]})
}

/// A command that prints one manifest with the output of `script`.
fn reporting(script: &str) -> Value {
    shell(&format!(
        "echo 'kind: Report'; echo 'text: |'; ({script}) 2>&1 | sed 's/^/  > /'; echo 'end: true'"
    ))
}

fn specs() -> Vec<Value> {
    let cat = json!({"command": ["cat"], "args": ["out.yaml"]});
    let finding = |discover: Value| json!({"generate": cat, "discover": discover});
    let modes = reporting(
        "stat -c '%a %F %n' * sub/*; cat link.yaml ../../shared.txt; ls -a ../.. ../../.git/objects",
    );
    let announced = json!([
        {"name": "a", "title": "A", "tooltip": "First", "required": true, "itemType": "number", "string": "1"},
        {"name": "b", "collectionType": "array", "array": ["x", "y"]},
        {"name": "c", "collectionType": "map", "map": {"k": "v"}},
    ]);
    let dynamic = shell(
        r#"printf '[{"name": "%s", "string": "%s", "array": null}]' "${PWD##*/}" "$ARGOCD_ENV_A""#,
    );
    vec![
        json!({"generate": cat}),
        json!({"version": "v1.0", "provideGitCreds": true, "generate": reporting("env | grep -E '^(ARGOCD_(APP|ENV)_|FROM_|GIT_ASK)' | sort")}),
        json!({"init": shell("echo 'kind: Ignored'; echo \"kind: Made$ARGOCD_ENV_A\" > made.yaml"), "generate": {"command": ["cat", "made.yaml"]}}),
        json!({"init": shell("echo no chart >&2; exit 2"), "generate": cat}),
        json!({"generate": shell("cat out.yaml; exit 1")}),
        json!({"generate": {"command": ["echo", "kind:"], "args": ["$ARGOCD_ENV_A", "$(ARGOCD_ENV_A)"]}}),
        json!({"generate": modes}),
        json!({"generate": modes, "preserveFileMode": true}),
        json!({"generate": {"command": ["./run.sh"]}}),
        json!({"generate": {"command": ["./run.sh"]}, "preserveFileMode": true}),
        json!({"generate": cat, "parameters": {"static": announced}}),
        json!({"generate": cat, "parameters": {"static": announced, "dynamic": dynamic}}),
        json!({"generate": cat, "parameters": {"dynamic": shell("echo not JSON")}}),
        finding(json!({"fileName": "run.sh"})),
        finding(json!({"fileName": "./s?b/[a-d]*.y*ml"})),
        finding(json!({"fileName": "*.env"})),
        finding(json!({"fileName": "**/Chart.yaml"})),
        finding(json!({"fileName": "../../shared.txt"})),
        finding(json!({"fileName": "apps/full/run.sh"})),
        finding(json!({"fileName": "*.{sh,yaml}"})),
        finding(json!({"filename": "sub", "find": {"glob": "out.yaml"}})),
        finding(json!({"find": {"glob": "**/Chart.yaml"}})),
        finding(json!({"find": {"glob": "**/*.{sh,env}"}})),
        finding(json!({"find": {"glob": "../full/sub/**"}})),
        finding(json!({"find": {"glob": "*/Chart.yaml"}})),
        finding(json!({"find": {"command": ["find", "."], "args": ["-name", "Chart.yaml"]}})),
        finding(json!({"find": shell("echo $ARGOCD_ENV_A")})),
        finding(json!({"find": shell("ls run.sh")})),
    ]
}

fn uploads() -> Vec<Upload> {
    let manifest = config_map("a");
    let mut tar = Tar::of(&[
        (".git/objects/pack", ""),
        ("shared.txt", "shared\n"),
        ("apps/bare/out.yaml", &manifest),
    ])
    .file("apps/full/out.yaml", 0o600, manifest.as_bytes())
    .file("apps/full/run.sh", 0o755, b"#!/bin/sh\ncat out.yaml\n")
    .file("apps/full/.env", 0o644, b"")
    .link("apps/full/link.yaml", "out.yaml")
    .header(EntryType::Directory, "apps/full/sub", "", 0o750, 0)
    .file("apps/full/sub/b.yml", 0o644, b"")
    .file("apps/full/sub/deep/Chart.yaml", 0o644, b"")
    .file("apps/chart/Chart.yaml", 0o644, b"")
    .file("apps/parent/one/Chart.yaml", 0o644, b"");
    for (index, output) in OUTPUTS.iter().enumerate() {
        tar = tar.file(&format!("outputs/{index}/out.yaml"), 0o644, output.as_bytes());
    }
    let full = [
        ("ARGOCD_APP_NAME", "shop"),
        ("ARGOCD_ENV_A", "First"),
        ("ARGOCD_ENV_EMPTY", ""),
        ("ARGOCD_ENV_A", "Last"),
        ("GIT_ASKPASS", "argocd"),
    ];
    let full = full
        .iter()
        .fold(tar.upload().app("apps/full"), |upload, (name, value)| upload.env(name, value));
    let others = ["apps/bare", "apps/chart", "apps/parent"]
        .map(|path| tar.upload().app(path).env("ARGOCD_APP_NAME", path));
    let outputs = (0..OUTPUTS.len()).map(|index| {
        tar.upload().app(&format!("outputs/{index}")).env("ARGOCD_ENV_ALLOW_EMPTY", "true")
    });
    [full].into_iter().chain(others).chain(outputs).collect()
}

/// Manifests are compared byte for byte. Errors only have to be errors on both sides.
fn answers(client: &Client, upload: &Upload) -> [String; 4] {
    [
        format!("check {:?}", client.check().ok()),
        format!("match {:?}", client.matches(upload).ok()),
        format!("generate {:?}", client.generate_text(upload).ok()),
        format!("parameters {:?}", client.parameters(upload).ok()),
    ]
}

#[test]
fn stock_definitions_get_the_same_answers() {
    let (specs, uploads) = (specs(), uploads());
    let definitions: Vec<_> = specs
        .iter()
        .enumerate()
        .map(|(index, spec)| definition(&format!("p{index}"), &spec.to_string()))
        .collect();
    let sidecar = Sidecar::with(&definitions, |serve| _ = serve.envs([OWN_VARIABLE]));
    let (mut differences, mut all_answers) = (Vec::new(), String::new());
    for (index, definition) in definitions.iter().enumerate() {
        let stock = StockServer::start(definition, &[OWN_VARIABLE]);
        // Only the first plugin needs all the outputs.
        for upload in &uploads[..uploads.len() - if index == 0 { 0 } else { OUTPUTS.len() }] {
            let app = &upload.0[0].metadata.as_ref().unwrap().app_path;
            for (theirs, ours) in answers(&stock.client(), upload)
                .iter()
                .zip(answers(&sidecar.client(&stock.name), upload))
            {
                all_answers += theirs;
                if *theirs != ours {
                    differences.push(format!(
                        "{} on {app}\n  theirs: {theirs}\n  ours:   {ours}",
                        specs[index]
                    ));
                }
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_contains(
        &all_answers,
        &["FROM_SIDECAR=operator", "755 regular file run.sh", "match Some((true", "First"],
    );
}

#[test]
fn check_sees_a_stock_sidecar_and_explains_its_refusal() {
    let spec = json!({"version": "v1", "generate": shell("ytt -f ."), "discover": {"fileName": "apps/a/marker"}});
    let stock = StockServer::start(&definition("theirs", &spec.to_string()), &[]);
    let repository = files(&[("apps/a/marker", "")]);
    let check = |args: &[&str]| {
        let mut command = Command::new(BINARY);
        command.arg("check").args(args).current_dir(&stock.directory);
        let output = command
            .env("PATH", "/nowhere")
            .env("ARGOCD_PLUGINSOCKFILEPATH", "sockets")
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    let (passed, text) = check(&[]);
    assert!(passed, "{text}");
    assert_contains(&text, &["theirs-v1  answers (another server)  on"]);

    let root = repository.path().to_str().unwrap();
    let (passed, text) =
        check(&["apps/a", "--repo-root", root, "--plugins", "plugin.yaml", "--plugin", "theirs"]);
    assert!(!passed);
    assert_contains(
        &text,
        &[
            "write marker",
            "set plugin.name to theirs-v1",
            "error: spec.generate of the plugin theirs-v1 runs ytt",
        ],
    );
}

/// The upload's root is then the common root of the annotation's paths, not the repository's.
#[test]
fn render_as_a_stock_command_and_steps_both_work_with_manifest_generate_paths() {
    let spec = json!({"generate": {"command": [BINARY, "render"]}});
    let stock = StockServer::start(&definition("ytt", &spec.to_string()), &[]);
    let sidecar = Sidecar::start();
    let repository = Repository::of(&[
        ("teams/retail/apps/shop/ytt-cmp.yaml", "steps: [{ytt: {files: [../../lib]}}]"),
        ("teams/retail/apps/alone/app.yml", &config_map("alone")),
        ("teams/retail/lib/app.yml", &config_map("shop")),
    ]);
    for sockets in [stock.directory.path().join("sockets"), sidecar.path("sockets")] {
        let setting = [("ARGOCD_REPO_SERVER_PLUGIN_USE_MANIFEST_GENERATE_PATHS", "true")];
        let repo_server = RepoServer::with(&sockets, &setting);
        let render = |app, paths| {
            let source = repository.source(&format!("teams/retail/apps/{app}"), "ytt");
            repo_server.generate_with(&source, true, paths)
        };
        for (app, paths) in [("shop", ".;../../lib"), ("shop", "/teams"), ("alone", ".")] {
            assert_contains(&render(app, paths).unwrap()[0], &[app]);
        }
        assert_contains(render("shop", ".").unwrap_err().message(), &["../../lib"]);
    }
}

#[test]
fn a_sidecar_that_fetches_is_not_ready_beside_another() {
    let fetching = Sidecar::with(&[], |serve| _ = serve.arg("--fetch-repositories"));
    let plain = Sidecar::start();
    let readiness = || [&fetching, &plain].map(|sidecar| sidecar.get("/ready").0);
    assert_eq!(readiness(), [200, 200]);

    let stock = StockServer::start(&definition("theirs", "{generate: {command: [cat]}}"), &[]);
    for sidecar in [&fetching, &plain] {
        let socket = stock.directory.path().join("sockets/theirs.sock");
        std::fs::hard_link(socket, sidecar.path("sockets/theirs.sock")).unwrap();
    }
    assert_eq!(readiness(), [503, 200]);
    assert_contains(&fetching.server.log(), &["not ready", r#""plugins":"theirs""#]);

    // The socket stays, but nothing answers.
    drop(stock);
    assert_eq!(readiness(), [200, 200]);
}
