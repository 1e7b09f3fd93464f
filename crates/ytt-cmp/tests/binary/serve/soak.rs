//! Many clients, bad requests among them, and workers killed at random.
//!
//! `SOAK_RENDERS=50000` gives the long form.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rustix::process::Signal;

use super::*;
use crate::support::client::Tar;
use crate::support::sidecar::{entries, memory, send};
use crate::support::wait_until;

const CLIENTS: usize = 64;
const ROUNDS: usize = 5;
const REPOSITORIES: usize = 40;
const MIB: usize = 1 << 20;

#[derive(Debug)]
struct Usage {
    memory: usize,
    descriptors: usize,
}

/// Every repository has the same paths, and its own number in its template.
fn repository(number: usize) -> Upload {
    let name = config_map(&format!("#@ 'repo-{number}-' + data.values.id"));
    let files = [
        ("good/app.yml", format!("#@ load('@ytt:data', 'data')\n---\n{name}")),
        ("good/values.yml", "#@data/values\n---\nid: unset\n".to_owned()),
        ("broken/app.yml", "a: #@ nope\n".to_owned()),
        ("empty/app.yml", String::new()),
        ("recursive/app.yml", "#@ def f():\n#@   return f()\n#@ end\na: #@ f()\n".to_owned()),
        ("hungry/app.yml", "a: #@ 'x' * 2000000000\n".to_owned()),
        ("endless/app.yml", ENDLESS_LOOP.to_owned()),
    ];
    let tar = files
        .iter()
        .fold(Tar::default(), |tar, (path, text)| tar.file(path, 0o644, text.as_bytes()));
    tar.upload().env("ARGOCD_APP_SOURCE_REPO_URL", &format!("repo-{number}"))
}

/// Returns whether a good request was lost with its worker.
fn request(sidecar: &Sidecar, repositories: &[Upload], id: usize) -> bool {
    let mut random = fastrand::Rng::with_seed(id as u64);
    let number = random.usize(..REPOSITORIES);
    let (upload, client) = (repositories[number].clone(), sidecar.client("ytt"));
    if id % 10 == 9 {
        let (client, upload) = match random.usize(..50) {
            0 => (client, upload.app("hungry")),
            1 => (client.deadline(Duration::from_millis(700)), upload.app("endless")),
            2 => (client.giving_up_after(Duration::from_millis(300)), upload.app("endless")),
            3..8 => (client, upload.app("recursive")),
            8..16 => (client, upload.app("empty")),
            16..24 => (client, upload.app("../out")),
            24..32 => (client, upload.app("good").edit(|it| it.checksum = format!("{id:064}"))),
            32..36 => (sidecar.client("script"), upload.app("broken")),
            _ => (client, upload.app("broken")),
        };
        assert!(client.generate(&upload).is_err(), "bad request {id} succeeded");
        return false;
    }
    let client = if id.is_multiple_of(50) { sidecar.client("script") } else { client };
    match client.generate(&upload.app("good").env("ARGOCD_ENV_YTT_VALUES", &format!("id: id-{id}")))
    {
        Ok(manifests) => {
            let metadata = serde_json::json!({"name": format!("repo-{number}-id-{id}")});
            assert_eq!(
                manifests,
                [
                    serde_json::json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
                ]
            );
            false
        }
        Err(status) => {
            assert_contains(status.message(), &["the worker died (signal: 9"]);
            true
        }
    }
}

/// What the server and its largest worker hold once all is quiet.
fn usage(sidecar: &Sidecar) -> (Usage, usize) {
    sidecar.wait_for_metric("renders_running", 0.0);
    wait_until("the checkouts are removed", || sidecar.checkouts() == 0);
    let (server, workers) = (sidecar.server.pid(), sidecar.workers());
    // A worker takes a socket, a pipe and a process handle, and the pool's size varies.
    let descriptors =
        entries(format!("/proc/{server}/fd").as_ref()).len().saturating_sub(3 * workers.len());
    (
        Usage { memory: memory(server), descriptors },
        workers.into_iter().map(memory).max().unwrap_or(0),
    )
}

#[test]
fn no_result_is_wrong_and_nothing_leaks() {
    let renders = std::env::var("SOAK_RENDERS").map_or(1500, |count| count.parse().unwrap());
    let script = r#"echo "$ARGOCD_ENV_YTT_VALUES" | ytt -f . --data-values-file -"#;
    let sidecar = Sidecar::with(&[shell_plugin("script", script)], |serve| {
        serve.args(["--max-render-memory=128Mi", "--max-call-depth=200", "--workers=8"]);
    });
    let repositories: Vec<_> = (0..REPOSITORIES).map(repository).collect();
    let (next, lost, kills) = (AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0));
    let mut usages = Vec::new();
    for round in 1..=ROUNDS {
        let end = renders * round / ROUNDS;
        let take = || {
            next.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |id| (id < end).then_some(id + 1))
        };
        let client = || {
            while let Ok(id) = take() {
                let mut random = fastrand::Rng::with_seed(!id as u64);
                if random.usize(..100) == 0
                    && let Some(worker) = random.choice(sidecar.workers())
                {
                    send(Signal::KILL, worker);
                    kills.fetch_add(1, Ordering::SeqCst);
                }
                lost.fetch_add(request(&sidecar, &repositories, id).into(), Ordering::SeqCst);
            }
        };
        thread::scope(|scope| (0..CLIENTS).for_each(|_| _ = scope.spawn(client)));
        let (server, largest_worker) = usage(&sidecar);
        println!(
            "after {end}: {server:?}, largest worker {largest_worker}, {kills:?} kills, {lost:?} lost"
        );
        assert!(largest_worker < 128 * MIB);
        usages.push(server);
    }
    let (lost, kills) = (lost.into_inner(), kills.into_inner());
    assert!(kills > 0 && lost <= kills, "{kills} kills cost {lost} renders");
    wait_until("the server holds what it did after the first round", || {
        let (first, (now, _)) = (&usages[0], usage(&sidecar));
        now.memory < first.memory + 8 * MIB && now.descriptors <= first.descriptors + 2
    });
    assert_eq!(entries(&sidecar.path("tmp")).len(), 1);
}
