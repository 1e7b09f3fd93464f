//! What Helm and Kustomize are given, what they cannot be made to do, and that they end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::Signal;

use super::HELMS;
use super::web::{Web, reply};
use crate::support::client::Upload;
use crate::support::sidecar::{Sidecar, children, is_running, send};
use crate::support::{assert_contains, cases, config_map, files, wait_until};

fn script(directory: &Path, body: &str) -> PathBuf {
    let path = directory.join("helm");
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn helm() {
    let (trap, directory) = (Web::start(None, |_, _| reply(404, "")), files(&[]));
    let show_env = script(directory.path(), "env >&2; exit 1");
    for helm in HELMS {
        let show_env = show_env.to_str().unwrap();
        cases::run(
            "helm.txt",
            &[("{HELM}", helm), ("{TRAP}", &trap.url()), ("{SHOW_ENV}", show_env)],
        );
    }
    assert_eq!(trap.count(""), 0);
}

#[test]
fn kustomize() {
    let trap = Web::start(None, |_, _| reply(404, ""));
    let server = Web::start(None, |_, _| reply(200, config_map("remote")));
    cases::run("kustomize.txt", &[("{TRAP}", &trap.url()), ("{SERVER}", &server.url())]);
    assert_eq!(trap.count(""), 0);
}

#[test]
fn kustomize_source() {
    cases::run("kustomize-source.txt", &[]);
}

/// A sidecar whose Helm starts a child that never ends, and a way to learn that child's id.
fn with_stuck_helm(directory: &Path) -> (Sidecar, Upload, impl Fn() -> u32) {
    let pid_file = directory.join("pid");
    let helm = script(directory, &format!("sleep 600 & echo $! >{}; wait", pid_file.display()));
    let sidecar = Sidecar::with(&[], |command| _ = command.arg("--helm-binary").arg(helm));
    let upload = Upload::of(&[("Chart.yaml", "name: a"), ("ytt-cmp.yaml", "steps: [helm]")]);
    let pid = move || {
        let read = || fs::read_to_string(&pid_file).ok()?.trim().parse().ok();
        wait_until("Helm has started", || read().is_some());
        read().unwrap()
    };
    (sidecar, upload, pid)
}

fn wait_until_cleaned(sidecar: &Sidecar, pid: u32) {
    wait_until("Helm's child has ended", || !is_running(pid));
    wait_until("the chart is gone from the disk", || {
        let mut entries = walkdir::WalkDir::new(sidecar.path("tmp")).into_iter().flatten();
        !entries.any(|entry| entry.file_name().to_string_lossy().starts_with("ytt-cmp-render"))
    });
}

#[test]
fn a_tool_ends_at_the_deadline() {
    let directory = files(&[]);
    let (sidecar, upload, pid) = with_stuck_helm(directory.path());
    let error =
        sidecar.client("ytt").deadline(Duration::from_secs(8)).generate(&upload).unwrap_err();
    assert_contains(error.message(), &["step 1 (helm)"]);
    wait_until_cleaned(&sidecar, pid());
}

#[test]
fn a_tool_ends_when_its_worker_is_killed() {
    let directory = files(&[]);
    let (sidecar, upload, pid) = with_stuck_helm(directory.path());
    let client = sidecar.client("ytt");
    let render = std::thread::spawn(move || client.generate(&upload));
    // An idle worker may get the second try at once, so it is spared.
    let kill_workers = || {
        let mut workers = sidecar.workers();
        workers.retain(|id| !children(*id).is_empty());
        workers.into_iter().for_each(|id| send(Signal::KILL, id));
    };
    let first = pid();
    kill_workers();
    wait_until("the render has started again", || pid() != first && !is_running(first));
    kill_workers();
    assert!(render.join().unwrap().is_err());
    wait_until_cleaned(&sidecar, pid());
}
