//! When Helm's and Kustomize's output is reused, and when the tool has to run again.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use bytes::Bytes;
use tempfile::TempDir;
use ytt_cmp_engine::diagnostics::Message;
use ytt_cmp_engine::pipeline::{App, Config, Event, OutputCache, Renderer, Request};
use ytt_cmp_engine::repository::{Entry, Repository};

use super::chart_server::Served;
use super::web::{Web, reply};
use crate::support::{config_map, files};

#[derive(Default)]
struct Kept(Mutex<HashMap<[u8; 32], Bytes>>);

impl OutputCache for Kept {
    fn get(&self, key: &[u8; 32]) -> Option<Bytes> {
        self.0.lock().unwrap().get(key).cloned()
    }

    fn put(&self, key: &[u8; 32], output: Bytes) {
        self.0.lock().unwrap().insert(*key, output);
    }
}

/// An app at the root of a repository. Names that start with `$` are variables, and with `%` env.
#[derive(Clone)]
struct Inputs(BTreeMap<String, String>);

impl Inputs {
    fn with(&self, changes: &[(&str, &str)]) -> Self {
        let changes = changes.iter().map(|(name, text)| (name.to_string(), text.to_string()));
        Self(self.0.clone().into_iter().chain(changes).collect())
    }

    fn below(&self, prefix: &str) -> impl Iterator<Item = (String, String)> {
        self.0
            .iter()
            .filter_map(move |(name, text)| Some((name.strip_prefix(prefix)?.into(), text.clone())))
    }
}

impl Repository for Inputs {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        let directory = self.below(&format!("{path}/")).next().map(|_| Entry::Directory);
        Ok(self.0.get(path).map(|_| Entry::File).or(directory))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        Ok(self
            .below(&format!("{path}/"))
            .map(|it| it.0.split('/').next().unwrap().into())
            .collect())
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        Ok(self.0[path].clone().into())
    }
}

/// A renderer whose Helm and Kustomize count their runs.
struct Counted {
    directory: TempDir,
    renderer: Renderer,
}

impl Counted {
    fn new() -> Self {
        let directory = files(&[("runs", "")]);
        let mut config = Config::new(directory.path());
        config.search_path = std::env::var_os("PATH").unwrap();
        config.helm_binary = directory.path().join("helm");
        config.kustomize_binary = directory.path().join("kustomize");
        config.allow_remote_bases = true;
        config.chart_cache_bytes = 0;
        config.output_cache = Some(Arc::new(Kept::default()));
        let counted = Self { directory, renderer: Renderer::new(config) };
        counted.install("helm", "1");
        counted.install("kustomize", "1");
        counted
    }

