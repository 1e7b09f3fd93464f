//! The public packages. `cases.jsonl` has one ytt command a line, and `bench.txt` names some of them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Bench;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    /// Where the command runs.
    pub dir: PathBuf,
    pub args: Vec<String>,
}

/// The cases of `bench.txt`, the smallest first.
pub fn benchmark_cases(bench: &Bench) -> Vec<Case> {
    read(bench, "bench.txt").lines().map(|name| case(bench, name)).collect()
}

pub fn case(bench: &Bench, name: &str) -> Case {
    let cases = read(bench, "cases.jsonl");
    let candidates = cases.lines().filter(|line| line.contains(name));
    let mut cases = candidates.map(|line| serde_json::from_str::<Case>(line).unwrap());
    let case = cases.find(|it| it.name == name).unwrap_or_else(|| panic!("no case {name}"));
    Case { dir: root(bench).join(&case.dir), ..case }
}

fn read(bench: &Bench, name: &str) -> String {
    let path = root(bench).join(name);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn root(bench: &Bench) -> &Path {
    bench.corpus.as_deref().expect("this section needs --corpus")
}
