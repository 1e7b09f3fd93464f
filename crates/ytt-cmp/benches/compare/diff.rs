//! `ytt-cmp diff` beside a loop of ytt or Helm over both revisions, on all cores.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::Value;
use tempfile::TempDir;

use crate::report::{Samples, row, table};
use crate::support::fleet::{commit, git};
use crate::support::{files, write};
use crate::{Bench, output};

const SET: &str = "apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all, namespace: argocd}
spec:
  goTemplate: true
  generators: [git: {repoURL: https://git.example.com/deploy.git, revision: HEAD, directories: [path: apps/*]}]
  template:
    metadata: {name: '{{ .path.basename }}'}
    spec:
      project: default
      destination: {name: in-cluster, namespace: '{{ .path.basename }}'}
      source:
        repoURL: https://git.example.com/deploy.git
        path: '{{ .path.path }}'
        plugin: {name: ytt, env: [{name: STEPS, value: 'PIPELINE'}]}
";

/// A service of five objects. Each app has only its values.
const LIBRARY: [(&str, &str); 4] = [
    ("schema.yml", include_str!("library/schema.yml")),
    ("helpers.lib.yml", include_str!("library/helpers.lib.yml")),
    ("service.yml", include_str!("library/service.yml")),
    ("policy.yml", include_str!("library/policy.yml")),
];

/// A repository with the tags `base` and `head`, and a checkout of each for the loop.
struct Fleet {
    directory: TempDir,
    apps: usize,
}

impl Fleet {
    fn new(apps: usize, steps: &str, fill: impl Fn(&Path), change: impl Fn(&Path)) -> Self {
        let directory = files(&[("head/set.yaml", &SET.replace("PIPELINE", steps))]);
        let root = directory.path().join("head");
        fill(&root);
        commit(&root, "base");
        change(&root);
        commit(&root, "head");
        git(&root, "worktree add --quiet ../base base");
        Self { directory, apps }
    }

    fn of_ytt(apps: usize) -> Self {
        let fill = |root: &Path| {
            LIBRARY.iter().for_each(|(name, text)| write(&root.join("lib").join(name), text));
            for app in 0..apps {
                let values = format!(
                    "#@data/values\n---\nname: app-{app}\nreplicas: {}\nimage: {{tag: 1.{app}.0}}\nenv: [{{name: SHARD, value: '{app}'}}]\n",
                    app % 5 + 1
                );
                write(&root.join(format!("apps/app-{app}/values.yml")), &values);
            }
        };
        let change = |root: &Path| {
            write(&root.join("lib/policy.yml"), &LIBRARY[3].1.replace("1000", "2000"))
        };
        Self::new(apps, "[ytt: {files: [../../lib, .]}]", fill, change).packed()
    }

    fn of_helm(apps: usize) -> Self {
        let fill = |root: &Path| {
            output(Command::new("helm").args(["create", "chart"]).current_dir(root));
            (0..apps).for_each(|app| {
                write(&root.join(format!("apps/app-{app}/values.yaml")), "replicaCount: 2\n")
            });
        };
        let change = |root: &Path| write(&root.join("apps/app-0/values.yaml"), "replicaCount: 3\n");
        Self::new(apps, "[helm: {chart: ../../chart, valuesFiles: [values.yaml]}]", fill, change)
            .packed()
    }

    /// Each app is one ConfigMap, so that Git and the workers' round trips are most of the time.
    fn of_config_maps(apps: usize) -> Self {
        let write_all = |root: &Path, version: u8| {
            for app in 0..apps {
                let text = format!(
                    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app-{app}\ndata:\n  version: #@ str({version})\n"
                );
                write(&root.join(format!("apps/app-{app}/config.yml")), &text);
            }
        };
        Self::new(apps, "[ytt]", |root| write_all(root, 1), |root| write_all(root, 2))
    }

    fn packed(self) -> Self {
        git(&self.directory.path().join("head"), "repack -adq");
        self
    }

    /// The seconds that `diff` takes, and how many apps it finds changed.
    fn diff(&self, binary: &Path, flags: &[&str]) -> (f64, usize) {
        let cache = files(&[]);
        let mut diff = Command::new(binary);
        diff.args(["diff", "base", "head"]).args(flags).env("XDG_CACHE_HOME", cache.path());
        timed(diff.current_dir(self.directory.path().join("head")))
    }

    /// As [`Self::diff`], for `line` run in each app's directory of both checkouts.
    fn run_loop(&self, line: &str) -> (f64, usize) {
        let (next, changed, started) = (AtomicUsize::new(0), AtomicUsize::new(0), Instant::now());
        let words: Vec<_> = line.split(' ').collect();
        let work = || {
            while let Some(app) =
                Some(next.fetch_add(1, Ordering::Relaxed)).filter(|app| *app < self.apps)
            {
                let [base, head] = ["base", "head"].map(|side| {
                    let directory = self.directory.path().join(format!("{side}/apps/app-{app}"));
                    output(Command::new(words[0]).args(&words[1..]).current_dir(directory))
                });
                changed.fetch_add(usize::from(base != head), Ordering::Relaxed);
            }
        };
        let cores = std::thread::available_parallelism().unwrap().get();
        std::thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
        (started.elapsed().as_secs_f64(), changed.into_inner())
    }

    /// How often `diff` runs `helm template`.
    fn count_helm_runs(&self, bench: &Bench) -> usize {
        let [helm, log] = ["helm", "runs"].map(|name| self.directory.path().join(name));
        write(&helm, &format!("#!/bin/sh\necho \"$1\" >> {}\nexec helm \"$@\"\n", log.display()));
        fs::set_permissions(&helm, fs::Permissions::from_mode(0o755)).unwrap();
        self.diff(&bench.binary, &["--helm-binary", helm.to_str().unwrap()]);
        fs::read_to_string(log).unwrap().lines().filter(|line| *line == "template").count()
    }
}

/// The seconds that a `diff` command takes, and how many apps it finds changed. None may fail.
pub fn timed(diff: &mut Command) -> (f64, usize) {
    let started = Instant::now();
    let result = diff.args(["--output", "json"]).output().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    assert_eq!(result.status.code(), Some(1), "{}", String::from_utf8_lossy(&result.stderr));
    let report: Value = serde_json::from_slice(&result.stdout).unwrap();
    let apps = report["applications"].as_array().unwrap();
    (seconds, apps.iter().filter(|app| app["status"] == "changed").count())
}

fn start_table(bench: &Bench, title: &str) {
    let peer = if bench.baseline.is_some() { "Baseline ms" } else { "Loop ms" };
    table(
        title,
        "Wall time for two revisions of one ApplicationSet. The loop has both checked out already, and only compares bytes.",
        &["Fleet", "Apps changed", peer, "`diff` ms", "Faster"],
    );
}

pub fn run(bench: &Bench) {
    start_table(bench, "Diff");
    let (small, large, helm) = ("500 ytt apps", "5,000 ytt apps", "100 Helm apps");
    if bench.wants(small) || bench.wants(large) {
        let fleet = Fleet::of_ytt(500_usize.div_ceil(bench.shrink));
        if bench.wants(small) {
            compare(bench, small, &fleet, "ytt -f ../../lib -f .");
        }
        if bench.wants(large) {
            let tenfold = Fleet::of_ytt(10 * fleet.apps);
            let [mut few, mut many] = <[Samples; 2]>::default();
            for _ in 0..bench.rounds {
                few.push(fleet.diff(&bench.binary, &[]).0 * 1000.0);
                let (seconds, changed) = tenfold.diff(&bench.binary, &[]);
                assert_eq!(changed, tenfold.apps);
                many.push(seconds * 1000.0);
            }
            let growth = format!("takes {} as long as 500", many.over(&few).ratio());
            row(large, &[tenfold.apps.to_string(), String::new(), many.figure(), growth]);
        }
    }
    if bench.wants(helm) {
        let fleet = Fleet::of_helm(100_usize.div_ceil(bench.shrink));
        compare(bench, helm, &fleet, "helm template app ../../chart --values values.yaml");
        println!(
            "\nFor the Helm apps, `diff` ran Helm {} times, and the loop {}.",
            fleet.count_helm_runs(bench),
            2 * fleet.apps
        );
    }
}

pub fn loose_objects(bench: &Bench) {
    start_table(bench, "Loose objects");
    let fleet = Fleet::of_config_maps(500_usize.div_ceil(bench.shrink));
    compare(bench, "500 one-ConfigMap apps in loose Git objects", &fleet, "ytt -f .");
}

fn compare(bench: &Bench, name: &str, fleet: &Fleet, line: &str) {
    let ([mut theirs, mut ours], mut changed) = (<[Samples; 2]>::default(), 0);
    for _ in 0..bench.rounds {
        let (their_seconds, expected) = match &bench.baseline {
            Some(baseline) => fleet.diff(baseline, &[]),
            None => fleet.run_loop(line),
        };
        let seconds;
        (seconds, changed) = fleet.diff(&bench.binary, &[]);
        assert_eq!(expected, changed, "{name}: they find different numbers of changed apps");
        theirs.push(their_seconds * 1000.0);
        ours.push(seconds * 1000.0);
    }
    row(name, &[changed.to_string(), theirs.figure(), ours.figure(), theirs.over(&ours).ratio()]);
}
