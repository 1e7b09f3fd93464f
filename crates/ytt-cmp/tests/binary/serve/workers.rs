//! The queue, and workers that die or stick.

use std::sync::Arc;
use std::thread;

use rustix::process::Signal;
use tokio::sync::Notify;

use super::*;
use crate::support::client::Tar;
use crate::support::sidecar::{is_running, memory, send};
use crate::support::wait_until;

fn with_flags(flags: &[&str]) -> Sidecar {
    Sidecar::with(&[], |serve| {
        serve.args(flags);
    })
}

/// Starts a render that never ends by itself.
fn spin(sidecar: &Sidecar, repository: &str) -> thread::JoinHandle<tonic::Status> {
    let client = sidecar.client("ytt");
    let upload = template(ENDLESS_LOOP).env("ARGOCD_APP_SOURCE_REPO_URL", repository);
    thread::spawn(move || client.generate(&upload).unwrap_err())
}

#[test]
fn a_render_whose_worker_is_killed_twice_fails_alone() {
    let sidecar = with_flags(&["--workers=1"]);
    let spinning = spin(&sidecar, "a");
    sidecar.wait_for_metric("renders_running", 1.0);
    thread::scope(|scope| {
        scope.spawn(|| assert_renders(&sidecar));
        sidecar.wait_for_metric("queue_length", 1.0);
        let first = sidecar.workers()[0];
        send(Signal::KILL, first);
        wait_until("it has started again", || sidecar.workers().iter().any(|pid| *pid != first));
        sidecar.workers().into_iter().for_each(|pid| send(Signal::KILL, pid));
    });
    assert_contains(spinning.join().unwrap().message(), &["the worker died", "SIGKILL"]);
    assert_eq!(sidecar.metric(r#"worker_restarts_total{reason="died"}"#), 2.0);
}

#[test]
fn a_worker_that_dies_while_idle_fails_nothing() {
    let sidecar = Sidecar::start();
    let workers = sidecar.workers();
    workers.iter().for_each(|worker| send(Signal::KILL, *worker));
    // A killed process has closed its socket once its last thread is gone.
    let threads =
        |pid| crate::support::sidecar::entries(format!("/proc/{pid}/task").as_ref()).len();
    wait_until("they are dead", || workers.iter().all(|it| !is_running(*it) && threads(*it) <= 1));
    assert_renders(&sidecar);
    wait_until("they are replaced", || sidecar.workers().len() == workers.len());
}

#[test]
fn a_worker_that_sticks_is_replaced_at_the_deadline() {
    let sidecar = with_flags(&["--workers=1"]);
    let stuck = sidecar.workers()[0];
    send(Signal::STOP, stuck);
    let client = sidecar.client("ytt").deadline(SHORT_DEADLINE);
    assert_refused(
        &sidecar,
        &client,
        &template(&config_map("a")),
        &["deadline of 5 s", "--repo-server-timeout-seconds"],
    );
    wait_until("it is gone", || !is_running(stuck));
}

#[test]
fn the_sidecar_has_a_deadline_of_its_own() {
    let sidecar = with_flags(&["--max-render-time=2"]);
    let status = spin(&sidecar, "a").join().unwrap();
    assert_eq!(status.code(), tonic::Code::DeadlineExceeded);
    assert_contains(status.message(), &["--max-render-time"]);
}

#[test]
fn a_cancelled_call_frees_its_worker() {
    let sidecar = with_flags(&["--workers=1"]);
    let worker = sidecar.workers()[0];
    let hang_up = Arc::new(Notify::new());
    let impatient = sidecar.client("ytt").giving_up_on(hang_up.clone());
    let call = thread::spawn(move || impatient.generate(&template(ENDLESS_LOOP)));
    sidecar.wait_for_metric("renders_running", 1.0);
    hang_up.notify_one();
    assert_eq!(call.join().unwrap().unwrap_err().code(), tonic::Code::Cancelled);
    sidecar.wait_for_metric(r#"errors_total{plugin="ytt",call="render",cause="cancelled"}"#, 1.0);
    wait_until("it is gone", || !is_running(worker));
    assert_renders(&sidecar);
}

#[test]
fn one_repository_cannot_take_every_worker_or_fill_the_queue_for_others() {
    let sidecar = Sidecar::with(&[shell_plugin("hang", "exec sleep 600")], |serve| {
        serve.args(["--workers=4", "--max-queue=2"]);
    });
    let upload = template("").env("ARGOCD_APP_SOURCE_REPO_URL", "bad");
    let mut hanging = Vec::new();
    for (running, queued) in [(1.0, 0.0), (2.0, 0.0), (3.0, 0.0), (3.0, 1.0), (3.0, 2.0)] {
        let (client, upload) = (sidecar.client("hang"), upload.clone());
        hanging.push(thread::spawn(move || client.generate(&upload)));
        sidecar.wait_for_metric("renders_running", running);
        sidecar.wait_for_metric("queue_length", queued);
    }
    assert_refused(
        &sidecar,
        &sidecar.client("hang"),
        &upload,
        &["queue of 2 is full", "--max-queue"],
    );
    drop(sidecar);
    assert!(hanging.into_iter().all(|call| call.join().unwrap().is_err()));
}

#[test]
fn workers_end_with_a_server_that_is_killed() {
    let sidecar = Sidecar::start();
    let spinning = spin(&sidecar, "a");
    sidecar.wait_for_metric("renders_running", 1.0);
    let workers = sidecar.workers();
    send(Signal::KILL, sidecar.server.pid());
    wait_until("they are gone", || !workers.iter().any(|worker| is_running(*worker)));
    spinning.join().unwrap();
}

#[test]
fn a_workers_memory_includes_the_programs_that_it_starts() {
    let hungry =
        "#!/bin/sh\ntext=$(head -c 100000000 /dev/zero | tr '\\0' x)\nsleep 600\necho $text\n";
    let directory = crate::support::files(&[("helm", hungry)]);
    let helm = directory.path().join("helm");
    std::fs::set_permissions(&helm, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let sidecar =
        with_flags(&["--max-render-memory=64Mi", "--helm-binary", helm.to_str().unwrap()]);
    let chart =
        Upload::of(&[("Chart.yaml", "name: a\n"), ("ytt-cmp.yaml", "steps: [{helm: {chart: .}}]")]);
    assert_refused(
        &sidecar,
        &sidecar.client("ytt"),
        &chart,
        &["while running step 1 (helm)", "--max-render-memory"],
    );
    assert_eq!(sidecar.metric(r#"worker_restarts_total{reason="memory"}"#), 1.0);
    wait_until("its files are removed", || {
        crate::support::sidecar::entries(&sidecar.path("tmp")).is_empty()
    });
}

#[test]
fn an_idle_sidecar_gives_its_memory_back() {
    let sidecar = with_flags(&["--archive-cache-size=0"]);
    let processes = [vec![sidecar.server.pid()], sidecar.workers()].concat();
    let total = || processes.iter().copied().map(memory).sum::<usize>();
    let at_start = total();
    let hungry =
        format!("#@ x = ['x' * 100000 + str(i) for i in range(300)]\n---\n{}", config_map("a"));
    let tar = (0..300).fold(Tar::of(&[("app/app.yml", &hungry)]), |tar, index| {
        tar.file(&format!("other/{index}"), 0o644, &[0; 100_000])
    });
    assert_eq!(sidecar.client("ytt").names(&tar.upload().app("app")), ["a"]);
    wait_until("it is given back", || total() < at_start + (10 << 20));
    assert!(processes.into_iter().all(is_running));
}

#[test]
fn a_stalled_upload_does_not_hold_up_another_of_the_same_archive() {
    let sidecar = with_flags(&["--max-render-time=3600"]);
    let upload = template(&config_map("a"));
    let hour = Duration::from_secs(3600);
    let hang_up = Arc::new(Notify::new());
    let stalling = sidecar.client("ytt").deadline(hour).stalling().giving_up_on(hang_up.clone());
    let request = upload.clone();
    let stalled = thread::spawn(move || stalling.generate(&request));
    // This call's whole round trip lets the stalled one arrive first.
    assert_renders(&sidecar);
    let patient = sidecar.client("ytt").deadline(hour).giving_up_after(crate::support::PATIENCE);
    assert_eq!(patient.names(&upload), ["a"]);
    hang_up.notify_one();
    assert_eq!(stalled.join().unwrap().unwrap_err().code(), tonic::Code::Cancelled);
}
