//! Plants a secret in each kind of input, breaks that input at random, and looks for the secret in
//! every message. `LEAK_ROUNDS` and `DIFFERENTIAL_SEED` set a longer run.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;

use super::sops::Keys;
use crate::support::{BINARY, files};

const SECRET: &str = "Zq7xKv9wRt4mYp2LhN";
/// A message may show less than this by chance.
const TELLING: usize = 7;

const CHART: (&str, &str) = ("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
const HELM_TEMPLATE: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  \
                             password: {{ .Values.db.password }}\n  port: {{ .Values.db.port | quote }}\n";
const YTT_TEMPLATE: &str = "#@ load('@ytt:data', 'data')\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n\
                            data:\n  a: #@ 'x' + data.values.db.password\n  b: #@ str(data.values.db.port + 1)\n";
const SCHEMA: &str = "#@data/values-schema\n---\ndb:\n  password: ''\n  port: 1\n";
const VALUES: &str = "db:\n  password: SECRET\n  port: 1\n";
const OBJECT: &str =
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  password: SECRET\n";
const PLACEHOLDER: &str = "db:\n  password: <path:db#password>\n  port: 1\n";
const PLAIN: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  a: ${A}\n";

/// The steps, and the inputs. The first input is broken. A name with `$` is a setting, and one with
/// `.enc.` is encrypted once it is broken.
const APPS: &[(&str, &[(&str, &str)])] = &[
    ("[ytt]", &[("a.yml", OBJECT)]),
    ("[ytt]", &[("$YTT_VALUES", VALUES), ("a.yml", YTT_TEMPLATE), ("s.yml", SCHEMA)]),
    (
        "[ytt: {valuesFiles: [v.yml]}]",
        &[("v.yml", VALUES), ("a.yml", YTT_TEMPLATE), ("s.yml", SCHEMA)],
    ),
    (
        "[ytt]",
        &[
            ("v.yml", "#@data/values\n---\ndb:\n  password: SECRET\n  port: 1\n"),
            ("a.yml", YTT_TEMPLATE),
            ("s.yml", SCHEMA),
        ],
    ),
    ("[ytt, envsubst: {from: [a.env]}]", &[("a.env", "B=1\nA=SECRET\n"), ("a.yml", PLAIN)]),
    ("[envsubst: {files: [a.yml]}, ytt]", &[("a.yml", OBJECT)]),
    ("[helm]", &[("values.yaml", VALUES), CHART, ("templates/a.yaml", HELM_TEMPLATE)]),
    ("[helm]", &[("$HELM_VALUES", VALUES), CHART, ("templates/a.yaml", HELM_TEMPLATE)]),
    (
        "[helm]",
        &[
            ("$HELM_ARGS", "--set db.password=SECRET --set db.port=1"),
            CHART,
            ("templates/a.yaml", HELM_TEMPLATE),
        ],
    ),
    ("[helm]", &[("templates/a.yaml", OBJECT), CHART]),
    ("[kustomize]", &[("a.yaml", OBJECT), ("kustomization.yaml", "resources: [a.yaml]")]),
    (
        "[kustomize]",
        &[
            ("a.yaml", OBJECT),
            ("b.yaml", PLAIN),
            ("kustomization.yaml", "{resources: [b.yaml], patches: [path: a.yaml]}"),
        ],
    ),
    (
        "[kustomize]",
        &[(
            "kustomization.yaml",
            "secretGenerator:\n- name: a\n  literals:\n  - password=SECRET\n",
        )],
    ),
    (
        "[kustomize]",
        &[
            ("a.env", "B=1\nA=SECRET\n"),
            ("kustomization.yaml", "secretGenerator: [{name: a, envs: [a.env]}]"),
        ],
    ),
    (
        "[vault: {files: [v.yml]}, ytt: {valuesFiles: [v.yml]}]",
        &[("a.yml", YTT_TEMPLATE), ("v.yml", PLACEHOLDER)],
    ),
    (
        "[vault: {files: [values.yaml]}, helm]",
        &[("templates/a.yaml", HELM_TEMPLATE), CHART, ("values.yaml", PLACEHOLDER)],
    ),
    (
        "[sops, ytt: {valuesFiles: [v.enc.yml]}]",
        &[("v.enc.yml", VALUES), ("a.yml", YTT_TEMPLATE), ("s.yml", SCHEMA)],
    ),
    (
        "[sops, helm: {valuesFiles: [v.enc.yml]}]",
        &[("v.enc.yml", VALUES), CHART, ("templates/a.yaml", HELM_TEMPLATE)],
    ),
    (
        "[sops, kustomize]",
        &[
            ("a.enc.yaml", OBJECT),
            (
                "kustomization.yaml",
                "generators: ['{apiVersion: viaduct.ai/v1, kind: ksops, files: [a.enc.yaml]}']",
            ),
        ],
    ),
];

/// What YAML takes for syntax at the start of a password. Every input gets each of these.
const FIRST_CHARACTERS: [&str; 3] = ["*", "!", "!!int "];
const BREAKS: [&str; 20] = [
    "&",
    "%",
    "\"",
    "'",
    "\t",
    ": ",
    "{",
    "[",
    "]",
    "- ",
    "\n",
    "\n ",
    "!!int ",
    "!!binary ",
    "@",
    "\\",
    ",",
    "=",
    "|",
    "\u{1}",
];

/// Inserts or deletes something outside the secret, or swaps two values.
fn broken(text: &str, rng: &mut Rng) -> String {
    if rng.u8(..8) == 0 {
        return text.replace("password", "\0").replace("port", "password").replace('\0', "port");
    }
    let mut parts: Vec<String> = text.replace("SECRET", "\0").chars().map(String::from).collect();
    let secret = parts.iter().position(|part| part == "\0");
    let at = match secret.filter(|_| rng.bool()) {
        Some(at) => at + rng.usize(..2),
        None => rng.usize(..parts.len()),
    };
    if rng.u8(..4) == 0 && Some(at) != secret && at < parts.len() {
        parts.remove(at);
    } else {
        parts.insert(at, BREAKS[rng.usize(..BREAKS.len())].into());
    }
    parts.concat().replace('\0', "SECRET")
}

#[test]
fn no_message_has_a_secret_from_a_broken_input() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (rounds, mut rng) =
        (setting("LEAK_ROUNDS", 4), Rng::with_seed(setting("DIFFERENTIAL_SEED", 1)));
    let (keys, mounts) = (Keys::new(), files(&[("db/password", SECRET)]));
    let mut spellings = vec![SECRET.to_owned()];
    spellings.extend((0..3).map(|skip| STANDARD.encode(&SECRET[skip..])));
    let (mut leaks, mut failures) = (Vec::new(), 0);
    let fixed = FIRST_CHARACTERS.iter().map(Some).chain((0..rounds).map(|_| None));
    for (start, (steps, inputs)) in fixed.flat_map(|it| APPS.iter().map(move |app| (it, app))) {
        let mut render = Command::new(BINARY);
        render.args(["render", "--repo-root=.", "."]).env("ARGOCD_ENV_STEPS", steps);
        render.env("SOPS_AGE_KEY_FILE", keys.path("shop")).env("AVP_TYPE", "directory");
        render.env("YTT_CMP_SECRET_DIR", mounts.path());
        let root = files(&[]);
        let first = match start {
            Some(start) => inputs[0].1.replace("SECRET", &format!("{start}SECRET")),
            None => broken(inputs[0].1, &mut rng),
        };
        for (index, &(name, text)) in inputs.iter().enumerate() {
            let mut text = if index == 0 { &first } else { text }.replace("SECRET", SECRET);
            if name.contains(".enc.") {
                text = keys.encrypt("shop", "plain", &text, &[]);
            }
            match name.strip_prefix('$') {
                Some(setting) => _ = render.env(format!("ARGOCD_ENV_{setting}"), text),
                None => crate::support::write(&root.path().join(name), &text),
            }
        }
        let result = render.current_dir(&root).output().unwrap();
        let said = String::from_utf8_lossy(&result.stderr);
        assert!(matches!(result.status.code(), Some(0 | 1)), "{steps} {first:?}: {said}");
        failures += usize::from(!result.status.success());
        let has = |text: &String| {
            (TELLING..=text.len()).any(|end| said.contains(&text[end - TELLING..end]))
        };
        if spellings.iter().any(has) {
            leaks.push(format!("{steps}, {}: {first:?}\n{said}", inputs[0].0));
        }
    }
    assert!(leaks.is_empty(), "{} leaks:\n{}", leaks.len(), leaks.join("\n"));
    assert!(failures as u64 > rounds * APPS.len() as u64 / 4, "only {failures} inputs broke");
}
