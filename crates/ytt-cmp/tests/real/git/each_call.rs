//! Each call of Git fails in turn. The result is the right one or an error, never another success.

use std::ffi::OsString;

use super::servers::{Behaviour, HttpServer};
use super::*;
use crate::support::fleet::{self, commit, git};
use crate::support::write;

/// How the chosen call ends. `cut_after` passes on so many bytes of what Git prints.
const FAULTS: [(&str, &str); 5] = [
    ("fails", "echo 'fatal: it failed' >&2; exit 128"),
    ("fails in silence", "exit 1"),
    ("is killed", "kill -KILL $$"),
    ("is killed in its first reply", "cut_after 12 \"$@\""),
    ("is killed in a later reply", "cut_after 400 \"$@\""),
];

/// A `git` for the front of the `PATH`, which counts its calls and spoils some.
struct FailingGit(TempDir);

impl FailingGit {
    /// The calls from `first` to `last`, counted from 1, end by `fault`.
    fn new(first: usize, last: usize, fault: &str) -> Self {
        let directory = files(&[]);
        let path = std::env::var_os("PATH").unwrap();
        let real =
            std::env::split_paths(&path).map(|bin| bin.join("git")).find(|git| git.is_file());
        let (real, root) = (real.unwrap(), directory.path().display());
        let real = real.display();
        let script = format!(
            r#"#!/bin/bash
cut_after() {{ dd bs=1 count=$1 status=none < <(exec '{real}' "${{@:2}}" <&3); kill -KILL $$; }} 3<&0
set -o noclobber
call=1; until {{ : > '{root}/calls/'$call; }} 2> /dev/null; do ((call++)); done
if ((call >= {first} && call <= {last})); then {fault}; fi
exec '{real}' "$@"
"#
        );
        fs::create_dir(directory.path().join("calls")).unwrap();
        // A file that this process had open for writing could be busy in another test's child.
        let mut install = std::process::Command::new("sh");
        install.args(["-c", r#"printf %s "$0" > git && chmod +x git"#, &script]);
        assert!(install.current_dir(directory.path()).status().unwrap().success());
        Self(directory)
    }

    fn search_path(&self) -> OsString {
        let mut path = OsString::from(self.0.path());
        path.extend([":".into(), std::env::var_os("PATH").unwrap()]);
        path
    }

    fn calls(&self) -> usize {
        fs::read_dir(self.0.path().join("calls")).unwrap().count()
    }
}

/// Calls `check` with a Git that fails each call from `start` on in each way, alone and with the
/// call after it, which may be its second try. `check` is also told if a single call is killed.
fn with_each_failure(start: usize, calls: usize, check: impl Fn(&FailingGit, bool, &str)) {
    for call in start..=calls {
        for (name, fault) in FAULTS {
            let is_killed = name.starts_with("is killed");
            for last in call..=call + usize::from(is_killed) {
                let case = format!("call {call} to {last} {name}");
                check(&FailingGit::new(call, last, fault), is_killed && last == call, &case);
            }
        }
    }
}

#[test]
fn of_diff() {
    let library = Repository::of(&[("app.yaml", &application("nested", "app", "HEAD"))]);
    let directory = files(&[
        (".gitattributes", "app/*.yml ident\n"),
        ("app/app.yml", &config_map("'$Id$'")),
        ("argo/pinned.yaml", &application("pinned", "app", "v1")),
        ("argo/lost.yaml", &application("lost", "app", "v9")),
        ("argo/removed.yaml", &application("removed", "app", "HEAD")),
        ("sparse/app.yaml", &application("sparse", "app", "main")),
    ]);
    let root = directory.path();
    commit(root, "v1");
    git(root, "remote add origin any");
    git(root, &format!("-c protocol.file.allow=always submodule add {} library", library.url()));
    commit(root, "base");
    fs::remove_file(root.join("argo/removed.yaml")).unwrap();
    write(&root.join("app/more.yml"), &config_map("more"));
    commit(root, "head");
    git(root, "sparse-checkout set --skip-checks app argo library");

    for revisions in ["base", "base...head"] {
        let diff = |git: &FailingGit| {
            let mut command = fleet::command(root);
            let output = command.env("PATH", git.search_path()).args(["diff", revisions]).output();
            let output = output.unwrap();
            (output.status.code(), String::from_utf8(output.stdout).unwrap())
        };
        let sound = FailingGit::new(0, 0, ":");
        let right = diff(&sound);
        assert_contains(
            &right.1,
            &["5 apps", "1 removed", "2 changed", "1 skipped", "1 unchanged"],
        );
        with_each_failure(1, sound.calls(), |git, _, case| {
            let result = diff(git);
            assert!(result == right || result == (Some(2), String::new()), "{case}: {result:?}");
        });
    }
}

#[test]
fn of_a_sidecar_that_fetches() {
    let (server, repository) = (HttpServer::plain(), app_repository("'$Id$'"));
    let library = Repository::of(&[("library.yml", &config_map("library"))]);
    repository.change(&[(".gitattributes", "*.yml ident\n")]);
    let own = format!("$Id: {} $", repository.git("rev-parse HEAD:app/app.yml"));
    let first = stub(&server.url(&repository), &repository.head());
    // This server has the sidecar fall back on the history.
    let plain_files = HttpServer::plain();
    plain_files.behave(Behaviour::Dumb);
    library.git("update-server-info");
    add_submodule(&repository, &library, "app/library", &(plain_files.url(&library) + "/.git"));
    let second = stub(&server.url(&repository), &repository.head());
    let renders = [(first, vec![&*own]), (second, vec![&own, "library"])];

    let check = |git: &FailingGit, must_recover: bool, case: &str| {
        let sidecar = Sidecar::with(&[], |serve| {
            serve.args(["--fetch-repositories", "--workers=1"]).env("PATH", git.search_path());
        });
        for (upload, right) in &renders {
            // An error must not last, either.
            let tries = if must_recover { 1 } else { 3 };
            let objects = (0..tries).find_map(|_| sidecar.client("ytt").generate(upload).ok());
            let objects = objects.unwrap_or_else(|| panic!("{case}: every try fails"));
            let names: Vec<_> =
                objects.iter().map(|object| object["metadata"]["name"].clone()).collect();
            assert_eq!(names, *right, "{case}");
        }
    };
    let sound = FailingGit::new(0, 0, ":");
    check(&sound, true, "no call fails");
    // The first call is the check at start-up that there is a Git.
    with_each_failure(2, sound.calls(), check);
}
