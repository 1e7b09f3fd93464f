//! Small inputs that stand for huge fleets. Each is refused before it takes the memory.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::fleet::URL;
use crate::support::{BINARY, assert_contains, files, write};

/// Of address space. Each input here would take several times as much.
const MEMORY_KIB: usize = 1 << 20;

fn run_in_little_memory(directory: &Path, arguments: &str) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit -v {MEMORY_KIB} && exec \"$@\""), "sh", BINARY]);
    // glibc reserves 64 MiB of addresses for each thread's arena.
    shell.env_clear().env("MALLOC_ARENA_MAX", "1").current_dir(directory);
    shell.args(arguments.split(' ')).output().unwrap()
}

#[track_caller]
fn assert_refused(contents: &[(String, String)], arguments: &str, message: &[&str]) {
    let directory = files(&[]);
    contents.iter().for_each(|(path, text)| write(&directory.path().join(path), text));
    let output = run_in_little_memory(directory.path(), arguments);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "expected {message:?}, but got: {errors:.2000}");
    assert_contains(&errors, message);
}

#[track_caller]
fn assert_sets_refused(specs: &[Value], message: &[&str]) {
    let file = |(at, spec): (usize, &Value)| {
        let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
            "metadata": {"name": format!("s{at}")}, "spec": spec});
        (format!("s{at}.json"), set.to_string())
    };
    assert_refused(
        &Vec::from_iter(specs.iter().enumerate().map(file)),
        "apps --no-follow",
        message,
    );
}

fn list(key: &str, count: usize) -> Value {
    json!({"list": {"elements": Vec::from_iter((0..count).map(|at| json!({key: at.to_string()})))}})
}

fn matrix(first: Value, second: Value) -> Value {
    json!({"matrix": {"generators": [first, second]}})
}

fn go_set(generator: Value, annotation: &str) -> Value {
    let metadata = json!({"name": "a{{ .a }}", "annotations": {"text": annotation}});
    json!({"goTemplate": true, "generators": [generator], "template": {"metadata": metadata}})
}

/// Anchors that repeat `leaf` 9 to the power of `levels` times.
fn aliases(leaf: &str, levels: usize) -> String {
    let level =
        |at: usize| format!("x{at}: &x{at} [{}]\n", vec![format!("*x{}", at - 1); 9].join(", "));
    format!("x0: &x0 {leaf}\n{}", (1..=levels).map(level).collect::<String>())
}

fn application(name: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\n\
         spec: {{source: {{repoURL: '{URL}', {source}}}}}\n"
    )
}

#[test]
fn aliases_count_a_long_string_wherever_it_stands() {
    let long = "x".repeat(55_000);
    for leaf in [
        "LONG",
        "[LONG]",
        "{k: LONG}",
        "{? LONG : v}",
        "[[{k: ['LONG']}]]",
        "{<<: {k: LONG}}",
        "\n- |\n  LONG",
    ] {
        let bomb = aliases(&leaf.replace("LONG", &long), 5);
        let manifest = [("a.yaml".into(), application("a", "path: a") + &bomb)];
        assert_refused(&manifest, "apps --no-follow", &["a.yaml", "aliases expand"]);
        let other = [("a.txt".into(), bomb)];
        for flag in ["--clusters", "--generator-parameters"] {
            assert_refused(&other, &format!("apps {flag} a.txt"), &["a.txt", "aliases expand"]);
        }
    }
}

#[test]
fn files_that_are_each_allowed_count_together() {
    let bulk = aliases(&"x".repeat(30_000), 3);
    let file =
        |at| (format!("children/{at}/a.yaml"), application(&format!("a{at}"), "path: a") + &bulk);
    let mut contents: Vec<_> = (0..100).map(file).collect();
    assert_refused(&contents, "apps --no-follow", &["manifests may take 200 MiB"]);

    // Each parent's render stays within --max-output-size.
    let parent =
        |at| format!("---\n{}", application(&format!("p{at}"), &format!("path: children/{at}")));
    contents.push(("root.yaml".into(), (0..100).map(parent).collect()));
    assert_refused(
        &contents,
        "apps root.yaml",
        &["the apps of apps", "manifests may take 200 MiB"],
    );
}

