//! Kustomizations, beside the repo-server's own Kustomize source.

use fastrand::Rng;

use super::helm::values::saved;
use super::objects::{scalar, strict_object};
use super::oracle::Oracle;
use super::{Case, compare, one_in, pick};

/// For keys that take a string.
const TEXTS: &[&str] = &[
    "web",
    "'1.10'",
    "\"007\"",
    "'yes'",
    "v1.2.3",
    "2026-01-02",
    "1-2",
    "'1e3'",
    "a.b",
    "'on'",
    "0x",
    "'~'",
    "web",
    "\"no\"",
];
const NAME_FIELD: &str = "fieldSpecs: [{path: metadata/name}]";

fn plugin(rng: &mut Rng, name: &str) -> String {
    let head = |kind| format!("apiVersion: builtin\nkind: {kind}\nmetadata: {{name: {name}}}\n");
    let word = pick(rng, &["on", "no", "y", "x", "'007'", "2026-01-02", "'1.10'"]);
    match rng.u8(..3) {
        0 => head("SuffixTransformer") + &format!("suffix: {word}\n{NAME_FIELD}\n"),
        1 => {
            head("AnnotationsTransformer")
                + &format!(
                    "annotations: {{on: {word}}}\nfieldSpecs: [{{path: metadata/annotations, create: true}}]\n"
                )
        }
        _ => {
            head("PatchTransformer")
                + &format!(
                    "target: {{kind: Test}}\npatch: |-\n  - op: add\n    path: /spec/{name}\n    value: {}\n",
                    scalar(rng)
                )
        }
    }
}

fn block(text: &str, indent: usize) -> String {
    text.lines().fold("|\n".to_owned(), |out, line| format!("{out}{:indent$}{line}\n", ""))
}

fn generator(rng: &mut Rng, case: &mut Case, directory: &str) -> String {
    let kind = pick(rng, &["configMapGenerator", "secretGenerator"]);
    let file = pick(rng, &["a.txt", "icon@2x/a.txt", "two words", "yes.json"]);
    let content: &[u8] = pick(rng, &[&b"text\r\n"[..], b"caf\xe9", b"", b"\xef\xbb\xbf{}"]);
    case.add(format!("{directory}/{file}"), content);
    case.add(
        format!("{directory}/a.env"),
        saved(rng, "A=yes\n# note\nB='1.10'\n").replace("---\n", "").replace("...\n", ""),
    );
    let options = pick(rng, &["{}", "{disableNameSuffixHash: yes}", "{labels: {a: 'on'}}"]);
    format!(
        "{kind}:\n- name: made-{directory}\n  literals: [C=007, 'D=\"on\"']\n  files: ['key={file}']\n  {}\n  options: {options}\n",
        pick(rng, &["envs: [a.env]", "env: a.env"]),
    )
}

/// Some keys of a kustomization in `directory`, which has an object called `base`.
fn keys(rng: &mut Rng, case: &mut Case, directory: &str) -> String {
    let mut text = String::new();
    for choice in 0..9 {
        if !one_in(rng, 4) {
            continue;
        }
        let word = if one_in(rng, 30) { scalar(rng) } else { pick(rng, TEXTS) };
        text += &match choice {
            0 => format!("{}: {word}\n", pick(rng, &["nameSuffix", "NameSuffix", "namespace"])),
            1 => format!("commonAnnotations: {{'on': {word}, a.b/c: a}}\n"),
            2 => format!("labels:\n- pairs: &pairs {{tier: {word}}}\n- pairs: {{<<: *pairs, more: a}}\n"),
            3 => format!("images: [{{name: web, newTag: {word}}}]\n"),
            4 => generator(rng, case, directory),
            5 => {
                let (first, second) = (scalar(rng), scalar(rng));
                let patch = format!("apiVersion: example.com/v1\nkind: Test\nmetadata: {{name: base}}\nspec:\n  no: {first}\n  more:\n    a: {second}\n");
                case.add(format!("{directory}/patch.yaml"), saved(rng, &patch));
                match rng.u8(..3) {
                    0 => "patches: [{path: patch.yaml, target: {kind: Test}}]\n".into(),
                    1 => "patchesStrategicMerge: [patch.yaml]\n".into(),
                    _ => format!("patches:\n- target: {{kind: Test}}\n  patch: {}", block(&patch, 4)),
                }
            }
            6 => {
                let (file, inline) = (plugin(rng, "file"), plugin(rng, "inline"));
                case.add(format!("{directory}/plugin.yaml"), saved(rng, &file));
                format!("transformers:\n- plugin.yaml\n- {}", block(&inline, 2))
            }
            7 => "buildMetadata: [originAnnotations, transformerAnnotations]\n".into(),
            _ => "replacements:\n- source: {kind: Pod, fieldPath: spec.containers.0.image}\n  targets: [{select: {kind: Test}, fieldPaths: [spec.image], options: {create: true}}]\n".into(),
        };
    }
    text
}

fn kustomization(rng: &mut Rng) -> Case {
    let mut case = Case::default();
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: web}]}}\n";
    let objects = format!("{}---\n{pod}", strict_object(rng, "base"));
    case.add("base/objects.yaml", saved(rng, &objects));
    let base = format!("resources: [objects.yaml]\n{}", keys(rng, &mut case, "base"));
    case.add("base/kustomization.yaml", saved(rng, &base));

    let own = strict_object(rng, "own");
    case.add("app/own.yaml", saved(rng, &own));
    let mut text = pick(
        rng,
        &["resources: [../base, own.yaml]\n", "bases: [../base/]\nresources: [./own.yaml]\n"],
    )
    .to_owned();
    if one_in(rng, 3) {
        let component =
            format!("kind: Component\ncommonLabels: {{a: b}}\n{}", keys(rng, &mut case, "part"));
        case.add("part/kustomization.yaml", component);
        text += "components: [../part]\n";
    }
    text += &keys(rng, &mut case, "app");
    let name = pick(rng, &["kustomization.yaml", "kustomization.yml", "Kustomization"]);
    case.add(format!("app/{name}"), saved(rng, &text));
    let steps = pick(rng, &["[kustomize]", "[kustomize, envsubst: {only: [UNUSED]}, vault]"]);
    case.env.push(("STEPS", steps.into()));
    case
}

#[test]
fn kustomizations() {
    compare("kustomizations", 20, &Oracle::start(&[], |_| {}), kustomization, |_| false);
}
