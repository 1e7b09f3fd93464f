//! Generated inputs, rendered by the engine and by the real ytt.
//!
//! `DIFFERENTIAL_CASES` sets the number of cases per generator, and `DIFFERENTIAL_SEED` the first
//! one's seed. A case depends on its seed alone.

mod codecs;
mod fragments;
mod grammar;
mod library;
mod oracle;
mod overlays;
mod scalars;
mod schemas;
mod starlark;
mod yaml;

use std::fmt::Write;

use fastrand::Rng;
use ytt_cmp_engine::ytt::{self, Cache, File, Format, Input};

const QUICK_RUN: u64 = 300;
const MOST_PIECES: usize = 150;
const BATCH: usize = 64;
const SHOWN_MISMATCHES: usize = 8;

/// What was printed, or the error.
type Outcome = Result<String, String>;

/// The files of one render, as `(path, text)`.
#[derive(Clone)]
struct Case(Vec<(&'static str, String)>);

impl Case {
    fn file(text: String) -> Self {
        Self(vec![("in.yml", text)])
    }

    fn render(&self) -> Outcome {
        let mut input = Input::default();
        input.files = self.0.iter().map(|(path, text)| File::new(*path, text.clone())).collect();
        let printed = ytt::render(&input, &Cache::default()).and_then(|it| it.print(Format::Yaml));
        printed.map(|bytes| String::from_utf8(bytes).unwrap()).map_err(|error| error.to_string())
    }
}

/// A case on which the engine and ytt disagree.
struct Mismatch {
    case: Case,
    ours: Outcome,
    ytt: Outcome,
}

impl Mismatch {
    fn is_excused(&self, is_listed: fn(&Self) -> bool) -> bool {
        self.refusal().is_some_and(oracle::is_crash) || is_listed(self)
    }

    /// ytt's error, if only ytt failed.
    fn refusal(&self) -> Option<&str> {
        self.ytt.as_ref().err().map(String::as_str)
    }
}

/// Both must print the same bytes, or both fail, unless ytt crashes or `is_listed` recognises one
/// of the differences in docs/migrating.md#differences-from-ytt.
fn compare(name: &str, generate: fn(&mut Rng) -> Case, is_listed: fn(&Mismatch) -> bool) {
    let thread = std::thread::Builder::new().stack_size(ytt::STACK_BYTES);
    let name = name.to_owned();
    let report = thread.spawn(move || run(&name, generate, is_listed)).unwrap().join().unwrap();
    assert!(report.is_empty(), "{report}");
}

fn run(name: &str, generate: fn(&mut Rng) -> Case, is_listed: fn(&Mismatch) -> bool) -> String {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = setting("DIFFERENTIAL_SEED").unwrap_or(0);
    let count = setting("DIFFERENTIAL_CASES").unwrap_or(QUICK_RUN);
    let seeds: Vec<u64> = (first..first + count).collect();
    let (mut rendered, mut listed, mut mismatches, mut report) = (0, 0, 0, String::new());
    for seeds in seeds.chunks(BATCH) {
        let cases: Vec<_> = seeds.iter().map(|&seed| generate(&mut Rng::with_seed(seed))).collect();
        let ours: Vec<_> = cases.iter().map(Case::render).collect();
        let theirs = oracle::render_all(&cases, &ours);
        for (((seed, case), ours), ytt) in seeds.iter().zip(&cases).zip(&ours).zip(theirs) {
            if ours.as_ref().ok() == ytt.as_ref().ok() {
                rendered += u64::from(ours.is_ok());
                continue;
            }
            let mismatch = Mismatch { case: case.clone(), ours: ours.clone(), ytt };
            if mismatch.is_excused(is_listed) {
                listed += 1;
                continue;
            }
            mismatches += 1;
            if mismatches <= SHOWN_MISMATCHES {
                describe(*seed, &shrink(mismatch, is_listed), &mut report);
            }
        }
    }
    let refused = count - rendered - listed - mismatches as u64;
    println!(
        "{name}: {count} cases: {rendered} alike, {refused} refused by both, \
         {listed} listed differences, {mismatches} mismatches"
    );
    if count >= QUICK_RUN && rendered < count / 4 {
        report.push_str("too few cases rendered for the comparison to mean much\n");
    }
    report
}

/// Deletes lines, then characters, for as long as the same side succeeds and they still disagree.
fn shrink(mut best: Mismatch, is_listed: fn(&Mismatch) -> bool) -> Mismatch {
    for by_lines in [true, false] {
        for file in 0..best.case.0.len() {
            let text = best.case.0[file].1.clone();
            let mut pieces: Vec<_> = text.split_inclusive(|it| it == '\n' || !by_lines).collect();
            if pieces.len() > MOST_PIECES {
                continue;
            }
            for (at, width) in (0..pieces.len()).rev().flat_map(|at| [(at, 1), (at, 2), (at, 3)]) {
                let Some(rest) = pieces.get(at + width..).filter(|_| by_lines || width < 3) else {
                    continue;
                };
                let fewer = [&pieces[..at], rest].concat();
                let mut case = best.case.clone();
                case.0[file].1 = fewer.concat();
                let ours = case.render();
                if ours.is_ok() != best.ours.is_ok() {
                    continue;
                }
                let ytt =
                    oracle::render_all(std::slice::from_ref(&case), std::slice::from_ref(&ours))
                        .remove(0);
                let differs =
                    ytt.is_ok() == best.ytt.is_ok() && ytt.as_ref().ok() != ours.as_ref().ok();
                let smaller = Mismatch { case, ours, ytt };
                if differs && !smaller.is_excused(is_listed) {
                    (best, pieces) = (smaller, fewer);
                }
            }
        }
    }
    best
}

fn describe(seed: u64, Mismatch { case, ours, ytt }: &Mismatch, report: &mut String) {
    writeln!(report, "\n===== seed {seed}").unwrap();
    for (path, text) in &case.0 {
        writeln!(report, "----- {path}\n{text}").unwrap();
    }
    for (who, outcome) in [("ytt", ytt), ("ours", ours)] {
        match outcome {
            Ok(text) => writeln!(report, "----- {who}\n{text}").unwrap(),
            Err(error) => writeln!(report, "----- {who} failed\n{error}").unwrap(),
        }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// True once in `times`.
fn one_in(rng: &mut Rng, times: u32) -> bool {
    rng.u32(..times) == 0
}
