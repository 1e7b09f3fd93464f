//! Helm sources: a chart in the repository or in a chart repository, with any of the source's fields.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Case, compare, one_in, pick};
use crate::pipelines::chart_server::Served;
use crate::pipelines::web::Web;
use crate::support::client::gzip;

/// Shows all that a chart was given.
const TEMPLATE: &str = r#"apiVersion: v1
kind: Test
metadata:
  name: {{ .Template.BasePath | replace "/" "." }}
release: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Chart.Version }} {{ .Capabilities.KubeVersion }}
apis: {{ .Capabilities.APIVersions.Has "own.example.com/v1" }} {{ .Capabilities.APIVersions.Has "cluster.example.com/v1" }}
values: {{ toJson .Values | quote }}
"#;

/// Other files of a chart, of which the last few make it fail.
const EXTRAS: [(&str, &str); 14] = [
    ("crds/a.yaml", "{apiVersion: v1, kind: FromCrds, metadata: {name: a}}"),
    ("templates/test.yaml", "{kind: Pod, metadata: {name: t, annotations: {helm.sh/hook: test}}}"),
    ("templates/hook.yaml", "{kind: Job, metadata: {annotations: {helm.sh/hook: pre-install}}}"),
    ("templates/list.yaml", "kind: List\nitems: [{kind: A}, {apiVersion: v1, kind: B}]"),
    ("templates/bag.yaml", "kind: Bag\nitems: [{a: 1}]\n---\nkind: Empty\nitems:\n---\n# none"),
    ("templates/kept.yaml", "kind: Kept\nitems:\nspec: {on: 010, big: 1e3, when: 2001-01-01}"),
    ("templates/text.yaml", "kind: Zed\ntext: |+\n  last\n\n\n"),
    ("templates/secret.yaml", "kind: Secret\nstringData: {a: '<path:a#b>', b: '${NAME}'}"),
    ("ytt-cmp.yaml", "steps: [nonsense]"),
    (".helmignore", "*.txt\nenvs/\n"),
    ("values.schema.json", r#"{"properties": {"count": {"type": "integer"}}}"#),
    ("kustomization.yaml", "configMapGenerator: [{name: from-kustomize}]"),
    ("templates/words.yaml", "kind: List\nitems: [a]"),
    ("templates/kindless.yaml", "metadata: {name: a}"),
];

const VALUES_FILES: [&str; 9] = [
    "app/a.yaml",
    "app/b.yaml",
    "app/shop.yaml",
    "app/envs/z.yaml",
    "app/envs/a/1.yaml",
    "app/envs/a/deep/2.yaml",
    "app/envs/b/.3.yaml",
    "shared/a.yaml",
    "shared/b.yaml",
];
const OWN_PATHS: [&str; 21] = [
    "a.yaml",
    "./b.yaml",
    "envs/../a.yaml",
    "../shared/a.yaml",
    "/{CASE}/shared/b.yaml",
    "link.yaml",
    "values.yaml",
    "$ARGOCD_APP_NAMESPACE.yaml",
    "./${ARGOCD_APP_NAMESPACE}$UNSET.yaml",
    "?.yaml",
    "[ab].yaml",
    "{b,a}*.yaml",
    "envs/*/*.yaml",
    "envs/**/*.yaml",
    "../shared/*",
    "absent.yaml",
    "absent/*.yaml",
    "envs",
    "envs/*",
    "../../../outside.yaml",
    "ftp://127.0.0.1/values.yaml",
];
const REF_PATHS: [&str; 7] = [
    "$values/{CASE}/shared/a.yaml",
    "$values/{CASE}/app/a.yaml",
    "$values/{CASE}/app/$ARGOCD_APP_NAMESPACE.yaml",
    "$values/{CASE}/shared/*.yaml",
    "$values//{CASE}/app/../shared/b.yaml",
    "$values/{CASE}/absent.yaml",
    "$values/../outside.yaml",
];
const PARAMETER_VALUES: [&str; 16] = [
    "word",
    "",
    "007",
    "12345678901",
    "true",
    "null",
    "a,b",
    "a\\,b",
    "{a,b}",
    "a=b",
    "back\\slash",
    "$$5 and $5",
    "$ARGOCD_APP_NAME.${ARGOCD_APP_PROJECT_NAME}.$KUBE_VERSION",
    "$ARGOCD_APP_SOURCE_PATH@$ARGOCD_APP_SOURCE_TARGET_REVISION",
    "--flag \"é\"\n",
    "${ARGOCD_APP_SOURCE_REPO_URL}",
];

#[test]
fn helm_sources() {
    let served = Served::new();
    let url = format!("{}/charts", Web::start(None, move |path, _| served.answer(path)).url());
    compare("Helm", 30, "", |rng| generate(rng, &url));
}

fn generate(rng: &mut Rng, chart_repository: &str) -> Case {
    let mut case = Case::default();
    // Each file overrides those before it in part, so that their order shows.
    for (number, path) in VALUES_FILES.iter().enumerate() {
        let keys = ["text", "one", "two", "three"].into_iter().filter(|_| rng.bool());
        let lines: String = keys.map(|key| format!("{key}: file-{number}\n")).collect();
        case.add(*path, format!("{lines}last: {number}\nread: {{file-{number}: true}}\n"));
    }
    case.links.insert("app/link.yaml".into(), "../shared/a.yaml".into());
    case.add("app/motd.txt", "hello, world\n");
    add_chart(rng, &mut case, chart_repository);

    let (is_remote, has_ref) = (one_in(rng, 5), one_in(rng, 3));
    let mut source = match is_remote {
        true => {
            let version =
                pick(rng, &["1.0.0", "1.1.0", "1.*", ">=1.0.0", "^3.0.0-0", "~1.0", "9.0.0"]);
            json!({"repoURL": chart_repository, "chart": "lib", "targetRevision": version})
        }
        false => {
            json!({"path": pick(rng, &["{CASE}/app", "./{CASE}/app/", "{CASE}/shared/../app"])})
        }
    };
    let path = |rng: &mut Rng| match (has_ref && rng.bool(), is_remote) {
        (true, _) => mostly_first(rng, &REF_PATHS, 5),
        (false, true) => {
            mostly_first(rng, &["values-big.yaml", "/values.yaml", "*-big.yaml", "../a"], 3)
        }
        (false, false) => mostly_first(rng, &OWN_PATHS, 15),
    };
    if !one_in(rng, 8) {
        source["helm"] = block(rng, &path);
        // The controller would drop a block that says nothing.
        source["helm"]["passCredentials"] = true.into();
    }
    for name in [".argocd-source.yaml", ".argocd-source-other.yaml"] {
        if one_in(rng, 5) {
            let mut overrides = json!({"path": "ignored", "helm": block(rng, &|_| "b.yaml")});
            overrides["helm"][pick(rng, &["releaseName", "values", "valueFiles"])] = Value::Null;
            case.add(format!("app/{name}"), overrides.to_string());
        }
    }
    case.sources.push(source);
    if has_ref {
        let mut other = json!({"ref": mostly_first(rng, &["values", "other"], 1)});
        if one_in(rng, 4) {
            case.add("more/Chart.yaml", "{apiVersion: v2, name: more, version: 1.0.0}");
            case.add("more/templates/a.yaml", TEMPLATE);
            other["path"] = "{CASE}/more".into();
        }
        case.sources.insert(rng.usize(..2), other);
    }
    case
}

/// One of the first `sound` choices, and now and then any.
fn mostly_first<T: Copy>(rng: &mut Rng, choices: &[T], sound: usize) -> T {
    let count = if one_in(rng, 6) { choices.len() } else { sound };
    pick(rng, &choices[..count])
}

fn block(rng: &mut Rng, path: &dyn Fn(&mut Rng) -> &'static str) -> Value {
    let mut names = vec!["text", "count", "map.key", "list[1]", "dotted\\.key", "lib.text", "text"];
    rng.shuffle(&mut names);
    let parameter = |name: &&str| {
        let mut parameter = json!({"name": name, "value": pick(rng, &PARAMETER_VALUES)});
        if one_in(rng, 3) {
            parameter["forceString"] = rng.bool().into();
        }
        parameter
    };
    let parameters: Vec<_> = names[..3].iter().map(parameter).collect();
    let file =
        Some(path(rng)).filter(|path| !path.contains(['*', '?', '['])).unwrap_or("values.yaml");
    let object = json!({
        "text": pick(rng, &["yes", "0x10", "a: b", "\u{85}\u{2028}", "a \u{2028} b", "1e3", ""]),
        "count": pick(rng, &[1_i64, 12_345_678, 9_007_199_254_740_993]),
        "map": {"on": 1.5, "7": [], "gone": null},
    });
    let fields = [
        (2, "valueFiles", (0..rng.usize(1..5)).map(|_| path(rng)).collect()),
        (2, "parameters", parameters.into()),
        (4, "fileParameters", json!([{"name": pick(rng, &["file", "map.file"]), "path": file}])),
        (
            3,
            "values",
            mostly_first(rng, &["text: inline", "one: no\r\ncount: 0o17", " ", "- a"], 3).into(),
        ),
        (3, "valuesObject", if one_in(rng, 5) { json!({}) } else { object }),
        (3, "releaseName", mostly_first(rng, &["other", "a.b", "", "Upper", "--help"], 3).into()),
        (4, "namespace", pick(rng, &["elsewhere", "", "$ARGOCD_APP_NAME"]).into()),
        (4, "kubeVersion", mostly_first(rng, &["1.29", "v1.30.1-eks.2", "", "1", "new"], 3).into()),
        (
            4,
            "apiVersions",
            pick(rng, &[&["own.example.com/v1"][..], &[], &["a/v1,own.example.com/v1"]]).into(),
        ),
        (6, "version", mostly_first(rng, &["v3", "v2"], 1).into()),
        (3, "ignoreMissingValueFiles", (!one_in(rng, 4)).into()),
        (3, "skipCrds", rng.bool().into()),
        (3, "skipTests", rng.bool().into()),
        (3, "skipSchemaValidation", rng.bool().into()),
    ];
    let chosen = fields.into_iter().filter(|(odds, ..)| one_in(rng, *odds));
    chosen.map(|(_, key, value): (u32, &str, Value)| (key, value)).collect()
}

fn add_chart(rng: &mut Rng, case: &mut Case, chart_repository: &str) {
    case.add(
        "app/values.yaml",
        "text: default\nmap: {gone: here}\nlist: [a, b]\nsub: {on: true}\n",
    );
    case.add("app/templates/a.yaml", TEMPLATE);
    for (path, content) in (0..rng.usize(..5)).map(|_| mostly_first(rng, &EXTRAS, 11)) {
        case.add(format!("app/{path}"), content);
    }
    let mut dependencies = Vec::new();
    if one_in(rng, 2) {
        dependencies.push(local_dependency(rng, case));
    }
    if one_in(rng, 5) {
        let version = mostly_first(rng, &["1.0.0", "^1.0.0", "*", "9.0.0"], 3);
        dependencies
            .push(json!({"name": "lib", "version": version, "repository": chart_repository}));
    }
    let chart = json!({"apiVersion": "v2", "name": "app", "version": "1.0.0", "dependencies": dependencies});
    case.add("app/Chart.yaml", chart.to_string());
}

/// A dependency that is beside the chart, in `charts/` as a directory or an archive, or in both.
fn local_dependency(rng: &mut Rng, case: &mut Case) -> Value {
    let files = |version: &str, needs: Value| {
        let chart =
            json!({"apiVersion": "v2", "name": "sub", "version": version, "dependencies": needs});
        [("Chart.yaml", chart.to_string()), ("templates/a.yaml", TEMPLATE.to_owned())]
    };
    let absent = json!([{"name": "absent", "version": "1.0.0", "repository": "file://../absent"}]);
    for (path, content) in files("1.2.0", if one_in(rng, 4) { absent } else { json!([]) }) {
        case.add(format!("sub/{path}"), content);
    }
    let (mut repository, version) = ("file://../sub", pick(rng, &["1.1.0", "1.2.0", "2.0.0"]));
    match rng.u8(..4) {
        0 => {
            repository = mostly_first(rng, &["", "file://../absent"], 1);
            for (path, content) in files(version, json!([])) {
                case.add(format!("app/charts/sub/{path}"), content);
            }
        }
        1 => {
            let mut archive = tar::Builder::new(Vec::new());
            for (path, content) in files(version, json!([])) {
                let mut header = tar::Header::new_gnu();
                header.set_size(content.len() as u64);
                archive
                    .append_data(&mut header, format!("sub/{path}"), content.as_bytes())
                    .unwrap();
            }
            case.add(format!("app/charts/sub-{version}.tgz"), gzip(&archive.into_inner().unwrap()));
        }
        _ => {}
    }
    let version = mostly_first(rng, &["1.2.0", "^1.0.0", "*", "3.0.0", ""], 3);
    let mut dependency = json!({"name": "sub", "version": version, "repository": repository});
    for (key, value) in [("alias", "renamed"), ("condition", pick(rng, &["sub.on", "one"]))] {
        if one_in(rng, 4) {
            dependency[key] = value.into();
        }
    }
    dependency
}
