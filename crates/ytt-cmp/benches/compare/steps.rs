//! What ten times the input costs in steps other than `ytt`, beside plain Helm where it can do the same.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tempfile::TempDir;

use crate::Bench;
use crate::command_line::{Invocation, Observed};
use crate::report::{Samples, number, row, table};
use crate::scaling::{Files, deployment, on_disk, repeated};
use crate::support::client::Tar;
use crate::support::config_map;
use crate::web::{Web, reply};

type Generate = fn(usize) -> App;

const WORKLOADS: [(&str, usize, Generate); 7] = [
    ("`envsubst` of numbers in a stream of documents", 1000, numbers),
    ("`envsubst` over directories", 300, directories),
    ("`print` of secret values", 1000, printed_secrets),
    ("`file://` dependencies", 20, local_dependencies),
    ("files that `.helmignore` leaves out", 1000, ignored_files),
    ("KB of chart index, for three dependencies", 2800, large_index),
    ("templates in a download that is damaged once", 50, damaged_download),
];

/// Helm gets no more rounds on one input once it has taken this long.
const PATIENCE_MS: f64 = 2000.0;
/// Holds all that either side downloads, and is removed before each run.
const CACHE: &str = "cache";
const TEMPLATE: &str = "helm template release-name";

/// The directory `app`, among other files.
struct App {
    directory: TempDir,
    /// As `NAME=value`.
    variables: Vec<String>,
    oracle: Oracle,
    /// Called before each run.
    reset: Box<dyn Fn()>,
    /// Has the index, which a render may download only once.
    server: Option<Web>,
}

enum Oracle {
    /// A script that gives the same objects.
    Helm(String),
    Objects(String),
}

pub fn run(bench: &Bench) {
    table(
        "Steps",
        "Wall time of `ytt-cmp render` with empty caches, and the peak resident memory of its largest process.",
        &[
            "Input",
            "N",
            "N ms",
            "10 N ms",
            "Time",
            "Helm N ms",
            "Helm 10 N ms",
            "10 N MB",
            "Helm MB",
        ],
    );
    for (name, size, generate) in WORKLOADS.into_iter().filter(|it| bench.wants(it.0)) {
        let apps = [size, 10 * size].map(generate);
        let [mut ours, mut helm] = <[[Samples; 2]; 2]>::default();
        let (mut our_peak, mut helm_peak) = (String::new(), String::new());
        let mut expected = <[Vec<Value>; 2]>::default();
        for _ in 0..bench.rounds {
            for (at, app) in apps.iter().enumerate() {
                match &app.oracle {
                    Oracle::Objects(_) if !expected[at].is_empty() => {}
                    Oracle::Objects(yaml) => expected[at] = objects(yaml.as_bytes()),
                    Oracle::Helm(_) if helm[at].0.iter().sum::<f64>() > PATIENCE_MS => {}
                    Oracle::Helm(script) => {
                        let observed = app.observe(&["sh".into(), "-ec".into(), script.into()]);
                        helm[at].push(observed.milliseconds);
                        expected[at] = objects(&observed.output);
                        if at == 1 {
                            helm_peak = number(observed.peak_megabytes);
                        }
                    }
                }
                let observed = app.render(bench);
                let is_right =
                    !expected[at].is_empty() && objects(&observed.output) == expected[at];
                assert!(is_right, "{name}: outputs differ");
                ours[at].push(observed.milliseconds);
                our_peak = number(observed.peak_megabytes);
            }
        }
        let [helm_small, helm_large] =
            helm.map(|it| if it.0.is_empty() { String::new() } else { it.figure() });
        let [small, large] = &ours;
        let times = [size.to_string(), small.figure(), large.figure(), large.over(small).ratio()];
        row(name, &[times, [helm_small, helm_large, our_peak, helm_peak]].concat());
    }
}

fn objects(yaml: &[u8]) -> Vec<Value> {
    let documents = str::from_utf8(yaml).unwrap().split("---\n").filter(|it| !it.trim().is_empty());
    documents.map(|text| serde_saphyr::from_str(text).unwrap()).collect()
}

impl App {
    fn new(files: Files, steps: &str, oracle: Oracle) -> Self {
        let variables = vec![format!("ARGOCD_ENV_STEPS={steps}")];
        Self { directory: on_disk(files), variables, oracle, reset: Box::new(|| {}), server: None }
    }

