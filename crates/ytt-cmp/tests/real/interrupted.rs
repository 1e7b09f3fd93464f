//! A command that is ended by a signal leaves no process and no temporary file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use crate::pipelines::output;
use crate::support::client::Upload;
use crate::support::sidecar::{Server, Sidecar, entries, is_running, send};
use crate::support::{BINARY, definition, files, wait_until, write};

const SIGNALS: [Signal; 3] = [Signal::INT, Signal::TERM, Signal::HUP];

/// Writes a program that starts a child, notes its id in `pid`, and waits for it.
fn hanging_program(directory: &Path) -> String {
    let (path, note) = (directory.join("hang"), directory.join("pid"));
    let script = "mkdir -p a/b; chmod 500 a; sleep 600 & echo $! >";
    write(&path, &format!("#!/bin/sh\n{script}{}\nwait\n", note.display()));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path.to_str().unwrap().to_owned()
}

fn noted_pid(directory: &Path) -> Option<u32> {
    fs::read_to_string(directory.join("pid")).ok()?.strip_suffix('\n')?.parse().ok()
}

/// The binary, with no signal ignored whatever the test inherited.
fn binary() -> Command {
    let mut command = Command::new("env");
    command.args(["--default-signal", BINARY]).process_group(0);
    command
}

fn commit(repository: &Path, source: &serde_json::Value, version: &str) {
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "a"},
        "spec": {"source": {"repoURL": "https://git.example.com/r.git", "path": "app", "plugin": source}},
    });
    write(&repository.join("a.yaml"), &application.to_string());
    write(&repository.join(".gitattributes"), "*.txt eol=crlf\n");
    write(&repository.join("app/Chart.yaml"), &format!("{{name: a, version: {version}}}"));
    write(&repository.join("app/values.yaml"), "repoURL: may make Applications");
    write(&repository.join("app/ytt-cmp.yaml"), "steps: [helm]");
    for arguments in
        ["init -q", "add -A", "-c user.name=t -c user.email=t@example.com commit -qm t"]
    {
        output(Command::new("git").args(arguments.split(' ')).current_dir(repository));
    }
}

fn interrupt(plugin: &str, arguments: &str) {
    let directory = files(&[]);
    let [repository, temporary] = ["repo", "tmp"].map(|name| directory.path().join(name));
    fs::create_dir(&temporary).unwrap();
    let hang = hanging_program(directory.path());
    let run = json!({"command": [hang]});
    let plugins = [
        definition("stock", &json!({"generate": run}).to_string()),
        definition("finder", &json!({"generate": run, "discover": {"find": run}}).to_string()),
    ];
    write(&repository.join("plugins.yaml"), &plugins.join("---\n"));
    for version in ["1.0.0", "2.0.0"] {
        commit(&repository, &json!({"name": plugin}), version);
    }
    for signal in SIGNALS {
        let mut command = binary();
        command.args(arguments.split(' ')).current_dir(&repository).env("TMPDIR", &temporary);
        command.env("YTT_CMP_HELM_BINARY", &hang).env("YTT_CMP_PLUGINS", "plugins.yaml");
        let mut process = Server::start(&mut command, directory.path().join("log"));
        process.wait_until("the program has started", |_| noted_pid(directory.path()).is_some());
        let child = noted_pid(directory.path()).unwrap();
        match signal {
            Signal::TERM => send(signal, process.pid()),
            // A terminal signals the whole group.
            _ => kill_process_group(Pid::from_raw(process.pid() as i32).unwrap(), signal).unwrap(),
        }
        assert!(!process.wait_for_exit().success());
        wait_until(&format!("{signal:?} leaves nothing of `{arguments}`"), || {
            !is_running(child) && entries(&temporary).is_empty()
        });
        fs::remove_file(directory.path().join("pid")).unwrap();
    }
}

#[test]
fn diff() {
    interrupt("stock", "diff HEAD~ HEAD");
    interrupt("ytt", "diff HEAD~ HEAD");
}

#[test]
fn render() {
    interrupt("stock", "render --app a.yaml");
    interrupt("ytt", "render --app a.yaml");
    interrupt("ytt", "render app");
}

#[test]
fn apps() {
    interrupt("stock", "apps");
}

#[test]
fn check() {
    interrupt("finder", "check --app a.yaml");
}

#[test]
fn serve() {
    for signal in SIGNALS {
        let directory = files(&[]);
        let spec = json!({"generate": {"command": [hanging_program(directory.path())]}});
        let plugins = [definition("stock", &spec.to_string())];
        let mut sidecar =
            Sidecar::launched_by(binary(), &plugins, |serve| _ = serve.arg("--drain-timeout=1"));
        let client = sidecar.client("stock");
        let call = std::thread::spawn(move || client.generate(&Upload::of(&[("a", "")])));
        wait_until("the command has started", || noted_pid(directory.path()).is_some());
        send(signal, sidecar.server.pid());
        assert!(sidecar.server.wait_for_exit().success() && call.join().unwrap().is_err());
        wait_until("the command has ended", || !is_running(noted_pid(directory.path()).unwrap()));
        assert!(
            entries(&sidecar.path("tmp")).is_empty()
                && entries(&sidecar.path("sockets")).is_empty()
        );
    }
}
