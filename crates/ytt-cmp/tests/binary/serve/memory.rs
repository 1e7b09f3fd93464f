//! The memory budget. That it keeps the processes below the limit is for the benchmark to show.

use std::sync::Arc;
use std::thread;

use tokio::sync::Notify;

use super::*;
use crate::support::load::{at_once, large_output, large_repository, large_values};
use crate::support::wait_until;

const MB: usize = 1_000_000;

fn limited(limit: &str, definitions: &[String], flags: &[&str]) -> Sidecar {
    Sidecar::with(definitions, |serve| _ = serve.args(["--memory-limit", limit]).args(flags))
}

#[track_caller]
fn assert_all_succeed(sidecar: &Sidecar, calls: impl Iterator<Item = crate::support::load::Call>) {
    let errors = at_once(&sidecar.client("ytt"), &calls.collect::<Vec<_>>());
    assert!(errors.is_empty(), "{errors:?}");
    assert_eq!(sidecar.metric("waiting_for_memory"), 0.0);
}

#[test]
fn the_limit_sizes_the_defaults() {
    let sidecar = limited("256Mi", &[], &[]);
    let ready = &sidecar.logged("ready")[0];
    assert_eq!([&ready["workers"], &ready["render_memory"]], [4, 128 << 20]);
    assert_eq!(sidecar.metric("memory_limit_bytes"), f64::from(256 << 20));
    wait_until("it has measured itself", || sidecar.metric("memory_used_bytes") > 0.0);
}

#[test]
fn settings_uploads_and_replies_that_do_not_fit_together_take_turns() {
    let sidecar = limited("128Mi", &[], &[]);
    assert_all_succeed(&sidecar, (0..40).map(|number| large_values(number, MB)));
    assert_all_succeed(&sidecar, (0..8).map(|number| large_repository(number, 12 * MB)));
    assert_all_succeed(&sidecar, (0..6).map(|number| large_output(number, 80)));
}

#[test]
fn calls_with_large_settings_do_not_wait_for_each_other_over_one_archive() {
    let sidecar = limited("128Mi", &[], &[]);
    let calls = (0..30).map(|_| {
        let mut call = large_repository(0, MB);
        call.upload = call.upload.env("ARGOCD_ENV_UNUSED", &"x".repeat(MB));
        call
    });
    assert_all_succeed(&sidecar, calls);
}

#[test]
fn a_displaced_command_runs_again() {
    // Each run holds its memory until one has been displaced, so the two cannot avoid each other.
    let directory = crate::support::files(&[]);
    let script = r#"text=$(head -c 70000000 /dev/zero | tr '\0' x)
        until [ -e "$DIRECTORY/go" ]; do sleep 0.05; done; cat app.yml"#;
    let sidecar = Sidecar::with(&[shell_plugin("hungry", script)], |serve| {
        serve.args(["--memory-limit=256Mi", "--max-render-memory=200Mi", "--workers=8"]);
        serve.env("DIRECTORY", directory.path());
    });
    thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let client = sidecar.client("hungry");
            scope.spawn(move || assert_eq!(client.names(&template(&config_map(name))), [name]));
        }
        let restarts = || sidecar.metric(r#"render_restarts_total{reason="memory"}"#);
        wait_until("one is displaced", || restarts() > 0.0);
        crate::support::write(&directory.path().join("go"), "");
    });
}

#[test]
fn what_cannot_fit_is_refused_with_the_limit() {
    let sidecar = limited("128Mi", &[], &["--max-render-memory=1Gi"]);
    let client = sidecar.client("ytt");
    let hungry = template(
        "#@ x = ['x' * 100000 + str(i) for i in range(5000)]\n#@ while True:\n#@   y = 1\n#@ end\n",
    );
    for upload in [&hungry, &large_values(0, 55 * MB).upload, &large_values(0, 70 * MB).upload] {
        assert_refused(
            &sidecar,
            &client,
            upload,
            &["cannot be freed", "128.0 MiB", "--memory-limit"],
        );
    }
    assert_eq!(sidecar.metric(r#"errors_total{plugin="ytt",call="render",cause="limit"}"#), 3.0);
}

#[test]
fn kept_archives_give_way_to_a_call() {
    let sidecar = limited("128Mi", &[], &["--archive-cache-size=1Gi"]);
    for number in 0..10 {
        large_repository(number, 12 * MB).make(&sidecar.client("ytt")).unwrap();
    }
    let kept = sidecar.metric("archive_memory_bytes");
    assert!(kept < 100e6, "{kept}");
}

/// Runs `test` while a call that has sent all but the last `unsent` messages of `upload` hangs.
fn beside_stalled(
    sidecar: &Sidecar,
    mut upload: Upload,
    unsent: usize,
    test: impl FnOnce(),
) -> tonic::Status {
    let hang_up = Arc::new(Notify::new());
    let client = sidecar.client("ytt").stalling().giving_up_on(hang_up.clone());
    upload.0.truncate(upload.0.len() - unsent);
    let stalled = thread::spawn(move || client.generate(&upload).unwrap_err());
    // The reservation shows for only a second if little is sent, which a busy machine may miss.
    let started = std::time::Instant::now();
    wait_until("it has arrived", || {
        sidecar.metric("memory_used_bytes") > 60e6 || started.elapsed() > SHORT_DEADLINE
    });
    test();
    hang_up.notify_one();
    stalled.join().unwrap()
}

#[test]
fn a_stalled_upload_keeps_only_what_it_has_sent_and_that_not_for_ever() {
    let (upload, other) = (large_repository(0, 60 * MB).upload, large_repository(1, 20 * MB));
    let beside = |unsent| {
        let sidecar = limited("128Mi", &[], &["--max-archive-size=1Gi"]);
        let render = || other.make(&sidecar.client("ytt")).unwrap();
        beside_stalled(&sidecar, upload.clone(), unsent, render)
    };
    assert_eq!(beside(upload.0.len() - 2).code(), tonic::Code::Cancelled);
    let parts = ["while receiving the repository", "nothing came for 10 s", "128.0 MiB"];
    assert_contains(beside(1).message(), &parts);
}

#[test]
fn a_call_that_runs_out_of_time_while_it_waits_names_the_limit() {
    let sidecar = limited("128Mi", &[], &["--max-archive-size=1Gi"]);
    let (stalled, waiting) = (large_repository(0, 60 * MB).upload, large_repository(1, 20 * MB));
    beside_stalled(&sidecar, stalled, 1, || {
        let status = waiting.make(&sidecar.client("ytt").deadline(SHORT_DEADLINE)).unwrap_err();
        assert_contains(
            status.message(),
            &["deadline of 5 s", "had to wait for memory", "128.0 MiB"],
        );
    });
}

#[test]
fn calls_that_cannot_even_wait_are_told_to_retry() {
    let (sidecar, upload) = (limited("96Mi", &[], &[]), template(""));
    wait_until("a call is refused", || {
        for _ in 0..20 {
            let (client, upload) = (sidecar.client("ytt").stalling(), upload.clone());
            thread::spawn(move || client.generate(&upload));
        }
        let status = sidecar.client("ytt").generate(&upload).unwrap_err();
        status.code() == tonic::Code::ResourceExhausted && status.message().contains("96.0 MiB")
    });
}
