//! Charts with dependencies: local and remote, aliased and conditional, locked and vendored.
//!
//! The real Helm writes the locks and the archives, from an index that lacks the newer versions.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use super::super::{Case, Mismatch, one_in, pick};
use super::{TEMPLATE, add_values, values};
use crate::pipelines::chart_server::Served;
use crate::support::{files, write};

/// The repository's name, for Argo CD and for the sidecar.
pub const REPOSITORY: &str = "known";
/// Where the generator notes that it changed a dependency after Helm had vendored it.
const STALE_NOTE: &str = "stale";

const LOCAL_VERSIONS: &[&str] = &["1.2.3", "1.2.3", "1.2.3+b.1", "v1.2.3", "1.2.4", "1.3.0-rc.1"];
const LOCAL_RANGES: &[&str] = &[
    "1.2.3",
    "1.x",
    "~1.2",
    "^1.0.0-0",
    ">=1.2.3 <2",
    "*",
    "1.2",
    "1 - 2",
    ">0.0.0-0",
    "2.x || 1.2.x",
];
/// No version fits two of these lists, since Helm would take either copy for a range.
const REMOTE_RANGES: [&[&str]; 2] = [
    &["1.0.0", "^1", "~1.0", "1.1", "<2.0.0", "v1.0.0", "1.x.x", "!=2.0.0, >=1"],
    &["2.0.0", ">=2", ">1", ">=2.0.0-0", "3.0.0-rc.1", "^3"],
];
const IGNORED: &[&str] = &[
    "*.md",
    "docs/",
    "/notes.txt",
    "docs/*.txt",
    "n?tes.*",
    "[d-f]*/",
    "notes.txt/",
    "# notes.txt",
    "docs",
];

pub fn generate(rng: &mut Rng, url: &str, served: &Served) -> Case {
    let mut case = Case::default();
    let mut declared = Vec::new();
    for name in ["cache", "queue"].into_iter().take(rng.usize(..3)) {
        let is_inside = one_in(rng, 4);
        let directory = if is_inside { format!("app/charts/{name}") } else { name.to_owned() };
        let version = pick(rng, LOCAL_VERSIONS);
        add_chart(
            rng,
            &mut case,
            &directory,
            &json!({"apiVersion": "v2", "name": name, "version": version}),
        );
        for _ in 0..rng.usize(1..3) {
            let (range, repository) = match is_inside {
                true => (version, String::new()),
                false => (pick(rng, LOCAL_RANGES), format!("file://../{name}")),
            };
            declared.push(json!({"name": name, "version": range, "repository": repository}));
        }
    }
    for ranges in &REMOTE_RANGES[..rng.usize(usize::from(declared.is_empty())..3)] {
        let repository = format!("{}{REPOSITORY}", pick(rng, &["@", "alias:"]));
        declared
            .push(json!({"name": "lib", "version": pick(rng, ranges), "repository": repository}));
    }
    let keys = add_options(rng, &mut declared);
    let mut chart =
        json!({"apiVersion": "v2", "name": "web", "version": "1.0.0", "dependencies": declared});
    add_chart(rng, &mut case, "app", &chart);
    let switches = keys
        .iter()
        .map(|key| format!("  {key}: {}\n", pick(rng, &["true", "no", "on", "'false'", "~"])));
    let switches: String = switches.collect();
    case.add("app/values.yaml", format!("use:\n{switches}tags: {{extra: {}}}\n", rng.bool()));

    if one_in(rng, 2) {
        let is_vendored = vendor(rng, &mut case, url, served);
        let first = &mut chart["dependencies"][0];
        match rng.u8(..6) {
            0 => first["condition"] = "use.none".into(),
            1 if first["repository"] != "" => {
                first["version"] = pick(rng, &["1.1.0", "1.2.4", "^1"]).into();
                if is_vendored {
                    case.add(STALE_NOTE, "");
                }
            }
            _ => {}
        }
        case.add("app/Chart.yaml", format!("{chart:#}"));
    }
    add_values(
        rng,
        &mut case,
        &keys.iter().map(String::as_str).chain(["global"]).collect::<Vec<_>>(),
    );
    case
}

