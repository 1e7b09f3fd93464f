//! Plugins with commands. That they agree with Argo CD's own server is tested against that server.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;
use crate::support::sidecar::{entries, is_running};
use crate::support::{two_stage, wait_until, write};

fn printing(name: &str) -> String {
    format!("printf '{}'", config_map(name))
}

#[test]
fn failures_name_the_command_and_leave_nothing_behind() {
    let plugins = [
        shell_plugin("fails", "echo partial; mkdir -p a/b; chmod 500 a; echo no chart >&2; exit 3"),
        shell_plugin("noisy", "yes error | head -n 100000 >&2; echo last words >&2; exit 1"),
        shell_plugin("floods", "yes"),
        shell_plugin("hungry", "ytt -f app.yml"),
        shell_plugin("kindless", "echo 'data: {password: hunter2}'"),
        shell_plugin("kindless-json", r#"echo '{"data": {"password": "hunter2"}}'"#),
        definition("missing", "{generate: {command: [no-such-program]}}"),
    ];
    let sidecar = Sidecar::with(&plugins, |serve| {
        serve.args(["--max-output-size=1Mi", "--max-render-memory=200Mi"]);
    });
    let upload = template("#@ x = ['x' * 100000 + str(i) for i in range(20000)]\n");
    for (plugin, parts) in [
        ("fails", &["the generate command (sh) failed with exit status: 3: no chart"][..]),
        ("noisy", &["last words"]),
        ("floods", &["printed more than 1.0 MiB", "--max-output-size"]),
        ("hungry", &["--max-render-memory"]),
        ("kindless", &["the generate command's output", "kind"]),
        ("kindless-json", &["the generate command's output", "kind"]),
        ("missing", &["(no-such-program): the sidecar has no such program"]),
    ] {
        assert!(
            !assert_refused(&sidecar, &sidecar.client(plugin), &upload, parts).contains("hunter2")
        );
    }
    let large = upload.env("ARGOCD_ENV_LARGE", &"x".repeat(200_000));
    assert_refused(&sidecar, &sidecar.client("fails"), &large, &["ARGOCD_ENV_LARGE is 195.3 KiB"]);
    wait_until("the checkouts are removed", || sidecar.checkouts() == 0);
}

#[test]
fn a_command_and_its_children_end_at_the_deadline() {
    let sidecar = Sidecar::with(
        &[shell_plugin("hangs", "sleep 600 & echo $! > $TMPDIR/../pid; wait")],
        |_| {},
    );
    let client = sidecar.client("hangs").deadline(SHORT_DEADLINE);
    assert_refused(&sidecar, &client, &template(""), &["while running the generate command"]);
    let child = fs::read_to_string(sidecar.path("pid")).unwrap().trim().parse().unwrap();
    wait_until("all is gone", || !is_running(child) && sidecar.checkouts() == 0);
}

#[test]
fn no_manifests_are_an_error_unless_the_app_allows_it() {
    let sidecar = Sidecar::with(&[shell_plugin("pipe", "cat out.yaml | cat")], |_| {});
    let client = sidecar.client("pipe");
    assert_refused(&sidecar, &client, &template(""), &["ALLOW_EMPTY", "cat: out.yaml"]);
    for output in
        ["", "# none\n---\n", "null", "{kind: List, items: []}", "{kind: List, items: null}"]
    {
        assert_refused(&sidecar, &client, &Upload::of(&[("out.yaml", output)]), &["no manifests"]);
    }
    let allowed = template("").env("ARGOCD_ENV_ALLOW_EMPTY", "True");
    let parameter = |value: &str| format!(r#"[{{"name": "allow-empty", "string": "{value}"}}]"#);
    assert!(
        client.generate(&allowed.clone().env("ARGOCD_APP_PARAMETERS", &parameter("no"))).is_err()
    );
    for upload in [allowed, template("").env("ARGOCD_APP_PARAMETERS", &parameter("true"))] {
        assert_eq!(client.names(&upload).len(), 0);
    }
    let line = &sidecar.logged("render returned no manifests, so a sync would prune the app")[0];
    assert_eq!(line["level"], "WARN");
}

#[test]
fn a_command_that_is_killed_or_loses_its_files_runs_once_more() {
    let faults = [
        "kill -KILL $$",
        "sh -c 'kill -TERM $$' || exit",
        "cat a.yaml; rm -r \"${TMPDIR:?}\"/*; exit",
    ];
    for fault in faults {
        let script = format!("if mkdir $TMPDIR/../once; then {fault}; fi; cat a.yaml b.yaml");
        let sidecar = Sidecar::with(&[shell_plugin("a", &script)], |_| {});
        let upload = Upload::of(&[
            ("a.yaml", &config_map("a")),
            ("b.yaml", &format!("---\n{}", config_map("b"))),
        ]);
        assert_eq!(sidecar.client("a").names(&upload), ["a", "b"], "{fault}");
    }
}

/// The kubelet writes a new hidden directory, and turns one link to it.
fn project_config_map(sidecar: &Sidecar, version: &str, files: &[(&str, String)]) {
    let config = sidecar.path("config");
    for (name, text) in files {
        write(&config.join(format!("..{version}/{name}")), text);
    }
    symlink(format!("..{version}"), config.join("..data_tmp")).unwrap();
    fs::rename(config.join("..data_tmp"), config.join("..data")).unwrap();
    for (name, _) in files.iter().filter(|(name, _)| !config.join(name).is_symlink()) {
        symlink(format!("..data/{name}"), config.join(name)).unwrap();
    }
}

#[test]
fn a_mounted_config_map_is_reloaded_without_dropping_a_render() {
    let sidecar = Sidecar::start();
    let upload = template("");
    let gated =
        |name| format!("until [ -e $TMPDIR/../go ]; do sleep 0.05; done; {}", printing(name));
    let first =
        [("a.yaml", shell_plugin("a", &gated("old"))), ("b.yaml", shell_plugin("b", &gated("b")))];
    project_config_map(&sidecar, "1", &first);
    wait_until("both are served", || sidecar.logged("serving plugin").len() == 3);

    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(sidecar.client("a").names(&upload), ["old"]));
        scope.spawn(|| assert_eq!(sidecar.client("b").names(&upload), ["b"]));
        sidecar.wait_for_metric("renders_running", 2.0);
        project_config_map(&sidecar, "2", &[("a.yaml", shell_plugin("a", &printing("new")))]);
        wait_until("a is reloaded", || sidecar.logged("plugin reloaded").len() == 1);
        wait_until("b is removed", || !sidecar.path("sockets/b.sock").exists());
        write(&sidecar.path("go"), "");
    });
    assert_eq!(sidecar.client("a").names(&upload), ["new"]);

    project_config_map(&sidecar, "3", &[("a.yaml", definition("a", "{steps: [{yt: {}}]}"))]);
    sidecar.wait_for_metric("definition_errors", 1.0);
    assert_contains(&sidecar.server.log(), &["a.yaml", "the last good definition"]);
    assert_eq!(sidecar.client("a").names(&upload), ["new"]);
    assert_eq!(sidecar.get("/ready").0, 200);
}

