//! Steps that change nothing, in any order, leave any stream as it was.

use fastrand::Rng;

use super::objects::strict_object;
use super::pick;
use crate::support::client::Upload;
use crate::support::sidecar::Sidecar;

/// These pass each scalar on as it was written.
const PASSING: &[&str] = &[
    "envsubst: {only: [UNUSED]}",
    "envsubst: {files: [chart/objects.yaml], only: [UNUSED]}",
    "vault",
    "vault: {files: [chart/objects.yaml]}",
    "helm: {chart: empty}",
    "{ytt: {files: []}, saveAs: ytt.yaml}",
    "{envsubst: {only: [UNUSED]}, saveAs: saved.yaml}",
];
const YTT: &str = "ytt: {files: []}";
const KUSTOMIZE: &str = "kustomize: {path: none}";

fn render(sidecar: &Sidecar, objects: &str, steps: &[&str]) -> Result<Vec<String>, String> {
    let upload = Upload::of(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
        ("chart/templates/all.yaml", "{{ .Files.Get \"objects.yaml\" }}"),
        ("chart/objects.yaml", objects),
        ("empty/Chart.yaml", "{apiVersion: v2, name: empty, version: 1.0.0}"),
        ("none/kustomization.yaml", "sortOptions: {order: fifo}"),
        ("direct/kustomization.yaml", "{resources: [printed.yaml], sortOptions: {order: fifo}}"),
        ("ytt-cmp.yaml", &format!("[{}]", steps.join(", "))),
    ]);
    let reply = sidecar.client("ytt").generate_text(&upload);
    reply.map_err(|status| status.message().to_owned())
}

/// Where tools read a word differently, the first one to read it decides, as in a shell's pipe. So
/// the reference gives Helm's own text to that tool, and has no other step.
#[test]
fn steps_that_change_nothing() {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (first, count) =
        (setting("DIFFERENTIAL_SEED").unwrap_or(0), setting("STEP_CASES").unwrap_or(15));
    let (sidecar, mut rendered) = (Sidecar::with(&[], |_| {}), 0);
    for seed in first..first + count {
        let rng = &mut Rng::with_seed(seed);
        let objects: Vec<_> = ["a", "b", "c"].iter().map(|name| strict_object(rng, name)).collect();
        let objects = objects.join("---\n");
        let reader = pick(rng, &[None, Some(YTT), Some(KUSTOMIZE), Some(KUSTOMIZE)]);
        let reference: &[&str] = match reader {
            Some(KUSTOMIZE) => &[
                "{helm: {chart: chart}, saveAs: direct/printed.yaml}",
                "kustomize: {path: direct}",
            ],
            _ => &["helm: {chart: chart}"],
        };
        let mut steps: Vec<_> = (0..rng.usize(..2)).map(|_| pick(rng, PASSING)).collect();
        steps.push("helm: {chart: chart}");
        steps.extend((0..rng.usize(1..4)).map(|_| pick(rng, PASSING)));
        steps.extend(reader);
        // ytt makes such a key a boolean, which Kustomize refuses.
        let has_boolean_key =
            reader == Some(YTT) && [" on:", " n:"].iter().any(|key| objects.contains(key));
        let last = if has_boolean_key { YTT } else { KUSTOMIZE };
        let any = [PASSING, &[YTT, YTT, last, last]].concat();
        steps.extend((0..reader.map_or(0, |_| rng.usize(..4))).map(|_| pick(rng, &any)));
        let Ok(expected) = render(&sidecar, &objects, reference) else { continue };
        assert_eq!(
            render(&sidecar, &objects, &steps),
            Ok(expected),
            "seed {seed}: {steps:?}\n{objects}"
        );
        rendered += 1;
    }
    assert!(rendered > count / 2, "too few cases rendered to mean much");
}
