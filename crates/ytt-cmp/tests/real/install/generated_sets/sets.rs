//! Random ApplicationSets over one repository and one list of clusters.

use fastrand::Rng;
use serde_json::{Value, json};

use super::expressions;

pub const FILES: &[(&str, &str)] = &[
    (
        "apps/web/config.yaml",
        "env: prod\ntier: gold\nsize: 1000000\ndb: {host: a, port: 5432}\nzones: [x, z]\n",
    ),
    (
        "apps/API_v2/config.yaml",
        "env: staging\ntier: ''\nsize: 010\non: yes\ndb: {host: b, tls: {}}\nzones: []\n",
    ),
    (
        "apps/web/deep/config.yaml",
        "- {env: prod, db: null}\n- {env: test, db: plain, values: {own: 1.10}}\n",
    ),
    ("apps/.hidden/config.yaml", "env: test\n"),
    ("infra/dns/config.json", r#"{"env": "prod", "db": {"port": 0, "extra": [1, {"a": false}]}}"#),
    ("infra/a.b/empty.yaml", ""),
    ("top.yaml", "base: &base {env: test}\n<<: *base\n"),
];

pub const CLUSTERS: &str = "
apiVersion: v1
kind: Secret
metadata:
  name: oslo
  labels: {argocd.argoproj.io/secret-type: cluster, env: prod, tier: gold}
  annotations: {example.com/owner: payments}
stringData: {name: oslo, server: 'https://127.0.0.1:1', config: '{}'}
---
apiVersion: v1
kind: Secret
metadata:
  name: lima
  labels: {argocd.argoproj.io/secret-type: cluster, env: staging}
stringData: {name: Lima_2, server: 'https://127.0.0.1:2', project: default, config: '{}'}
";

const DIRECTORIES: &[&str] = &[
    "apps/*",
    "*/*",
    "*",
    "apps/**",
    "apps/[a-z]*",
    "apps/[^w]*",
    "*/*/*",
    "infra/?.?",
    "apps/web/",
];
const FILE_PATTERNS: &[&str] = &[
    "apps/*/config.yaml",
    "**/config.*",
    "*.yaml",
    "infra",
    "apps/web/config.yaml",
    "*/d??/*",
    "apps/**/deep/*",
    "./top.yaml",
];
const KEYS: &[&str] = &[
    "env",
    "tier",
    "name",
    "db.host",
    "path.basename",
    "values.a",
    "metadata.labels.env",
    "zones.0",
    "size",
];
const FLAT_TAGS: &str = "{{env}} {{ tier }} {{name}} {{nameNormalized}} {{server}} {{size}} {{true}} {{db}} {{db.host}} {{db.port}} \
    {{db.extra.1.a}} {{zones.1}} {{path}} {{path[0]}} {{path[2]}} {{path.basename}} {{path.filename}} {{path.filenameNormalized}} \
    {{p.path}} {{p.path[1]}} {{values.a}} {{values.own}} {{metadata.labels.env}} {{metadata.annotations.example.com/owner}} {{ .env }}";

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

pub fn generate(name: &str, url: &str, rng: &mut Rng) -> Value {
    let mut spec = json!({"template": {
        "metadata": {"labels": {"from": "set"}},
        "spec": {
            "project": "default",
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "apps"},
            "source": {"repoURL": url, "path": "app", "plugin": {"env": [{"name": "A", "value": "set"}]}},
        },
    }});
    let (is_go, is_about_functions) =
        pick(rng, &[(false, false), (true, false), (true, true), (true, true)]);
    let (generator, id) = match is_about_functions {
        true => (json!({"list": {"elements": [expressions::parameters()]}}), String::new()),
        false => Generators { rng, url, is_go, leaves: 0 }.any(0),
    };
    let (id, seen) = match is_go {
        _ if is_about_functions => (id, expressions::template(rng)),
        true => (
            "{{ toJson . | sha256sum | trunc 8 }}".into(),
            "{{ . }} {{ .values.none }} {{ index (.values | default dict) \"none\" }}".into(),
        ),
        false => (id, FLAT_TAGS.to_owned()),
    };
    spec["generators"] = json!([generator]);
    spec["goTemplate"] = is_go.into();
    if is_go && rng.u8(..4) == 0 {
        spec["goTemplateOptions"] = json!([pick(rng, &["missingkey=zero", "missingkey=error"])]);
    }
    spec["template"]["metadata"]["name"] = format!("{name}-{id}x").into();
    spec["template"]["metadata"]["annotations"] = json!({"seen": seen});
    if rng.u8(..5) == 0 {
        spec["templatePatch"] = pick(rng, &[
            "metadata: {labels: {from: null, more: 'yes'}, finalizers: [example.com/a]}",
            "spec: {source: {plugin: {env: [{name: B, value: b}]}, targetRevision: v1}, project: other}",
            "spec: {source: null, sources: [{repoURL: a, path: b}], syncPolicy: {automated: {}}}",
            "spec: {revisionHistoryLimit: '1'}",
            "# nothing",
        ]).into();
    }
    spec["syncPolicy"] = json!({"preserveResourcesOnDeletion": rng.u8(..5) == 0});
    let metadata = json!({"name": name, "namespace": "argocd"});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": metadata, "spec": spec})
}

