//! A new commit in a large repository, after which every app is rendered again.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::json;

use crate::Bench;
use crate::apps::{PLUGIN, add_other_files, stock_plugin};
use crate::cmp_server::StockServer;
use crate::git_servers::HttpServer;
use crate::repo_server::{RepoServer, Repository, STUB_UPLOADS, Source, TUNED};
use crate::report::{Samples, row, table};
use crate::support::client::Upload;
use crate::support::sidecar::Sidecar;
use crate::support::{definition, files, write};
use crate::usage::Cpu;

const APPS: usize = 100;
const CALLS_AT_A_TIME: usize = 10;
/// For the rows that upload everything and are not the baseline.
const SAMPLE_OF_APPS: usize = 20;
const OTHER_FILES: usize = 5000;

const STEPS: &str = "{steps: [{ytt: {files: [., ../../lib]}}]}";
const SCRIPT: &str = "ytt -f . -f ../../lib";
const LIBRARY: &str = "#@ load('@ytt:data', 'data')
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: #@ data.values.name
spec:
  replicas: #@ data.values.replicas
  template:
    spec:
      containers:
      - name: app
        image: #@ 'registry.example.com/{}:VERSION'.format(data.values.name)
";
/// Leaves one small file, `floor`, which makes the upload a whole repository to the sidecar.
const FLOOR_UPLOADS: &[(&str, &str)] = &[(STUB_UPLOADS[0].0, "[^.f]*;.git/[^H]*")];

/// The repository, on a Git server.
struct Fleet {
    repository: Repository,
    url: String,
    commits: AtomicUsize,
}

/// Milliseconds for each app.
#[derive(Default)]
struct Costs {
    wall: Samples,
    sidecar_cpu: Samples,
    repo_server_cpu: Samples,
}

impl Fleet {
    fn new(other_files: usize, server: &HttpServer) -> Self {
        let directory = files(&[("floor", ""), ("lib/app.yml", LIBRARY)]);
        add_other_files(directory.path(), other_files);
        for app in 0..APPS {
            let values = format!("#@data/values\n---\nname: app-{app}\nreplicas: {}\n", app % 5);
            write(&directory.path().join(format!("apps/{app}/values.yml")), &values);
        }
        let repository = Repository::commit(directory);
        Self { url: server.url(&repository), repository, commits: AtomicUsize::new(0) }
    }

    /// Commits a change to the library that every app reads. Returns its id and the new version.
    fn commit(&self) -> (String, usize) {
        let version = self.commits.fetch_add(1, Ordering::Relaxed);
        self.repository
            .change(&[("lib/app.yml", &LIBRARY.replace("VERSION", &version.to_string()))]);
        (self.repository.head(), version)
    }

    /// Renders `apps` of a new commit, checks them, and returns the wall time for each.
    fn refresh(
        &self,
        apps: usize,
        (commit, version): (String, usize),
        render: impl Fn(usize, &str, usize) -> Vec<String> + Sync,
    ) -> f64 {
        let (next, started) = (AtomicUsize::new(0), Instant::now());
        let caller = || {
            for app in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|app| *app < apps)
            {
                let manifests = crate::support::client::parsed(&render(app, &commit, version));
                assert_eq!(manifests, [expected(app, version)], "the manifests differ");
            }
        };
        std::thread::scope(|scope| (0..CALLS_AT_A_TIME).for_each(|_| _ = scope.spawn(caller)));
        started.elapsed().as_secs_f64() * 1000.0 / apps as f64
    }

    /// `source` gives an app's source from its number and the library's version.
    fn through(
        &self,
        repo_server: &RepoServer,
        sidecar: u32,
        (apps, rounds): (usize, usize),
        source: impl Fn(usize, usize) -> Source + Sync,
    ) -> Costs {
        let render = |app, commit: &str, version| {
            let source =
                Source { url: self.url.clone(), revision: commit.into(), ..source(app, version) };
            repo_server.generate_with(&source, false, "").unwrap()
        };
        // The first clone is not part of a refresh.
        self.refresh(1, self.commit(), render);
        let mut costs = Costs::default();
        for _ in 0..rounds {
            let commit = self.commit();
            let before = [sidecar, repo_server.server.pid()].map(Cpu::of);
            costs.wall.push(self.refresh(apps, commit, render));
            costs.sidecar_cpu.push(before[0].elapsed() / apps as f64);
            costs.repo_server_cpu.push(before[1].elapsed() / apps as f64);
        }
        costs
    }
}

