//! The imports that docs/architecture.md rules out.

use std::fs;
use std::path::Path;

use regex::Regex;

/// From the top down.
const ENGINE: &[&str] = &[
    "fuzzing",
    "fleet",
    "pipeline",
    "charts",
    "secrets",
    "tools",
    "ytt",
    "repository",
    "yaml",
    "deadline",
    "messages",
    "error",
    "encoding",
    "parallel",
    "source",
];
const PIPELINE: &[&str] = &[
    "fuzzing",
    "json_schema",
    "values_schema",
    "dry_run",
    "driver",
    "manifests",
    "ciphertext",
    "unfilled",
    "unused",
    "request",
    "step_list",
    "steps",
    "kind",
    "keys",
    "context",
    "objects",
    "rewrite",
    "encoded",
    "stream",
    "settings",
    "config",
    "event",
];

const RUNTIME: &[&str] = &["evaluation", "operations", "values", "control_flow"];

/// Each import in `directory` that names a higher layer, or goes through the parent's re-exports.
fn upward_imports(directory: &str, prefix: &str, layers: &[&str]) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(directory);
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&root).unwrap();
        if !entry.file_type().is_file()
            || ["lib.rs", "mod.rs"].iter().any(|it| path == Path::new(it))
        {
            continue;
        }
        let module = Path::new(path.iter().next().unwrap()).file_stem().unwrap();
        let Some(own) = layers.iter().position(|layer| module == *layer) else {
            panic!("add {module:?} to the layers here and in docs/architecture.md");
        };
        let is_direct_child = path.iter().count() == 1 + usize::from(path.ends_with("mod.rs"));
        let sibling = if is_direct_child { "|^use super::" } else { "" };
        let import = Regex::new(&format!(r"(?:\b{prefix}{sibling})(\w+|\{{)")).unwrap();
        let text = fs::read_to_string(entry.path()).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            if import.captures_iter(line).any(|it| !layers[own..].contains(&&it[1])) {
                found.push(format!("{}: {}", path.display(), line.trim()));
            }
        }
    }
    found
}

#[test]
fn the_engine_imports_only_downward() {
    assert_eq!(upward_imports("src", "crate::", ENGINE), [""; 0]);
}

#[test]
fn the_pipeline_imports_only_downward() {
    assert_eq!(upward_imports("src/pipeline", "crate::pipeline::", PIPELINE), [""; 0]);
}

#[test]
fn the_runtime_imports_only_downward() {
    assert_eq!(upward_imports("src/ytt/runtime", "crate::ytt::runtime::", RUNTIME), [""; 0]);
    let below = ["runtime", "lang", "input", "limits"];
    let of_the_engine = [RUNTIME, &below].concat();
    let through_ytt = upward_imports("src/ytt/runtime", "crate::ytt::", &of_the_engine);
    assert_eq!(through_ytt, [""; 0]);
}
