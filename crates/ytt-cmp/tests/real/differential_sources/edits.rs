//! Random edits to a mixed fleet. `diff` must name exactly the apps and objects that the real
//! repo-server renders differently, and equal `diff --render-all`.
//!
//! `FLEET_EDITS` sets their number, and `DIFFERENTIAL_SEED` the first one's seed. Each edit builds on
//! the one before, so the repo-server renders each revision once. To repeat one, start at the first
//! seed of its chain.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{API_VERSIONS, KUBE_VERSION, one_in, repo_server, request, setting};
use crate::repo_server::{RepoServer, Repository};
use crate::support::sidecar::Sidecar;
use crate::support::{files, fleet, write};

const QUICK_RUN: u64 = 12;
const CHAIN: usize = 25;
const APPLICATIONS: &str = "argocd/apps.yaml";

struct File {
    path: &'static str,
    is_link: bool,
    is_optional: bool,
    is_present: bool,
    /// Fixed text, and slots between it.
    template: Vec<&'static str>,
    slots: Vec<String>,
}

/// An Application's manifest, and its objects by kind and name unless it fails.
type Rendered = (Value, Option<BTreeMap<String, Value>>);
/// An app's status, and the kinds and names of its objects that differ.
type Verdicts = BTreeMap<String, (String, BTreeSet<String>)>;

#[test]
fn diff_names_what_the_repo_server_renders_differently() {
    let first = setting("DIFFERENTIAL_SEED").unwrap_or(0);
    let seeds: Vec<_> = (first..first + setting("FLEET_EDITS").unwrap_or(QUICK_RUN)).collect();
    let sidecar = Sidecar::start();
    let (server, _programs) = repo_server(&sidecar.path("sockets"));
    let (cache, mut failures, mut statuses) = (files(&[]), Vec::new(), BTreeMap::new());
    for chain in seeds.chunks(CHAIN) {
        let repository = Repository::of(&[(".gitignore", "")]);
        let mut files = first_files(&mut Rng::with_seed(!chain[0]));
        let mut old = commit(&files, &repository, &server);
        for &seed in chain {
            let edited = edit(&mut files, seed);
            let new = commit(&files, &repository, &server);
            let [(code, quick), all] =
                [&[][..], &["--render-all"]].map(|flags| diff(&repository, cache.path(), flags));
            let expected = verdicts_of_renders(&old, &new);
            let has = |status: &str| expected.values().any(|verdict| verdict.0 == status);
            let expected_code = if has("failed") { 2 } else { i32::from(!expected.is_empty()) };
            *statuses.entry(expected_code).or_insert(0) += 1;
            let place = format!("seed {seed} of the chain from {} edits {edited:?}", chain[0]);
            if (code, verdicts_of_report(&quick)) != (expected_code, expected.clone()) {
                failures
                    .push(format!("{place}: expected {expected:?}, but got {code}:\n{quick:#}"));
            } else if (code, &quick) != (all.0, &all.1) {
                failures
                    .push(format!("{place}: --render-all gives\n{:#}\nand not\n{quick:#}", all.1));
            }
            old = new;
        }
    }
    println!("{} edits, by exit code: {statuses:?}; {} are wrong", seeds.len(), failures.len());
    assert!(failures.is_empty(), "{}", failures[..failures.len().min(3)].join("\n"));
}

fn first_files(rng: &mut Rng) -> Vec<File> {
    let read = |section: &'static str| {
        let (head, content) = section.split_once('\n').unwrap_or((section, ""));
        let (is_optional, head) = (head.starts_with("? "), head.trim_start_matches("? "));
        let link = head.split_once(" -> ");
        let (path, content) = link.unwrap_or((head, content));
        let template: Vec<_> = content.split("<<").flat_map(|part| part.split(">>")).collect();
        let choices = template.iter().skip(1).step_by(2).enumerate();
        let slots = choices.map(|(at, choices)| fill(choices, None, &format!("first{at}"), rng));
        let slots = slots.collect();
        let is_present = !is_optional || rng.bool();
        File { path, is_link: link.is_some(), is_optional, is_present, template, slots }
    };
    include_str!("edited-fleet.txt").split("\n-- ").skip(1).map(read).collect()
}

/// One of `choices` other than `now`, or `word` if there are none.
fn fill(choices: &str, now: Option<&str>, word: &str, rng: &mut Rng) -> String {
    let others: Vec<_> = choices.split('|').filter(|choice| Some(*choice) != now).collect();
    if choices.is_empty() { word } else { others[rng.usize(..others.len())] }.to_owned()
}

/// Returns the paths that it changed. A file that the last edit removed by mistake comes back.
fn edit(files: &mut [File], seed: u64) -> Vec<&'static str> {
    let (rng, mut edited) = (&mut Rng::with_seed(seed), Vec::new());
    for file in files.iter_mut().filter(|file| !file.is_optional && !file.is_present) {
        file.is_present = true;
        edited.push(file.path);
    }
    let may_break = edited.is_empty();
    let count = edited.len() + if one_in(rng, 3) { 3 } else { 1 };
    while edited.len() < count {
        let file = &mut files[rng.usize(..files.len())];
        // Without these, or with a link to nowhere, there would be no one app to blame.
        let is_needed = file.path == APPLICATIONS
            || file.path.starts_with("root/")
            || ["values/a.yaml", "values/b.yaml"].contains(&file.path);
        if file.is_optional && (!file.is_present || rng.bool())
            || may_break && !is_needed && one_in(rng, 10)
        {
            file.is_present = !file.is_present;
        } else if file.slots.is_empty() {
            continue;
        } else {
            let at = rng.usize(..file.slots.len());
            let word = format!("edit{seed}x{}", edited.len());
            file.slots[at] = fill(file.template[2 * at + 1], Some(&file.slots[at]), &word, rng);
        }
        edited.push(file.path);
    }
    edited
}

