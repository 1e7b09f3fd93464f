//! What ten times the fleet costs `apps` and `diff`, whatever its names and its changes.

use std::path::Path;
use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::report::{Samples, row, table};
use crate::scaling::{Files, on_disk, repeated};
use crate::support::fleet::{URL, commit};
use crate::support::write;
use crate::{Bench, usage};

/// The most that ten times the size may cost.
const BAR: f64 = 12.0;
const APPS: &str = "apps --no-follow";
const DIFF: &str = "diff old new";

/// A repository, and how to tell that a command has read all of it.
struct Input {
    files: Files,
    arguments: &'static str,
    /// The output has this text, this many times.
    expected: (String, usize),
}

/// Gets the size, and the word in which two revisions differ.
type Generate = fn(usize, &str) -> Input;

const ROWS: [(&str, usize, Generate); 17] = [
    ("`diff`: lines, every tenth changed", 50_000, scattered_changes),
    ("`diff`: lines of few kinds, every tenth changed", 50_000, repetitive_lines),
    ("`diff`: lines in a new order", 20_000, reordered_lines),
    ("`diff`: objects with one `generateName`", 3000, unnamed_objects),
    ("`diff`: KB of base64 beside a Secret", 400, base64_beside_a_secret),
    ("`diff`: children that each get a secret", 500, children_with_secrets),
    ("`diff`: one app name in many namespaces", 800, one_name_in_many_namespaces),
    ("`diff`: parents that each lose a child", 500, lost_children),
    ("`apps`: one app name in many files", 3000, one_name_in_many_files),
    ("`apps`: matrix rows with a templated `files` path", 2000, |count, _| {
        templated_git(count, "files", "{{ .path.path }}/web/config.json")
    }),
    ("`apps`: matrix rows with a templated `directories` path", 2000, |count, _| {
        templated_git(count, "directories", "{{ .path.path }}/*")
    }),
    ("`apps`: matrix rows with a parameter after a wildcard", 2000, |count, _| {
        templated_git(count, "files", "*/{{ .path.basename }}/*.json")
    }),
    ("`apps`: matrix rows that each select a cluster", 2000, selected_clusters),
    ("`apps`: sets that each have a git generator", 1000, sets_with_git),
    ("`apps`: directories that a git generator excludes", 1000, exclusions),
    ("`apps`: keys that `set` adds to a map", 8000, |count, _| {
        filled_map(count, "$_ := set $map (toString .) 1")
    }),
    ("`apps`: keys that `merge` adds to a map", 4000, |count, _| {
        filled_map(count, "$_ := merge $map (dict (toString .) 1)")
    }),
];

pub fn run(bench: &Bench) {
    table(
        "Fleet growth",
        "CPU time with the workers' and Git's, and the peak resident memory of the largest process.",
        &["Input", "N", "N ms", "10 N ms", "CPU", "N MB", "10 N MB", "Memory"],
    );
    let mut over_the_bar = Vec::new();
    for (name, size, generate) in ROWS.into_iter().filter(|(name, ..)| bench.wants(name)) {
        let size = size.div_ceil(bench.shrink);
        let repositories = [size, 10 * size].map(|size| repository(size, generate));
        let [mut cpu, mut memory] = <[[Samples; 2]; 2]>::default();
        for _ in 0..bench.rounds {
            for (at, (directory, input)) in repositories.iter().enumerate() {
                let (milliseconds, megabytes) = measure(bench, directory.path(), input);
                cpu[at].push(milliseconds);
                memory[at].push(megabytes);
            }
        }
        let mut cells = vec![size.to_string()];
        for [small, large] in [cpu, memory] {
            let growth = large.over(&small);
            over_the_bar.extend((growth.median() > BAR).then_some(name));
            cells.extend([small.figure(), large.figure(), growth.ratio()]);
        }
        row(name, &cells);
    }
    over_the_bar.dedup();
    match over_the_bar.is_empty() {
        true => println!("\nNo row grows by more than {BAR} times."),
        false => println!("\nThese grow by more than {BAR} times: {}.", over_the_bar.join("; ")),
    }
}

fn repository(size: usize, generate: Generate) -> (TempDir, Input) {
    let mut input = generate(size, "old");
    let directory = on_disk(std::mem::take(&mut input.files));
    if input.arguments.starts_with("diff") {
        commit(directory.path(), "old");
        let changed = generate(size, "new").files;
        changed.iter().for_each(|(path, text)| write(&directory.path().join(path), text));
        commit(directory.path(), "new");
    }
    (directory, input)
}

