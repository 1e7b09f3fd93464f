//! Directory sources: awkward files and links, patterns, and Jsonnet with its variables.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Case, compare, one_in, pick};

const DIRECTORIES: [&str; 7] = ["", "", "", "sub/", "sub/deep/", ".hidden/", "dir.yaml/"];
const NAMES: [&str; 8] = ["a", "b", "c", ".d", "a b", "A", "é", "values"];

/// `@` stands for a name of its own.
const DOCUMENTS: [&str; 17] = [
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: @\ndata:\n  text: |\n    one\n",
    "apiVersion: v1\nkind: Test\nmetadata: {name: @}\nspec: {on: yes, octal: 010, big: 1e3, n: ~}\n",
    "kind: Test\nmetadata: {name: @}\nspec: &a {1: 1.50, when: 2001-01-01}\nstatus: {<<: *a, 1: 2}\n",
    "kind: Test\nmetadata: {name: @}\ntext: |+\n  kept\n\n",
    "kind: Test\nkind: Twice\nmetadata: {name: @}",
    "{\"kind\": \"Test\", \"metadata\": {\"name\": \"@\"}, \"n\": 1.0}\n",
    "{kind: Test, metadata: {name: @}}\n",
    "kind: List\nitems:\n- {kind: A, metadata: {name: @}}\n- {kind: B, metadata: {name: @}}\n",
    "kind: Bag\nmetadata: {name: @}\nitems:\n",
    "kind: Bag\nmetadata: {name: @}\nitems:\nspec: {}\n",
    "kind: Test\nmetadata: {name: @}\n...\nkind: Ignored\n",
    "# only a comment\n",
    "",
    "null\n",
    "%YAML 1.1\n---\nkind: Test\nmetadata: {name: @}\n",
    "just: data\n",
    "- a\n- b\n",
];
/// A file that has one of these is refused or skipped.
const BAD_DOCUMENTS: [&str; 7] = [
    "apiVersion: v1\nkind: Test\nmetadata: {name: @\n",
    "apiVersion: v1\nkind: Test\nmetadata:\n  name: {{ .Values.name }}\n",
    "apiVersion: v1\nkind: 1\nmetadata: {name: @}\n",
    "kind: [\n",
    "kind: List\nitems: [a]\n",
    "# +argocd:skip-file-rendering\n{{ end }}\n",
    "--- {kind: Test, metadata: {name: @}}\n",
];
const JSON_FILES: [&str; 8] = [
    r#"{"kind": "Test", "metadata": {"name": "@"}, "n": [1.0, 1e3, 0.1, 9007199254740993]}"#,
    r#"{"kind": "Test", "kind": "Twice", "metadata": {"name": "@"}, "text": "\u00e9\/<"}"#,
    r#"{"kind": "List", "items": [{"kind": "A", "metadata": {"name": "@"}}]}"#,
    "\n{\"kind\": \"Test\",\r\n\t\"metadata\": {\"name\": \"@\"}}\n",
    r#"{"kind": "Test", "metadata": {"name": "@"}, "note": "+argocd:skip-file-rendering"}"#,
    r#"{"kind": "Test", "metadata": {"name": "@"}} {"kind": "Second"}"#,
    r#"[{"kind": "Test", "metadata": {"name": "@"}}]"#,
    "",
];
const PATTERNS: [&str; 22] = [
    "*.yaml",
    "*",
    "**",
    "**/*.yaml",
    "**.y*ml",
    "sub/*",
    "sub/**",
    "sub/**/a.yaml",
    "sub/*/*",
    "{a.yaml,sub/*}",
    "{*.yml, *.json}",
    "{*.yaml,*.yml}",
    "*.{json,yml}",
    "?.yaml",
    "[a-b].*",
    "[!a]*",
    "[ab",
    "./a.yaml",
    "a.yaml",
    ".*",
    "{sub/**/a.yaml,b.yaml}",
    "*/deep/*",
];

