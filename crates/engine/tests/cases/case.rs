//! Reads the `.case` files beside this one.
//!
//! A case is its input, a line that starts with `+++`, and what is expected:
//! - `+++`: this output, which is also ytt's;
//! - `+++ error`: this error, where ytt fails too;
//! - `+++ unlike ytt`: this output, where ytt has another or none.
//!
//! The input is `in.yml`, until a line `=== NAME` starts another file. A file whose name ends in
//! `.values.yml` is given as `--data-values-file`.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Case {
    pub path: PathBuf,
    pub files: Vec<(String, String)>,
    pub marker: String,
    pub expected: String,
}

pub fn all(directory: &Path) -> Vec<Case> {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let cases = paths.into_iter().flat_map(|path| match path.extension() {
        None => all(&path),
        Some(extension) if extension == "case" => vec![read(path)],
        Some(_) => Vec::new(),
    });
    cases.collect()
}

fn read(path: PathBuf) -> Case {
    let text = fs::read_to_string(&path).unwrap();
    let (input, rest) = text.split_once("\n+++").unwrap_or_else(|| panic!("{path:?} has no +++"));
    let (marker, expected) = rest.split_once('\n').unwrap();
    assert!(["", " error", " unlike ytt"].contains(&marker), "{path:?} has an unknown marker");
    let mut files: Vec<(String, String)> = Vec::new();
    for line in format!("{input}\n").split_inclusive('\n') {
        match (line.strip_prefix("=== "), files.last_mut()) {
            (Some(name), _) => files.push((name.trim().into(), String::new())),
            (None, Some((_, content))) => *content += line,
            (None, None) => files.push(("in.yml".into(), line.into())),
        }
    }
    Case { path, files, marker: marker.trim().into(), expected: expected.into() }
}

pub fn is_values(name: &str) -> bool {
    name.ends_with(".values.yml")
}
