//! `ytt-cmp ytt` beside ytt, each a new process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::report::{Samples, number, row, table};
use crate::{Bench, corpus, output, usage};

const RUNS_PER_ROUND: usize = 3;

/// A command line, and where it runs.
pub struct Invocation<'a> {
    words: Vec<OsString>,
    directory: &'a Path,
}

/// What one run under GNU time gave.
pub struct Observed {
    pub output: Vec<u8>,
    pub milliseconds: f64,
    pub peak_megabytes: f64,
}

impl<'a> Invocation<'a> {
    pub fn new(directory: &'a Path, words: Vec<OsString>) -> Self {
        Self { words, directory }
    }

    /// ytt's, then ours.
    pub fn both(bench: &Bench, directory: &'a Path, args: &[impl AsRef<str>]) -> [Self; 2] {
        let ytt_of = |binary: &PathBuf| vec![binary.into(), "ytt".into()];
        [bench.baseline.as_ref().map_or(vec!["ytt".into()], ytt_of), ytt_of(&bench.binary)].map(
            |mut words| {
                words.extend(args.iter().map(|arg| OsString::from(arg.as_ref())));
                Self { words, directory }
            },
        )
    }

    /// The wall time from start to exit.
    pub fn milliseconds(&self) -> f64 {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(self.directory).stdout(Stdio::null());
        let started = Instant::now();
        output(&mut command);
        started.elapsed().as_secs_f64() * 1000.0
    }

    /// A child of this process would start with this process's peak, so a small one measures it.
    pub fn observe(&self) -> Observed {
        let report = tempfile::NamedTempFile::new().unwrap();
        let mut time = Command::new("time");
        time.args(["--format=%M", "--output"]).arg(report.path()).args(&self.words);
        let started = Instant::now();
        let output = output(time.current_dir(self.directory));
        let milliseconds = started.elapsed().as_secs_f64() * 1000.0;
        let kibibytes = std::fs::read_to_string(&report).unwrap().trim().parse().unwrap();
        Observed { output, milliseconds, peak_megabytes: usage::megabytes(kibibytes) }
    }
}

/// Runs each side once, and checks that they print the same bytes.
pub fn observe_both(name: &str, sides: &[Invocation<'_>; 2]) -> [Observed; 2] {
    let [theirs, ours] = sides.each_ref().map(Invocation::observe);
    assert!(!theirs.output.is_empty() && theirs.output == ours.output, "{name}: outputs differ");
    [theirs, ours]
}

pub fn comparison_table(title: &str, first_column: &str) {
    table(
        title,
        "Wall time and peak resident memory of a new process.",
        &[first_column, "ytt ms", "ytt-cmp ms", "Faster", "ytt MB", "ytt-cmp MB"],
    );
}

/// Prints a row of a [`comparison_table`], and returns each round's ratio. A round is the median of
/// `runs` of each side, taken in turn.
pub fn comparison_row(
    bench: &Bench,
    name: &str,
    sides: &[Invocation<'_>; 2],
    runs: usize,
) -> Samples {
    let [their_peak, our_peak] = observe_both(name, sides).map(|it| number(it.peak_megabytes));
    let [mut theirs, mut ours] = <[Samples; 2]>::default();
    for _ in 0..bench.rounds {
        let (their_runs, our_runs) =
            (0..runs).map(|_| (sides[0].milliseconds(), sides[1].milliseconds())).unzip();
        theirs.push(Samples(their_runs).median());
        ours.push(Samples(our_runs).median());
    }
    let ratio = theirs.over(&ours);
    row(name, &[theirs.figure(), ours.figure(), ratio.ratio(), their_peak, our_peak]);
    ratio
}

pub fn run(bench: &Bench) {
    comparison_table("Command line", "Case");
    let (cases, mut larger) = (corpus::benchmark_cases(bench), Vec::new());
    for (index, case) in cases.iter().enumerate().filter(|(_, case)| bench.wants(&case.name)) {
        let sides = Invocation::both(bench, &case.dir, &case.args);
        let name = case.name.trim_start_matches("real/");
        let ratio = comparison_row(bench, name, &sides, RUNS_PER_ROUND);
        larger.extend((index > 0).then_some(ratio));
    }
    if larger.len() > 1 {
        let mean = Samples::geometric_mean(&larger).ratio();
        println!("\nGeometric mean of the {} larger cases: {mean}.", larger.len());
    }
}
