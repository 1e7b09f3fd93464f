//! The ways to install: the image, the chart and its snippets, and cargo. The image's test needs root.

mod application_set;
mod build_cache;
mod cargo;
mod chart;
mod cluster;
mod generated_sets;
mod image;
mod installers;
mod network_policies;
mod preview;
mod pruning;
mod snippets;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A path in the project's checkout.
fn project(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    root.join(path)
}

/// A file beside these tests.
fn fixture(path: &str) -> PathBuf {
    project("crates/ytt-cmp/tests/real/install").join(path)
}

/// Standard output, or all that a failed command printed.
fn attempt(command: &mut Command, input: &str) -> Result<String, String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    // A command that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(String::from_utf8).map(Result::unwrap);
    if output.status.success() { Ok(stdout) } else { Err(stdout + &stderr) }
}

#[track_caller]
fn run_with(command: &mut Command, input: &str) -> String {
    match attempt(command, input) {
        Ok(output) => output,
        Err(output) => panic!("{command:?} failed:\n{output}"),
    }
}

#[track_caller]
fn run(command: &mut Command) -> String {
    run_with(command, "")
}

/// A command line whose words have no spaces.
fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

fn yaml(text: &str) -> serde_json::Value {
    serde_saphyr::from_str(text).unwrap()
}

#[test]
fn the_workflows_pass_actionlint() {
    let workflows = crate::support::sidecar::entries(&project(".github/workflows"));
    assert!(!workflows.is_empty());
    run(command("actionlint").args(workflows));
}