/// The milliseconds of CPU, and the peak in MB.
fn measure(bench: &Bench, directory: &Path, input: &Input) -> (f64, f64) {
    let report = tempfile::NamedTempFile::new().unwrap();
    let mut time = Command::new("time");
    time.args(["--quiet", "--format=%U %S %M", "--output"]).arg(report.path()).arg(&bench.binary);
    time.args(input.arguments.split(' ')).current_dir(directory);
    if input.arguments.contains("--secret-dir") {
        time.env("AVP_TYPE", "directory");
    }
    let output = time.output().unwrap();
    let (text, count) = &input.expected;
    let printed = String::from_utf8_lossy(&output.stdout);
    // A long report repeats its first line at the end.
    let (first, rest) = printed.split_once('\n').unwrap_or_default();
    let rest = rest.trim_end().strip_suffix(first).unwrap_or(rest);
    let found = first.matches(text).count() + rest.matches(text).count();
    assert_eq!(found, *count, "{text}: {:.2000}", String::from_utf8_lossy(&output.stderr));
    let report = std::fs::read_to_string(&report).unwrap();
    let figures: Vec<f64> = report.split_whitespace().map(|word| word.parse().unwrap()).collect();
    // GNU time counts in hundredths of a second.
    (((figures[0] + figures[1]) * 1000.0).max(10.0), usage::megabytes(figures[2]))
}

fn application(name: &str, path: &str, env: &[(&str, &str)]) -> Value {
    let env = Vec::from_iter(env.iter().map(|(name, value)| json!({"name": name, "value": value})));
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name},
        "spec": {"source": {"repoURL": URL, "path": path, "plugin": {"name": "ytt", "env": env}}}})
}

fn config_map(data: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata:\n{data}")
}

fn one_app(manifests: String, text: &str, count: usize) -> Input {
    let app = application("a", "app", &[]).to_string();
    let files = vec![("a.json".into(), app), ("app/all.yml".into(), manifests)];
    Input { files, arguments: DIFF, expected: (text.into(), count) }
}

fn long_value(count: usize, line: impl Fn(usize) -> String) -> String {
    config_map(&format!("  file: |\n{}", repeated(count, |at| format!("    {}\n", line(at)))))
}

/// Looks random, and is the same in each run.
fn scrambled(number: usize) -> u64 {
    let mixed = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(29)
}

fn scattered_changes(count: usize, word: &str) -> Input {
    let line = |at| format!("line {at} of a dashboard, {}.", if at % 10 == 0 { word } else { "" });
    one_app(long_value(count, line), ", new.", count.div_ceil(10))
}

fn repetitive_lines(count: usize, word: &str) -> Input {
    let line =
        |at| format!("kind {}", (scrambled(at) + u64::from(at % 10 == 0 && word == "new")) % 7);
    one_app(long_value(count, line), "1 changed", 1)
}

fn reordered_lines(count: usize, word: &str) -> Input {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by_key(|at| if word == "new" { scrambled(*at) } else { 0 });
    one_app(long_value(count, |at| format!("line {}", order[at])), "1 changed", 1)
}

fn unnamed_objects(count: usize, word: &str) -> Input {
    let job = |at| {
        format!(
            "---\napiVersion: batch/v1\nkind: Job\nmetadata: {{generateName: job-}}\nspec: {{run: {word}-{at}}}\n"
        )
    };
    one_app(repeated(count, job), "run: new-", count)
}

fn base64_beside_a_secret(kilobytes: usize, word: &str) -> Input {
    let bytes = Vec::from_iter((0..kilobytes * 750 / 8).flat_map(|at| scrambled(at).to_be_bytes()));
    let encoded = base64::prelude::BASE64_STANDARD.encode(bytes);
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {password: plum-tree-gate}\n";
    one_app(config_map(&format!("  blob: {encoded}\n  word: {word}\n")) + secret, "word: new", 1)
}

fn children_with_secrets(count: usize, word: &str) -> Input {
    let child = |at| {
        let token = format!("<path:a{at}#token>");
        format!("---\n{}\n", application(&format!("a{at}"), "app", &[("TOKEN", &token)]))
    };
    let app = config_map(&format!("  word: {word}\n  token: #@ app.env['TOKEN']\n"));
    let mut files = vec![
        ("root.json".into(), application("root", "root", &[("STEPS", "[ytt, vault]")]).to_string()),
        // The code keeps a search from taking the children for plain manifests.
        ("root/children.yml".into(), format!("#@ unused = 1\n{}", repeated(count, child))),
        ("app/all.yml".into(), format!("#@ load('@argocd:app', 'app')\n{app}")),
    ];
    files.extend(
        (0..count).map(|at| (format!("secrets/a{at}/token"), format!("{:016x}", scrambled(at)))),
    );
    let arguments = "diff old new --secrets --secret-dir secrets";
    Input { files, arguments, expected: (format!("{count} changed"), 1) }
}

