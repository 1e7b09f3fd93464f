//! Generated Applications with Argo CD's own sources, rendered by the real repo-server and by us.
//!
//! `SOURCE_CASES` sets the number of cases per generator, and `DIFFERENTIAL_SEED` the first one's
//! seed. A case depends on its seed alone.

mod directory;
mod edits;
mod helm;
mod kustomize;
mod oci;
mod request;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;
use ytt_cmp_engine::pipeline::{Config, Renderer};

use crate::pipelines::output;
use crate::repo_server::{RepoServer, Repository};
use crate::support::{files, fleet, write};

/// Cases in one Git repository, which we render in one run.
const BATCH: usize = 50;
const SHOWN_MISMATCHES: usize = 5;
const KUBE_VERSION: &str = "v1.31.2+k3s1";
const API_VERSIONS: &str = "v1,cluster.example.com/v1";

/// The objects as sorted JSON texts, or an error.
type Outcome = Result<Vec<String>, String>;

/// One Application. In its sources, `{CASE}` stands for its directory in the repository.
#[derive(Default)]
struct Case {
    /// By their paths from that directory.
    files: BTreeMap<String, Vec<u8>>,
    /// Each with its target, which must be in the repository.
    links: BTreeMap<String, String>,
    /// `repoURL` and `targetRevision` default to the repository's.
    sources: Vec<Value>,
}

impl Case {
    fn add(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.files.insert(path.into(), content.into());
    }

    fn application(&self, seed: u64, url: &str) -> Value {
        let complete = |source: &Value| {
            let text = source.to_string().replace("{CASE}", &seed.to_string());
            let mut source: Value = serde_json::from_str(&text).unwrap();
            for (key, default) in [("repoURL", url), ("targetRevision", "HEAD")] {
                source.as_object_mut().unwrap().entry(key).or_insert(default.into());
            }
            source
        };
        let mut spec = json!({"project": "retail", "destination": {"namespace": "shop"}});
        match &self.sources[..] {
            [only] => spec["source"] = complete(only),
            several => spec["sources"] = several.iter().map(complete).collect(),
        }
        let metadata = json!({"name": format!("case-{seed}")});
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}

/// With the directory in which it finds Helm 3 as `helm`, as Argo CD ships it.
fn repo_server(sockets: &Path) -> (RepoServer, TempDir) {
    let programs = files(&[]);
    let helm3 = output(Command::new("sh").args(["-c", "command -v helm3"]));
    symlink(helm3.trim(), programs.path().join("helm")).unwrap();
    let search_path = format!("{}:{}", programs.path().display(), std::env::var("PATH").unwrap());
    (RepoServer::with(sockets, &[("PATH", &search_path)]), programs)
}

/// Both must give the same objects, or both refuse. `build_options` is `kustomize.buildOptions`.
fn compare(name: &str, quick_run: u64, build_options: &str, generate: impl Fn(&mut Rng) -> Case) {
    let first = setting("DIFFERENTIAL_SEED").unwrap_or(0);
    let count = setting("SOURCE_CASES").unwrap_or(quick_run);
    let sockets = files(&[]);
    let (server, _programs) = repo_server(sockets.path());

    let (mut alike, mut refused, mut reports) = (0, 0, BTreeMap::new());
    for seeds in (first..first + count).collect::<Vec<_>>().chunks(BATCH) {
        let cases: Vec<_> =
            seeds.iter().map(|&seed| (seed, generate(&mut Rng::with_seed(seed)))).collect();
        let repository = commit(&cases);
        let applications: Vec<_> =
            cases.iter().map(|(seed, case)| case.application(*seed, &repository.url())).collect();
        let ours = render_all(&repository, &applications, build_options);
        for (((seed, case), application), ours) in cases.iter().zip(&applications).zip(ours) {
            let theirs = request::manifests(&server, application, build_options).map(canonical);
            match (&theirs, &ours) {
                (Err(_), Err(error)) if error.starts_with("error: ") => refused += 1,
                (theirs, ours) if theirs == ours => alike += 1,
                _ => _ = reports.insert(*seed, describe(case, application, [&theirs, &ours])),
            }
        }
    }
    let differing = reports.len();
    println!("{name}: {count} cases: {alike} alike, {refused} refused by both, {differing} differ");
    let shown: String = reports.values().take(SHOWN_MISMATCHES).map(String::as_str).collect();
    assert!(reports.is_empty(), "{shown}\nthe seeds that differ: {:?}", reports.keys());
    assert!(count < quick_run || alike >= count / 2, "too few cases rendered to mean much");
}

fn commit(cases: &[(u64, Case)]) -> Repository {
    let directory = files(&[]);
    for (seed, case) in cases {
        let place = |path: &String| {
            let path = directory.path().join(seed.to_string()).join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            path
        };
        case.files.iter().for_each(|(path, content)| fs::write(place(path), content).unwrap());
        case.links.iter().for_each(|(path, target)| symlink(target, place(path)).unwrap());
    }
    Repository::commit(directory)
}

/// The error of an app is what we printed about it.
fn render_all(
    repository: &Repository,
    applications: &[Value],
    build_options: &str,
) -> Vec<Outcome> {
    let directory = files(&[]);
    let place = |name: &str| directory.path().join(name);
    let documents = applications.iter().map(|application| format!("---\n{application}\n"));
    // YAML would read these as line breaks, and the repo-server is given them as they are.
    let text = documents.collect::<String>().replace('\u{85}', r"\x85").replace('\u{2028}', r"\L");
    write(&place("apps/all.yaml"), &text);
    let argocd_cm = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"},
        "data": {"kustomize.buildOptions": build_options},
    });
    write(&place("argocd-cm.yaml"), &argocd_cm.to_string());
    let mut command = fleet::command(repository.path());
    command.env("KUBE_VERSION", KUBE_VERSION).env("KUBE_API_VERSIONS", API_VERSIONS);
    command.env("XDG_CACHE_HOME", place("cache")).args(["render", "--app"]).arg(place("apps"));
    command.arg("--argocd-cm").arg(place("argocd-cm.yaml")).arg("--output-dir").arg(place("out"));
    let said = String::from_utf8(command.output().unwrap().stderr).unwrap();
    let outcome = |application: &Value| {
        let name = application["metadata"]["name"].as_str().unwrap();
        let is_about_it = |line: &&str| {
            let is_verdict = line.starts_with("error: ") || line.starts_with("skipped: ");
            is_verdict && (applications.len() == 1 || line.contains(&format!(" {name}: ")))
        };
        match said.lines().find(is_about_it) {
            Some(line) => Err(line.to_owned()),
            None => read_objects(&place("out").join(name)).ok_or(format!("no result:\n{said}")),
        }
    };
    applications.iter().map(outcome).collect()
}