    fn install(&self, tool: &str, build: &str) {
        let (path, runs) = (self.directory.path().join(tool), self.directory.path().join("runs"));
        let count = format!("case $1 in template|build) echo >>{};; esac", runs.display());
        fs::write(&path, format!("#!/bin/sh\n# {build}\n{count}\nexec {tool} \"$@\"\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Whether a tool ran, and the manifests and messages.
    fn render(&self, inputs: &Inputs) -> (bool, Vec<String>) {
        let runs = || fs::read(self.directory.path().join("runs")).unwrap().len();
        let mut app = App::default();
        app.variables.extend(inputs.below("$"));
        app.env.extend(inputs.below("%"));
        let (before, mut said) = (runs(), Vec::new());
        let manifests = self.renderer.render(inputs, &Request::of(app).unwrap(), &mut |event| {
            if let Event::Message(Message::Printed(text)) = event {
                said.push(text.to_owned());
            }
        });
        (runs() > before, [manifests.unwrap().into_json(), said].concat())
    }

    #[track_caller]
    fn assert_runs_once(&self, inputs: &Inputs, why: &str) {
        let (first, second) = (self.render(inputs), self.render(inputs));
        assert_eq!((first.0, second.0), (true, false), "{why}");
        assert_eq!(first.1, second.1, "{why}");
    }
}

fn chart(steps: &str) -> Inputs {
    Inputs(BTreeMap::new()).with(&[
        ("%STEPS", steps),
        ("$ARGOCD_APP_NAME", "shop"),
        ("$ARGOCD_APP_PROJECT_NAME", "retail"),
        ("charts/web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: base, version: 1.0.0, repository: 'file://../base'}]}"),
        ("charts/web/values.yaml", "a: 1"),
        ("charts/web/templates/a.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: a{{ randAlpha 20 }} }}"),
        ("charts/base/Chart.yaml", "{apiVersion: v2, name: base, version: 1.0.0}"),
        ("values.yaml", "b: 1"),
    ])
}

#[test]
fn helm_runs_again_for_each_part_of_the_key() {
    let (tools, base) = (
        Counted::new(),
        chart("[helm: {chart: charts/web, releaseName: web, valuesFiles: [values.yaml]}]"),
    );
    tools.assert_runs_once(&base, "the first render");
    for change in [
        ("charts/web/values.yaml", "a: 2"),
        ("charts/web/files/new", ""),
        ("charts/base/values.yaml", "c: 1"),
        ("values.yaml", "b: 2"),
        ("%HELM_VALUES", "d: 1"),
        ("%HELM_ARGS", "--set e=1"),
        ("%HELM_RELEASE_NAME", "other"),
        ("$ARGOCD_APP_NAMESPACE", "other"),
        ("$KUBE_VERSION", "1.33.0"),
        ("$KUBE_API_VERSIONS", "example.com/v1"),
        ("$ARGOCD_APP_NAME", "other"),
        ("$ARGOCD_APP_PROJECT_NAME", "other"),
    ] {
        tools.assert_runs_once(&base.with(&[change]), change.0);
    }
    assert!(!tools.render(&base.with(&[("$ARGOCD_APP_REVISION", "abc"), ("unread.yaml", "")])).0);
    tools.install("helm", "another build");
    tools.assert_runs_once(&base, "another Helm");
}

#[test]
fn helm_runs_again_when_a_range_has_a_new_version() {
    let (served, latest) = (Served::new(), Arc::new(Mutex::new("1.0.0")));
    let published = latest.clone();
    let server = Web::start(None, move |path, _| {
        served.answer(&path.replace("1.1.0", &published.lock().unwrap()))
    });
    let steps = format!("[helm: {{repo: '{}/charts', chart: lib, version: ^1}}]", server.url());
    let (tools, inputs) = (Counted::new(), chart(&steps));
    tools.assert_runs_once(&inputs, "the first render");
    *latest.lock().unwrap() = "1.1.0";
    tools.assert_runs_once(&inputs, "a new version");
}

#[test]
fn kustomize_runs_again_for_its_files_its_helm_and_anything_remote() {
    let tools = Counted::new();
    let base = chart("[kustomize: {enableHelm: true}]").with(&[
        ("kustomization.yaml", "{commonLabels: {a: b}, resources: [a.yaml], helmCharts: [{name: web, releaseName: web}]}"),
        ("a.yaml", &config_map("a")),
    ]);
    tools.assert_runs_once(&base, "the first render");
    assert!(tools.render(&base).1.last().unwrap().contains("commonLabels"), "its warning is kept");
    for change in [("a.yaml", &*config_map("b")), ("charts/web/values.yaml", "a: 2")] {
        tools.assert_runs_once(&base.with(&[change]), change.0);
    }
    for tool in ["helm", "kustomize"] {
        tools.install(tool, "another build");
        tools.assert_runs_once(&base, tool);
    }

    let server = Web::start(None, |_, _| reply(200, config_map("remote")));
    let remote = format!("resources: ['{}/remote.yaml']", server.url());
    let remote = base.with(&[("%STEPS", "[kustomize]"), ("kustomization.yaml", &remote)]);
    assert!(tools.render(&remote).0 && tools.render(&remote).0);
}