fn one_name_in_many_namespaces(count: usize, word: &str) -> Input {
    let tenant = |at| {
        let mut app = application("web", "app", &[]);
        app["metadata"]["namespace"] = format!("tenant-{at}").into();
        format!("---\n{app}\n")
    };
    let app = config_map(&format!("  word: {word}\n"));
    let files = vec![("apps.yaml".into(), repeated(count, tenant)), ("app/all.yml".into(), app)];
    let arguments = "diff old new --argocd-namespace argocd";
    Input { files, arguments, expected: (format!("{count} changed"), 1) }
}

fn lost_children(count: usize, word: &str) -> Input {
    let parent = |at| format!("---\n{}\n", application(&format!("p{at}"), "parent", &[]));
    let child = format!(
        "#@ load('@argocd:app', 'app')\n---\napiVersion: argoproj.io/v1alpha1\nkind: Application\n\
         metadata:\n  name: #@ app.name + '-{word}'\nspec: {{source: {{repoURL: '{URL}', chart: web}}}}\n"
    );
    let files =
        vec![("apps.yaml".into(), repeated(count, parent)), ("parent/child.yml".into(), child)];
    Input { files, arguments: DIFF, expected: (format!("{count} removed"), 1) }
}

fn one_name_in_many_files(count: usize, _: &str) -> Input {
    let file =
        |at| (format!("c{at}/web.json"), application("web", &format!("c{at}"), &[]).to_string());
    Input {
        files: (0..count).map(file).collect(),
        arguments: APPS,
        expected: ("web.json".into(), count),
    }
}

fn set(name: &str, generator: Value, app_name: &str) -> (String, String) {
    let template = json!({"metadata": {"name": app_name}, "spec": {"source": {"repoURL": URL, "path": "app"}}});
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": name},
        "spec": {"goTemplate": true, "generators": [generator], "template": template}});
    (format!("sets/{name}.yaml"), set.to_string())
}

fn git(kind: &str, pattern: &str) -> Value {
    json!({"git": {"repoURL": URL, "revision": "HEAD", kind: [{"path": pattern}]}})
}

/// The sets, beside a directory for each of `count` clusters. Each cluster gets one Application.
fn with_clusters(count: usize, sets: impl IntoIterator<Item = (String, String)>) -> Input {
    let clusters = (0..count).map(|at| (format!("clusters/c{at}/web/config.json"), "{}".into()));
    Input {
        files: clusters.chain(sets).collect(),
        arguments: APPS,
        expected: ("ApplicationSet".into(), count),
    }
}

fn templated_git(count: usize, kind: &str, pattern: &str) -> Input {
    let mut second = git(kind, pattern);
    second["git"]["pathParamPrefix"] = "app".into();
    let matrix = json!({"matrix": {"generators": [git("directories", "clusters/*"), second]}});
    with_clusters(count, [set("all", matrix, "{{ .path.basename }}")])
}

fn selected_clusters(count: usize, _: &str) -> Input {
    let secret = |at| {
        let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "id": format!("c{at}")});
        let data =
            json!({"name": format!("c{at}"), "server": format!("https://c{at}.example.com")});
        format!(
            "---\n{}\n",
            json!({"kind": "Secret", "metadata": {"labels": labels}, "stringData": data})
        )
    };
    let second = json!({"clusters": {"selector": {"matchLabels": {"id": "{{ .path.basename }}"}}}});
    let matrix = json!({"matrix": {"generators": [git("directories", "clusters/*"), second]}});
    let files =
        [set("all", matrix, "{{ .name }}"), ("clusters.txt".into(), repeated(count, secret))];
    Input { arguments: "apps --no-follow --clusters clusters.txt", ..with_clusters(count, files) }
}

fn sets_with_git(count: usize, _: &str) -> Input {
    let of_cluster = |at| {
        let name = format!("c{at}");
        set(&name, git("directories", &format!("clusters/{name}/*")), &name)
    };
    with_clusters(count, (0..count).map(of_cluster))
}

fn exclusions(count: usize, _: &str) -> Input {
    let excluded = (1..count).map(|at| json!({"path": format!("clusters/c{at}"), "exclude": true}));
    let mut generator = git("directories", "clusters/*");
    generator["git"]["directories"].as_array_mut().unwrap().extend(excluded);
    let input = with_clusters(count, [set("all", generator, "{{ .path.basename }}")]);
    Input { expected: ("ApplicationSet".into(), 1), ..input }
}

/// Ten Applications, so that the time is long enough to measure within a template's steps.
fn filled_map(count: usize, action: &str) -> Input {
    let rows = Vec::from_iter((0..10).map(|at| json!({"row": at})));
    let name = format!(
        "{{{{ $map := dict }}}}{{{{ range {count} }}}}{{{{ {action} }}}}{{{{ end }}}}a{{{{ .row }}}}-keys-{{{{ len $map }}}}"
    );
    let files = vec![set("all", json!({"list": {"elements": rows}}), &name)];
    Input { files, arguments: APPS, expected: (format!("keys-{count} "), 10) }
}