    fn with(mut self, variable: &str) -> Self {
        self.variables.push(variable.into());
        self
    }

    fn render(&self, bench: &Bench) -> Observed {
        let downloads = || self.server.as_ref().map(|it| it.count("/index.yaml"));
        let before = downloads();
        let arguments = ["render", "--repo-root", ".", "--chart-cache-dir", CACHE, "app"];
        let words = [bench.binary.clone().into()].into_iter().chain(arguments.map(OsString::from));
        let observed = self.observe(&words.collect::<Vec<_>>());
        assert_eq!(downloads(), before.map(|count| count + 1), "downloads of the index");
        observed
    }

    fn observe(&self, command: &[OsString]) -> Observed {
        let cache = self.directory.path().join(CACHE);
        _ = std::fs::remove_dir_all(&cache);
        (self.reset)();
        let homes = ["CACHE", "CONFIG"].map(|it| format!("HELM_{it}_HOME={}", cache.display()));
        let variables = self.variables.iter().chain(&homes).map(OsString::from);
        let words = ["env".into()].into_iter().chain(variables).chain(command.to_vec());
        Invocation::new(self.directory.path(), words.collect()).observe()
    }
}

fn numbers(count: usize) -> App {
    let all = |replicas| repeated(count, |n| deployment(&format!("app-{n}"), replicas));
    let files = vec![("app/all.yml".into(), all("${REPLICAS}"))];
    App::new(files, "[ytt, envsubst]", Oracle::Objects(all("3"))).with("ARGOCD_ENV_REPLICAS=3")
}

fn directories(count: usize) -> App {
    let text = |n, replicas| deployment(&format!("app-{n}"), replicas);
    let files = (0..count).map(|n| (format!("app/{n:05}/app.yml"), text(n, "${REPLICAS}")));
    let names: Vec<_> = (0..count).map(|n| format!("{n:05}")).collect();
    let steps = format!("[envsubst: {{files: {names:?}}}, ytt]");
    let expected = Oracle::Objects(repeated(count, |n| text(n, "3")));
    App::new(files.collect(), &steps, expected).with("ARGOCD_ENV_REPLICAS=3")
}

/// Each message is searched for every value. They are mounted, so that no server's time counts.
fn printed_secrets(count: usize) -> App {
    let secret = |n: usize| format!("p{:016x}", fastrand::Rng::with_seed(n as u64).u64(..));
    let values = repeated(count, |n| format!("key-{n}: <path:shop#key-{n}>\n"));
    let template = format!(
        "#@ load('@ytt:data', 'data')\n#@ for key in data.values:\n#@ print(data.values[key])\n#@ end\n\
         ---\n{}data: #@ data.values\n",
        config_map("shop")
    );
    let mounted = (0..count).map(|n| (format!("secrets/shop/key-{n}"), secret(n)));
    let files =
        mounted.chain([("app/values.yaml".into(), values), ("app/app.yml".into(), template)]);
    let steps =
        "[vault: {files: [values.yaml]}, ytt: {files: [app.yml], valuesFiles: [values.yaml]}]";
    let data = repeated(count, |n| format!("  key-{n}: {}\n", secret(n)));
    let expected = Oracle::Objects(format!("{}data:\n{data}", config_map("shop")));
    App::new(files.collect(), steps, expected)
        .with("AVP_TYPE=directory")
        .with("YTT_CMP_VAULT_PATHS=*=shop")
        .with("YTT_CMP_SECRET_DIR=secrets")
}

/// A chart in `directory`, with this many Deployments.
fn chart(directory: &str, name: &str, templates: usize, dependencies: &str) -> Files {
    let metadata =
        format!("{{apiVersion: v2, name: {name}, version: 1.0.0, dependencies: [{dependencies}]}}");
    let template = |n| {
        let text = deployment(&format!("{{{{ .Chart.Name }}}}-{n}"), "{{ .Values.replicas }}");
        (format!("templates/{n}.yaml"), text)
    };
    let own = [("Chart.yaml".into(), metadata), ("values.yaml".into(), "replicas: 2".into())];
    let files = (0..templates).map(template).chain(own);
    files.map(|(path, text)| (format!("{directory}/{path}"), text)).collect()
}

