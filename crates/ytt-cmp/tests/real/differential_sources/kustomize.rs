//! Kustomize sources: any of the source's fields over a kustomization that has its own, with
//! remote bases and the options of `argocd-cm`.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Case, compare, one_in, pick};
use crate::git::servers::HttpServer;
use crate::pipelines::web::{Web, reply};
use crate::repo_server::Repository;
use crate::support::files;

const WORKLOADS: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: 'web:1'}
        - {name: db, image: 'host:5000/team/db@sha256:aa'}
        - {name: cache, image: cache}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}}
";

/// What the app's kustomization may have, beside its resources.
const OWN_FIELDS: [&[&str]; 11] = [
    &["namePrefix: own-", "nameprefix: own-"],
    &["nameSuffix: -own"],
    &["namespace: own"],
    &[
        "images: [{name: web, newName: own/web, newTag: '5'}]",
        "images: [{name: web, tagSuffix: -x}, {name: cache, newTag: a}, {name: cache, newName: b}]",
        "images: [{name: web, newName: cache}, {name: cache, digest: 'sha256:cc'}]",
        "imageTags: [{name: web, newTag: old}]",
    ],
    &["replicas: [{name: web, count: 7}]", "replicas:"],
    &["commonLabels: {team: own}", "commonLabels: {own: 'yes'}"],
    &[
        "labels: [{pairs: {team: own}}]",
        "labels: [{pairs: {team: own}, includeTemplates: true}, {pairs: {own: b}}]",
        "labels: [{pairs: {tier: own}, includeSelectors: true}]",
        "labels: [{pairs: {own: a}}, {pairs: {team: later}}]",
    ],
    &["commonAnnotations: {team: own}", "commonAnnotations: {own: '1'}"],
    &["patches: [{path: patch.yaml}]", "patches: []", "patches:"],
    &["components: [../parts/a]"],
    &["configMapGenerator: [{name: settings, literals: [a=1]}]"],
];
const IMAGES: [&str; 14] = [
    "web:2",
    "web=other/web",
    "web=other.example.com:5000/web:2@sha256:bb",
    "web@sha256:bb",
    "web=*:3",
    "web=new:*",
    "web:*@*",
    "cache=web",
    "cache:${ARGOCD_APP_NAME}",
    "host:5000/team/db:9",
    "host:5000/team/db=db",
    "=web:4",
    "absent:1",
    "web",
];
const VALUES: [&str; 8] =
    ["x", "1", "true", "", "\"quoted\"", "a:b, c", "$ARGOCD_APP_NAME", "$$5 $X"];
const COMPONENTS: [&str; 8] = [
    "../parts/a",
    "../parts/a",
    "../parts/b",
    "../parts/b/",
    "../parts/*",
    "../parts/[b-c]",
    "../parts/absent",
    "../../../outside",
];

fn component(name: &str) -> String {
    format!(
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {{part: {name}}}\n"
    )
}

/// An app whose kustomization has these resources, and the lines in `more`.
fn app(rng: &mut Rng, resources: &[String], more: &str) -> Case {
    let mut case = Case::default();
    case.add("base/kustomization.yaml", "resources: [web.yaml]\n");
    case.add("base/web.yaml", WORKLOADS);
    case.add(
        "app/patch.yaml",
        "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort}}",
    );
    for name in ["a", "b", ".hidden"] {
        case.add(format!("parts/{name}/kustomization.yaml"), component(name));
    }
    let mut text = format!("resources: {}\n{more}", json!(resources));
    for choices in OWN_FIELDS {
        let line = pick(rng, choices);
        if one_in(rng, 3) && !more.contains(line.split(':').next().unwrap()) {
            text += &format!("{line}\n");
        }
    }
    let name = pick(rng, &["kustomization.yaml", "kustomization.yml", "Kustomization"]);
    case.add(
        format!("app/{name}"),
        text + pick(rng, &["", "", "---\n", "---\nnamePrefix: second-\n"]),
    );
    case.sources.push(json!({"path": "{CASE}/app", "kustomize": overrides(rng)}));
    case
}

fn overrides(rng: &mut Rng) -> Value {
    let some = |rng: &mut Rng, choose: &dyn Fn(&mut Rng) -> Value| -> Value {
        (0..rng.usize(1..3)).map(|_| choose(rng)).collect()
    };
    let pairs = |rng: &mut Rng| -> Value {
        let keys = ["team", "tier", "example.com/a", "tier", "b:c"];
        (0..rng.usize(1..3)).map(|_| (pick(rng, &keys), pick(rng, &VALUES))).collect()
    };
    let patch = |rng: &mut Rng| {
        let add = "- {op: add, path: /spec/paused, value: true}";
        let rename = "{apiVersion: v1, kind: Other, metadata: {name: renamed}}";
        rng.choice([
            json!({"path": "patch.yaml"}),
            json!({"patch": add, "target": {"group": "apps", "version": "v1", "kind": "Deployment"}}),
            json!({"patch": add, "target": {"labelSelector": "app=web", "name": "w.*"}}),
            json!({"patch": add, "target": {"annotationSelector": "a=b", "namespace": "x"}}),
            json!({"patch": rename, "target": {"kind": "Service"}, "options": {"allowNameChange": true}}),
        ])
        .unwrap()
    };
    let replica = |rng: &mut Rng| json!({"name": pick(rng, &["web", "web", "web", "web", "absent"]), "count": rng.u32(..4)});
    let fields = [
        ("namePrefix", pick(rng, &["a-", "-a", "1"]).into()),
        ("nameSuffix", pick(rng, &["-z", "-$ARGOCD_APP_NAME"]).into()),
        ("namespace", pick(rng, &["elsewhere", "007"]).into()),
        ("images", some(rng, &|rng| pick(rng, &IMAGES).into())),
        ("replicas", some(rng, &replica)),
        ("commonLabels", pairs(rng)),
        ("commonAnnotations", pairs(rng)),
        ("patches", some(rng, &patch)),
        ("components", some(rng, &|rng| pick(rng, &COMPONENTS).into())),
        ("kubeVersion", pick(rng, &["1.29", "v1.30.1-eks", "1.28.3", "1.27.0", "new"]).into()),
        ("apiVersions", json!(["own.example.com/v1"])),
    ];
    let mut block: Value = fields.into_iter().filter(|_| one_in(rng, 3)).collect();
    for flag in [
        "forceCommonLabels",
        "forceCommonAnnotations",
        "commonAnnotationsEnvsubst",
        "labelWithoutSelector",
        "ignoreMissingComponents",
    ] {
        block[flag] = rng.bool().into();
    }
    let times = if block["labelWithoutSelector"] == true { 2 } else { 10 };
    block["labelIncludeTemplates"] = one_in(rng, times).into();
    block
}

