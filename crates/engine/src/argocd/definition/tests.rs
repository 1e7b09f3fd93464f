use std::fs;

use super::*;

const HEAD: &str = "kind: ConfigManagementPlugin\nmetadata: {name: p}\nspec:\n";
const GENERATE: &str = "  generate: {command: [cat], args: [a.yaml]}\n";

fn problems(spec: &str) -> Vec<String> {
    let parsed = parse("p.yaml", &format!("{HEAD}{spec}"));
    assert_eq!(
        parsed.definitions.is_empty(),
        parsed.problems.iter().any(|problem| problem.is_error())
    );
    let label = |problem: &Diagnostic| if problem.is_error() { "error" } else { "warning" };
    parsed.problems.iter().map(|problem| format!("{} {problem}", label(problem))).collect()
}

#[test]
fn steps_keep_their_order_lines_and_types() {
    let spec = "  steps:\n  - ytt:\n      values: {b: 1.0, a: '1', c: yes, d: 010, on: ~}\n    saveAs: x\n";
    let parsed = parse("p.yaml", &format!("{HEAD}{spec}"));
    let lines: Vec<_> = parsed.definitions[0].steps().unwrap().lines().map(str::trim).collect();
    let values = r#""values": {"b": 1.0,"a": "1","c": true,"d": 8,"on": null}},"#;
    assert_eq!(lines, ["[", "", "", "", r#"{"ytt": {"#, values, r#""saveAs": "x"}]"#]);
}

#[test]
fn keys_are_read_in_any_case_as_argo_cd_does() {
    let spec = format!("{GENERATE}  version: v1\n  discover: {{filename: a.yaml}}\n");
    let parsed = parse("p.yaml", &format!("{HEAD}{spec}"));
    assert_eq!(parsed.problems, []);
    assert_eq!(parsed.definitions[0].full_name(), "p-v1");
    assert_eq!(parsed.definitions[0].discovery.as_ref().unwrap().to_string(), "fileName a.yaml");
}

#[test]
fn every_problem_is_reported_with_its_line() {
    let spec = "  version: 1.0\n  generate: {command: cat}\n  lockRepo: true\n  discovery: {}\n";
    let expected = [
        "warning p.yaml:6: spec.lockRepo is obsolete, since every render has its own copy of the repository; remove it",
        "error p.yaml:7: spec.discovery is unknown; did you mean discover?",
        "error p.yaml:4: spec.version must be a string: put it in quotes",
        "error p.yaml:5: spec.generate.command must be a list",
    ];
    assert_eq!(problems(spec), expected);
}

#[test]
fn mistakes_are_explained() {
    for (spec, expected) in [
        ("  version: v1\n".to_owned(), "error p.yaml:1: spec needs either steps or generate"),
        (format!("{GENERATE}  steps: []\n"), "error p.yaml:5: spec.steps cannot be combined"),
        (format!("{GENERATE}  version: ../x\n"), "error p.yaml:5: spec.version names a socket"),
        (
            format!("{GENERATE}  discover: {{fileName: '[a'}}\n"),
            "error p.yaml:5: spec.discover.fileName: unclosed",
        ),
        (format!("{GENERATE}  discover: {{glob: a}}\n"), "belongs at spec.discover.find.glob"),
        (
            format!("{GENERATE}  discover: {{fileName: a, find: {{glob: b}}}}\n"),
            "'find.glob b' is ignored",
        ),
        (format!("{GENERATE}  allowConcurrency: true\n"), "is obsolete"),
        (format!("{GENERATE}  init: {{args: [a]}}\n"), "error p.yaml:5: spec.init has args but no"),
        (format!("{GENERATE}  inti: {{command: [a]}}\n"), "error p.yaml:5: spec.inti is unknown"),
        (format!("{GENERATE}  args: [a]\n"), "error p.yaml:5: spec.args has no effect here"),
        (format!("{GENERATE}init: {{command: [a]}}\n"), "error p.yaml:5: init has no effect here"),
        ("  generate: {command: [a], arg: [b]}\n".to_owned(), "error p.yaml:4: spec.generate.arg"),
        (format!("{GENERATE}  owner: platform\n"), "warning p.yaml:5: spec.owner is unknown"),
        (format!("{GENERATE}  parameters: {{static: [{{titel: a}}]}}\n"), "warning p.yaml:5:"),
        (format!("{GENERATE}  a: [\n"), "error p.yaml:"),
    ] {
        let found = problems(&spec);
        assert!(found.len() == 1 && found[0].contains(expected), "{spec}: {found:?}");
    }
}

#[test]
fn a_config_map_holds_definitions() {
    let inner = format!("{HEAD}{GENERATE}").replace('\n', "\n    ");
    let parsed = parse("cm.yaml", &format!("kind: ConfigMap\ndata:\n  p.yaml: |\n    {inner}"));
    assert_eq!(parsed.definitions[0].file, "cm.yaml[p.yaml]");
}

#[test]
fn dynamic_parameters_are_json() {
    let parameters =
        parameters_from_json(br#"[{"name":"a","array":null,"map":{"k":"v"}}]"#).unwrap();
    assert_eq!((parameters[0].name.as_str(), parameters[0].map["k"].as_str()), ("a", "v"));
    assert_eq!(parameters_from_json(b"null").unwrap(), []);
    assert_eq!(parameters_from_json(br#"{"name":"a"}"#).unwrap_err(), "output must be a list");
}

#[test]
fn a_broken_edit_keeps_the_last_good_definition() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("p.yaml");
    fs::write(&file, format!("{HEAD}{GENERATE}")).unwrap();
    let paths = vec![directory.path().to_owned()];
    let mut catalog = Catalog::load(Vec::new(), paths, directory.path().join("none"));
    assert!(!catalog.reload());

    fs::write(&file, "").unwrap();
    assert!(catalog.reload());
    assert!(catalog.definitions().contains_key("p") && catalog.problems()[0].is_error());

    fs::write(directory.path().join("q.yml"), format!("{HEAD}{GENERATE}")).unwrap();
    catalog.reload();
    assert!(catalog.problems()[1].message.starts_with("the plugin p is already defined in"));
    assert!(catalog.definitions()["p"].file.ends_with("p.yaml"));

    fs::remove_file(&file).unwrap();
    catalog.reload();
    assert!(catalog.definitions()["p"].file.ends_with("q.yml") && catalog.problems().is_empty());
}

#[test]
fn a_file_that_cannot_be_reached_is_not_a_removed_plugin() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("p.yaml");
    fs::write(&file, format!("{HEAD}{GENERATE}")).unwrap();
    let paths = vec![directory.path().to_owned()];
    let mut catalog = Catalog::load(Vec::new(), paths, directory.path().join("none"));
    fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink("p.yaml", &file).unwrap();
    assert!(catalog.reload());
    assert!(catalog.definitions().contains_key("p") && catalog.problems()[0].is_error());
}
