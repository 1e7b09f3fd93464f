//! Shared by the test targets, each of which uses a part.
#![allow(dead_code)]

pub mod cases;
pub mod client;
pub mod examples;
pub mod fleet;
pub mod load;
pub mod sidecar;
pub mod two_stage;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_ytt-cmp");

/// Long enough for a machine that is busy with other things.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A loop in which the engine looks at the clock.
pub const ENDLESS_LOOP: &str =
    "#@ def spin():\n#@   while True:\n#@     x = 1\n#@   end\n#@ end\na: #@ spin()\n";

/// A new directory with these files.
pub fn files(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (path, content) in files {
        write(&directory.path().join(path), content);
    }
    directory
}

pub fn write(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

/// A plugin definition. `spec` is a YAML map in flow style, or in block style indented by two.
pub fn definition(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ConfigManagementPlugin\nmetadata:\n  name: {name}\nspec: {spec}\n"
    )
}

/// A stock plugin that runs `script`.
pub fn shell_plugin(name: &str, script: &str) -> String {
    definition(
        name,
        &serde_json::json!({"generate": {"command": ["sh", "-c", script]}}).to_string(),
    )
}

/// A ConfigMap whose name is the template expression `name`.
pub fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}
