//! Runs the commands for fleets on the cases in a file under tests/cases.
//!
//! `=== name` starts a case, and what stands before the first is part of every case. Its sections
//! are carried out in order, in one directory:
//!
//! - `-- path` writes a file, `-- path -> target` a link, and `-- remove path` deletes either.
//! - `-- git ARGUMENTS` runs Git, and `-- commit TAG` commits everything and tags it.
//! - `-- run [NAME=VALUE] ARGUMENTS` runs the binary, with the section's text on its standard input.
//! - `-- status N` and `-- output` are the last run's exit status and exact standard output.
//! - `-- output has`, `-- says` and `-- file has PATH` list text that must be in standard output,
//!   in standard error and in a file. A leading `!` means that it must not be.
//!
//! A line `@app NAME SOURCE` stands for an Application whose source has those fields.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use super::{BINARY, files, write};

pub const URL: &str = "https://git.example.com/deploy.git";

pub fn run_cases(file: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(file);
    let text = fs::read_to_string(path).unwrap();
    let (shared, cases) = text.split_once("\n=== ").unwrap();
    let failure = |case: &str| {
        let (name, sections) = case.split_once('\n').unwrap();
        Some(format!("=== {name}\n{}", check(&format!("{shared}\n{sections}")).err()?))
    };
    let failures: Vec<_> = cases.split("\n=== ").filter_map(failure).collect();
    assert!(failures.is_empty(), "in {file}:\n{}", failures.join("\n"));
}

fn check(case: &str) -> Result<(), String> {
    let directory = files(&[]);
    let root = directory.path();
    let (mut status, mut stdout, mut stderr, mut is_checked) =
        (None, String::new(), String::new(), true);
    for section in case.split("\n-- ").skip(1) {
        let (head, text) = section.split_once('\n').unwrap_or((section, ""));
        let text: String = text.trim_end().lines().map(|line| expanded(line) + "\n").collect();
        let require = |holds: bool, what: &str| match holds {
            true => Ok(()),
            false => Err(format!("expected {head} {what}, but got {status:?}:\n{stdout}{stderr}")),
        };
        let has_lines = |within: &str| {
            let holds = |line: &str| {
                line.strip_prefix('!').map_or(within.contains(line), |it| !within.contains(it))
            };
            text.lines().try_for_each(|line| require(holds(line), line))
        };
        match head.split_once(' ').unwrap_or((head, "")) {
            ("status", code) => {
                require(status == code.parse().ok(), "")?;
                is_checked = true;
            }
            ("output", "") => require(stdout.trim_end() == text.trim_end(), &text)?,
            ("output", "has") => has_lines(&stdout)?,
            ("says", "") => has_lines(&stderr)?,
            ("file", path) => {
                has_lines(&fs::read_to_string(root.join(&path[4..])).unwrap_or("missing".into()))?
            }
            ("run", arguments) => {
                require(is_checked, "after a status")?;
                let output = run(root, arguments, &text);
                [stdout, stderr] =
                    [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
                (status, is_checked) = (output.status.code(), false);
            }
            ("git", arguments) => _ = git(root, arguments),
            ("commit", tag) => commit(root, tag),
            ("remove", path) => fs::remove_file(root.join(path))
                .or_else(|_| fs::remove_dir_all(root.join(path)))
                .unwrap(),
            (link, target) if target.starts_with("-> ") => {
                std::os::unix::fs::symlink(&target[3..], root.join(link)).unwrap()
            }
            _ => write(&root.join(head), &text),
        }
    }
    if is_checked && status.is_some() { Ok(()) } else { Err("every run needs a status".into()) }
}

pub fn expanded(line: &str) -> String {
    let Some((name, source)) = line.strip_prefix("@app ").and_then(|it| it.split_once(' ')) else {
        return line.to_owned();
    };
    let url =
        if source.contains("repoURL") { String::new() } else { format!("repoURL: '{URL}', ") };
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: {name}\nspec:\n  \
         project: default\n  destination: {{name: in-cluster, namespace: shop}}\n  source: {{{url}{source}}}"
    )
}

/// The binary in `directory`, with nothing of the user's environment but the `PATH`.
pub fn command(directory: &Path) -> Command {
    let mut command = Command::new(BINARY);
    command
        .current_dir(directory)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
    command
}

/// It is offline, since tests name hosts that are not ours, unless `YTT_CMP_OFFLINE=false` comes first.
pub fn run(directory: &Path, arguments: &str, input: &str) -> Output {
    let mut command = command(directory);
    command.env("YTT_CMP_OFFLINE", "true");
    let words: Vec<_> = arguments.split(' ').collect();
    let variables: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
    command
        .args(&words[variables.len()..])
        .envs(variables)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A command that needs no input may have ended already.
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

pub fn git(directory: &Path, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.current_dir(directory).env_clear().envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
    git.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "init.defaultBranch=main",
    ]);
    let output = git.args(arguments.split(' ')).output().unwrap();
    assert!(
        output.status.success(),
        "git {arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Starts the repository if need be.
pub fn commit(directory: &Path, tag: &str) {
    if !directory.join(".git").exists() {
        git(directory, "init --quiet");
    }
    for arguments in
        ["add --all", "commit --quiet --allow-empty --message change", &format!("tag {tag}")]
    {
        git(directory, arguments);
    }
}

/// What an ApplicationSet decides of its Applications, sorted by name. Empty fields count as absent.
pub fn essentials(applications: &[Value]) -> Vec<Value> {
    let essential = |application: &Value| {
        let keys = ["name", "namespace", "labels", "annotations", "finalizers"];
        let metadata: Value =
            keys.into_iter().map(|key| (key, application["metadata"][key].clone())).collect();
        without_empty(json!({"metadata": metadata, "spec": application["spec"]}), false)
    };
    let mut essentials: Vec<_> = applications.iter().map(essential).collect();
    essentials.sort_by_key(|application| application["metadata"]["name"].to_string());
    essentials
}

/// `false` is a field's default, except as `enabled` and in Helm's values.
fn without_empty(value: Value, is_data: bool) -> Value {
    let member = |(key, member): (String, Value)| {
        let member = without_empty(member, is_data || key == "valuesObject");
        let is_default = member == false && !is_data && key != "enabled";
        (!is_default && ![json!(null), json!(""), json!([]), json!({})].contains(&member))
            .then_some((key, member))
    };
    match value {
        Value::Array(items) => items.into_iter().map(|item| without_empty(item, is_data)).collect(),
        Value::Object(members) => members.into_iter().filter_map(member).collect(),
        scalar => scalar,
    }
}