fn read_objects(directory: &Path) -> Option<Vec<String>> {
    let renderer = Renderer::new(Config::new(std::env::temp_dir()));
    let object = |entry: std::io::Result<fs::DirEntry>| {
        // An item of a List need not have a kind of its own.
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        let nested: String = text.lines().map(|line| format!("  {line}\n")).collect();
        let wrapped =
            renderer.split("", format!("kind: File\nobject:\n{nested}\n").into()).unwrap();
        serde_json::from_str::<Value>(&wrapped[0]).unwrap()["object"].to_string()
    };
    Some(canonical(fs::read_dir(directory).ok()?.map(object).collect()))
}

fn canonical(objects: Vec<String>) -> Vec<String> {
    let sorted = |text: &String| {
        let mut object: Value = serde_json::from_str(text).unwrap();
        object.sort_all_objects();
        object.to_string()
    };
    let mut objects: Vec<_> = objects.iter().map(sorted).collect();
    objects.sort();
    objects
}

fn describe(case: &Case, application: &Value, [theirs, ours]: [&Outcome; 2]) -> String {
    let mut report = format!("\n===== {}\n{}\n", application["metadata"], application["spec"]);
    for (path, content) in &case.files {
        writeln!(report, "----- {path}\n{}", str::from_utf8(content).unwrap_or("(bytes)")).unwrap();
    }
    for (path, target) in &case.links {
        writeln!(report, "----- {path} -> {target}").unwrap();
    }
    for (who, outcome, other) in [("the repo-server", theirs, ours), ("ours", ours, theirs)] {
        let is_own = |object: &&String| !other.as_ref().is_ok_and(|other| other.contains(object));
        match outcome {
            Ok(objects) => {
                let own: Vec<_> = objects.iter().filter(is_own).map(String::as_str).collect();
                writeln!(report, "===== only {who}\n{}", own.join("\n")).unwrap();
            }
            Err(error) => writeln!(report, "===== {who} failed\n{error}").unwrap(),
        }
    }
    report
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// True once in `times`.
fn one_in(rng: &mut Rng, times: u32) -> bool {
    rng.u32(..times) == 0
}
