//! `fetch` steps and `lock`, against Git and web servers on loopback.

mod examples;
mod git;
mod previews;
mod sidecar;
mod urls;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::pipelines::web::{Reply, Web, reply};
use crate::repo_server::Repository;
use crate::support::{assert_contains, config_map, files, fleet, write};

/// A repository with one app, in `app`, and the cache of the commands that run in it.
struct Checkout {
    root: TempDir,
    cache: TempDir,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Checkout {
    /// The app has a `fetch` step with each of these keys, and then a `ytt` step.
    fn fetching(fetches: &[&str]) -> Self {
        let root = files(&[("app/ytt-cmp.yaml", &steps(fetches))]);
        Self { root, cache: files(&[]), variables: Vec::new() }
    }

    fn write(&self, path: &str, content: &str) {
        write(&self.root.path().join(path), content);
    }

    fn lock_file(&self) -> String {
        fs::read_to_string(self.root.path().join("app/ytt-cmp.lock")).unwrap_or_default()
    }

    fn empty_cache(&mut self) {
        self.cache = files(&[]);
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = fleet::command(self.root.path());
        command.env("YTT_CMP_CACHE_DIR", self.cache.path()).envs(self.variables.iter().cloned());
        command.args(arguments.split(' '));
        command
    }

    /// All that a command prints, which must end with `status`.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {printed}");
        printed
    }

    #[track_caller]
    fn assert_renders(&self, names: &[&str]) {
        let printed = self.run("render app", 0);
        let found: Vec<_> =
            printed.lines().filter_map(|line| line.strip_prefix("  name: ")).collect();
        assert_eq!(found, names, "{printed}");
    }

    #[track_caller]
    fn assert_fails(&self, arguments: &str, parts: &[&str]) {
        assert_contains(&self.run(arguments, 1), parts);
    }
}

fn steps(fetches: &[&str]) -> String {
    let fetches: String = fetches.iter().map(|keys| format!("- fetch: {{{keys}}}\n")).collect();
    format!("steps:\n{fetches}- ytt\n")
}

/// Its directory `config` has a ConfigMap called `name`.
fn library(name: &str) -> Repository {
    Repository::of(&[("config/a.yml", &config_map(name)), ("other/b.yml", &config_map("other"))])
}

/// The keys that take `config` from a [`library`].
fn from_git(url: &str, revision: &str) -> String {
    format!("git: '{url}', ref: '{revision}', path: config, into: upstream")
}

/// The keys that take a file, pinned to `content`.
fn from_url(url: &str, content: &str) -> String {
    let sha256: String = Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("url: '{url}', sha256: '{sha256}', into: upstream.yaml")
}

fn redirect(target: &str) -> Reply {
    Reply { headers: format!("Location: {target}\r\n"), ..reply(302, "") }
}

/// Answers every path with a ConfigMap called `name`.
fn site(name: &'static str) -> Web {
    Web::start(None, move |_, _| reply(200, config_map(name)))
}
