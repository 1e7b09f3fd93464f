//! `ytt-cmp check`.

use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::sidecar::Sidecar;
use crate::support::{BINARY, assert_contains, definition, files, two_stage, write};

/// A directory with `repo`, and a `bin` that has only a shell.
fn workspace() -> TempDir {
    let directory = files(&[("bin/.keep", "")]);
    symlink("/bin/sh", directory.path().join("bin/sh")).unwrap();
    for (path, text) in two_stage::FILES {
        write(&directory.path().join("repo").join(path), text);
    }
    directory
}

/// Whether it passed, and what it printed.
fn check(directory: &Path, args: &str, env: &[(&str, &Path)]) -> (bool, String) {
    let mut command = Command::new(BINARY);
    command
        .current_dir(directory)
        .env_clear()
        .env("PATH", directory.join("bin"))
        .envs(env.iter().copied());
    let output = command.arg("check").args(args.split_whitespace()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

fn application(plugin: Value) -> String {
    let source = json!({"repoURL": "https://git.example.com/r.git", "path": two_stage::PATH, "plugin": plugin});
    let metadata = json!({"name": "shop"});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": {"source": source}})
        .to_string()
}

#[test]
fn the_usual_mistakes_are_each_named_with_their_fix() {
    let directory = workspace();
    let run = |spec: Value, name: &str| {
        write(&directory.path().join("plugin.yaml"), &definition("previews", &spec.to_string()));
        write(&directory.path().join("app.yaml"), &application(json!({"name": name})));
        check(directory.path(), "--plugins plugin.yaml --repo-root repo --app app.yaml", &[])
    };
    let generate = json!({"command": ["sh", "-c"], "args": [two_stage::SCRIPT]});
    let mistaken = json!({
        "version": "v1.0",
        "generate": generate,
        "discover": {"fileName": "gitops/previews/preview.yaml"},
        "kustomize": {"buildOptions": "--enable-helm"},
    });
    let (passed, text) = run(mistaken, "previews");
    assert!(!passed);
    assert_contains(
        &text,
        &[
            "relative to the app directory, not the repository: write preview.yaml",
            "plugin.yaml:5: spec.kustomize is ignored: kustomize.buildOptions is a key of argocd-cm",
            "runs ytt, which is not installed here. argocd-cmp-server would fail; `ytt-cmp serve` brings its own",
            "set plugin.name to previews-v1.0, or remove spec.version",
        ],
    );

    let fixed =
        json!({"version": "v1.0", "generate": generate, "discover": {"fileName": "preview.yaml"}});
    let (passed, text) = run(fixed, "previews-v1.0");
    assert!(passed, "{text}");
    assert_contains(&text, &["Argo CD would use previews-v1.0 for shop (gitops/previews)"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn running_plugins_are_asked_in_argo_cds_order() {
    let plugin = |name, discover| {
        definition(name, &format!("{{steps: [{{ytt: {{}}}}], discover: {discover}}}"))
    };
    let sidecar = Sidecar::with(
        &[
            plugin("a", "{fileName: Chart.yaml}"),
            plugin("b", "{find: {glob: '**/data.yml'}}"),
            plugin("c", "{find: {command: [ls]}}"),
        ],
        |_| {},
    );
    let (directory, sockets) = (workspace(), sidecar.path("sockets"));
    let env = [("ARGOCD_PLUGINSOCKFILEPATH", sockets.as_path())];
    let (passed, text) =
        check(directory.path(), "repo/gitops/previews --repo-root repo --output json", &env);
    assert!(passed, "{text}");
    let report: Value = serde_json::from_str(&text).unwrap();
    let socket = sockets.join("a.sock");
    let first = json!({"name": "a", "state": "answers", "discovery": "fileName Chart.yaml", "socket": socket, "definition": null});
    assert_eq!(report["plugins"][0], first);
    assert_eq!(report["apps"][0]["plugin"], "b");
    let verdicts = report["apps"][0]["verdicts"].as_array().unwrap();
    assert_eq!(
        verdicts.iter().map(|verdict| verdict["reason"].as_str().unwrap()).collect::<Vec<_>>(),
        [
            "fileName Chart.yaml matches nothing in the app directory gitops/previews",
            "find.glob **/data.yml matches in gitops/previews",
            "find.command ls printed something, but b is tried first",
            "it has no discovery rule, so an app must name it",
        ]
    );

    let (passed, text) =
        check(directory.path(), "repo/gitops/previews --repo-root repo --plugin a", &env);
    assert!(!passed);
    assert_contains(&text, &["names the plugin a, but Argo CD still asks it for a match"]);
}

#[test]
fn sockets_that_do_not_answer_are_problems() {
    let directory = workspace();
    let sockets = directory.path().join("sockets");
    let env = [("ARGOCD_PLUGINSOCKFILEPATH", sockets.as_path())];
    let fails_with = |parts: &[&str]| {
        let (passed, text) = check(directory.path(), "", &env);
        assert!(!passed);
        assert_contains(&text, parts);
    };
    fails_with(&["cannot list the sockets", "mount the repo-server's plugins volume"]);
    std::fs::create_dir(&sockets).unwrap();
    fails_with(&["there is no socket"]);
    drop(UnixListener::bind(sockets.join("stale.sock")).unwrap());
    let _hung = UnixListener::bind(sockets.join("hung.sock")).unwrap();
    fails_with(&["stale.sock does not answer", "hung.sock does not answer: no answer in 5 s"]);
}

#[test]
fn programs_directories_steps_and_settings_are_checked() {
    let directory = workspace();
    let root = directory.path();
    write(
        &root.join("plugins/a.yaml"),
        &definition("a", "{generate: {command: [sh, -c, 'cat a | kbld -f -']}}"),
    );
    write(
        &root.join("plugins/b/plugin.yaml"),
        &definition("b", "{init: {command: [./make.sh]}, generate: {command: [nope]}}"),
    );
    write(&root.join("repo/gitops/previews/ytt-cmp.yaml"), "steps:\n- ytt: {}\n- hlem: {}\n");
    write(
        &root.join("app.yaml"),
        &application(json!({"name": "ytt", "env": [{"name": "YTT_VALUS", "value": "a: 1"}]})),
    );
    let args = "--enable helm-ytt --plugins plugins --repo-root repo --app app.yaml";
    let (passed, text) = check(root, args, &[("ARGOCD_CMP_WORKDIR", &root.join("app.yaml"))]);
    assert!(!passed);
    assert_contains(
        &text,
        &[
            "spec.generate of the plugin a runs kbld, which is not installed here",
            "runs ./make.sh from the repository; set spec.preserveFileMode",
            "spec.generate of the plugin b runs nope, which is not installed here",
            "the plugin helm-ytt needs helm, which is not installed here",
            "plugins that run programs cannot write to",
            "ytt-cmp.yaml:3",
            "YTT_VALUS",
        ],
    );
}