fn expected(app: usize, version: usize) -> serde_json::Value {
    let containers =
        [json!({"name": "app", "image": format!("registry.example.com/app-{app}:{version}")})];
    let spec = json!({"replicas": app % 5, "template": {"spec": {"containers": containers}}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": format!("app-{app}")}, "spec": spec})
}

fn our_sidecar(bench: &Bench, spec: &str, flags: &[&str]) -> Sidecar {
    Sidecar::launched_by(Command::new(&bench.binary), &[definition(PLUGIN, spec)], |serve| {
        _ = serve.args(flags)
    })
}

pub fn run(bench: &Bench) {
    let server = HttpServer::plain();
    let fleet = Fleet::new(OTHER_FILES, &server);
    refresh_table(bench, &fleet);
    if bench.wants("50,000 files") {
        size_table(bench, [&fleet, &Fleet::new(10 * OTHER_FILES, &server)]);
    }
}

fn refresh_table(bench: &Bench, fleet: &Fleet) {
    table(
        "Refreshing a fleet",
        "Milliseconds for each app after a new commit: 100 apps that read a top-level library, among 5,000 files of 50 MB,\n\
         10 calls at a time through the repo-server, with every fetch over HTTP included. The rows that upload the repository\n\
         are measured once, the tuned ones on 20 apps. In the floor, the sidecar reads no file and fetches nothing.",
        &["Sidecar", "Wall", "Faster", "Sidecar CPU", "Repo-server CPU"],
    );
    let mut baseline = None;
    let mut report = |name: &str, measure: &dyn Fn() -> Costs| {
        if bench.wants(name) {
            let Costs { wall, sidecar_cpu, repo_server_cpu } = measure();
            let baseline = Samples(vec![*baseline.get_or_insert(wall.median()); wall.0.len()]);
            row(
                name,
                &[
                    wall.figure(),
                    baseline.over(&wall).ratio(),
                    sidecar_cpu.figure(),
                    repo_server_cpu.figure(),
                ],
            );
        }
    };
    let app = |number, _| fleet.repository.source(&format!("apps/{number}"), PLUGIN);
    let stock = |settings, apps| {
        let stock = StockServer::start(&stock_plugin(SCRIPT), &[]);
        let repo_server = RepoServer::with(&stock.directory.path().join("sockets"), settings);
        fleet.through(&repo_server, stock.server.pid(), (apps, 1), app)
    };
    let ours = |flags, settings, size| {
        let sidecar = our_sidecar(bench, STEPS, flags);
        fleet.through(
            &RepoServer::with(&sidecar.path("sockets"), settings),
            sidecar.server.pid(),
            size,
            app,
        )
    };
    report("stock, with the repo-server's defaults", &|| stock(&[], APPS));
    report("stock, tuned: without `.git`, in 1 MiB chunks", &|| stock(TUNED, SAMPLE_OF_APPS));
    report("ytt-cmp, tuned in the same way", &|| ours(&[], TUNED, (SAMPLE_OF_APPS, 1)));
    report("ytt-cmp with `--fetch-repositories`", &|| {
        ours(&["--fetch-repositories"], STUB_UPLOADS, (APPS, bench.rounds))
    });
    report("the floor", &|| {
        let template = "#@ load('@ytt:data', 'data')\n--- #@ data.values.manifest\n";
        let sidecar = our_sidecar(
            bench,
            &json!({"steps": [{"ytt": {"files": [], "inline": {"app.yml": template}}}]})
                .to_string(),
            &[],
        );
        let repo_server = RepoServer::with(&sidecar.path("sockets"), FLOOR_UPLOADS);
        fleet.through(&repo_server, sidecar.server.pid(), (APPS, bench.rounds), |app, version| {
            let values = json!({"manifest": expected(app, version)}).to_string();
            fleet.repository.source(".", PLUGIN).env("YTT_VALUES", &values)
        })
    });
}

fn size_table(bench: &Bench, fleets: [&Fleet; 2]) {
    table(
        "A repository ten times the size",
        "The same refresh on the sidecar's socket, with `--fetch-repositories`. Milliseconds of CPU, with Git's and the workers'.",
        &["Repository", "First fetch", "For each app after a commit", "More"],
    );
    let sides = fleets.map(|fleet| (fleet, our_sidecar(bench, STEPS, &["--fetch-repositories"])));
    let measure = |side: usize, apps: usize| {
        let (fleet, sidecar) = &sides[side];
        let (commit, before) = (fleet.commit(), Cpu::of(sidecar.server.pid()));
        fleet.refresh(apps, commit, |app, commit, _| {
            let upload = Upload::of(&[(".git/HEAD", commit)]).app(&format!("apps/{app}"));
            let upload = upload
                .env("ARGOCD_APP_SOURCE_REPO_URL", &fleet.url)
                .env("ARGOCD_APP_REVISION", commit);
            sidecar
                .client(PLUGIN)
                .deadline(std::time::Duration::from_secs(600))
                .generate_text(&upload)
                .unwrap()
        });
        before.elapsed() / apps as f64
    };
    let first = [0, 1].map(|side| Samples(vec![measure(side, 1)]));
    let mut later = <[Samples; 2]>::default();
    for _ in 0..bench.rounds {
        [0, 1].into_iter().for_each(|side| later[side].push(measure(side, APPS)));
    }
    for (side, name) in ["5,000 files, 50 MB", "50,000 files, 500 MB"].into_iter().enumerate() {
        row(
            name,
            &[first[side].figure(), later[side].figure(), later[side].over(&later[0]).ratio()],
        );
    }
}