#[test]
fn directories() {
    compare("directories", 25, "", |rng| {
        let mut case = Case::default();
        case.add("shared/x.txt", "kind: Linked\nmetadata: {name: linked}\n");
        case.add("app/README.md", "kind: [");
        for number in 0..rng.usize(1..7) {
            let extension = pick(rng, &["yaml", "yaml", "yaml", "yml", "json", "YAML", "yaml.txt"]);
            let path = format!("app/{}{}.{extension}", pick(rng, &DIRECTORIES), pick(rng, &NAMES));
            let text = match extension {
                "json" if one_in(rng, 4) => pick(rng, &JSON_FILES).to_owned(),
                "json" => pick(rng, &JSON_FILES[..4]).to_owned(),
                _ => yaml_file(rng),
            };
            let parts = text.split('@').enumerate().map(|(at, part)| match at {
                0 => part.to_owned(),
                _ => format!("n{number}-{at}{part}"),
            });
            case.add(path, encoded(rng, &parts.collect::<String>()));
        }
        if one_in(rng, 4) {
            let target = pick(rng, &["../shared/x.txt", "../shared", "absent.yaml", "."]);
            case.links.insert("app/link.yaml".into(), target.into());
        }
        case.links.insert("linked-app".into(), "app".into());
        let mut directory = json!({"recurse": !one_in(rng, 3)});
        for key in ["include", "exclude"] {
            if one_in(rng, 3) {
                directory[key] = pick(rng, &PATTERNS).into();
            }
        }
        let path =
            if one_in(rng, 8) { pick(rng, &["linked-app", "app/", "absent"]) } else { "app" };
        let mut source = json!({"path": format!("{{CASE}}/{path}")});
        if !one_in(rng, 6) {
            source["directory"] = directory;
        }
        case.sources.push(source);
        case
    });
}

fn yaml_file(rng: &mut Rng) -> String {
    let mut text = pick(rng, &["", "", "---\n", "# head\n---\n", "\n"]).to_owned();
    for number in 0..rng.usize(1..4) {
        if number > 0 {
            text += pick(rng, &["\n---\n", "\n--- # next\n", "\n---\n---\n", "\n--- \n"]);
        }
        text += match rng.u32(..20) {
            0 => pick(rng, &BAD_DOCUMENTS),
            1 | 2 => pick(rng, &DOCUMENTS),
            _ => pick(rng, &DOCUMENTS[..14]),
        };
    }
    text
}

fn encoded(rng: &mut Rng, text: &str) -> Vec<u8> {
    let wide = || [0xfeff].into_iter().chain(text.encode_utf16());
    match rng.u32(..14) {
        0 => wide().flat_map(u16::to_le_bytes).collect(),
        1 => wide().flat_map(u16::to_be_bytes).collect(),
        2 => format!("\u{feff}{text}").into(),
        3 => text.replace('\n', "\r\n").into(),
        _ => text.into(),
    }
}

const NUMBERS: [&str; 12] = [
    "0.1",
    "1.5",
    "2.5",
    "0.125",
    "1 / 3",
    "-0.7",
    "1e-7",
    "3",
    "1e21",
    "123456789.25",
    "1e23",
    "100",
];
/// `N` stands for a number.
const EXPRESSIONS: [&str; 32] = [
    "N",
    "'n' + N",
    "local n = N, s = 's'; n + s + n",
    "std.toString({a: [N, 'x 0.1'], b:: 1})",
    "'%s and %5.2f, %d%%' % [N, N % 1000, N % 1e15]",
    "'%(a)s %(b).0f %(c)s' % {a: N, b: N, c:: [N]}",
    "std.format('%s', N)",
    "N % 2",
    "std.manifestJson({a: N, b: [], c: {}, d: '<é>\\u007f'})",
    "std.manifestJsonEx([N, {}], '  ')",
    "std.manifestYamlDoc({a: [N, [N]], 'on': 'x\\n', '1': {}}, quote_keys=false)",
    "std.manifestYamlStream([{a: N}, []])",
    "std.manifestIni({main: {a: N}, sections: {s: {b: [N, 'x']}}})",
    "std.manifestToml({a: N, t: {b: [N]}})",
    "std.manifestPython([N, true, null])",
    "std.parseYaml('a: yes\\nb: 010\\nc: [1.50, ~]')",
    "std.parseYaml('---\\na: 1\\n')",
    "std.parseYaml(importstr 'data.txt')",
    "std.extVar('text')",
    "std.extVar('code')",
    "[std.round(-N), std.isEven(N), std.escapeStringJson(N), std.manifestXmlJsonml(['a', {b: N}])]",
    "[std.base64Decode('w6k='), std.trim(' a\\u0085'), std.parseYaml('a: |\\n  x')]",
    "argument",
    "import 'which.libsonnet'",
    "import 'only.libsonnet'",
    "(import '../lib/outer.libsonnet').inner",
    "importbin 'data.txt'",
    "{[key]: std.md5(key) for key in std.set(['b', 'a', 'b']) if key != 'c'}",
    "local f(n) = if n == 0 then 0 else n + f(n - 1); f(40)",
    "({a: 1, b: self.a + 1} + {a+: 2, c: super.b}) {d:: 0}",
    "std.mergePatch({a: {b: 1}}, {a: {b: null, c: std.base64('é')}})",
    "|||\n  a %s\n||| % [x * 2 for x in std.range(1, 1)]",
];
const RESULTS: [&str; 9] = [
    "object",
    "object",
    "[object, null]",
    "{kind: 'List', items: [object]}",
    "[]",
    "null",
    "[[object]]",
    "{object: object}",
    "error 'no'",
];

