//! Fails when the engine has a builtin, method, `@ytt:` function or annotation that no case uses.
//!
//! `dir` lists methods and functions. Nothing lists the builtins, modules and annotations, so the
//! engine is asked about each name that stands in quotes anywhere in its source.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;
use ytt_cmp_engine::ytt::Cache;

use crate::case::{self, Case};

/// An expression for each type that has methods, and the folder of its cases.
const TYPES: [(&str, &str); 10] = [
    ("''", "runtime/strings"),
    ("[]", "runtime/lists"),
    ("{}", "runtime/dicts"),
    ("set()", "runtime/sets"),
    ("assert.min(1)", "stdlib/assert"),
    ("ip.parse_addr('::')", "stdlib/ip"),
    ("ip.parse_cidr('::/0')[1]", "stdlib/ip"),
    ("url.parse('//user@host')", "stdlib/url"),
    ("url.parse('//user@host').user", "stdlib/url"),
    ("library.get('app')", "workspace/library"),
];

#[test]
fn each_builtin_has_a_case() {
    let is_builtin = |name: &String| {
        ask(&format!("a: #@ type({name})")).0.as_deref() == Some("a: builtin_function_or_method\n")
    };
    let builtins = quoted_in_the_source("[a-z_0-9]+").into_iter().filter(is_builtin);
    assert_used("runtime", builtins.map(|name| format!(r"[^.\w]{name}\(")));
}

#[test]
fn each_method_has_a_case() {
    for (value, folder) in TYPES {
        let names = dir(&["assert", "ip", "library", "url"], value);
        assert_used(folder, names.iter().map(|name| format!(r"\.{name}\b")));
    }
}

#[test]
fn each_member_of_a_ytt_module_has_a_case() {
    let is_module = |name: &String| ask(&load(name)).0.is_some();
    let modules = quoted_in_the_source("[a-z_0-9]+").into_iter().filter(is_module);
    let members = modules.flat_map(|module| {
        dir(&[&module], &module).into_iter().map(move |name| format!(r"\b{module}\.{name}\b"))
    });
    assert_used("", members);
}

/// Each overlay operation is an annotation.
#[test]
fn each_annotation_has_a_case() {
    let is_known =
        |name: &String| !ask(&format!("#@{name}\na: 1")).1.contains("is not an annotation");
    assert!(!is_known(&"no/such".into()));
    let annotations = quoted_in_the_source("[a-z]+/[a-z-]+").into_iter().filter(is_known);
    assert_used("", annotations.map(|name| format!(r"#@{name}\s")));
}

/// Each pattern matches the input of a case in `folder` whose output is ytt's.
#[track_caller]
fn assert_used(folder: &str, patterns: impl Iterator<Item = String>) {
    let cases = case::all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder));
    let files = cases.into_iter().filter(|case| case.marker.is_empty()).flat_map(|case| case.files);
    let inputs: String = files.map(|(_, text)| text).collect();
    let mut patterns: Vec<_> = patterns.collect();
    assert!(!patterns.is_empty());
    patterns.retain(|pattern| !Regex::new(pattern).unwrap().is_match(&inputs));
    assert!(patterns.is_empty(), "no case in cases/{folder} has {}", patterns.join(" or "));
}

fn quoted_in_the_source(pattern: &str) -> BTreeSet<String> {
    let quoted = Regex::new(&format!("\"({pattern})\"")).unwrap();
    let files = case::files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let source: String = files.iter().filter_map(|it| std::fs::read_to_string(it).ok()).collect();
    quoted.captures_iter(&source).map(|found| found[1].to_owned()).collect()
}

fn dir(modules: &[&str], value: &str) -> Vec<String> {
    let loads: String = modules.iter().map(|name| load(name)).collect();
    let listed = ask(&format!("{loads}--- #@ dir({value})")).0.expect(value);
    listed.lines().map(|line| line.strip_prefix("- ").expect(value).to_owned()).collect()
}

fn load(module: &str) -> String {
    format!("#@ load('@ytt:{module}', '{module}')\n")
}

/// A template's output, if it has no error, and its messages.
fn ask(template: &str) -> (Option<String>, String) {
    let files = [("in.yml", template), ("_ytt_lib/app/app.yml", "")];
    let files = files.map(|(name, text)| (name.into(), text.into())).into();
    let (result, messages) = crate::run::run(&Case { files, ..Case::default() }, &Cache::default());
    (result.ok(), messages)
}