struct Generators<'a> {
    rng: &'a mut Rng,
    url: &'a str,
    is_go: bool,
    leaves: usize,
}

impl Generators<'_> {
    /// A generator, and flat tags that mostly tell its rows apart.
    fn any(&mut self, depth: usize) -> (Value, String) {
        let (kind, mut settings, id) = match self.rng.u8(..if depth < 2 {
            7 - depth as u8
        } else {
            4
        }) {
            0..4 => self.leaf(),
            4 => {
                let (key, base) = (pick(self.rng, &["env", "name", "tier"]), self.any(depth + 1));
                let overrides = json!({"list": {"elements": self.elements(key)}});
                ("merge", json!({"mergeKeys": [key], "generators": [base.0, overrides]}), base.1)
            }
            _ => {
                let (first, second) = (self.any(depth + 1), self.any(depth + 1));
                (
                    "matrix",
                    json!({"generators": [first.0, second.0]}),
                    format!("{}-{}", first.1, second.1),
                )
            }
        };
        if depth == 0 && self.rng.u8(..4) == 0 {
            let source =
                json!({"repoURL": "", "path": "own", "plugin": {"name": "own", "env": []}});
            settings["template"] = json!({"metadata": {"labels": {"own": "a", "from": ""}}, "spec": {"source": source}});
        }
        let mut generator = json!({kind: settings});
        if self.rng.u8(..5) == 0 {
            generator["selector"] = self.selector(KEYS);
        }
        (generator, id)
    }

    fn leaf(&mut self) -> (&'static str, Value, String) {
        self.leaves += 1;
        let tag = |key: &str| format!("{{{{{}{key}}}}}", if self.is_go { "." } else { "" });
        let values = pick(
            self.rng,
            &[json!({}), json!({"a": tag("env")}), json!({"a": tag("name"), "b": ""})],
        );
        match self.rng.u8(..4) {
            0 => {
                let key = format!("id{}", self.leaves);
                ("list", json!({"elements": self.elements(&key)}), format!("{{{{{key}}}}}"))
            }
            1 => {
                let selector =
                    if self.rng.bool() { self.selector(&["env", "tier"]) } else { json!({}) };
                (
                    "clusters",
                    json!({"selector": selector, "values": values}),
                    "{{nameNormalized}}".into(),
                )
            }
            kind => {
                let (key, patterns) =
                    if kind == 2 { ("directories", DIRECTORIES) } else { ("files", FILE_PATTERNS) };
                let patterns = (0..self.rng.usize(1..3)).map(|at| json!({"path": pick(self.rng, patterns), "exclude": at > 0 && self.rng.bool()}));
                let (patterns, prefix) =
                    (patterns.collect::<Vec<_>>(), pick(self.rng, &["", "", "p"]));
                let git = json!({"repoURL": self.url, "revision": "HEAD", key: patterns, "pathParamPrefix": prefix, "values": values});
                (
                    "git",
                    git,
                    format!(
                        "{{{{{prefix}{}path.basenameNormalized}}}}",
                        if prefix.is_empty() { "" } else { "." }
                    ),
                )
            }
        }
    }

    fn elements(&mut self, key: &str) -> Vec<Value> {
        let structured = [
            json!({"host": "c", "tls": {"on": true}}),
            json!({"port": 1}),
            json!([]),
            json!(""),
            json!(0),
            json!({}),
        ];
        let element = |id: &str| {
            let mut element = json!({key: id});
            match self.rng.u8(..4) {
                0 => element["values"] = json!({"a": "listed"}),
                1 if self.is_go => {
                    element[pick(self.rng, &["db", "zones", "size"])] = pick(self.rng, &structured)
                }
                1 => element["db.host"] = "listed".into(),
                _ => {}
            }
            element
        };
        ["prod", "gold", "oslo"].map(element).into()
    }

    fn selector(&mut self, keys: &[&str]) -> Value {
        let (key, value) =
            (pick(self.rng, keys), pick(self.rng, &["prod", "gold", "web", "a", "x", "8"]));
        match pick(self.rng, &["", "In", "NotIn", "Exists", "DoesNotExist"]) {
            "" => json!({"matchLabels": {key: value}}),
            operator if operator.ends_with("In") => {
                json!({"matchExpressions": [{"key": key, "operator": operator, "values": [value, "staging"]}]})
            }
            operator => json!({"matchExpressions": [{"key": key, "operator": operator}]}),
        }
    }
}
