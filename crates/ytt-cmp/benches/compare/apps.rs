//! The apps that the sidecars render, each in a Git repository and with a plugin for either side.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::repo_server::{Repository, Source};
use crate::support::client::Upload;
use crate::support::{definition, files, two_stage, write};
use crate::{Bench, corpus, output};

/// The name of the plugin on both sides.
pub const PLUGIN: &str = "bench";

pub const HARBOR: &str = "harbor";

type Make = fn(&Bench, &'static str) -> App;

const APPS: [(&str, Make); 4] = [
    ("small app", |_, name| small_app(name, 0)),
    ("contour", |bench, name| package(bench, name, "real/community-edition/contour/default")),
    (HARBOR, |bench, name| package(bench, name, "real/community-edition/harbor/fixture-default")),
    ("small app among 5,000 files", |_, name| small_app(name, 5000)),
];

pub struct App {
    pub name: &'static str,
    pub stock_plugin: String,
    pub our_plugin: String,
    /// Large repositories get fewer requests, and 1 MiB chunks on the socket.
    pub is_large: bool,
    repository: Repository,
    path: &'static str,
    /// `YTT_VALUES` for the request with this number.
    values: fn(usize) -> String,
}

pub fn all(bench: &Bench) -> impl Iterator<Item = App> {
    APPS.into_iter().filter(|(name, _)| bench.wants(name)).map(|(name, make)| make(bench, name))
}

pub fn named(bench: &Bench, name: &str) -> App {
    let (name, make) = APPS.into_iter().find(|app| app.0 == name).unwrap();
    make(bench, name)
}

impl App {
    /// Gives the upload for each request's number. As from the repo-server, it includes `.git`.
    pub fn uploads(&self) -> impl Fn(usize) -> Upload + Sync + use<> {
        let mut tar = Command::new("tar");
        let packed =
            output(tar.args(["-cz", "--sort=name", "."]).current_dir(self.repository.path()));
        let chunk_size = if self.is_large { 1 << 20 } else { 1024 };
        let (upload, values) = (Upload::in_chunks(&packed, chunk_size).app(self.path), self.values);
        move |number| upload.clone().env("ARGOCD_ENV_YTT_VALUES", &values(number))
    }

    pub fn source(&self, number: usize) -> Source {
        self.repository.source(self.path, PLUGIN).env("YTT_VALUES", &(self.values)(number))
    }
}

pub fn stock_plugin(script: &str) -> String {
    definition(PLUGIN, &json!({"generate": {"command": ["sh", "-c", script]}}).to_string())
}

/// A repository with the files of a case's `-f` flags.
fn package(bench: &Bench, name: &'static str, case: &str) -> App {
    let (case, directory) = (corpus::case(bench, case), files(&[]));
    let paths: Vec<_> = case.args.windows(2).filter(|it| it[0] == "-f").map(|it| &it[1]).collect();
    let mut copy = Command::new("cp");
    copy.args(["-R", "--no-preserve=mode"]).args(&paths).arg(directory.path());
    output(copy.current_dir(&case.dir));
    let names: Vec<_> = paths.iter().map(|path| path.rsplit('/').next().unwrap()).collect();
    let script = format!(
        r#"printf %s "$ARGOCD_ENV_YTT_VALUES" | ytt --ignore-unknown-comments -f {} --data-values-file -"#,
        names.join(" -f ")
    );
    App {
        name,
        stock_plugin: stock_plugin(&script),
        our_plugin: definition(PLUGIN, &json!({"steps": [{"ytt": {"files": names}}]}).to_string()),
        is_large: false,
        repository: Repository::commit(directory),
        path: ".",
        values: |number| format!("namespace: team-{number}\n"),
    }
}

/// The two-stage app, beside other teams' files of 10 kB each.
fn small_app(name: &'static str, other_files: usize) -> App {
    let directory = files(two_stage::FILES);
    add_other_files(directory.path(), other_files);
    App {
        name,
        stock_plugin: stock_plugin(two_stage::SCRIPT),
        our_plugin: definition(PLUGIN, &format!("{{steps: {}}}", two_stage::STEPS)),
        is_large: other_files > 0,
        repository: Repository::commit(directory),
        path: two_stage::PATH,
        values: |number| two_stage::VALUES.replace("shop", &format!("shop-{number}")),
    }
}

/// Manifests that gzip shrinks to about a quarter.
pub fn add_other_files(root: &Path, count: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..count {
        let mut text = crate::support::config_map(&format!("settings-{number}")) + "data:\n";
        while text.len() < 10_000 {
            let (key, host) = (random.u32(..), random.u64(..));
            text += &format!("  service-{key:08x}: https://{host:016x}.example.com/api/v1\n");
        }
        write(&root.join(format!("teams/{}/{number}.yaml", number % 100)), &text);
    }
}