#[test]
fn jsonnet() {
    compare("Jsonnet", 20, "", |rng| {
        let mut case = Case::default();
        for directory in ["app", "app/sub", "lib", "vendor"] {
            if directory == "app" || rng.bool() {
                case.add(format!("{directory}/which.libsonnet"), format!("'{directory}'"));
            }
        }
        case.add("app/data.txt", "a: é\n---\n# none\n---\n- 0.1\n");
        case.add("vendor/only.libsonnet", "import 'which.libsonnet'");
        case.add(
            "lib/outer.libsonnet",
            "{inner: import 'which.libsonnet', unused: import 'absent'}",
        );
        let expression = |rng: &mut Rng| {
            let parts: Vec<_> = pick(rng, &EXPRESSIONS).split('N').collect();
            let number = |part: &&str| format!("({}){part}", pick(rng, &NUMBERS));
            parts[0].to_owned() + &parts[1..].iter().map(number).collect::<String>()
        };
        let values: Vec<_> = (0..rng.usize(1..6)).map(|_| expression(rng)).collect();
        let head =
            pick(rng, &["function(argument='none')", "function(argument)", "local argument = 0;"]);
        let result = if one_in(rng, 4) { pick(rng, &RESULTS) } else { "object" };
        let object =
            format!("{{kind: 'Test', metadata: {{name: 'a'}}, values: [{}]}}", values.join(",\n"));
        let main = pick(rng, &["app/main.jsonnet", "app/main.jsonnet", "app/sub/main.jsonnet"]);
        case.add(main, format!("{head}\nlocal object = {object};\n{result}\n"));

        let mut variable = |name: &str, is_code: bool| -> Value {
            let value = match is_code {
                true => pick(
                    rng,
                    &["1 + 0.1 + ''", "{a: '$ARGOCD_APP_NAME'}", "import 'which.libsonnet'", "["],
                ),
                false => pick(rng, &["plain", "${ARGOCD_APP_NAMESPACE}-$$-$HOME", "", "1"]),
            };
            json!({"name": name, "value": value, "code": is_code})
        };
        let external = [variable("text", false), variable("code", true), variable("text", false)];
        let arguments =
            [variable("argument", false), variable("argument", true), variable("other", false)];
        let libs = [
            pick(rng, &["{CASE}/vendor", "/{CASE}/vendor/"]),
            pick(rng, &["{CASE}/lib", "absent", "."]),
        ];
        let jsonnet = json!({
            "extVars": external[..pick(rng, &[1, 2, 2, 3])],
            "tlas": arguments[..pick(rng, &[0, 1, 1, 1, 1, 1, 2, 2, 2, 3])],
            "libs": if one_in(rng, 15) { &["../.."][..] } else { &libs[..] },
        });
        case.sources.push(
            json!({"path": "{CASE}/app", "directory": {"recurse": true, "jsonnet": jsonnet}}),
        );
        case
    });
}
