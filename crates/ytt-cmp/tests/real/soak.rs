//! Many clients with every kind of render, bad requests among them, and workers killed at random.
//!
//! `SOAK_RENDERS=200000` gives the long form, and `SOAK_BINARY` names another build to test.

use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use crate::git::servers::HttpServer;
use crate::git::stub;
use crate::pipelines::sops::Keys;
use crate::pipelines::vault::Vault;
use crate::repo_server::Repository;
use crate::support::client::{Client, Upload};
use crate::support::sidecar::{Sidecar, entries, memory, send};
use crate::support::{BINARY, ENDLESS_LOOP, assert_contains, config_map, shell_plugin, wait_until};

const CLIENTS: usize = 64;
const ROUNDS: usize = 5;
const REPOSITORIES: usize = 12;
/// A repository gets a new commit after this many calls.
const COMMIT_INTERVAL: usize = 250;
const MIB: usize = 1 << 20;

#[derive(Debug)]
struct Usage {
    memory: usize,
    descriptors: usize,
}

/// A commit, as an upload and as a stub that the sidecar must fetch.
#[derive(Clone)]
struct Revision {
    /// What its manifests' names start with.
    label: String,
    uploaded: Upload,
    fetched: Upload,
}

struct World {
    sidecar: Sidecar,
    git_server: HttpServer,
    repositories: Vec<Mutex<Repository>>,
    /// For each repository, its latest commit and the one before.
    revisions: Vec<Mutex<Vec<Revision>>>,
    _secrets: (Vault, Keys),
}

impl World {
    fn new() -> Self {
        let (vault, keys) = (Vault::start(), Keys::new());
        let script = r#"echo "$ARGOCD_ENV_YTT_VALUES" | ytt -f . --allow-symlink-destination .. --data-values-file -"#;
        let binary = std::env::var("SOAK_BINARY").unwrap_or(BINARY.into());
        let sidecar = Sidecar::launched_by(
            Command::new(binary),
            &[shell_plugin("script", script)],
            |serve| {
                vault.configure(serve);
                serve.env("SOPS_AGE_KEY_FILE", keys.path("shop")).arg("--fetch-repositories");
                serve.args([
                    "--memory-limit=512Mi",
                    "--max-render-memory=128Mi",
                    "--max-call-depth=200",
                ]);
                // Small enough to be full after the first round.
                serve.args(["--tool-cache-size=256Ki", "--archive-cache-size=256Ki"]);
            },
        );
        let repository = |number| {
            let secret = json!({"data": {"suffix": format!("vault-{number}")}});
            vault.write(&format!("secret/data/{number}"), secret);
            let values = format!("suffix: sops-{number}\n");
            Mutex::new(repository(number, &keys.encrypt("shop", "a.yaml", &values, &[])))
        };
        let world = Self {
            repositories: (0..REPOSITORIES).map(repository).collect(),
            revisions: (0..REPOSITORIES).map(|_| Mutex::default()).collect(),
            git_server: HttpServer::plain(),
            sidecar,
            _secrets: (vault, keys),
        };
        (0..REPOSITORIES).for_each(|number| world.commit(number, "first"));
        world
    }

    fn commit(&self, number: usize, version: &str) {
        let repository = self.repositories[number].lock().unwrap();
        let label = format!("repo-{number}-{version}");
        repository.change(&[("label.txt", &label)]);
        repository.git("archive --output .git/head.tar.gz HEAD");
        let packed = std::fs::read(repository.path().join(".git/head.tar.gz")).unwrap();
        let url = self.git_server.url(&repository);
        let uploaded = Upload::packed(packed).env("ARGOCD_APP_SOURCE_REPO_URL", &url);
        let mut revisions = self.revisions[number].lock().unwrap();
        revisions.insert(0, Revision { label, uploaded, fetched: stub(&url, &repository.head()) });
        revisions.truncate(2);
    }

    /// Returns whether a good request was lost with its worker.
    fn request(&self, id: usize) -> bool {
        let mut random = Rng::with_seed(id as u64);
        let number = random.usize(..REPOSITORIES);
        if id.is_multiple_of(COMMIT_INTERVAL) {
            self.commit(number, &id.to_string());
        }
        let revision =
            random.choice(self.revisions[number].lock().unwrap().iter()).cloned().unwrap();
        let upload = if random.bool() { revision.uploaded } else { revision.fetched };
        if id % 10 == 9 {
            let (client, upload) = self.bad_request(upload, id, &mut random);
            assert!(client.generate(&upload).is_err(), "bad request {id} succeeded");
            return false;
        }
        let (plugin, app, suffix) = match random.usize(..200) {
            0..4 => ("script", "plain", "plain".into()),
            4..6 => ("ytt", "sops", format!("sops-{number}")),
            6..8 => ("ytt", "helm", "helm".into()),
            8..28 => ("ytt", "vault", format!("vault-{number}")),
            _ => ("ytt", "plain", "plain".into()),
        };
        let upload = upload.app(app).env("ARGOCD_ENV_YTT_VALUES", &format!("id: id-{id}"));
        match self.sidecar.client(plugin).generate(&upload) {
            Ok(manifests) => {
                let metadata = json!({"name": format!("{}-id-{id}-{suffix}", revision.label)});
                assert_eq!(
                    manifests,
                    [json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})]
                );
                false
            }
            Err(status) => {
                assert_contains(status.message(), &["the worker died (signal: 9"]);
                true
            }
        }
    }

    fn bad_request(&self, upload: Upload, id: usize, random: &mut Rng) -> (Client, Upload) {
        let client = self.sidecar.client("ytt");
        match random.usize(..200) {
            0..4 => (client, upload.app("hungry")),
            4 => (client.deadline(Duration::from_millis(700)), upload.app("endless")),
            5 => (client.giving_up_after(Duration::from_millis(300)), upload.app("endless")),
            6..8 => (client, upload.app("plain").env("ARGOCD_APP_REVISION", &format!("{id:040}"))),
            8..30 => (client, upload.app("recursive")),
            30..60 => (client, upload.app("empty")),
            60..90 => (client, upload.app("../out")),
            90..120 => {
                let upload = upload.app("plain").env("ARGOCD_APP_REVISION", "");
                (client, upload.edit(|it| it.checksum = format!("{id:064}")))
            }
            120..135 => (self.sidecar.client("script"), upload.app("broken")),
            135..150 => (client, upload.app("no-secret")),
            _ => (client, upload.app("broken")),
        }
    }
}

