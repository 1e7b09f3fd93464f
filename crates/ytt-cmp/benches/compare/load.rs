//! The sidecar under more load than its memory allows, and beside servers that never answer.

use std::net::TcpListener;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use crate::Bench;
use crate::report::{Samples, number, row, table};
use crate::support::client::Upload;
use crate::support::load::{self, Call};
use crate::support::sidecar::Sidecar;
use crate::support::two_stage;
use crate::usage::peak_mebibytes;

const MB: usize = 1_000_000;
const WAITING_CALLS: usize = 50;
const PLAIN_CALLS: usize = 2000;

type Load = (&'static str, fn() -> Vec<Call>);

const LOADS: [Load; 4] = [
    ("200 calls with 1 MB of values", || (0..200).map(|it| load::large_values(it, MB)).collect()),
    ("24 renders of 30 MB", || (0..24).map(|it| load::large_output(it, 300)).collect()),
    ("24 repositories of 40 MB", || {
        (0..24).map(|it| load::large_repository(it, 40 * MB)).collect()
    }),
    ("48 charts, with a quarter of each of those", || {
        let calls = |it: usize| {
            let mut calls = vec![load::chart(it, 2000), load::large_values(it, MB)];
            if it.is_multiple_of(8) {
                calls.extend([load::large_output(it, 300), load::large_repository(it, 40 * MB)]);
            }
            calls
        };
        (0..48).flat_map(calls).collect()
    }),
];

pub fn run(bench: &Bench) {
    memory_limit(bench);
    silent_servers(bench);
}

fn limited(bench: &Bench, limit: &str, configure: impl FnOnce(&mut Command)) -> Sidecar {
    let plugin =
        crate::support::definition("two-stage", &format!("{{steps: {}}}", two_stage::STEPS));
    Sidecar::launched_by(Command::new(&bench.binary), &[plugin], |serve| {
        configure(serve.args(["--memory-limit", limit]));
    })
}

fn memory_limit(bench: &Bench) {
    table(
        "Under a memory limit",
        "All calls of a row are made at once. The peak is for the whole process tree, in the worst of three rounds: its most\n\
         anonymous memory, sampled about every millisecond, plus its most in mapped files. The other figures are medians.",
        &["Load", "Limit MiB", "Peak MiB", "Refused", "Restarts", "Seconds"],
    );
    for (name, calls) in LOADS.into_iter().filter(|(name, _)| bench.wants(name)) {
        let calls = calls();
        for limit in [256, 1024] {
            let (mut peak, [mut refused, mut restarts, mut seconds]) =
                (0.0_f64, <[Samples; 3]>::default());
            for _ in 0..bench.rounds.min(3) {
                let sidecar = limited(bench, &format!("{limit}Mi"), |_| {});
                let (client, started) = (sidecar.client("ytt"), Instant::now());
                let errors = thread::scope(|scope| {
                    let errors = scope.spawn(|| load::at_once(&client, &calls));
                    peak = peak.max(peak_mebibytes(sidecar.server.pid(), || errors.is_finished()));
                    errors.join().unwrap()
                });
                seconds.push(started.elapsed().as_secs_f64());
                for error in &errors {
                    assert!(error.message().contains("memory"), "not a refusal: {error}");
                }
                refused.push(errors.len() as f64);
                restarts.push(sidecar.metric(r#"render_restarts_total{reason="memory"}"#));
            }
            let counts = [refused, restarts].map(|it| it.median().to_string());
            row(
                name,
                &[&[limit.to_string(), number(peak)], &counts[..], &[seconds.figure()]].concat(),
            );
        }
    }
}

/// The call with this number, for a server at this address.
type Waiting = (&'static str, fn(&str, usize) -> Upload);

const WAITING: [Waiting; 4] = [
    ("a chart repository", |url, it| load::needing_chart(&format!("{url}/{it}"), "1.0.0")),
    ("Vault", |_, it| load::needing_vault(&it.to_string())),
    ("a Git server", |url, it| {
        let upload = Upload::of(&[]).env("ARGOCD_APP_REVISION", &format!("{it:040}"));
        upload.env("ARGOCD_APP_SOURCE_REPO_URL", &format!("{url}/{it}.git"))
    }),
    (UPLOADS, |_, it| {
        let mut upload = load::large_repository(it, 3 * MB).upload;
        upload.0.pop();
        upload
    }),
];
const UPLOADS: &str = "the rest of their uploads";

fn silent_servers(bench: &Bench) {
    table(
        "Beside calls that wait",
        &format!(
            "Milliseconds for one of {PLAIN_CALLS} renders of a small ytt app, one after another under a limit of 1Gi:\n\
             first alone, then while {WAITING_CALLS} other calls wait for something that never comes."
        ),
        &[
            "They wait for",
            "Median alone",
            "Median beside",
            "99% alone",
            "99% beside",
            "Slower at 99%",
        ],
    );
    for (name, waiting) in WAITING.into_iter().filter(|(name, _)| bench.wants(name)) {
        let mut samples = <[[Samples; 2]; 2]>::default();
        for _ in 0..bench.rounds {
            // The kernel accepts its connections, and nothing ever reads them.
            let silent = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}", silent.local_addr().unwrap());
            let sidecar = limited(bench, "1Gi", |serve| {
                load::with_vault(serve, &url, "unused").arg("--fetch-repositories");
            });
            let mut measure = |side: usize| {
                let [median, slowest] = plain_latencies(&sidecar);
                samples[0][side].push(median);
                samples[1][side].push(slowest);
            };
            plain_latencies(&sidecar);
            measure(0);
            let client = sidecar.client("ytt");
            let client = if name == UPLOADS { client.stalling() } else { client };
            let uploads: Vec<_> = (1..=WAITING_CALLS).map(|number| waiting(&url, number)).collect();
            let call = |upload| {
                let client = client.clone();
                thread::spawn(move || client.generate(&upload))
            };
            let calls: Vec<_> = uploads.into_iter().map(call).collect();
            thread::sleep(Duration::from_millis(1500));
            measure(1);
            assert!(calls.iter().all(|call| !call.is_finished()), "a call did not wait");
            // A server that is killed would leave Git running.
            drop(silent);
            drop(sidecar);
            calls.into_iter().for_each(|call| _ = call.join().unwrap());
        }
        let [alone, beside] = &samples[1];
        let figures = samples.as_flattened().iter().map(|it| format!("{:.2}", it.median()));
        row(name, &figures.chain([beside.over(alone).ratio()]).collect::<Vec<_>>());
    }
}

/// The median and the 99th percentile.
fn plain_latencies(sidecar: &Sidecar) -> [f64; 2] {
    let upload = Upload::of(two_stage::FILES).app(two_stage::PATH);
    let upload = upload.env("ARGOCD_ENV_YTT_VALUES", two_stage::VALUES);
    let (client, expected) = (sidecar.client("two-stage"), two_stage::expected(1));
    let time = |_| {
        let started = Instant::now();
        assert_eq!(client.generate(&upload).unwrap(), expected);
        started.elapsed().as_secs_f64() * 1000.0
    };
    let mut times: Vec<_> = (0..PLAIN_CALLS).map(time).collect();
    times.sort_by(f64::total_cmp);
    [times[PLAIN_CALLS / 2], times[PLAIN_CALLS * 99 / 100]]
}
