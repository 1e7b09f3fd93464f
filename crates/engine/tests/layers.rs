//! The imports that CONTRIBUTING.md rules out, in all three crates.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// Each folder's modules, from the top down. A module may import only itself and those after it.
const LAYERS: &[(&str, &str)] = &[
    (
        "ytt-cmp/src",
        "reference commands settings terminal limits name_service app_dir paths progress render_thread usage output",
    ),
    ("protocol/src", "fuzzing api fetch runtime"),
    ("protocol/src/api", "server check inspect archive"),
    (
        "protocol/src/runtime",
        "local job discovery worker process transport caller remotes memory app blocking limits \
         metrics live_count retry keyed_semaphore stage status messages",
    ),
    (
        "engine/src",
        "fuzzing argocd pipeline sources secrets tools ytt repository yaml go_regex deadline diagnostics \
         encoding parallel",
    ),
    ("engine/src/argocd", "init changes check migrate preview job fleet settings definition"),
    (
        "engine/src/pipeline",
        "fuzzing json_schema values_schema locking native dry_run driver manifests ciphertext unfilled unused \
         request step_list steps kind keys paths variables context objects rewrite encoded stream \
         settings config event",
    ),
    ("engine/src/sources", "packages charts oci download archive git allowed secret url version"),
    ("engine/src/ytt/runtime", "evaluation operations values control_flow"),
];

/// The paths that a `use` tree stands for.
fn expand(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.split_once('{') else { return vec![tree.to_owned()] };
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    };
    let items = rest.strip_suffix('}').unwrap().split(is_separator).filter(|item| !item.is_empty());
    items.flat_map(expand).map(|path| format!("{prefix}{path}")).collect()
}

/// Each path within the crate that `text` names, from the crate's root. `module` is the text's own.
fn paths_named(text: &str, module: &[&str]) -> Vec<Vec<String>> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new("//.*").unwrap());
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u:\b(?:crate|super)(?:::\w+)*::)(?:(?-u:\w+)|\{[^;]*\})").unwrap()
    });
    let code = COMMENT.replace_all(text, "");
    // The `super` of an inline test module is this file.
    let code = code.split("\nmod tests {").next().unwrap();
    let trees =
        PATH.find_iter(code).map(|found| found.as_str().split_whitespace().collect::<String>());
    let resolve = |path: String| {
        let mut resolved = module.to_vec();
        for part in path.split("::") {
            match part {
                "crate" => resolved.clear(),
                "super" => _ = resolved.pop(),
                "self" => {}
                name => resolved.push(name),
            }
        }
        resolved.into_iter().map(str::to_owned).collect()
    };
    trees.flat_map(|tree| expand(&tree)).map(resolve).collect()
}

/// What `text` imports from a layer of `folder` above its own. `file` is relative to `src`.
fn upward_imports(folder: &[&str], layers: &[&str], file: &str, text: &str) -> Vec<String> {
    let module = file.trim_end_matches(".rs").split('/');
    let module: Vec<_> = module.filter(|name| !["mod", "lib", "main"].contains(name)).collect();
    let Some(own) = module.get(folder.len()) else { return Vec::new() };
    let Some(rank) = layers.iter().position(|layer| layer == own) else {
        panic!("add {own} to the layers here and in CONTRIBUTING.md");
    };
    let is_upward = |path: &Vec<String>| {
        // Only tests use `fuzzing`.
        !path.iter().any(|name| name == "fuzzing")
            && path.iter().take(folder.len()).eq(folder)
            && path.get(folder.len()).is_some_and(|layer| layers[..rank].contains(&&**layer))
    };
    let upward = paths_named(text, &module).into_iter().filter(is_upward);
    upward.map(|path| format!("{file}: {}", path.join("::"))).collect()
}

fn crates() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Each Rust file below `folder`, by its path from the crate's `src`.
fn files(folder: &str) -> Vec<(String, String)> {
    let entries = walkdir::WalkDir::new(crates().join(folder)).into_iter().map(Result::unwrap);
    let paths = entries.map(|entry| entry.path().to_str().unwrap().to_owned());
    let read = |path: String| {
        (path.rsplit_once("/src/").unwrap().1.to_owned(), fs::read_to_string(&path).unwrap())
    };
    paths.filter(|path| path.ends_with(".rs")).map(read).collect()
}

#[test]
fn imports_point_down() {
    let mut found = Vec::new();
    for (folder, layers) in LAYERS {
        let (parents, layers): (Vec<_>, Vec<_>) =
            (folder.split('/').skip(2).collect(), layers.split_whitespace().collect());
        for (file, text) in files(folder) {
            found.extend(upward_imports(&parents, &layers, &file, &text));
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn an_upward_import_is_found_in_any_spelling() {
    let found = |text| upward_imports(&["api"], &["high", "low"], "api/low/part.rs", text);
    for text in [
        "use crate::api::high::Thing;",
        "use crate::{other, api::{low, high::Thing}};",
        "use super::super::high::Thing;",
        "fn call() { crate::api::high::Thing::new(); }",
    ] {
        assert!(found(text)[0].starts_with("api/low/part.rs: api::high::Thing"), "{text}");
    }
    assert_eq!(found("use super::high; // crate::api::high"), [""; 0]);
}

#[test]
fn the_ytt_runtime_knows_no_files_or_modules() {
    let above =
        ["workspace", "stdlib", "codec", "schema", "overlay", "cache", "template", "runtime"];
    for (file, text) in files("engine/src/ytt/runtime") {
        assert_eq!(upward_imports(&["ytt"], &above, &file, &text), [""; 0]);
    }
}

#[test]
fn crates_depend_only_downward() {
    let manifest = |name: &str| fs::read_to_string(crates().join(name).join("Cargo.toml")).unwrap();
    for name in ["ytt-cmp-protocol", "tokio", "tonic", "clap"] {
        assert!(!manifest("engine").contains(name), "the engine depends on {name}");
    }
    assert!(!manifest("protocol").contains("clap"));
}
