//! The scripts of `action/`, run as action.yml and the GitLab template run them, against stand-ins on loopback.

mod forge;
mod github;
mod gitlab;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use self::forge::Forge;
use crate::pipelines::output;
use crate::support::examples::root;
use crate::support::fleet::{self, URL};
use crate::support::{BINARY, assert_contains, config_map, files, write};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A shell that read it as code would leave a file.
const BRANCH: &str = "$(>ran)`>ran`';>ran;'\"";

/// A fleet with a pull request, beside a copy of this project that has a release.
struct Setup {
    directory: TempDir,
    checkout: PathBuf,
    project: PathBuf,
    release: PathBuf,
    forge: Forge,
}

/// What became of a job.
struct Finished {
    has_passed: bool,
    log: String,
}

impl Setup {
    fn new() -> Self {
        let application = format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: web}}, spec: {{\
             syncPolicy: {{automated: {{prune: true}}}}, source: {{repoURL: '{URL}', path: web, plugin: {{name: ytt}}}}}}}}"
        );
        let directory = files(&[
            ("checkout/app.yaml", &application),
            ("checkout/web/a.yml", &config_map("a")),
            ("checkout/web/b.yml", &config_map("b")),
            // Packing the binary itself would take most of these tests' time.
            ("ytt-cmp", &format!("#!/bin/sh\nexec '{BINARY}' \"$@\"\n")),
        ]);
        let [checkout, project] = ["checkout", "project"].map(|name| directory.path().join(name));
        let release = project.join(format!("releases/download/v{VERSION}"));
        let target = output(Command::new("rustc").args(["--print", "host-tuple"]));
        let mut pack = Command::new(root().join("scripts/pack-release"));
        output(pack.arg(directory.path().join("ytt-cmp")).arg(target.trim()).arg(&release));
        output(
            Command::new("cp")
                .current_dir(root())
                .args(["-R", "action", "Cargo.toml"])
                .arg(&project),
        );

        fleet::commit(&checkout, "base");
        fleet::git(&checkout, &format!("remote add origin {URL}"));
        fleet::git(&checkout, &format!("update-ref refs/remotes/origin/{BRANCH} HEAD"));
        fleet::git(&checkout, "checkout --quiet --detach");
        Self { forge: Forge::start(release.clone()), directory, checkout, project, release }
    }

    /// Adds a commit to the pull request. An empty text deletes the file.
    fn push(&self, path: &str, text: &str) {
        match text {
            "" => fs::remove_file(self.checkout.join(path)).unwrap(),
            _ => write(&self.checkout.join(path), text),
        }
        fleet::git(&self.checkout, &format!("add --force -- {path}"));
        fleet::git(&self.checkout, "commit --quiet --message change");
    }

    fn commit(&self, revision: &str) -> String {
        fleet::git(&self.checkout, &format!("rev-parse {revision}")).trim().to_owned()
    }

    fn run(&self, shell: &str, script: &str, variables: &[(String, String)]) -> Finished {
        let mut command = Command::new(shell);
        command.args(["-e", "-c", script]).current_dir(&self.checkout).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("YTT_CMP_OFFLINE", "true");
        command.env("HOME", self.directory.path()).env("TMPDIR", self.directory.path());
        let ended = command.envs(variables.iter().cloned()).output().unwrap();
        let log = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
        assert!(!self.checkout.join("ran").exists(), "a shell ran a user's text:\n{log}");
        assert!(!log.contains("token-of-"), "{log}");
        Finished { has_passed: ended.status.success(), log }
    }
}

impl Finished {
    #[track_caller]
    fn assert_passed(&self) {
        assert!(self.has_passed, "{}", self.log);
    }

    #[track_caller]
    fn assert_failed(&self, message: &str) {
        assert!(!self.has_passed, "{}", self.log);
        assert_contains(&self.log, &[message]);
    }
}

fn documents(path: &Path) -> Vec<Value> {
    serde_saphyr::from_str_multiple(&fs::read_to_string(path).unwrap()).unwrap()
}

/// Each input's value: the one in `given`, or else its default.
fn inputs<'a>(declared: &'a Value, given: &[(&str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    assert!(given.iter().all(|(name, _)| declared.get(name).is_some()));
    let value = |(name, input): (&'a String, &'a Value)| {
        let given = given.iter().rfind(|(given, _)| given == name).map(|(_, value)| *value);
        (name.as_str(), given.or(input["default"].as_str()).unwrap_or_default())
    };
    declared.as_object().unwrap().iter().map(value).collect()
}

fn owned<const N: usize>(variables: [(&str, &str); N]) -> Vec<(String, String)> {
    variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[test]
fn the_tools_are_those_of_the_image() {
    let [tools, dockerfile] = ["action/tools.txt", "Dockerfile"]
        .map(|path| fs::read_to_string(root().join(path)).unwrap());
    let rows: Vec<Vec<_>> = tools.lines().skip(1).map(|line| line.split(' ').collect()).collect();
    assert_eq!(rows.len(), 3 * 4);
    for row in rows {
        let (name, [_, platform, sum, url, _]) =
            (row[0].to_uppercase(), row[..].try_into().unwrap());
        let version = dockerfile.split(&format!("ARG {name}_VERSION=")).nth(1).unwrap();
        assert_contains(url, &[version.lines().next().unwrap()]);
        assert_contains(&url.replace('_', "-"), &[platform]);
        if let Some(architecture) = platform.strip_prefix("linux-") {
            let architecture = architecture.to_uppercase();
            assert_contains(&dockerfile, &[&format!("{name}_SHA256_{architecture}={sum}")]);
        }
    }
}

#[test]
fn the_archive_is_where_cargo_binstall_looks() {
    let setup = Setup::new();
    let mut cargo = Command::new(env!("CARGO"));
    let metadata = output(cargo.args(["metadata", "--no-deps", "--format-version", "1"]));
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let package = packages.iter().find(|package| package["name"] == "ytt-cmp").unwrap();
    let target = output(Command::new("rustc").args(["--print", "host-tuple"]));
    let filled = |key: &str| {
        let template = package["metadata"]["binstall"][key].as_str().unwrap();
        let text = template.replace("{ repo }", setup.project.to_str().unwrap());
        let text = text.replace("{ version }", VERSION).replace("{ target }", target.trim());
        text.replace("{ name }", "ytt-cmp").replace("{ bin }", "ytt-cmp")
    };
    output(Command::new("tar").arg("-xzf").arg(filled("pkg-url")).current_dir(&setup.directory));
    let binary = setup.directory.path().join(filled("bin-dir"));
    assert_eq!(output(Command::new(binary).arg("--version")).trim(), format!("ytt-cmp {VERSION}"));
}