/// Every repository has the same paths. Each good app's manifest is named by the commit's label,
/// the request's id and the app's `suffix`.
fn repository(number: usize, encrypted_values: &str) -> Repository {
    let name = "#@ data.read('label.txt') + '-' + data.values.id + '-' + data.values.suffix";
    let template = format!("#@ load('@ytt:data', 'data')\n---\n{}", config_map(name));
    let directory = crate::support::files(&[
        ("label.txt", ""),
        (
            "sops/ytt-cmp.yaml",
            "steps: [sops, {ytt: {files: [app.yml, values.yml, label.txt], valuesFiles: [secret.yaml]}}]",
        ),
        ("sops/secret.yaml", encrypted_values),
        ("vault/ytt-cmp.yaml", "steps: [ytt, vault]"),
        ("no-secret/ytt-cmp.yaml", "steps: [ytt, vault]"),
        (
            "helm/ytt-cmp.yaml",
            "steps: [{ytt: {files: [app.yml, values.yml, label.txt]}, saveAs: given.yaml}, {helm: {chart: chart, valuesFiles: [given.yaml]}}]",
        ),
        ("helm/chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        ("helm/chart/templates/a.yaml", "{{ toYaml .Values }}"),
        ("broken/app.yml", "a: #@ nope\n"),
        ("empty/app.yml", ""),
        ("recursive/app.yml", "#@ def f():\n#@   return f()\n#@ end\na: #@ f()\n"),
        ("hungry/app.yml", "a: #@ 'x' * 2000000000\n"),
        ("endless/app.yml", ENDLESS_LOOP),
    ]);
    let placeholder = format!("<path:secret/data/{number}#suffix>");
    for (app, suffix) in [
        ("plain", "plain"),
        ("sops", "unset"),
        ("helm", "helm"),
        ("vault", &placeholder),
        ("no-secret", "<path:secret/data/none#suffix>"),
    ] {
        let path = |name| directory.path().join(app).join(name);
        crate::support::write(&path("app.yml"), &template);
        crate::support::write(
            &path("values.yml"),
            &format!("#@data/values\n---\nid: unset\nsuffix: {suffix}\n"),
        );
        std::os::unix::fs::symlink("../label.txt", path("label.txt")).unwrap();
    }
    Repository::commit(directory)
}

/// What the server and its largest worker hold once all is quiet.
fn usage(sidecar: &Sidecar) -> (Usage, usize) {
    sidecar.wait_for_metric("renders_running", 0.0);
    let (server, workers) = (sidecar.server.pid(), sidecar.workers());
    // Their number varies. Git takes two pipes, and a worker a socket, a pipe and a process handle.
    let threads = entries(format!("/proc/{server}/task").as_ref());
    let lists = threads.iter().flat_map(|thread| std::fs::read_to_string(thread.join("children")));
    let children = lists.collect::<String>().split_whitespace().count();
    let descriptors = entries(format!("/proc/{server}/fd").as_ref())
        .len()
        .saturating_sub(2 * children + workers.len());
    (
        Usage { memory: memory(server), descriptors },
        workers.into_iter().map(memory).max().unwrap_or(0),
    )
}

#[test]
fn no_result_is_wrong_and_nothing_leaks() {
    let renders = std::env::var("SOAK_RENDERS").map_or(3000, |count| count.parse().unwrap());
    let world = World::new();
    let sidecar = &world.sidecar;
    let (next, lost, kills) = (AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0));
    let mut usages = Vec::new();
    for round in 1..=ROUNDS {
        let end = renders * round / ROUNDS;
        let take = || {
            next.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |id| (id < end).then_some(id + 1))
        };
        let client = || {
            while let Ok(id) = take() {
                let mut random = Rng::with_seed(!id as u64);
                if random.usize(..100) == 0
                    && let Some(worker) = random.choice(sidecar.workers())
                {
                    send(Signal::KILL, worker);
                    kills.fetch_add(1, Ordering::SeqCst);
                }
                lost.fetch_add(world.request(id).into(), Ordering::SeqCst);
            }
        };
        thread::scope(|scope| (0..CLIENTS).for_each(|_| _ = scope.spawn(client)));
        let (server, largest_worker) = usage(sidecar);
        println!(
            "after {end}: {server:?}, largest worker {largest_worker}, {kills:?} kills, {lost:?} lost"
        );
        assert!(largest_worker < 128 * MIB);
        usages.push(server);
    }
    let (lost, kills) = (lost.into_inner(), kills.into_inner());
    assert!(kills > 0 && lost <= kills, "{kills} kills cost {lost} renders");
    wait_until("the server holds what it did after the first round", || {
        let (first, (now, _)) = (&usages[0], usage(sidecar));
        now.memory < first.memory + 8 * MIB && now.descriptors <= first.descriptors + 2
    });
    // One directory has the stock plugin's checkouts, and one the copies of the repositories.
    wait_until("only the copies are left on disk", || {
        entries(&sidecar.path("tmp")).len() == 2 && sidecar.checkouts() <= REPOSITORIES
    });
}
