//! `ytt-cmp serve` beside `argocd-cmp-server` with a script that runs ytt.

use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use crate::Bench;
use crate::apps::{self, App, PLUGIN};
use crate::cmp_server::StockServer;
use crate::repo_server::{RepoServer, TUNED};
use crate::report::{Samples, row, table};
use crate::support::client::Client;
use crate::support::sidecar::Sidecar;
use crate::usage::{Cpu, pss};

const CLIENTS: usize = 16;
const REQUESTS_PER_CLIENT: usize = 2;

/// A running server of either kind.
enum Side {
    Stock(StockServer),
    Ours(Sidecar),
}

impl Side {
    /// The stock server, then ours.
    fn both(bench: &Bench, app: &App) -> [Self; 2] {
        let plugins = std::slice::from_ref(&app.our_plugin);
        let ours = |binary| Self::Ours(Sidecar::launched_by(Command::new(binary), plugins, |_| {}));
        let stock = || Self::Stock(StockServer::start(&app.stock_plugin, &[]));
        let sides = [bench.baseline.as_ref().map_or_else(stock, ours), ours(&bench.binary)];
        // Start-up is not part of the first request.
        thread::sleep(Duration::from_millis(200));
        sides
    }

    fn pid(&self) -> u32 {
        match self {
            Self::Stock(stock) => stock.server.pid(),
            Self::Ours(sidecar) => sidecar.server.pid(),
        }
    }

    fn sockets(&self) -> PathBuf {
        match self {
            Self::Stock(stock) => stock.directory.path().join("sockets"),
            Self::Ours(sidecar) => sidecar.path("sockets"),
        }
    }

    fn client(&self) -> Client {
        match self {
            Self::Stock(stock) => stock.client(),
            Self::Ours(sidecar) => sidecar.client(PLUGIN),
        }
    }
}

/// One figure for the stock server and for ours.
#[derive(Default)]
struct Pair([Samples; 2]);

impl Pair {
    fn cells(&self) -> [String; 3] {
        let [stock, ours] = &self.0;
        [stock.figure(), ours.figure(), stock.over(ours).ratio()]
    }
}

/// Has each side render `requests`, adds its CPU for one of them to `cpu`, and compares the replies.
fn measure<T: PartialEq>(
    sides: &[Side; 2],
    requests: Range<usize>,
    cpu: &mut Pair,
    mut render: impl FnMut(usize, usize) -> Vec<T>,
) {
    let replies = [0, 1].map(|side| {
        let before = Cpu::of(sides[side].pid());
        let replies: Vec<_> = requests.clone().map(|number| render(side, number)).collect();
        cpu.0[side].push(before.elapsed() / replies.len() as f64);
        replies
    });
    assert_agree(&replies);
}

fn assert_agree<T: PartialEq>([stock, ours]: &[Vec<Vec<T>>; 2]) {
    assert!(stock == ours && !ours[0].is_empty(), "the manifests differ");
    assert!(ours.windows(2).all(|pair| pair[0] != pair[1]), "the values have no effect");
}

pub fn on_the_socket(bench: &Bench) {
    table(
        "Sidecar CPU",
        "Milliseconds of CPU for one GenerateManifest, workers and children included, with other \
         values in each request.\nEach round starts new servers, whose first request finds every \
         cache empty. Chunks are 1 KiB, but 1 MiB for the 5,000 files (50 MB).\nLinux counts \
         ended children in steps of 10 ms, so the stock server's first figure is that coarse.",
        &["App", "Stock", "ytt-cmp", "Less", "Stock, first", "ytt-cmp, first", "Less, first"],
    );
    for app in apps::all(bench) {
        let (upload, count) = (app.uploads(), if app.is_large { 2 } else { 10 });
        let [mut first, mut later] = <[Pair; 2]>::default();
        for _ in 0..bench.rounds {
            let sides = Side::both(bench, &app);
            let render =
                |side: usize, number| sides[side].client().generate_text(&upload(number)).unwrap();
            measure(&sides, 0..1, &mut first, render);
            measure(&sides, 1..1 + count, &mut later, render);
        }
        row(app.name, &[later.cells(), first.cells()].concat());
    }
}

pub fn through_the_repo_server(bench: &Bench) {
    table(
        "Through the repo-server",
        "Milliseconds for one render that Argo CD has not cached, with the plugin named and, but for \
         the last row, default settings.\nThe repo-server's own CPU, with Git's, is measured in front of ytt-cmp.",
        &[
            "App",
            "Stock CPU",
            "ytt-cmp CPU",
            "Less",
            "Stock wall",
            "ytt-cmp wall",
            "Faster",
            "Repo-server CPU",
        ],
    );
    for app in apps::all(bench) {
        repo_server_row(bench, &app, app.name, &[]);
        if app.is_large {
            repo_server_row(bench, &app, "the same without `.git`, in 1 MiB chunks", TUNED);
        }
    }
}

fn repo_server_row(bench: &Bench, app: &App, name: &str, settings: &[(&str, &str)]) {
    let count = if app.is_large { 1 } else { 4 };
    let sides = Side::both(bench, app);
    let repo_servers = sides.each_ref().map(|side| RepoServer::with(&side.sockets(), settings));
    let [mut cpu, mut wall, mut own_cpu] = <[Pair; 3]>::default();
    // The first request clones the repository.
    repo_servers.iter().for_each(|it| _ = it.generate(&app.source(0)).unwrap());
    for round in 0..bench.rounds {
        let start = 1 + round * count;
        measure(&sides, start..start + count, &mut cpu, |side, number| {
            let (before, started) = (Cpu::of(repo_servers[side].server.pid()), Instant::now());
            let manifests = repo_servers[side].generate_text(&app.source(number)).unwrap();
            wall.0[side].push(started.elapsed().as_secs_f64() * 1000.0);
            own_cpu.0[side].push(before.elapsed());
            manifests
        });
    }
    row(name, &[&cpu.cells()[..], &wall.cells(), &[own_cpu.0[1].figure()]].concat());
}

pub fn memory(bench: &Bench) {
    table(
        "Sidecar memory",
        "Proportional set size in MB, workers and children included. The peak is sampled.",
        &["State", "Stock", "ytt-cmp", "Less"],
    );
    let app = apps::named(bench, apps::HARBOR);
    let upload = app.uploads();
    let [mut idle, mut peak, mut after] = <[Pair; 3]>::default();
    for _ in 0..bench.rounds.min(3) {
        let sides = Side::both(bench, &app);
        let replies = [0, 1].map(|side| {
            let (pid, client) = (sides[side].pid(), &sides[side].client());
            idle.0[side].push(pss(pid));
            let requests = |number: usize| {
                let numbers = number * REQUESTS_PER_CLIENT..(number + 1) * REQUESTS_PER_CLIENT;
                numbers.map(|it| client.generate_text(&upload(it)).unwrap()).collect::<Vec<_>>()
            };
            let replies = thread::scope(|scope| {
                let clients: Vec<_> =
                    (0..CLIENTS).map(|number| scope.spawn(move || requests(number))).collect();
                let mut highest = pss(pid);
                while !clients.iter().all(|client| client.is_finished()) {
                    thread::sleep(Duration::from_millis(20));
                    highest = highest.max(pss(pid));
                }
                peak.0[side].push(highest);
                clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
            });
            after.0[side].push(pss(pid));
            replies
        });
        assert_agree(&replies);
    }
    row("idle", &idle.cells());
    row(&format!("{CLIENTS} clients on {}, peak", app.name), &peak.cells());
    row("just after", &after.cells());
}
