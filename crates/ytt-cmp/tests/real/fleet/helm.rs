//! Argo CD's own Helm sources: what is fetched, what is run, and what is kept.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pipelines::chart_server::Served;
use crate::pipelines::web::{Web, reply};
use crate::support::fleet::{self, commit};
use crate::support::{assert_contains, config_map, files, write};

/// A repository with a chart, beside a cache and a Helm that logs its commands.
struct Setup {
    directory: TempDir,
    root: PathBuf,
}

impl Setup {
    fn new() -> Self {
        let template = config_map("{{ .Release.Name }}") + "data: {text: '{{ .Values.text }}'}\n";
        let directory = files(&[
            ("repo/chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
            ("repo/chart/templates/a.yaml", &template),
            ("repo/values/a.yaml", "text: old"),
            ("repo/values/b.yaml", "text: old"),
        ]);
        let setup = Self { root: directory.path().join("repo"), directory };
        let log = setup.path("log");
        write(&setup.path("helm"), &format!("#!/bin/sh\necho $1 >> {log:?}\nexec helm3 \"$@\"\n"));
        fs::set_permissions(setup.path("helm"), fs::Permissions::from_mode(0o755)).unwrap();
        setup
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn declare(&self, name: &str, sources: Value) {
        let spec = json!({"project": "default", "sources": sources});
        let application = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"name": name}, "spec": spec,
        });
        write(&self.root.join(format!("argo/{name}.yaml")), &application.to_string());
    }

    /// An app of a remote chart, with `values/a.yaml`.
    fn declare_remote(&self, name: &str, url: &str, version: &str) {
        let helm = json!({"valueFiles": ["$here/values/a.yaml"]});
        let chart =
            json!({"repoURL": url, "chart": "lib", "targetRevision": version, "helm": helm});
        self.declare(name, json!([chart, {"repoURL": "any", "ref": "here"}]));
    }

    /// It is online, since each server here is the test's own.
    fn run(&self, arguments: &str) -> Output {
        let [helm, cache] = ["helm", "cache"].map(|name| self.path(name).display().to_string());
        let flags = format!("--helm3-binary {helm} --cache-dir {cache} --workers 1");
        fleet::run(&self.root, &format!("YTT_CMP_OFFLINE=false {arguments} {flags}"), "")
    }

    /// Each app's name and status.
    fn diff(&self, more: &str) -> String {
        let output = self.run(&format!("diff base --output json{more}"));
        let report: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        let entry =
            |app: &Value| ["name", "status"].map(|key| app[key].as_str().unwrap()).join(" ");
        let mut entries: Vec<_> =
            report["applications"].as_array().unwrap().iter().map(entry).collect();
        entries.sort();
        entries.join(", ")
    }

    /// How often Helm ran `command` since the last call.
    fn runs(&self, command: &str) -> usize {
        let log = fs::read_to_string(self.path("log")).unwrap_or_default();
        write(&self.path("log"), "");
        log.lines().filter(|line| *line == command).count()
    }

    fn kept_renders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("cache/renders")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

#[test]
fn cases() {
    fleet::run_cases("helm-sources.txt");
}

#[test]
fn helm_runs_once_for_each_set_of_inputs_even_across_commands() {
    let setup = Setup::new();
    for (name, values) in [("one", "a"), ("twin", "a"), ("other", "b")] {
        let helm =
            json!({"releaseName": "same", "valueFiles": [format!("../values/{values}.yaml")]});
        setup.declare(name, json!([{"repoURL": "any", "path": "chart", "helm": helm}]));
    }
    commit(&setup.root, "base");
    write(&setup.root.join("values/a.yaml"), "text: new");
    let runs = |more| {
        assert_eq!(setup.diff(more), "one changed, other unchanged, twin changed");
        setup.runs("template")
    };
    assert_eq!([runs(""), runs("")], [2, 0]);

    let [flipped, cut] = &setup.kept_renders()[..] else { panic!("two renders are kept") };
    let mut content = fs::read(flipped).unwrap();
    let at = content.windows(4).rposition(|word| word == b"same").unwrap();
    content[at] = b'n';
    fs::write(flipped, content).unwrap();
    fs::write(cut, "").unwrap();
    assert_eq!([runs(""), runs("")], [2, 0]);

    // Another Helm may print something else.
    let script = fs::read_to_string(setup.path("helm")).unwrap();
    write(&setup.path("helm"), &(script + "# newer\n"));
    assert_eq!(runs(" --chart-cache-size 1"), 2);
    assert_eq!(setup.kept_renders().len(), 0);
}

