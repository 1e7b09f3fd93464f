//! Plain manifests under the `ytt` step, beside the repo-server's own directory source.

use fastrand::Rng;

use super::helm::values::saved;
use super::objects::object;
use super::oracle::Oracle;
use super::{Case, compare, one_in, pick};
use crate::repo_server::Directory;

const JSON: &[&str] = &[
    "1.10",
    "1e3",
    "-0",
    "1E+21",
    "9007199254740993",
    "0.1234567890123456789",
    "null",
    "true",
    "[]",
    "{}",
    r#""yes""#,
    r#""007""#,
    r#""a\/b""#,
    r#""\ud83d\ude00""#,
    r#""\u2028\u0000""#,
    r#""é #@ x""#,
    r#""\u007f\u0090\ufeff""#,
    r#"{"on": 1, "1": 2, "on": 3}"#,
];

fn json(rng: &mut Rng, name: &str) -> String {
    let gap = pick(rng, &["", " ", "\n  ", "\r\n\t"]);
    let spec: Vec<_> =
        (0..3).map(|at| format!("{gap}\"k{at}\":{gap}{}", pick(rng, JSON))).collect();
    format!(
        r#"{}{{{gap}"apiVersion":"example.com/v1","kind":"Test","metadata":{{"name":"{name}"}},"spec":{{{}}}}}"#,
        pick(rng, &["", "", "\u{feff}", "\n"]),
        spec.join(","),
    )
}

fn list(rng: &mut Rng, name: &str) -> String {
    let item = object(rng, &format!("{name}-item")).replace('\n', "\n  ");
    let items = match rng.u8(..4) {
        0 => " []\n".into(),
        1 => "\n".into(),
        _ => format!("\n- {}\n", item.trim_end_matches(' ')),
    };
    // A step refuses any other object with items, which Argo CD would drop.
    let spec = match items.as_str() {
        "\n" => pick(rng, &["", "spec: {}\n", "status: {}\n"]),
        _ => "",
    };
    let kind = if spec.is_empty() { pick(rng, &["List", "TestList"]) } else { "Menu" };
    format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\n{spec}items:{items}")
}

fn directory(rng: &mut Rng) -> Case {
    let mut case = Case::default();
    case.native.directory = Some(Directory { recurse: true });
    for number in 0..rng.usize(1..4) {
        let (name, path) =
            (format!("n{number}"), format!("app/{}{number}", pick(rng, &["", "sub/"])));
        if one_in(rng, 3) {
            case.add(format!("{path}.json"), json(rng, &name));
            continue;
        }
        let first = if one_in(rng, 4) { list(rng, &name) } else { object(rng, &name) };
        let between = pick(rng, &["---\n", "---\n---\n", "---\n# nothing\n---\n", "--- # next\n"]);
        let text = format!("{first}{between}{}", object(rng, &format!("{name}-second")));
        case.add(format!("{path}.{}", pick(rng, &["yaml", "yml"])), saved(rng, &text));
    }
    let steps = pick(
        rng,
        &["[ytt]", "[ytt, envsubst: {only: [UNUSED]}]", "[vault: {files: [.]}, ytt, vault]"],
    );
    case.env.push(("STEPS", steps.into()));
    case
}

#[test]
fn plain_manifests() {
    compare("directories", 20, &Oracle::start(&[], |_| {}), directory, |_| false);
}