fn packaged(name: &str, templates: usize) -> Vec<u8> {
    let files = chart(name, name, templates, "");
    Tar::of(&files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>()).packed()
}

fn dependency(name: &str, repository: &str) -> String {
    format!("{{name: {name}, version: 1.0.0, repository: '{repository}'}},")
}

/// Helm gets a copy that has its dependencies in `charts` already.
fn local_dependencies(count: usize) -> App {
    let declared =
        repeated(count, |n| dependency(&format!("lib-{n}"), &format!("file://../lib-{n}")));
    let mut files =
        [chart("app", "app", 1, &declared), chart("built", "app", 1, &declared)].concat();
    for name in (0..count).map(|n| format!("lib-{n}")) {
        files.extend(chart(&name, &name, 2, ""));
        files.extend(chart(&format!("built/charts/{name}"), &name, 2, ""));
    }
    App::new(files, "[helm]", Oracle::Helm(format!("exec {TEMPLATE} built")))
}

/// Half are in a directory that is left out, and half are left out by their names.
fn ignored_files(count: usize) -> App {
    let mut files = chart("app", "app", 5, "");
    files.push(("app/.helmignore".into(), "vendor/\n*.md\n".into()));
    let path = |n: usize| format!("app/{}/{}/{n}.md", ["vendor", "docs"][n % 2], n / 100);
    files.extend((0..count).map(|n| (path(n), "text ".repeat(200))));
    App::new(files, "[helm]", Oracle::Helm(format!("exec {TEMPLATE} app")))
}

/// One chart's part of an index, at about 500 bytes for each version.
fn listed(name: &str, versions: usize) -> String {
    let version = |n| {
        format!(
            "  - apiVersion: v2\n    created: \"2025-01-01T00:00:00Z\"\n    description: {}\n    \
             keywords:\n    - web\n    - shop\n    maintainers:\n    - name: Platform\n      \
             url: https://example.com\n    name: {name}\n    urls:\n    - {name}.tgz\n    version: 1.0.{n}\n",
            "A chart. ".repeat(30).trim_end()
        )
    };
    format!("  {name}:\n{}", repeated(versions, version))
}

fn large_index(kilobytes: usize) -> App {
    let (mut index, mut charts) = ("apiVersion: v1\nentries:\n".to_owned(), 0);
    while index.len() < kilobytes * 1000 {
        index += &listed(&format!("lib-{charts}"), 100);
        charts += 1;
    }
    let server = Web::start(None, move |path, _| match path[1..].strip_suffix(".tgz") {
        Some(name) => reply(200, packaged(name, 2)),
        None => reply(200, index.clone()),
    });
    let url = server.url();
    let files = chart("app", "app", 1, &repeated(3, |n| dependency(&format!("lib-{n}"), &url)));
    let script = format!(
        "helm repo add charts {url} >&2; cp -R app {CACHE}/app\n\
         helm dependency build --skip-refresh {CACHE}/app >&2; {TEMPLATE} {CACHE}/app"
    );
    App { server: Some(server), ..App::new(files, "[helm]", Oracle::Helm(script)) }
}

/// The first download of each run is cut short. Helm is run again at once.
fn damaged_download(templates: usize) -> App {
    let (archive, is_first) = (packaged("web", templates), Arc::new(AtomicBool::new(true)));
    let flag = is_first.clone();
    let server = Web::start(None, move |path, _| match path {
        "/index.yaml" => reply(200, format!("apiVersion: v1\nentries:\n{}", listed("web", 1))),
        _ if flag.swap(false, Ordering::Relaxed) => reply(200, &archive[..archive.len() / 2]),
        _ => reply(200, archive.clone()),
    });
    let url = server.url();
    let steps = format!("[helm: {{chart: web, version: 1.0.0, repo: '{url}'}}]");
    let helm = format!("{TEMPLATE} web --version 1.0.0 --repo {url}");
    let oracle = Oracle::Helm(format!("{helm} || {helm}"));
    let app = App::new(vec![("app/.keep".into(), String::new())], &steps, oracle);
    let reset = Box::new(move || is_first.store(true, Ordering::Relaxed));
    App { server: Some(server), reset, ..app }
}
