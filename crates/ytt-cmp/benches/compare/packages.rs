//! Apps that fetch a package, beside the same apps with the package's files committed.

use std::process::Command;
use std::thread;
use std::time::Instant;

use crate::Bench;
use crate::git_servers::HttpServer;
use crate::repo_server::Repository;
use crate::report::{Samples, row, table};
use crate::support::client::Upload;
use crate::support::sidecar::Sidecar;
use crate::support::{config_map, files};
use crate::usage::Cpu;

const REQUESTS: usize = 200;
const FLEET_APPS: usize = 200;
const FLEET_PACKAGES: usize = 4;
const CLIENTS: usize = 20;
const LIBRARY_DIRECTORY: &str = "_ytt_lib/common";
const PASSWORD: [(&str, &str); 2] = [("username", "reader"), ("password", "plum")];

/// A ytt library in Git. An app loads its first file.
struct Library {
    files: Vec<(String, String)>,
    repository: Repository,
}

impl Library {
    fn new(name: usize, count: usize) -> Self {
        let file = |number| {
            let labels: String =
                (0..20).map(|key| format!("key-{key}: v{name}-{number}\n")).collect();
            (format!("part-{number}.lib.yml"), format!("#@ def labels():\n{labels}#@ end\n"))
        };
        let files: Vec<_> = (0..count).map(file).collect();
        Self { repository: Repository::of(&borrowed(&files)), files }
    }

    fn committed(&self) -> Upload {
        let place =
            |(name, text): &(String, String)| (format!("{LIBRARY_DIRECTORY}/{name}"), text.clone());
        let steps = ("ytt-cmp.yaml".into(), "steps: [ytt]".into());
        app(self.files.iter().map(place).chain([steps]).collect())
    }

    fn fetched(&self, server: &HttpServer) -> Upload {
        let (url, commit) = (server.url(&self.repository), self.repository.head());
        let steps = format!(
            "steps:\n- fetch: {{git: '{url}', ref: main, into: {LIBRARY_DIRECTORY}}}\n- ytt\n"
        );
        let lock =
            format!("version: 1\npackages:\n- git: {url}\n  ref: main\n  commit: '{commit}'\n");
        app(vec![("ytt-cmp.yaml".into(), steps), ("ytt-cmp.lock".into(), lock)])
    }
}

fn borrowed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files.iter().map(|(name, text)| (&**name, &**text)).collect()
}

fn app(mut files: Vec<(String, String)>) -> Upload {
    let loads = "#@ load('@ytt:data', 'data')\n#@ load('@common:part-0.lib.yml', 'labels')\n";
    let template = format!("{loads}---\n{}data: #@ labels()\n", config_map("#@ data.values.name"));
    files.push(("app.yml".into(), template));
    Upload::of(&borrowed(&files))
}

fn render(sidecar: &Sidecar, app: &Upload, number: usize) -> Vec<String> {
    let upload = app.clone().env("ARGOCD_ENV_YTT_VALUES", &format!("name: app-{number}"));
    sidecar.client("ytt").generate_text(&upload).unwrap()
}

fn sidecar(bench: &Bench, server: &HttpServer, flags: &[&str]) -> Sidecar {
    Sidecar::launched_by(Command::new(&bench.binary), &[], |serve| {
        serve.args(["--allow-fetch", &server.origin]).args(flags);
    })
}

pub fn run(bench: &Bench) {
    kept_package(bench);
    fleet_refresh(bench);
}

fn kept_package(bench: &Bench) {
    table(
        "A package that is kept",
        "Milliseconds of the sidecar's CPU for one render of a small app, with other values in each \
         request.\nIt loads a library that is committed beside it, or else fetched from Git and locked.",
        &["Library", "Committed", "Fetched", "Fetched / committed"],
    );
    let server = HttpServer::plain();
    let secret = files(&[("url", &server.origin), PASSWORD[0], PASSWORD[1]]);
    let with_secret = ["--git-credentials", secret.path().to_str().unwrap()];
    let rows = [
        ("1 file", 1, &[][..]),
        ("20 files", 20, &[]),
        ("20 files, with a Secret", 20, &with_secret),
        ("500 files", 500, &[]),
    ];
    for (name, count, flags) in rows.into_iter().filter(|(name, ..)| bench.wants(name)) {
        let library = Library::new(0, count);
        let apps = [library.committed(), library.fetched(&server)];
        let [mut committed, mut fetched] = <[Samples; 2]>::default();
        for _ in 0..bench.rounds {
            let sidecar = sidecar(bench, &server, flags);
            let [(one, expected), (other, replies)] = apps.each_ref().map(|app| {
                render(&sidecar, app, REQUESTS);
                let (before, numbers) =
                    (Cpu::of(sidecar.server.pid()), 0..REQUESTS.div_ceil(bench.shrink));
                let replies: Vec<_> = numbers.map(|number| render(&sidecar, app, number)).collect();
                (before.elapsed() / replies.len() as f64, replies)
            });
            assert!(replies == expected, "the manifests differ");
            committed.push(one);
            fetched.push(other);
        }
        let figures = [&committed, &fetched, &fetched.over(&committed)];
        row(name, &figures.map(|samples| format!("{:.2}", samples.median())));
    }
}

fn fleet_refresh(bench: &Bench) {
    table(
        "A refresh of apps with packages",
        &format!(
            "{FLEET_APPS} apps, {CLIENTS} at a time, each of which fetches one of {FLEET_PACKAGES} libraries from Git."
        ),
        &["Refresh", "Downloads", "Seconds"],
    );
    let server = HttpServer::plain();
    let libraries: Vec<_> = (0..FLEET_PACKAGES).map(|name| Library::new(name, 20)).collect();
    let apps: Vec<_> = libraries.iter().map(|library| library.fetched(&server)).collect();
    let refreshes = [("with nothing kept", FLEET_PACKAGES), ("again", 0)];
    let mut seconds = <[Samples; 2]>::default();
    for _ in 0..bench.rounds {
        let sidecar = sidecar(bench, &server, &[]);
        let render = |number| _ = render(&sidecar, &apps[number % FLEET_PACKAGES], number);
        for ((_, downloads), seconds) in refreshes.iter().zip(&mut seconds) {
            let (before, started) = (server.packs_sent(), Instant::now());
            thread::scope(|scope| {
                for first in 0..CLIENTS {
                    scope.spawn(move || (first..FLEET_APPS).step_by(CLIENTS).for_each(render));
                }
            });
            seconds.push(started.elapsed().as_secs_f64());
            assert_eq!(server.packs_sent() - before, *downloads, "a package is downloaded once");
        }
    }
    for ((name, downloads), seconds) in refreshes.iter().zip(seconds) {
        row(name, &[downloads.to_string(), format!("{:.2}", seconds.median())]);
    }
}