#[test]
fn a_killed_sidecars_checkouts_are_removed_by_the_next() {
    let plugins = [shell_plugin("a", &printing("a"))];
    let first = Sidecar::with(&plugins, |_| {});
    let sharing_its_volume =
        || Sidecar::with(&[], |serve| _ = serve.env("TMPDIR", first.path("tmp")));
    first.client("a").names(&template(""));
    sharing_its_volume();
    assert_eq!(entries(&first.path("tmp")).len(), 1);

    crate::support::sidecar::send(rustix::process::Signal::KILL, first.server.pid());
    wait_until("it is dead", || first.client("a").check().is_err());
    wait_until("its files are gone", || {
        sharing_its_volume();
        entries(&first.path("tmp")).is_empty()
    });
}

#[test]
fn a_script_that_calls_ytt_needs_no_ytt_installed() {
    let path = crate::support::files(&[]);
    symlink("/bin/sh", path.path().join("sh")).unwrap();
    let sidecar = Sidecar::with(&[shell_plugin("script", two_stage::SCRIPT)], |serve| {
        serve.env("PATH", path.path());
    });
    let upload = Upload::of(two_stage::FILES)
        .app(two_stage::PATH)
        .env("ARGOCD_ENV_YTT_VALUES", two_stage::VALUES);
    for (branch, replicas) in two_stage::BRANCHES {
        let manifests = sidecar
            .client("script")
            .generate(&upload.clone().env("ARGOCD_ENV_BRANCH_NAME", branch));
        assert_eq!(manifests.unwrap(), two_stage::expected(replicas));
    }
}
