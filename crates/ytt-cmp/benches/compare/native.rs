//! `ytt-cmp diff` on Argo CD's own Helm and Kustomize sources.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::repo_server::{Helm, Native, RepoServer, Source};
use crate::report::{Samples, row, table};
use crate::support::fleet::{URL, commit, git};
use crate::support::{files, write};
use crate::{Bench, diff, output, usage};

/// The tags of a fleet. Each of the last two is compared with the first.
const BASE: &str = "base";
const ONE_CHANGES: &str = "one";
const ALL_CHANGE: &str = "all";

/// As many Helm apps, which share a chart, as Kustomize apps, which share a base.
struct Fleet {
    directory: TempDir,
    apps_of_a_kind: usize,
}

/// One run of `diff`.
struct Run {
    milliseconds: f64,
    /// The resident peak of its largest process.
    megabytes: f64,
    changed: usize,
}

fn application_set(kind: &str, mut source: Value) -> String {
    source["repoURL"] = URL.into();
    let directories = [json!({"path": format!("{kind}/*")})];
    let destination = json!({"name": "in-cluster", "namespace": "shop"});
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
        "metadata": {"name": kind, "namespace": "argocd"},
        "spec": {"goTemplate": true,
            "generators": [{"git": {"repoURL": URL, "revision": "HEAD", "directories": directories}}],
            "template": {"metadata": {"name": format!("{kind}-{{{{ .path.basename }}}}")},
                "spec": {"project": "default", "destination": destination, "source": source}}}});
    set.to_string()
}

fn replace_in(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{} has no {old}", file.display());
    write(file, &text.replace(old, new));
}

impl Fleet {
    fn new(apps_of_a_kind: usize) -> Self {
        let helm =
            json!({"path": "chart", "helm": {"valueFiles": ["../{{ .path.path }}/values.yaml"]}});
        let directory = files(&[
            ("sets/helm.json", &application_set("helm", helm)),
            (
                "sets/kustomize.json",
                &application_set("kustomize", json!({"path": "{{ .path.path }}"})),
            ),
            ("common/kustomization.yaml", "resources: [objects.yaml]\n"),
        ]);
        let root = directory.path();
        output(Command::new("helm").args(["create", "chart"]).current_dir(root));
        let objects = output(
            Command::new("helm")
                .args(["template", "web", "chart", "--skip-tests"])
                .current_dir(root),
        );
        fs::write(root.join("common/objects.yaml"), objects).unwrap();
        for app in 0..apps_of_a_kind {
            let values = format!("replicaCount: 2\nimage: {{tag: 1.{app}.0}}\n");
            write(&root.join(format!("helm/app-{app}/values.yaml")), &values);
            let overlay = format!(
                "resources: [../../common]\nnamePrefix: app-{app}-\nimages: [{{name: nginx, newTag: 1.{app}.0}}]\n"
            );
            write(&root.join(format!("kustomize/app-{app}/kustomization.yaml")), &overlay);
        }
        commit(root, BASE);
        replace_in(&root.join("helm/app-0/values.yaml"), "replicaCount: 2", "replicaCount: 3");
        commit(root, ONE_CHANGES);
        for shared in ["chart/values.yaml", "common/objects.yaml"] {
            replace_in(&root.join(shared), "IfNotPresent", "Always");
        }
        commit(root, ALL_CHANGE);
        git(root, "repack -adq");
        Self { directory, apps_of_a_kind }
    }

    fn diff(&self, bench: &Bench, head: &str, cache: &TempDir) -> Run {
        let report = tempfile::NamedTempFile::new().unwrap();
        let mut time = Command::new("time");
        time.args(["--quiet", "--format=%M", "--output"]).arg(report.path()).arg(&bench.binary);
        time.args(["diff", BASE, head]).env("XDG_CACHE_HOME", cache.path());
        let (seconds, changed) = diff::timed(time.current_dir(self.directory.path()));
        let kibibytes = fs::read_to_string(&report).unwrap().trim().parse().unwrap();
        Run { milliseconds: seconds * 1000.0, megabytes: usage::megabytes(kibibytes), changed }
    }

    /// The manifests of the app at `index`. Even ones are Helm's.
    fn render(&self, server: &RepoServer, commit: &str, index: usize) -> Vec<String> {
        let app = index / 2;
        let value_files = vec![format!("../helm/app-{app}/values.yaml")];
        let (path, helm) = match index % 2 {
            0 => ("chart".into(), Some(Helm { value_files, ..Helm::default() })),
            _ => (format!("kustomize/app-{app}"), None),
        };
        let url = format!("file://{}", self.directory.path().display());
        let source = Source { url, path, revision: commit.into(), ..Source::default() };
        server.generate_natively(source, &Native { helm, ..Native::default() }, &[]).unwrap()
    }