#[test]
fn sets_and_generators_count_together() {
    let set = |generators: &[Value]| json!({"generators": generators, "template": {"metadata": {"name": "{{a}}-{{b}}"}}});
    let [mut small, large, too_large] = [("c", 20, 20), ("a", 316, 316), ("a", 3000, 3000)]
        .map(|(key, rows, columns)| matrix(list(key, rows), list("b", columns)));
    small["matrix"]["template"] = json!({"metadata": {"name": "c{{c}}-{{b}}"}});
    let message = "a fleet may have 100000 Applications";
    assert_sets_refused(&[set(&[small.clone(), large.clone()])], &["ApplicationSet s0", message]);
    assert_sets_refused(&[set(&[small]), set(&[large])], &["ApplicationSet s1", message]);
    assert_sets_refused(&vec![set(&[too_large]); 5], &["s0", "may give 100000 Applications"]);
}

#[test]
fn large_rows_count_by_their_bytes() {
    let large = r#"{{ repeat 4000000 "x" }}"#;
    assert_sets_refused(&[go_set(list("a", 2000), large)], &["manifests may take 200 MiB"]);

    let in_values = json!({"clusters": {"values": {"large": large}}});
    let message = "parameters may take 200 MiB";
    assert_sets_refused(&[go_set(matrix(list("a", 2000), in_values), "")], &[message]);

    // Without goTemplate, the long key is repeated in the name of each parameter.
    let nested = json!({"values": Value::from_iter((0..10_000).map(|at| (at.to_string(), "")))});
    let file = json!({"k".repeat(500_000): nested}).to_string();
    let set = json!({"kind": "ApplicationSet", "spec": {
        "generators": [{"git": {"repoURL": URL, "files": [{"path": "file.json"}]}}]}});
    let contents = [
        ("set.json".into(), set.to_string()),
        ("file.json".into(), file.replace("{\"k", "{? \"k")),
    ];
    assert_refused(&contents, "apps set.json", &[message]);
}

#[test]
fn the_fields_of_a_template_share_its_limit_on_text() {
    let generator = json!({"list": {"elements": [{"a": "x".repeat(1_000_000)}]}});
    let fields = Value::from_iter((0..5000).map(|at| (format!("k{at}"), "{{a}}")));
    for annotations in [json!({"k": "{{a}}".repeat(5000)}), fields] {
        let template = json!({"metadata": {"name": "a", "annotations": annotations}});
        let set = json!({"generators": [generator], "template": template});
        assert_sets_refused(&[set], &["more than 4 MiB"]);
    }
}