/// Commits `files`, and asks the repo-server about each Application and its children.
fn commit(
    files: &[File],
    repository: &Repository,
    server: &RepoServer,
) -> BTreeMap<String, Rendered> {
    let mut applications = Vec::new();
    for file in files {
        let path = repository.path().join(file.path);
        _ = fs::remove_file(&path);
        let part = |(at, fixed): (usize, &&str)| match at % 2 {
            0 => fixed.replace("{URL}", &repository.url()),
            _ => file.slots[at / 2].clone(),
        };
        let mut text: String = file.template.iter().enumerate().map(part).collect();
        if file.path == APPLICATIONS {
            applications = text.lines().map(|line| application(line, &repository.url())).collect();
            text = applications.iter().map(|manifest| format!("---\n{manifest}\n")).collect();
        }
        match (file.is_present, file.is_link) {
            (false, _) => {}
            (true, true) => symlink(text, path).unwrap(),
            (true, false) => write(&path, &(text + "\n")),
        }
    }
    repository.git("add --all");
    repository.git("-c user.name=test -c user.email=test@example.com commit --allow-empty -m edit");
    let mut rendered = BTreeMap::new();
    while let Some(manifest) = applications.pop() {
        let objects = request::manifests(server, &manifest, "").ok().map(|texts| {
            let objects = texts.iter().map(|text| serde_json::from_str::<Value>(text).unwrap());
            // Of several sources, the last object of one name wins.
            let identified =
                |object: Value| (identity(&object["kind"], &object["metadata"]["name"]), object);
            objects.map(identified).collect::<BTreeMap<_, _>>()
        });
        let children = objects.iter().flat_map(BTreeMap::values);
        applications.extend(children.filter(|object| object["kind"] == "Application").cloned());
        rendered.insert(text(&manifest["metadata"]["name"]), (manifest, objects));
    }
    rendered
}

fn application(line: &str, url: &str) -> Value {
    let (name, sources) = line.split_once(' ').unwrap();
    let mut sources: Vec<Value> = serde_json::from_str(&format!("[{sources}]")).unwrap();
    for source in &mut sources {
        (source["repoURL"], source["targetRevision"]) = (url.into(), "HEAD".into());
    }
    let mut spec = json!({"project": "retail", "destination": {"namespace": "shop"}});
    match &sources[..] {
        [only] => spec["source"] = only.clone(),
        _ => spec["sources"] = sources.into(),
    }
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name}, "spec": spec})
}

fn diff(repository: &Repository, cache: &Path, flags: &[&str]) -> (i32, Value) {
    let mut command = fleet::command(repository.path());
    command.env("KUBE_VERSION", KUBE_VERSION).env("KUBE_API_VERSIONS", API_VERSIONS);
    command.env("XDG_CACHE_HOME", cache).args(["diff", "HEAD^", "HEAD", "--output", "json"]);
    let output = command.args(flags).output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn verdicts_of_renders(
    old: &BTreeMap<String, Rendered>,
    new: &BTreeMap<String, Rendered>,
) -> Verdicts {
    let verdict = |name: &String| {
        let sides = [old.get(name), new.get(name)];
        let [before, after] =
            sides.map(|side| side.and_then(|(_, objects)| objects.clone()).unwrap_or_default());
        let all = before.keys().chain(after.keys());
        let mut differing: BTreeSet<_> =
            all.filter(|key| before.get(*key) != after.get(*key)).cloned().collect();
        if sides[0].map(|side| &side.0) != sides[1].map(|side| &side.0) {
            differing.insert(format!("Application {name}"));
        }
        // What a failing app would give is not known.
        let (status, differing) = match sides {
            [_, Some((_, None))] => ("failed", BTreeSet::new()),
            [Some((_, None)), None] => ("removed", BTreeSet::new()),
            [Some((_, None)), _] => ("changed", BTreeSet::new()),
            [None, _] => ("added", differing),
            [_, None] => ("removed", differing),
            _ if differing.is_empty() => return None,
            _ => ("changed", differing),
        };
        Some((name.clone(), (status.to_owned(), differing)))
    };
    old.keys().chain(new.keys()).filter_map(verdict).collect()
}

fn verdicts_of_report(report: &Value) -> Verdicts {
    let verdict = |app: &Value| {
        let resources = app["resources"].as_array().unwrap().iter();
        let resources = resources.filter(|_| app["message"].is_null());
        let differing = resources.map(|resource| identity(&resource["kind"], &resource["name"]));
        (text(&app["name"]), (text(&app["status"]), differing.collect()))
    };
    let applications = report["applications"].as_array().into_iter().flatten();
    applications.filter(|app| app["status"] != "unchanged").map(verdict).collect()
}

fn identity(kind: &Value, name: &Value) -> String {
    format!("{} {}", text(kind), text(name))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
