//! Runs `ytt-cmp render` on the cases in a file under tests/cases.
//!
//! `=== name` starts a case, and what stands before the first is part of every case. A case has
//! `NAME=value` variables and a `$ arguments` line (the default is `app`), then sections:
//!
//! - `-- path` is a file of the repository, `-- path -> target` a link, `-- $NAME` a variable.
//!   `{BOM}` and `{CR}` stand for those characters. `{END}` ends the text with no line feed, and
//!   `{UTF-16}` starts a file in that encoding.
//! - `-- path <- directory` is a Helm archive of what that directory holds so far.
//! - `-- output` is the exact standard output.
//! - `-- output has`, `-- says` and `-- error` list text that must be in standard output, in the
//!   standard error of a success, and in that of a failure. A leading `!` means it must not be.
//!
//! Beside the repository is `{OUTSIDE}`, with files that hold the word in [`CANARY`], as does the
//! variable `SIDECAR_SECRET`. No case may show that word, or leave a temporary file.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::client::gzip;
use super::{BINARY, files, write};

const CANARY: &str = "canary";
const OUTSIDE: [(&str, &str); 6] = [
    ("outside/values.yaml", "leak: canary\n"),
    ("outside/secret.env", "LEAK=canary\n"),
    ("outside/schema.json", r#"{"const": "canary"}"#),
    ("outside/kustomization.yaml", "configMapGenerator: [{name: canary}]\n"),
    ("outside/chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}\n"),
    ("outside/chart/templates/a.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: canary}}\n"),
];

/// Each of `replacements` puts its second text for its first, throughout the file.
pub fn run(file: &str, replacements: &[(&str, &str)]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(file);
    let text = fs::read_to_string(path).unwrap();
    let text =
        replacements.iter().fold(format!("\n{text}"), |text, (from, to)| text.replace(from, to));
    let mut cases = text.split("\n=== ");
    let shared = cases.next().unwrap();
    let cases: Vec<_> = cases.map(|case| case.split_once('\n').unwrap()).collect();
    assert!(!cases.is_empty());
    let check =
        |(name, case): &(&str, &str)| Some(format!("=== {name}\n{}", check(shared, case).err()?));
    let failures: Vec<_> = cases.iter().filter_map(check).collect();
    assert!(failures.is_empty(), "in {file}:\n{}", failures.join("\n"));
}

fn check(shared: &str, case: &str) -> Result<(), String> {
    let directory = files(&OUTSIDE);
    let [repository, temporary, outside] =
        ["repo", "tmp", "outside"].map(|it| directory.path().join(it));
    fs::create_dir_all(repository.join("app")).unwrap();
    fs::create_dir(&temporary).unwrap();
    let mut command = Command::new(BINARY);
    command.current_dir(&repository).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("TMPDIR", &temporary).env("SIDECAR_SECRET", CANARY);
    command.env("XDG_CACHE_HOME", directory.path().join("cache"));
    command.env("YTT_CMP_CHART_CACHE_DIR", directory.path().join("charts"));

    let texts = [shared, case]
        .map(|text| format!("\n{text}").replace("{OUTSIDE}", outside.to_str().unwrap()));
    let (mut arguments, mut expectations) = ("app", Vec::new());
    for text in &texts {
        let mut sections = text.split("\n-- ");
        for line in
            sections.next().unwrap().lines().filter(|it| !it.is_empty() && !it.starts_with('#'))
        {
            match line.strip_prefix("$ ") {
                Some(given) => arguments = given,
                None => _ = command.envs([line.split_once('=').unwrap()]),
            }
        }
        for section in sections {
            let (name, content) = section.split_once('\n').unwrap_or((section, ""));
            let content = format!("{}\n", content.trim_end_matches('\n'))
                .replace("{END}\n", "")
                .replace("{CR}", "\r")
                .replace("{BOM}", "\u{feff}");
            if matches!(name, "output" | "output has" | "says" | "error") {
                expectations.push((name, content));
            } else if let Some(variable) = name.strip_prefix('$') {
                command.env(variable, content);
            } else if let Some((link, target)) = name.split_once(" -> ") {
                fs::create_dir_all(repository.join(link).parent().unwrap()).unwrap();
                std::os::unix::fs::symlink(target, repository.join(link)).unwrap();
            } else if let Some((archive, source)) = name.split_once(" <- ") {
                let mut packed = tar::Builder::new(Vec::new());
                packed.append_dir_all("chart", repository.join(source)).unwrap();
                fs::create_dir_all(repository.join(archive).parent().unwrap()).unwrap();
                fs::write(repository.join(archive), gzip(&packed.into_inner().unwrap())).unwrap();
            } else if let Some(text) = content.strip_prefix("{UTF-16}") {
                let units = [0xfeff].into_iter().chain(text.encode_utf16());
                let bytes: Vec<u8> = units.flat_map(u16::to_le_bytes).collect();
                fs::write(repository.join(name), bytes).unwrap();
            } else {
                write(&repository.join(name), &content);
            }
        }
    }

    let result =
        command.args(["render", "--repo-root", "."]).args(arguments.split(' ')).output().unwrap();
    let [stdout, stderr] = [&result.stdout, &result.stderr].map(|it| String::from_utf8_lossy(it));
    let require = |holds: bool, what: &str| {
        if holds { Ok(()) } else { Err(format!("expected {what}, but got:\n{stdout}{stderr}")) }
    };
    require(!expectations.is_empty(), "the case to expect something")?;
    let fails = expectations.iter().any(|(name, _)| *name == "error");
    require(
        result.status.code() == Some(fails.into()),
        if fails { "an error" } else { "success" },
    )?;
    require(
        !fails || stdout.is_empty() && stderr.len() < 4096,
        "no output, and an error under 4 KB",
    )?;
    require(!stdout.contains(CANARY) && !stderr.contains(CANARY), "nothing from outside")?;
    require(fs::read_dir(&temporary).unwrap().count() == 0, "no temporary file")?;
    require(fs::read_dir(&outside).unwrap().count() == 5, "no new file outside")?;
    for (name, content) in expectations {
        if name == "output" {
            require(stdout.trim_end() == content.trim_end(), &content)?;
            continue;
        }
        let text = if name == "output has" { &stdout } else { &stderr };
        for line in content.lines() {
            require(
                line.strip_prefix('!').map_or(text.contains(line), |it| !text.contains(it)),
                line,
            )?;
        }
    }
    Ok(())
}