/// Argo CD renders an archive of the wrong version, which we replace or refuse.
pub fn is_listed(mismatch: &Mismatch<'_>) -> bool {
    mismatch.case.files.contains_key(STALE_NOTE) && mismatch.native.is_ok()
}

/// Returns what each dependency is called in values.
fn add_options(rng: &mut Rng, declared: &mut [Value]) -> Vec<String> {
    let mut keys = Vec::new();
    for (index, dependency) in declared.iter_mut().enumerate() {
        let mut key = dependency["name"].as_str().unwrap().to_owned();
        if keys.contains(&key) || one_in(rng, 3) {
            key = format!("other{index}");
            dependency["alias"] = key.clone().into();
        }
        match rng.u8(..6) {
            0 | 1 => dependency["condition"] = format!("use.missing,use.{key}").into(),
            2 => dependency["tags"] = json!(["extra", "a<b"]),
            3 => dependency["import-values"] = json!([{"parent": "imported", "child": "a"}, "b"]),
            4 => dependency["enabled"] = rng.bool().into(),
            _ => {}
        }
        keys.push(key);
    }
    keys
}

fn add_chart(rng: &mut Rng, case: &mut Case, directory: &str, metadata: &Value) {
    let ignored = format!("{}\n{}\n", pick(rng, IGNORED), pick(rng, IGNORED));
    let defaults = values::map(rng, &[], 0);
    for (path, text) in [
        ("Chart.yaml", format!("{metadata:#}")),
        ("values.yaml", values::saved(rng, &defaults)),
        (".helmignore", values::saved(rng, &ignored)),
        ("templates/test.yaml", TEMPLATE.into()),
        ("notes.txt", String::new()),
        ("docs/notes.txt", String::new()),
        ("docs/more/index.md", String::new()),
    ] {
        case.add(format!("{directory}/{path}"), text);
    }
}

/// Keeps some of what `helm dependency update` writes. Returns whether that has an archive.
fn vendor(rng: &mut Rng, case: &mut Case, url: &str, served: &Served) -> bool {
    let index = String::from_utf8_lossy(&served.0["/charts/index.yaml"]);
    let home = files(&[
        (
            "repositories.yaml",
            &json!({"repositories": [{"name": REPOSITORY, "url": url}]}).to_string(),
        ),
        (
            &format!("cache/{REPOSITORY}-index.yaml"),
            &index.replace("version: 1.1.0", "version: 0.1.0"),
        ),
    ]);
    let root = home.path().join("case");
    for (path, content) in &case.files {
        write(&root.join(path), str::from_utf8(content).unwrap());
    }
    let mut helm = Command::new("helm");
    helm.args(["dependency", "update", "--skip-refresh", "case/app"]).current_dir(&home);
    helm.args(["--repository-config", "repositories.yaml", "--repository-cache", "cache"]);
    let (keeps_lock, of_three) = (!one_in(rng, 4), rng.u8(..4));
    if !helm.env("HOME", home.path()).output().unwrap().status.success() {
        return false;
    }
    if keeps_lock {
        case.add("app/Chart.lock", fs::read(root.join("app/Chart.lock")).unwrap());
    }
    let mut archives: Vec<_> =
        fs::read_dir(root.join("app/charts")).unwrap().flatten().map(|it| it.path()).collect();
    archives.retain(|path| path.is_file());
    archives.sort();
    // Argo CD looks only for a name, so it would not notice that one of two versions is missing.
    let is_kept = [(); 3].map(|()| rng.u8(..3) < of_three);
    archives.retain(|path| {
        let name = path.file_name().unwrap().to_str().unwrap();
        ["cache", "queue", "lib"]
            .iter()
            .zip(is_kept)
            .any(|(start, is_kept)| is_kept && name.starts_with(start))
    });
    for path in &archives {
        case.add(path.strip_prefix(&root).unwrap().to_str().unwrap(), fs::read(path).unwrap());
    }
    !archives.is_empty()
}
