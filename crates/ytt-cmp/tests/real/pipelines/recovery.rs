//! A tool that is killed or loses its files, and a chart server that fails, within one call.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::chart_server::Served;
use super::web::{Web, reply};
use crate::support::client::Upload;
use crate::support::sidecar::Sidecar;
use crate::support::{BINARY, assert_contains, config_map, files};

/// Renders a chart with a Helm that first runs `fault`, the first `times` that it is started.
fn render_with_fault(fault: &str, times: usize) -> Result<usize, String> {
    let directory = files(&[]);
    let (helm, runs) = (directory.path().join("helm"), directory.path().join("runs"));
    let runs = runs.display();
    let script = format!(
        "#!/bin/sh\necho >>{runs}\nif [ $(wc -l <{runs}) -le {times} ]; then {fault}; fi\nexec helm \"$@\"\n"
    );
    fs::write(&helm, script).unwrap();
    fs::set_permissions(&helm, fs::Permissions::from_mode(0o755)).unwrap();
    let sidecar = Sidecar::with(&[], |serve| _ = serve.arg("--helm-binary").arg(helm));
    let upload = Upload::of(&[
        ("Chart.yaml", "{name: a, version: 1.0.0}"),
        ("templates/a.yaml", &config_map("a")),
        ("templates/b.yaml", &config_map("b")),
        ("ytt-cmp.yaml", "steps: [helm]"),
    ]);
    let result = sidecar.client("ytt").generate(&upload);
    result.map(|manifests| manifests.len()).map_err(|status| status.message().to_owned())
}

#[test]
fn an_interrupted_tool_runs_once_more() {
    let partial = format!("rm -r \"$HOME\"; printf '{}'; exit", config_map("a"));
    for (fault, error) in [
        ("kill -KILL $$", "helm was killed"),
        ("kill -TERM $$", "helm was killed"),
        ("kill -KILL $PPID; sleep 600", "the worker died"),
        ("rm -r \"$HOME\"", "the temporary directory was removed"),
        (&partial, "the temporary directory was removed"),
    ] {
        assert_eq!(render_with_fault(fault, 1), Ok(2), "{fault}");
        assert_contains(&render_with_fault(fault, 2).unwrap_err(), &[error]);
    }
    assert_contains(
        &render_with_fault("echo no >&2; exit 1", 1).unwrap_err(),
        &["step 1 (helm): no"],
    );
}

#[test]
fn a_servers_bad_reply_is_neither_a_missing_chart_nor_a_damaged_index() {
    let (served, phase) = (Served::new(), Arc::new(AtomicUsize::new(0)));
    let current = phase.clone();
    let web = Web::start(None, move |path, _| match current.load(Ordering::SeqCst) {
        0 => reply(200, "<html>Down for maintenance</html>"),
        1 => reply(200, "status: down\n"),
        3 => reply(500, ""),
        _ => served.answer(path),
    });
    let directory = files(&[]);
    let render = |number, version: &str| {
        phase.store(number, Ordering::SeqCst);
        let step =
            json!({"repo": format!("{}/charts", web.url()), "chart": "lib", "version": version});
        let mut command = Command::new(BINARY);
        command.args(["render", ".", "--repo-root", ".", "--chart-cache-dir", "cache"]);
        command.env("ARGOCD_ENV_STEPS", json!([{"helm": step}]).to_string());
        let result = command.current_dir(&directory).output().unwrap();
        String::from_utf8([result.stdout, result.stderr].concat()).unwrap()
    };
    for number in [0, 1] {
        assert_contains(&render(number, "1.0.0"), &["is not an index of charts"]);
    }
    assert_contains(&render(2, "1.0.0"), &["version: 1.0.0"]);
    assert_contains(&render(3, "1.0.0"), &["version: 1.0.0"]);
    assert_contains(&render(3, "2.0.0"), &["lib-2.0.0.tgz : 500"]);
    let cache = crate::support::sidecar::entries(&directory.path().join("cache"));
    assert!(
        cache.iter().any(|path| path.extension().is_some_and(|extension| extension == "index"))
    );

    fs::remove_dir_all(directory.path().join("cache")).unwrap();
    assert_contains(&render(4, "2.0.0"), &["version: 2.0.0"]);
}
