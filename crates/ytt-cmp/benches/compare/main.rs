//! Runs ytt-cmp beside ytt and beside Argo CD's own plugin server, and prints Markdown tables.
//! It stops if any output differs. `scripts/bench` runs it with the programs that it needs.

mod apps;
#[path = "../../tests/real/cmp_server.rs"]
mod cmp_server;
mod command_line;
mod corpus;
mod diff;
mod fleet_growth;
mod fleet_refresh;
#[allow(dead_code)]
#[path = "../../tests/real/git/servers.rs"]
mod git_servers;
mod load;
mod native;
mod packages;
#[allow(dead_code)]
#[path = "../../tests/real/repo_server.rs"]
mod repo_server;
mod report;
mod scaling;
mod sidecar;
mod steps;
#[path = "../../tests/support/mod.rs"]
mod support;
mod usage;
#[allow(dead_code)]
#[path = "../../tests/real/pipelines/web.rs"]
mod web;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::Command;

use clap::{Parser, ValueEnum};

#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Args {
    /// Public ytt packages: a directory with cases.jsonl and bench.txt. Only `command-line`, `sidecar`, `repo-server` and `memory` need it
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,

    /// The sections to run [default: all]
    #[arg(long, value_name = "SECTION", value_delimiter = ',')]
    only: Vec<Section>,

    /// Runs only the rows whose names contain this
    #[arg(long, value_name = "TEXT", default_value = "")]
    rows: String,

    /// How many times each figure is measured
    #[arg(long, value_name = "COUNT", default_value = "5")]
    rounds: NonZero<usize>,

    /// Divides the sizes of the fleets that `diff` and `apps` get, for a quick run or a debug build
    #[arg(long, value_name = "DIVISOR", default_value = "1")]
    shrink: NonZero<usize>,

    /// The ytt-cmp to measure [default: the one built with this benchmark]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,

    /// Another build of ytt-cmp, to stand in for ytt, the stock server, and the loop of `diff` and `loose-objects`. `steps`, `fleet-refresh`, `packages`, `fleet-growth` and the `native` sections ignore it
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,

    /// Set by `cargo bench`, and not by `cargo test --all-targets`.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    CommandLine,
    Scaling,
    Steps,
    Sidecar,
    RepoServer,
    FleetRefresh,
    Packages,
    Diff,
    LooseObjects,
    NativeDiff,
    NativeGrowth,
    FleetGrowth,
    Memory,
    Load,
}

/// What the sections share.
struct Bench {
    binary: PathBuf,
    baseline: Option<PathBuf>,
    corpus: Option<PathBuf>,
    rows: String,
    rounds: usize,
    shrink: usize,
}

impl Bench {
    fn wants(&self, row: &str) -> bool {
        row.contains(&self.rows)
    }
}

fn main() {
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let args = Args::parse();
    // Cargo runs a benchmark in its crate's directory.
    let from_caller = |path| PathBuf::from(std::env::var_os("PWD").unwrap_or_default()).join(path);
    // A copy shares its pages with no other process, and cannot change during the run.
    let directory = tempfile::tempdir().unwrap();
    let copy = |original: PathBuf, name: &str| {
        let copy = directory.path().join(name);
        std::fs::copy(&original, &copy)
            .unwrap_or_else(|error| panic!("{}: {error}", original.display()));
        copy
    };
    let binary = copy(args.binary.map_or(support::BINARY.into(), from_caller), "ytt-cmp");
    let baseline = args.baseline.map(|path| copy(from_caller(path), "baseline"));
    let corpus = args.corpus.map(from_caller);
    let (rounds, shrink) = (args.rounds.get(), args.shrink.get());
    let bench = Bench { binary, baseline, corpus, rows: args.rows, rounds, shrink };

    describe(&bench);
    for section in Section::value_variants() {
        match section {
            _ if !args.only.is_empty() && !args.only.contains(section) => {}
            Section::CommandLine => command_line::run(&bench),
            Section::Scaling => scaling::run(&bench),
            Section::Steps => steps::run(&bench),
            Section::Sidecar => sidecar::on_the_socket(&bench),
            Section::RepoServer => sidecar::through_the_repo_server(&bench),
            Section::FleetRefresh => fleet_refresh::run(&bench),
            Section::Packages => packages::run(&bench),
            Section::Diff => diff::run(&bench),
            Section::LooseObjects => diff::loose_objects(&bench),
            Section::NativeDiff => native::beside_the_repo_server(&bench),
            Section::NativeGrowth => native::growth(&bench),
            Section::FleetGrowth => fleet_growth::run(&bench),
            Section::Memory => sidecar::memory(&bench),
            Section::Load => load::run(&bench),
        }
    }
}

fn describe(bench: &Bench) {
    let first_line = |command: &mut Command| {
        String::from_utf8_lossy(&output(command)).lines().next().unwrap_or_default().to_owned()
    };
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let load = std::fs::read_to_string("/proc/loadavg").unwrap();
    println!(
        "{}; {}; {}.",
        first_line(Command::new(&bench.binary).arg("--version")),
        first_line(Command::new("ytt").arg("version")),
        first_line(Command::new("argocd").args(["version", "--client", "--short"])),
    );
    println!(
        "{} cores of {}, at a load of {}.",
        std::thread::available_parallelism().unwrap(),
        model.map_or(std::env::consts::ARCH, |(_, model)| model),
        load.split(' ').next().unwrap(),
    );
    println!("Figures are medians. A ratio is taken in each round, and shown with its range.");
}

/// What a command prints. It has to succeed.
fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed with {}: {errors}", output.status);
    output.stdout
}
