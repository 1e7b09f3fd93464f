//! Reads the `.case` files in the folders beside this one, which mirror the engine's.
//!
//! A case is its input, a line that starts with `+++`, and what is expected:
//! - `+++`: this output, which is also ytt's;
//! - `+++ error`: this error, where ytt fails too;
//! - `+++ unlike ytt`: this output, where ytt has another or none.
//!
//! After that, `+++ messages` lists the warnings and what the templates print, if there are any.
//!
//! The input is `in.yml`, until a line `=== NAME` starts another file. A file whose name ends in
//! `.values.yml` is given as `--data-values-file`. A first line `$ ARGUMENTS` has more of ytt's
//! arguments. With `--output-files=out`, the output is each written file after its `=== NAME`.

use std::fs;
use std::path::{Path, PathBuf};

const MESSAGES: &str = "+++ messages\n";

#[derive(Clone, Default, PartialEq)]
pub struct Case {
    pub path: PathBuf,
    pub arguments: Vec<String>,
    pub files: Vec<(String, String)>,
    pub marker: String,
    pub expected: String,
    pub messages: String,
}

pub fn all(directory: &Path) -> Vec<Case> {
    let paths = files_below(directory).into_iter();
    paths.filter(|path| path.extension().is_some_and(|it| it == "case")).map(read).collect()
}

pub fn files_below(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let below = |path: PathBuf| if path.is_dir() { files_below(&path) } else { vec![path] };
    paths.into_iter().flat_map(below).collect()
}

fn read(path: PathBuf) -> Case {
    let text = fs::read_to_string(&path).unwrap();
    let (input, rest) = text.split_once("\n+++").unwrap_or_else(|| panic!("{path:?} has no +++"));
    let (marker, rest) = rest.split_once('\n').unwrap();
    assert!(["", " error", " unlike ytt"].contains(&marker), "{path:?} has an unknown marker");
    let (expected, messages) = rest.split_once(MESSAGES).unwrap_or((rest, ""));
    let (arguments, input) =
        input.strip_prefix("$ ").map_or(("", input), |rest| rest.split_once('\n').unwrap());
    let mut files: Vec<(String, String)> = Vec::new();
    for line in format!("{input}\n").split_inclusive('\n') {
        match (line.strip_prefix("=== "), files.last_mut()) {
            (Some(name), _) => files.push((name.trim().into(), String::new())),
            (None, Some((_, content))) => *content += line,
            (None, None) => files.push(("in.yml".into(), line.into())),
        }
    }
    Case {
        path,
        arguments: arguments.split_whitespace().map(String::from).collect(),
        files,
        marker: marker.trim().into(),
        expected: expected.into(),
        messages: messages.into(),
    }
}

impl Case {
    pub fn has_argument(&self, argument: &str) -> bool {
        self.arguments.iter().any(|it| it == argument)
    }

    /// Rewrites what the file expects, if `UPDATE_CASES` is set.
    pub fn update(&self, expected: &str, messages: &str) {
        if std::env::var_os("UPDATE_CASES").is_some() {
            let text = fs::read_to_string(&self.path).unwrap();
            let input = text.split("\n+++").next().unwrap();
            let marker = format!("+++ {}", self.marker);
            let heading = if messages.is_empty() { "" } else { MESSAGES };
            let text = format!("{input}\n{}\n{expected}{heading}{messages}", marker.trim_end());
            fs::write(&self.path, text).unwrap();
        }
    }
}

pub fn is_values(name: &str) -> bool {
    name.ends_with(".values.yml")
}
