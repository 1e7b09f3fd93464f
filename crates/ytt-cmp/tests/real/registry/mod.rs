//! Images from the real registry: in the `fetch` step, and as one of Argo CD's own sources.

mod faults;
mod kinds;
mod logins;
pub mod servers;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::support::client::Tar;
use crate::support::{config_map, files, fleet, write};

/// A layer in which each file is a ConfigMap. An entry is `PATH=NAME`, or only a path for an empty file.
fn layer(entries: &str) -> Tar {
    entries.split(' ').fold(Tar::of(&[]), |tar, entry| match entry.split_once('=') {
        Some((path, name)) => tar.file(path, 0o644, config_map(name).as_bytes()),
        None => tar.file(entry, 0o644, b""),
    })
}

fn steps(image: &str) -> String {
    format!("steps:\n- fetch: {{image: '{image}', into: up}}\n- ytt: {{files: [up]}}\n")
}

/// An app that renders all of an image, with its own cache and Secrets.
struct ImageApp(TempDir);

impl ImageApp {
    fn new(image: &str) -> Self {
        Self(files(&[("app/ytt-cmp.yaml", &steps(image)), ("secrets/.keep", "")]))
    }

    fn with_secret(self, keys: &[(&str, &str)]) -> Self {
        keys.iter().for_each(|(key, value)| self.write(&format!("secrets/one/{key}"), value));
        self
    }

    fn write(&self, path: &str, content: &str) {
        write(&self.0.path().join(path), content);
    }

    fn forget_downloads(&self) {
        fs::remove_dir_all(self.0.path().join("cache")).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = fleet::command(&self.0.path().join("app"));
        command.env("XDG_CACHE_HOME", self.0.path().join("cache"));
        command.env("YTT_CMP_HELM_CREDENTIALS", self.0.path().join("secrets"));
        command.args(arguments.split(' '));
        command
    }

    /// Standard output, or after a failure standard error.
    fn run(&self, arguments: &str) -> Result<String, String> {
        let output = self.command(arguments).output().unwrap();
        let [printed, said] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(!said.contains(servers::PASSWORD), "{said}");
        if output.status.success() { Ok(printed) } else { Err(said) }
    }

    /// The names of the objects, with spaces between them.
    fn names(&self) -> Result<String, String> {
        let printed = self.run("render .")?;
        let names: Vec<_> =
            printed.lines().filter_map(|line| line.strip_prefix("  name: ")).collect();
        Ok(names.join(" "))
    }

    fn lock_and_render(&self) -> Result<String, String> {
        self.run("lock").and_then(|_| self.names())
    }
}
