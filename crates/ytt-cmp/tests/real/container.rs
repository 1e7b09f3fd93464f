//! The sidecar as a container runs it, in namespaces made with util-linux's `unshare`.

use std::process::Command;

use rustix::process::Signal;

use crate::support::client::Upload;
use crate::support::sidecar::{Sidecar, children, entries, send};
use crate::support::{BINARY, config_map, definition, wait_until};

fn unshare(options: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(options.split(' '));
    command
}

#[test]
fn as_pid_1_it_reaps_orphans_and_stops_on_sigterm() {
    let mut command = unshare("--map-user=54321 --map-group=54321 --pid --kill-child --mount-proc");
    command.arg(BINARY);
    let script = "(sleep 600 >/dev/null 2>&1 &); until [ -e $TMPDIR/../go ]; do sleep 0.05; done; cat app.yml";
    let plugin = definition(
        "orphans",
        &serde_json::json!({"generate": {"command": ["sh", "-c", script]}}).to_string(),
    );
    let mut sidecar = Sidecar::launched_by(command, &[plugin], |_| {});
    let init = children(sidecar.server.pid())[0];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(
                sidecar.client("orphans").names(&Upload::of(&[("app.yml", &config_map("a"))])),
                ["a"]
            )
        });
        wait_until("PID 1 has the orphan", || children(init).len() == 2);
        crate::support::write(&sidecar.path("go"), "");
    });
    wait_until("PID 1 has reaped it", || children(init).len() == 1);

    send(Signal::TERM, init);
    assert!(sidecar.server.wait_for_exit().success());
    assert_eq!(entries(&sidecar.path("sockets")).len(), 0);
}

#[test]
fn it_renders_on_a_read_only_file_system() {
    let script = r#"set -e
mount --bind "$ARGOCD_PLUGINSOCKFILEPATH" "$ARGOCD_PLUGINSOCKFILEPATH"
mount --bind -o ro "$TMPDIR" "$TMPDIR"
mount -o remount,bind,ro /
if touch "$TMPDIR/file" 2>/dev/null; then exit 1; fi
exec "$0" "$@""#;
    let mut command = unshare("--map-root-user --mount sh -c");
    command.args([script, BINARY]);
    let sidecar = Sidecar::launched_by(command, &[], |_| {});
    assert_eq!(sidecar.client("ytt").names(&Upload::of(&[("app.yml", &config_map("a"))])), ["a"]);
}
