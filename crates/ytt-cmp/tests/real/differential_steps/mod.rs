//! Generated apps, rendered by the real repo-server twice: with its own Helm, Kustomize or
//! directory source, and with our steps as its plugin.
//!
//! `STEP_CASES` sets the number of cases per generator, and `DIFFERENTIAL_SEED` the first one's
//! seed. A case depends on its seed alone.

mod directory;
mod helm;
mod kustomize;
mod objects;
mod oracle;
mod unchanged;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use fastrand::Rng;

use self::oracle::{Oracle, Outcome};
use crate::repo_server::{Native, Repository};
use crate::support::files;

/// Cases in one Git repository, all of which is sent to the plugin for each.
const BATCH: usize = 20;
const SHOWN_MISMATCHES: usize = 5;

/// One app, in the directory `app`.
#[derive(Default)]
struct Case {
    /// By their paths from the parent of `app`.
    files: BTreeMap<String, Vec<u8>>,
    /// How the repo-server renders it by itself.
    native: Native,
    /// The Application's `plugin.env`, such as `STEPS`.
    env: Vec<(&'static str, String)>,
}

impl Case {
    fn add(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.files.insert(path.into(), content.into());
    }
}

/// A case on which the repo-server and our steps disagree.
struct Mismatch<'a> {
    case: &'a Case,
    native: Outcome,
    ours: Outcome,
}

/// Both must give the same objects, or both fail, unless `is_listed` recognises one of the
/// documented differences.
fn compare(
    name: &str,
    quick_run: u64,
    oracle: &Oracle,
    generate: impl Fn(&mut Rng) -> Case,
    is_listed: impl Fn(&Mismatch<'_>) -> bool,
) {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = setting("DIFFERENTIAL_SEED").unwrap_or(0);
    let count = setting("STEP_CASES").unwrap_or(quick_run);
    let (mut alike, mut refused, mut listed, mut reports) = (0, 0, 0, Vec::new());
    for seeds in (first..first + count).collect::<Vec<_>>().chunks(BATCH) {
        let cases: Vec<_> =
            seeds.iter().map(|&it| (it, generate(&mut Rng::with_seed(it)))).collect();
        let repository = commit(&cases);
        for (seed, case) in &cases {
            let app = format!("{seed}/app");
            let native = oracle.native(&repository, &app, &case.native);
            let ours = oracle.ours(&repository, &app, &case.env);
            let mismatch = Mismatch { case, native, ours };
            match (&mismatch.native, &mismatch.ours) {
                (Err(_), Err(_)) => refused += 1,
                (native, ours) if native == ours => alike += 1,
                _ if is_listed(&mismatch) => listed += 1,
                _ => reports.push((*seed, describe(*seed, &mismatch))),
            }
        }
    }
    let (seeds, reports): (Vec<_>, Vec<_>) = reports.into_iter().unzip();
    println!(
        "{name}: {count} cases: {alike} alike, {refused} refused by both, \
         {listed} listed differences, {} mismatches",
        seeds.len()
    );
    let shown: String = reports.into_iter().take(SHOWN_MISMATCHES).collect();
    assert!(seeds.is_empty(), "{shown}\nthe seeds that differ: {seeds:?}");
    assert!(count < quick_run || alike >= count / 3, "too few cases rendered to mean much");
}

fn commit(cases: &[(u64, Case)]) -> Repository {
    let directory = files(&[]);
    for (seed, case) in cases {
        for (path, content) in &case.files {
            let path = directory.path().join(seed.to_string()).join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
    }
    Repository::commit(directory)
}

fn describe(seed: u64, Mismatch { case, native, ours }: &Mismatch<'_>) -> String {
    let mut report = format!("\n===== seed {seed}\n{:?}\n", case.env);
    for (path, content) in &case.files {
        writeln!(report, "----- {path}\n{}", str::from_utf8(content).unwrap_or("(bytes)")).unwrap();
    }
    for (who, outcome, other) in [("the repo-server", native, ours), ("ours", ours, native)] {
        match outcome {
            Ok(objects) => {
                writeln!(report, "----- only {who}").unwrap();
                let is_shared = |it: &&String| other.as_ref().is_ok_and(|other| other.contains(it));
                objects
                    .iter()
                    .filter(|it| !is_shared(it))
                    .for_each(|it| report += &format!("{it}\n"));
            }
            Err(error) => writeln!(report, "----- {who} failed\n{error}").unwrap(),
        }
    }
    report
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// True once in `times`.
fn one_in(rng: &mut Rng, times: u32) -> bool {
    rng.u32(..times) == 0
}
