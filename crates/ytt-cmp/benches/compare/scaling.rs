//! What ten times the input costs, and what code that makes much garbage costs.

use tempfile::TempDir;

use crate::Bench;
use crate::command_line::{Invocation, comparison_row, comparison_table, observe_both};
use crate::report::{Samples, number, row, table};
use crate::support::{files, write};

/// Each file's path and text.
pub type Files = Vec<(String, String)>;
type Generate = fn(usize) -> Files;

/// Each has the size at which ytt still ends within seconds.
const WORKLOADS: [(&str, usize, Generate); 9] = [
    ("documents", 2000, documents),
    ("keys in one map", 5000, keys),
    ("keys with `and`, `or` and conditionals", 5000, conditional_keys),
    ("unknown annotations", 2000, unknown_annotations),
    ("subset overlays on as many documents", 500, overlays),
    ("values documents", 500, values_documents),
    ("library evaluations", 200, library_evaluations),
    ("files loading one module", 200, loading_files),
    ("files with a loop", 200, looping_files),
];

/// The bodies of functions that make far more values than they keep, or that lean on one builtin.
const LOOPS: [(&str, &str); 12] = [
    (
        "`s = s.replace(...)` 1,000 times on 500 KB",
        "s = 'abcdefghij' * 50000\nfor _ in range(500):\ns = s.replace('a', 'A')\n\
         s = s.replace('A', 'a')\nend\nreturn len(s)",
    ),
    (
        "`s = \"{}...\".format(s)` 7,000 times",
        "s = ''\nfor _ in range(7000): s = '{}twenty bytes of text'.format(s)\nreturn len(s)",
    ),
    (
        "`s += \"...\"` 10,000 times",
        "s = ''\nfor _ in range(10000): s += 'twenty bytes of text'\nreturn len(s)",
    ),
    ("`l = l + [i]` 10,000 times", "l = []\nfor i in range(10000): l = l + [i]\nreturn len(l)"),
    ("`l = [i] + l` 10,000 times", "l = []\nfor i in range(10000): l = [i] + l\nreturn len(l)"),
    (
        "2,000,000 rounds of integer arithmetic",
        "x = 1\nfor _ in range(2000000): x = (x * 1103515245 + 12345) % 2147483648\nreturn x",
    ),
    (
        "300,000 rounds of method calls and a comprehension",
        "d = {}\nt = 0\nfor i in range(300000):\nk = 'key-' + str(i % 1000)\nd[k] = d.get(k, 0) + 1\n\
         if i % 3 == 0 and k.endswith('7'): continue\nt += len([x for x in (1, 2, 3) if x > 1])\n\
         end\nreturn t",
    ),
    (
        "1,000,000 recursive calls",
        "def fib(n):\nif n < 2: return n\nreturn fib(n - 1) + fib(n - 2)\nend\nreturn fib(28)",
    ),
    (
        "500,000 recursive calls that each loop",
        "def walk(n):\nt = 1\nfor k in [n - 1, n - 2]:\nif k >= 0: t += walk(k)\nend\nreturn t\nend\n\
         return walk(26)",
    ),
    (
        "a dict of 100,000 keys, emptied from its front",
        "d = {i: i for i in range(100000)}\nfor key in d.keys(): d.pop(key)\nreturn len(d)",
    ),
    (
        "200 regular expressions, each used 100 times",
        "return len([1 for _ in range(100) for n in range(200) \
         if regexp.match('^app-{}-[a-z]+$'.format(n), 'app-7-web')])",
    ),
    (
        "20,000 regular expressions, each used once",
        "return len([1 for n in range(20000) \
         if regexp.match('^app-{}-[a-z]+$'.format(n), 'app-7-web')])",
    ),
];

pub fn run(bench: &Bench) {
    table(
        "Scaling",
        "Both programs at size N, and ytt-cmp at 10 N. ytt runs once.",
        &["Input", "N", "ytt ms", "N ms", "10 N ms", "Time", "ytt MB", "N MB", "10 N MB", "Memory"],
    );
    for (name, size, generate) in WORKLOADS.into_iter().filter(|it| bench.wants(it.0)) {
        let [small, large] = [size, 10 * size].map(|size| on_disk(generate(size)));
        let sides = Invocation::both(bench, small.path(), &["-f", "."]);
        let [theirs, ours] = observe_both(name, &sides);
        let [_, at_ten_times] = Invocation::both(bench, large.path(), &["-f", "."]);
        let large_peak = at_ten_times.observe().peak_megabytes;
        let [mut small_time, mut large_time] = <[Samples; 2]>::default();
        for _ in 0..bench.rounds {
            small_time.push(sides[1].milliseconds());
            large_time.push(at_ten_times.milliseconds());
        }
        let cells = [
            size.to_string(),
            number(theirs.milliseconds),
            small_time.figure(),
            large_time.figure(),
            large_time.over(&small_time).ratio(),
            number(theirs.peak_megabytes),
            number(ours.peak_megabytes),
            number(large_peak),
            number(large_peak / ours.peak_megabytes) + "x",
        ];
        row(name, &cells);
    }
    loops(bench);
}