#[test]
fn a_remote_chart_is_fetched_once_and_then_serves_offline() {
    let (setup, served) = (Setup::new(), Served::new());
    let web = Web::start(None, move |path, _| served.answer(path));
    setup.declare_remote("exact", &format!("{}/charts", web.url()), "1.0.0");
    setup.declare_remote("range", &format!("{}/charts", web.url()), "1.*");
    commit(&setup.root, "base");
    assert_eq!(setup.diff(" --offline"), "exact skipped, range skipped");
    write(&setup.root.join("values/a.yaml"), "text: new");
    assert_eq!(setup.diff(" --offline"), "exact unknown, range unknown");
    assert_eq!(web.count("GET"), 0);

    assert_eq!(setup.diff(""), "exact changed, range changed");
    assert_eq!([web.count("index.yaml"), web.count(".tgz")], [1, 2]);
    for entry in fs::read_dir(setup.path("cache/charts")).unwrap() {
        let file = fs::File::open(entry.unwrap().path()).unwrap();
        file.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    }
    assert_eq!(setup.diff(" --offline"), "exact changed, range changed");
    assert_eq!(web.count("GET"), 3);
}

#[test]
fn a_chart_that_is_not_at_hand_is_no_failure_unless_it_does_not_exist() {
    let (setup, served) = (Setup::new(), Served::new());
    let private = served.clone();
    let public = Web::start(None, move |path, _| served.answer(path));
    let private = Web::start(None, move |path, head| private.answer_with_password(path, head));
    let busy = Web::start(None, |_, _| reply(503, ""));
    setup.declare_remote("absent", &format!("{}/charts", public.url()), "9.0.0");
    setup.declare_remote("busy", &busy.url(), "1.0.0");
    setup.declare_remote("private", &format!("{}/charts", private.url()), "1.0.0");
    setup.declare_remote("registry", &format!("{}/registry", private.host), "1.0.0");
    commit(&setup.root, "base");
    write(&setup.root.join("values/a.yaml"), "text: new");
    assert_eq!(setup.diff(""), "absent failed, busy unknown, private unknown, registry unknown");

    for name in ["charts", "registry"] {
        let key =
            |key: &str, value: &str| write(&setup.path(&format!("logins/{name}/{key}")), value);
        let start = if name == "charts" { private.url() } else { private.host.clone() };
        key("url", &format!("{start}/{name}"));
        key("username", "reader");
        key("password", "open sesame");
        key("insecureOCIForceHttp", "true");
    }
    let flags = format!(" --helm-credentials {} --select *r*", setup.path("logins").display());
    assert_eq!(setup.diff(&flags), "private changed, registry changed");
    // What a login fetched is not for a run without it.
    assert_eq!(setup.diff(" --select *r* --offline"), "private unknown, registry unknown");
}

#[test]
fn an_unreachable_host_is_tried_for_one_app_only() {
    let setup = Setup::new();
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        setup.declare_remote(&format!("v{version}"), "http://127.0.0.1:1", version);
    }
    commit(&setup.root, "base");
    assert_eq!(setup.diff(""), "v1.0.0 skipped, v1.1.0 skipped, v2.0.0 skipped");
    assert_eq!(setup.runs("pull"), 3, "one try and two more");
}

#[test]
fn a_remote_chart_may_make_applications_that_its_values_do_not_show() {
    let setup = Setup::new();
    let child = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: of-{{ .Release.Name }} }, \
        spec: {source: {repoURL: any, path: chart, helm: {valueFiles: [../values/b.yaml]} } } }";
    write(&setup.path("lib/Chart.yaml"), "{apiVersion: v2, name: lib, version: 1.0.0}");
    write(&setup.path("lib/templates/a.yaml"), child);
    for arguments in [&["package", "lib"][..], &["repo", "index", "."]] {
        let mut helm = std::process::Command::new("helm3");
        crate::pipelines::output(helm.args(arguments).current_dir(&setup.directory));
    }
    let served = setup.path("");
    let web =
        Web::start(None, move |path, _| reply(200, fs::read(served.join(&path[1..])).unwrap()));
    setup.declare_remote("remote", &web.url(), "1.0.0");
    let steps = format!("steps: [helm: {{repo: '{}', chart: lib, version: 1.0.0}}]", web.url());
    write(&setup.root.join("step/ytt-cmp.yaml"), &steps);
    setup.declare("step", json!([{"repoURL": "any", "path": "step", "plugin": {"name": "ytt"}}]));
    let needs_lib = "{apiVersion: v2, name: packed, version: 1.0.0, dependencies: [{name: lib}]}";
    write(&setup.root.join("packed/Chart.yaml"), needs_lib);
    fs::create_dir(setup.root.join("packed/charts")).unwrap();
    fs::copy(setup.path("lib-1.0.0.tgz"), setup.root.join("packed/charts/lib.tgz")).unwrap();
    setup.declare("packed", json!([{"repoURL": "any", "path": "packed"}]));
    setup.declare("plain", json!([{"repoURL": "any", "path": "chart"}]));
    commit(&setup.root, "base");

    let output = setup.run("apps");
    assert_contains(
        str::from_utf8(&output.stdout).unwrap(),
        &["of-remote", "of-step", "of-packed"],
    );
    assert_eq!(
        setup.runs("template"),
        2,
        "the step has the other Helm, and no other app is rendered"
    );
}
