//! Follows the tutorial and the README as a reader would.
//!
//! A `yaml` block whose first line is a comment with a path is saved as that file. In a `console`
//! block, each line after `$ ` is run, and must print exactly the lines below it.

use std::fs;
use std::path::Path;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TextMergeStream};

use crate::support::examples::root;
use crate::support::{BINARY, files, write};

#[test]
fn the_tutorial_and_the_readme_show_real_output() {
    let repository = files(&[]);
    for (language, text) in code_blocks("docs/tutorial.md") {
        match language.as_str() {
            "yaml" => {
                let path = text.lines().next().unwrap().trim_start_matches(['#', '!', ' ']);
                write(&repository.path().join(path), &text);
            }
            "console" => check_session(&text, repository.path()),
            other => panic!("the tutorial has a block of {other}, which nothing checks"),
        }
    }

    let mut sessions = code_blocks("README.md");
    sessions.retain(|(language, _)| language == "console");
    let [(_, sidecar), (_, preview)] = &sessions[..] else { panic!("{sessions:#?}") };
    check_session(&sidecar.replace("cargo run --quiet --", "ytt-cmp"), &root());
    check_session(preview, repository.path());
}

/// The language and the text of each block.
fn code_blocks(page: &str) -> Vec<(String, String)> {
    let markdown = fs::read_to_string(root().join(page)).unwrap();
    let events: Vec<_> = TextMergeStream::new(Parser::new(&markdown)).collect();
    let block = |pair: &[Event<'_>]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)] => {
            Some((language.to_string(), text.to_string()))
        }
        _ => None,
    };
    events.windows(2).filter_map(block).collect()
}

fn check_session(session: &str, directory: &Path) {
    let home = files(&[(".gitconfig", "[user]\nname = Reader\nemail = reader@example.com\n")]);
    let binaries = Path::new(BINARY).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    for entry in session.strip_prefix("$ ").unwrap().split("\n$ ") {
        let (command, expected) = entry.split_once('\n').unwrap_or((entry, ""));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(directory);
        shell.env_clear().env("PATH", &path).env("HOME", home.path());
        let output = shell.output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(printed.trim_end() == expected.trim_end(), "`{command}` printed:\n{printed}");
        assert!(output.status.success() || !printed.is_empty(), "`{command}` failed");
    }
}