#[test]
fn text_is_refused_before_it_is_made() {
    let many = |word: &str| format!("{word} ").repeat(1000);
    for action in [
        r#"printf (repeat 100000 "%50000[1]d") 1"#,
        r#"printf (repeat 1000 "%[1]s") $text"#,
        &format!(r#"printf (repeat 1000 "%50000d") {}"#, many("1")),
        &format!(r#"printf (repeat 1000 "%*d") {}"#, many("50000 1")),
        &format!(r#"printf (repeat 1000 "%.50000f") {}"#, many("1.5")),
        &format!("cat {}", many("$text")),
        &format!("print {}", many("$text")),
        &format!("quote {}", many("$text")),
        &format!("concat {}", many("$list")),
        r#"split "" $text"#,
        r#"splitList "" $text"#,
        r#"fromJson (printf "[%s0]" (repeat 500000 `{"":0},`))"#,
        r#"fromYamlArray (repeat 500000 "- a: 1\n")"#,
    ] {
        let template = format!(
            r#"{{{{ $text := repeat 4000000 "x" }}}}{{{{ $list := until 400000 }}}}{{{{ {action} }}}}"#
        );
        assert_sets_refused(
            &[go_set(list("a", 1), &template)],
            &["ApplicationSet s0", "it ", " more than "],
        );
    }
}

#[test]
fn every_kind_of_work_counts_as_steps() {
    let define = |at| {
        format!(
            r#"{{{{define "t{at}"}}}}{0}{0}{{{{end}}}}"#,
            format_args!(r#"{{{{template "t{}" 1}}}}"#, at + 1)
        )
    };
    let calls =
        (0..45).map(define).collect::<String>() + r#"{{define "t45"}}{{end}}{{template "t0" 1}}"#;
    let shared = r#"{{$d := dict}}{{$top := $d}}{{range 45}}{{$n := dict}}{{$_ := set $d "a" $n}}{{$_ := set $d "b" $n}}{{$d = $n}}{{end}}"#;
    let in_a_loop = |body: &str| {
        format!(
            r#"{{{{$text := repeat 4000000 "x"}}}}{{{{$d := dict}}}}{{{{range 100000}}}}{body}{{{{end}}}}"#
        )
    };
    let steps = "more than 1000000 steps";
    for (template, message) in [
        (calls, steps),
        (in_a_loop(&"{{$a := 1}}".repeat(5000)), steps),
        (in_a_loop("{{if eq $text $text}}{{end}}"), steps),
        (in_a_loop("{{$_ := sha256sum $text}}"), steps),
        (in_a_loop(r#"{{$_ := set $d (toString .) (repeat 4000000 "y")}}"#), steps),
        (format!("{shared}{{{{$_ := merge $top $top}}}}"), steps),
        (format!("{shared}{{{{$top}}}}"), "more than 4 MiB"),
        (format!("{shared}{{{{toJson $top}}}}"), "more than 4 MiB"),
        (format!("{shared}{{{{deepCopy $top}}}}"), "more than 4 MiB"),
        ("{{$a := list}}{{range 100000}}{{$a = list $a}}{{end}}".into(), "more than 4 MiB"),
        (
            r#"{{$a := dict}}{{range 50000}}{{$a = dict "a" $a}}{{end}}{{$a}}"#.into(),
            "nested too deeply",
        ),
    ] {
        assert_sets_refused(&[go_set(list("a", 1), &template)], &["ApplicationSet s0", message]);
    }
}

#[test]
fn rows_share_the_steps_of_the_fleet() {
    // Reading a long text costs many steps, and little time.
    let template = r#"{{$text := repeat 4000000 "x"}}{{range 50}}{{$_ := $text}}{{end}}"#;
    assert_sets_refused(&[go_set(list("a", 1000), template)], &["may take 100000000 steps"]);
}

#[test]
fn a_map_that_rows_share_cannot_grow_without_end() {
    let first = json!({"list": {"elements": [{"shared": {"k": "v"}}]}});
    let template = r#"{{$_ := set .shared .a (repeat 4000000 "x")}}"#;
    assert_sets_refused(&[go_set(matrix(first, list("a", 1000)), template)], &["64 MiB in maps"]);
}

#[test]
fn a_source_cannot_multiply_its_variables() {
    let long = "x".repeat(100_000);
    let env = json!({"env": [{"name": "A", "value": "$ARGOCD_APP_PROJECT_NAME".repeat(50_000)}]});
    let parameters = json!({"parameters": [{"name": long, "array": vec![""; 50_000]}]});
    for plugin in [env, parameters] {
        let source = json!({"repoURL": URL, "path": ".", "plugin": plugin});
        let app = json!({"kind": "Application", "spec": {"project": long, "source": source}});
        let contents = [("a.json".into(), app.to_string())];
        assert_refused(&contents, "render --app a.json", &["expand by more than 16 MiB"]);
    }
}