    /// The milliseconds that the repo-server takes for every app at `tag`, and their manifests.
    fn render_all(&self, server: &RepoServer, tag: &str) -> (f64, Vec<(usize, Vec<String>)>) {
        let mut rev_parse = Command::new("git");
        rev_parse.args(["rev-parse", &format!("{tag}^{{commit}}")]).current_dir(&self.directory);
        let commit = String::from_utf8(output(&mut rev_parse)).unwrap();
        // Its clone and its checkout are not counted.
        self.render(server, commit.trim(), 0);
        let (next, started) = (AtomicUsize::new(0), Instant::now());
        let work = || {
            let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let indexes = indexes.take_while(|index| *index < 2 * self.apps_of_a_kind);
            Vec::from_iter(indexes.map(|index| (index, self.render(server, commit.trim(), index))))
        };
        // Two calls for each core, so that no core waits for the client.
        let clients = 2 * std::thread::available_parallelism().unwrap().get();
        let mut renders: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..clients).map(|_| scope.spawn(work)).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        let milliseconds = started.elapsed().as_secs_f64() * 1000.0;
        renders.sort();
        (milliseconds, renders)
    }
}

pub fn beside_the_repo_server(bench: &Bench) {
    table(
        "Argo CD's own sources",
        "Wall time for two revisions of 150 Helm and 150 Kustomize apps. The repo-server renders both without its cache.",
        &["Change", "Apps changed", "Repo-server ms", "`diff` ms", "Faster"],
    );
    let rows = [
        ("one app changes", ONE_CHANGES, false),
        ("all apps change", ALL_CHANGE, false),
        ("that run repeated", ALL_CHANGE, true),
    ];
    let rows = rows.into_iter().filter(|(name, ..)| bench.wants(name));
    let mut rows: Vec<_> = rows.map(|row| (row, <[Samples; 2]>::default(), 0)).collect();
    let (fleet, sockets) = (Fleet::new(150_usize.div_ceil(bench.shrink)), files(&[]));
    let server = RepoServer::start(sockets.path());
    for _ in 0..bench.rounds {
        let (base_time, base) = fleet.render_all(&server, BASE);
        // The last head, with the repo-server's result and the cache that `diff` left.
        let mut last = None;
        for ((name, head, is_repeated), [theirs, ours], changed) in &mut rows {
            let reused = last.take().filter(|_| *is_repeated);
            let (renders, cache) = reused.unwrap_or_else(|| {
                let cache = files(&[]);
                is_repeated.then(|| fleet.diff(bench, head, &cache));
                (fleet.render_all(&server, head), cache)
            });
            let (run, (head_time, at_head)) = (fleet.diff(bench, head, &cache), &renders);
            *changed = base.iter().zip(at_head).filter(|(old, new)| old != new).count();
            assert_eq!(
                run.changed, *changed,
                "{name}: they find different numbers of changed apps"
            );
            theirs.push(base_time + head_time);
            ours.push(run.milliseconds);
            last = (*head == ALL_CHANGE).then_some((renders, cache));
        }
    }
    for ((name, ..), [theirs, ours], changed) in rows {
        row(
            name,
            &[changed.to_string(), theirs.figure(), ours.figure(), theirs.over(&ours).ratio()],
        );
    }
}

pub fn growth(bench: &Bench) {
    table(
        "Growth of Argo CD's own sources",
        "Wall time of `diff` with an empty cache, and the peak resident memory of its largest process. Half of the N apps are Helm's.",
        &["Change", "N", "N ms", "10 N ms", "Time", "N MB", "10 N MB", "Memory"],
    );
    for (name, head, size) in
        [("one app changes", ONE_CHANGES, 150_usize), ("all apps change", ALL_CHANGE, 15)]
    {
        if !bench.wants(name) {
            continue;
        }
        let size = size.div_ceil(bench.shrink);
        let fleets = [size, 10 * size].map(Fleet::new);
        let [mut time, mut memory] = <[[Samples; 2]; 2]>::default();
        for _ in 0..bench.rounds {
            for (index, fleet) in fleets.iter().enumerate() {
                let run = fleet.diff(bench, head, &files(&[]));
                assert_eq!(
                    run.changed,
                    if head == ALL_CHANGE { 2 * fleet.apps_of_a_kind } else { 1 }
                );
                time[index].push(run.milliseconds);
                memory[index].push(run.megabytes);
            }
        }
        let mut cells = vec![(2 * size).to_string()];
        for [small, large] in [time, memory] {
            cells.extend([small.figure(), large.figure(), large.over(&small).ratio()]);
        }
        row(name, &cells);
    }
}