fn loops(bench: &Bench) {
    comparison_table("Loops", "Input");
    let matchers = ("300 overlays with `by=lambda` on 4,000 documents", lambda_overlays(300, 4000));
    let inputs = [matchers].into_iter().chain(LOOPS.map(|(name, body)| (name, function(body))));
    for (name, contents) in inputs.filter(|it| bench.wants(it.0)) {
        let directory = on_disk(contents);
        let sides = Invocation::both(bench, directory.path(), &["-f", "."]);
        comparison_row(bench, name, &sides, 1);
    }
}

/// A template that prints what a function with this body returns.
fn function(body: &str) -> Files {
    let body: String = body.lines().map(|line| format!("#@ {line}\n")).collect();
    let load = "#@ load('@ytt:regexp', 'regexp')";
    vec![("app.yml".into(), format!("{load}\n#@ def f():\n{body}#@ end\nresult: #@ f()\n"))]
}

fn lambda_overlays(overlays: usize, documents: usize) -> Files {
    let document = |n| format!("---\nkind: ConfigMap\nmetadata:\n  name: app-{n}\ndata:\n  a: b\n");
    let overlay = |n| {
        format!(
            "#@overlay/match by=lambda _, left, right: left['metadata']['name'] == 'app-{n}'\n\
             ---\ndata:\n  a: c\n"
        )
    };
    vec![
        ("app.yml".into(), repeated(documents, document)),
        ("overlays.yml".into(), repeated(overlays, overlay)),
    ]
}

pub fn on_disk(contents: Files) -> TempDir {
    let directory = files(&[]);
    contents.iter().for_each(|(path, text)| write(&directory.path().join(path), text));
    directory
}

pub fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

pub fn deployment(name: &str, replicas: &str) -> String {
    format!(
        "---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\n  labels: {{tier: web}}\n\
         spec:\n  replicas: {replicas}\n  template:\n    spec:\n      containers:\n      - name: main\n        \
         image: registry.example.com/web:1.2.3\n        ports: [{{containerPort: 8080}}]\n"
    )
}

fn documents(count: usize) -> Files {
    let text = repeated(count, |n| deployment(&format!("app-{n}"), &format!("#@ {n} % 5")));
    vec![("app.yml".into(), text)]
}

fn keys(count: usize) -> Files {
    vec![("app.yml".into(), repeated(count, |n| format!("key-{n}: #@ {n} + 1\n")))]
}

fn conditional_keys(count: usize) -> Files {
    let operators = ["and 1", "or 1", "if True else 1"];
    vec![("app.yml".into(), repeated(count, |n| format!("key-{n}: #@ {n} {}\n", operators[n % 3])))]
}

/// Each is a warning.
fn unknown_annotations(count: usize) -> Files {
    vec![("app.yml".into(), repeated(count, |n| format!("#@team/owner\nkey-{n}: {n}\n")))]
}

fn overlays(count: usize) -> Files {
    let overlay = |n| {
        format!(
            "#@overlay/match by=overlay.subset({{'kind': 'Deployment', 'metadata': {{'name': 'app-{n}'}}}})\n\
             ---\nspec:\n  replicas: {n}\n"
        )
    };
    let load = "#@ load('@ytt:overlay', 'overlay')\n".to_owned();
    vec![
        ("app.yml".into(), repeated(count, |n| deployment(&format!("app-{n}"), "1"))),
        ("overlays.yml".into(), load + &repeated(count, overlay)),
    ]
}

/// Each adds a key, so that the values grow too.
fn values_documents(count: usize) -> Files {
    let document = |n| {
        format!("#@data/values\n---\n#@overlay/match missing_ok=True\nkey-{n}: {{size: {n}}}\n")
    };
    vec![
        ("app.yml".into(), "#@ load('@ytt:data', 'data')\nvalues: #@ data.values\n".into()),
        ("values.yml".into(), repeated(count, document)),
    ]
}

fn library_evaluations(count: usize) -> Files {
    let app = format!(
        "#@ load('@ytt:library', 'library')\n#@ load('@ytt:template', 'template')\n\
         #@ for n in range({count}):\n\
         --- #@ template.replace(library.get('web').with_data_values({{'name': 'app-' + str(n)}}).eval())\n\
         #@ end\n"
    );
    let deployments = repeated(5, |n| deployment(&format!("#@ data.values.name + '-{n}'"), "1"));
    vec![
        ("app.yml".into(), app),
        ("_ytt_lib/web/schema.yml".into(), "#@data/values-schema\n---\nname: ''\n".into()),
        ("_ytt_lib/web/web.yml".into(), format!("#@ load('@ytt:data', 'data')\n{deployments}")),
    ]
}

fn loading_files(count: usize) -> Files {
    let module = repeated(100, |n| format!("def name_{n}(app):\n  return app + '-{n}'\nend\n"));
    let file = |n| {
        let deployment = deployment(&format!("#@ name_7('app-{n}')"), "1");
        (format!("app-{n}.yml"), format!("#@ load('names.star', 'name_7')\n{deployment}"))
    };
    (0..count).map(file).chain([("names.star".into(), module)]).collect()
}

fn looping_files(count: usize) -> Files {
    let text = |n| format!("name: app-{n}\nports:\n#@ for port in [80, 443]:\n- #@ port\n#@ end\n");
    (0..count).map(|n| (format!("app-{n}.yml"), text(n))).collect()
}