#[test]
fn overrides_of_a_kustomization() {
    compare("Kustomize", 15, "", |rng| {
        let base = if one_in(rng, 20) { "../base/web.yaml" } else { "../base" };
        app(rng, &[base.into()], "")
    });
}

const CHART: [(&str, &str); 3] = [
    ("charts/shown/Chart.yaml", "{apiVersion: v2, name: shown, version: 1.0.0}"),
    ("charts/shown/values.yaml", "text: default"),
    (
        "charts/shown/templates/a.yaml",
        r#"apiVersion: v1
kind: Shown
metadata: {name: {{ .Release.Name }}}
seen: {{ .Values.text }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "own.example.com/v1" }} {{ .Capabilities.APIVersions.Has "cluster.example.com/v1" }}
"#,
    ),
];

#[test]
fn remote_bases_and_build_options() {
    let object =
        |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}\n");
    let web = Web::start(None, move |path, _| match path.rsplit('/').next().unwrap() {
        "object.yaml" | "latest" => reply(200, object("downloaded")),
        "values.yaml" => reply(200, "text: downloaded\n"),
        "prefix.yaml" => reply(
            200,
            "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: far-, fieldSpecs: [{path: metadata/name}]}",
        ),
        _ => reply(404, ""),
    });
    let (far, part) = (object("far"), component("far"));
    let mut contents = vec![
        ("kustomization.yaml", "helmCharts: [{name: shown, releaseName: far}]"),
        ("plain/kustomization.yaml", "resources: [a.yaml]\nconfigMapGenerator: [{name: made}]"),
        ("plain/a.yaml", &far),
        ("over/kustomization.yaml", "{resources: [../plain], namePrefix: over-}"),
        ("above/kustomization.yaml", "resources: [../plain/a.yaml]"),
        ("out/kustomization.yaml", "resources: [../../repository]"),
        ("part/kustomization.yaml", &part),
    ];
    contents.extend(CHART);
    let other = Repository::commit(files(&contents));
    let server = HttpServer::plain();
    let (git, files) = (server.url(&other), web.url());
    let commit = other.head();

    let options = "--enable-helm --load-restrictor LoadRestrictionsNone --enable-alpha-plugins";
    compare("remote bases", 12, options, |rng| {
        let query = pick(rng, &["", "?ref=HEAD", "?ref={COMMIT}", "?timeout=60&version={COMMIT}"]);
        let query = query.replace("{COMMIT}", &commit);
        let mut resources = vec![pick(rng, &["../base", "../base/web.yaml"]).to_owned()];
        let path =
            pick(rng, &["plain", "plain", "over", "over/", "", "", "above", "out", "absent"]);
        resources.extend((!one_in(rng, 4)).then(|| format!("{git}//{path}{query}")));
        let file = pick(
            rng,
            &["object.yaml", "a/b/c/object.yaml", "a/b/latest", "a/b/latest", "absent.yaml"],
        );
        resources.extend(one_in(rng, 3).then(|| format!("{files}/{file}")));
        let more = [
            format!("components: ['{git}//part{query}']\n"),
            format!("transformers: [{files}/a/b/prefix.yaml]\n"),
            format!(
                "configMapGenerator: [{{name: far, files: [{files}/values.yaml, k={files}/values.yaml]}}]\n"
            ),
            format!(
                "helmCharts: [{{name: shown, releaseName: near, valuesFile: {files}/values.yaml}}]\n"
            ),
            "generators: [chart.yaml]\n".into(),
            "buildMetadata: [originAnnotations]\n".into(),
        ];
        let more: String = more.into_iter().filter(|_| one_in(rng, 4)).collect();
        let mut case = app(rng, &resources, &more);
        CHART.iter().for_each(|(path, text)| case.add(format!("app/{path}"), *text));
        case.add(
            "app/chart.yaml",
            "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g}, name: shown, \
             releaseName: plugin, valuesInline: {text: inline}}",
        );
        // Most overrides are for the other generator: here they would fail too many cases.
        let block = case.sources[0]["kustomize"].as_object_mut().unwrap();
        block.retain(|key, _| {
            ["namespace", "namePrefix", "kubeVersion", "apiVersions"].contains(&&**key)
        });
        case
    });
}
