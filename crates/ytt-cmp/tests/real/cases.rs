//! The engine's `.case` files say what ytt does: this asks ytt whether that is so.
//!
//! `UPDATE_CASES=1` records ytt's output in them.

#[path = "../../../engine/tests/cases/case.rs"]
mod case;

use std::fs;
use std::path::Path;
use std::process::Command;

use case::Case;

use crate::support::files;

/// What ytt prints or writes, if it succeeds.
fn ytt(case: &Case) -> Option<String> {
    let contents: Vec<_> =
        case.files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    let directory = files(&contents);
    let mut ytt = Command::new("ytt");
    ytt.args(&case.arguments);
    for (name, _) in contents {
        match case::is_values(name) {
            true => ytt.args(["--data-values-file", name]),
            false => ytt.args(["-f", &format!("{name}={name}")]),
        };
    }
    let output = ytt.current_dir(&directory).output().expect("ytt is installed");
    output.status.success().then(|| match case.has_argument("--output-files=out") {
        true => listing(&directory.path().join("out")),
        false => String::from_utf8_lossy(&output.stdout).into_owned(),
    })
}

fn listing(directory: &Path) -> String {
    let listed = |path: &Path| {
        let name = path.strip_prefix(directory).unwrap().display();
        format!("=== {name}\n{}", fs::read_to_string(path).unwrap())
    };
    case::files_below(directory).iter().map(|path| listed(path)).collect()
}

#[test]
fn ytt_agrees_with_each_case() {
    let cases = case::all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../engine/tests/cases"));
    assert!(!cases.is_empty());
    let disagreement = |case: &Case| {
        let output = ytt(case);
        let agrees = match (case.marker.as_str(), &output) {
            ("error", _) => output.is_none(),
            ("unlike ytt", _) => output.as_ref() != Some(&case.expected),
            (_, Some(output)) => {
                case.update(output, &case.messages);
                *output == case.expected
            }
            (_, None) => false,
        };
        let output = output.unwrap_or_else(|| "an error\n".into());
        (!agrees).then(|| format!("{}: ytt gives\n{output}", case.path.display()))
    };
    let disagreements: Vec<_> = cases.iter().filter_map(disagreement).collect();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn diff_hides_a_charts_secrets_and_generated_values() {
    crate::support::fleet::run_cases("diff-helm-secrets.txt");
}

#[test]
fn check_renders_helm_and_kustomize_sources() {
    crate::support::fleet::run_cases("check-sources.txt");
}

#[test]
fn init_stands_in_for_a_root_that_is_a_chart() {
    crate::support::fleet::run_cases("init-helm.txt");
}

#[test]
fn diff_of_an_app_of_apps() {
    crate::support::fleet::run_cases("report-parents.txt");
}
